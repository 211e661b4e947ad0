"""Data, before any kernel sees it.

sparse     the sparse table, and what can be done to a table of either kind
reading    the user's tables, items, targets and weights
spreads    where data lies and how widely it varies
scaling    each column's unit
splits     folds of rows
"""
