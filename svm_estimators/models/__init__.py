"""The estimators. Start at base.py."""
