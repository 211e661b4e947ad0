"""Benchmarks of svm.py. Run `python -m bench --help` from the project's folder."""
