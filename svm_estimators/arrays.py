"""The kinds of array that the package passes around, and small helpers for indexing them."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .lesson import svm

Array = NDArray[np.float64]
Index = NDArray[np.intp]
Mask = NDArray[np.bool_]
Float = np.floating[Any]  # float64, or float32 in a draft
Real = float | Float
Reals = NDArray[Float]
Values = NDArray[Any]  # the user's labels or items, of whatever type
Item = TypeVar("Item")
Result = TypeVar("Result")
Scalar = TypeVar("Scalar", bound=np.generic)


SINGLE_EPS = float(np.finfo(np.float32).eps)  # 1.2e-7
slices = svm.slices


def round_up(count: int, unit: int) -> int:
    return math.ceil(count / unit) * unit


def edges_of(sizes: ArrayLike) -> Index:
    """Where stretches of these sizes begin, laid end to end, and where the last one ends."""
    return np.append(0, np.cumsum(sizes, dtype=np.intp))


def ranges_of(firsts: Index, counts: Index) -> Index:
    """The numbers from each first on, so many of each, end to end.

    >>> ranges_of(np.array([10, 3]), np.array([2, 3])).tolist()
    [10, 11, 3, 4, 5]
    """
    ranges = (firsts - edges_of(counts)[:-1]).repeat(counts)
    ranges += np.arange(len(ranges))
    return ranges


def pairs_of(k: int) -> tuple[Index, Index]:
    """The first and the second class of each pair. It is np.triu_indices(k, 1), but quicker.

    >>> np.transpose(pairs_of(3)).tolist()
    [[0, 1], [0, 2], [1, 2]]
    """
    classes = np.arange(k)
    first, second = (classes[:, None] < classes).nonzero()
    return first, second


def sample_of(rows: NDArray[Scalar]) -> NDArray[Scalar]:
    """Up to 64 of the rows, evenly spread."""
    return rows[:: len(rows) // 64 + 1]
