"""Splitting rows into folds, for calibration and for `tune`."""

from typing import NamedTuple

import numpy as np

from ..arrays import Index, Mask, Values


class Split(NamedTuple):
    """The row numbers to fit on, and to judge by."""

    train: Index
    test: Index


def splits_by_label(fold: Index) -> list[Split]:
    """Hold out each fold in turn. A row whose fold is −1 takes no part."""
    return [
        Split(np.flatnonzero((fold != k) & (fold >= 0)), np.flatnonzero(fold == k))
        for k in np.unique(fold[fold >= 0])
    ]


def deal_folds(y: Values, takes_part: Mask, folds: int) -> list[Split]:
    """Shuffled and then sorted by y, the rows are dealt out like cards."""
    rows = np.random.RandomState(0).permutation(np.flatnonzero(takes_part))
    fold = np.full(len(y), -1)
    fold[rows[y[rows].argsort(kind="stable")]] = np.arange(len(rows)) % folds
    return splits_by_label(fold)
