"""`tune`: the candidates are in grids.py, the folds in folds.py, and the fits in search.py."""
