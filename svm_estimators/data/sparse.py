"""Sparse tables.

As much of a sparse matrix as we need, so that a model needs no SciPy. Nothing in it is as long as
the table is wide. A Table is sparse or dense, and the functions here take either.
"""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from .. import thresholds
from ..arrays import Array, Index, Values, edges_of, ranges_of, sample_of
from ..lesson import svm
from ..pickling import PickledByName


@dataclass(frozen=True, eq=False)
class Sparse(PickledByName):
    """A table that is mostly zeros. Row i has the entries from starts[i] up to starts[i + 1], in
    order of feature. Pickled models name this class and its fields."""

    starts: Index
    features: Index
    values: Array
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, i: Index | slice) -> "Sparse":
        firsts = self.starts[:-1][i]
        counts = self.starts[1:][i] - firsts
        places = ranges_of(firsts, counts)
        shape = (len(counts), self.shape[1])
        return Sparse(edges_of(counts), self.features[places], self.values[places], shape)

    @property
    def rows(self) -> Index:
        """Each entry's row."""
        return np.arange(len(self)).repeat(np.diff(self.starts))


Table = Array | Sparse


def from_entries(shape: tuple[int, ...], rows: Index, features: Index, values: Array) -> Sparse:
    """Entries in any order. Repeats are summed."""
    try:
        places = np.ravel_multi_index((rows, features), shape)
    except ValueError as error:
        raise ValueError(f"A sparse table of shape {shape} has an index out of range") from error
    places, which = np.unique(places, return_inverse=True)
    sums = np.bincount(which, values).astype(float)
    return from_places(shape, places[sums != 0], sums[sums != 0])


def from_places(shape: tuple[int, ...], places: Index, values: Array) -> Sparse:
    """Entries by their places in the flattened table, in order."""
    starts = places.searchsorted(np.arange(shape[0] + 1, dtype=np.int64) * shape[1])
    return Sparse(starts, places % shape[1], values, shape)


def to_sparse(X: Table) -> Sparse:
    if isinstance(X, Sparse):
        return X
    places = np.flatnonzero(X != 0)
    return from_places(X.shape, places, X.take(places))


def to_dense(X: Table, advice: str = "Use a built-in kernel, or fewer rows or features.") -> Array:
    if not isinstance(X, Sparse):
        return X
    svm.require_memory("A dense copy of sparse data", math.prod(X.shape), advice)
    table = np.zeros(X.shape)
    table[X.rows, X.features] = X.values
    return table


def columns_of(X: Table, features: Index) -> Array:
    """These columns, which are in order, as a dense table."""
    if not isinstance(X, Sparse):
        return X[:, features]
    table = np.zeros((len(X), len(features)))
    is_there = np.isin(X.features, features)
    table[X.rows[is_there], features.searchsorted(X.features[is_there])] = X.values[is_there]
    return table


def squares_of(X: Table) -> Array:
    """Each row's ‖x‖²."""
    if isinstance(X, Sparse):
        return row_sums(X, X.values**2)
    return cast(Array, np.einsum("if,if->i", X, X))


def row_sums(X: Sparse, terms: Array) -> Array:
    """Each row's sum, given a term for each entry of X."""
    sums = np.zeros(len(X))
    has_entries = X.starts[:-1] < X.starts[1:]
    sums[has_entries] = np.add.reduceat(terms, X.starts[:-1][has_entries])
    return sums


def difference(A: Table, B: Table) -> Table:
    """A − B, for two tables of one shape. It is sparse if both are."""
    if not (isinstance(A, Sparse) and isinstance(B, Sparse)):
        return to_dense(A) - to_dense(B)
    rows, features = np.append(A.rows, B.rows), np.append(A.features, B.features)
    return from_entries(A.shape, rows, features, np.append(A.values, -B.values))


def moved_by(X: Table, centre: Table | None) -> Table:
    """Each row of X, less the one row of `centre`."""
    if centre is None:
        return X
    if isinstance(X, Sparse) and isinstance(centre, Sparse):
        centre = centre[np.zeros(len(X), np.intp)]
    return difference(X, centre)


def zero_row(width: int) -> Sparse:
    return from_places((1, width), np.empty(0, np.intp), np.empty(0))


class Vocabulary:
    """Numbers the features that are in use 0, 1, 2 …, so that arrays can have a place for each."""

    _SEARCH_BEYOND = 8  # features per entry. Up to there a table of all features is small enough

    def __init__(self, features: Index, width: int) -> None:
        self._numbers: NDArray[np.int32] | None = None
        if width > self._SEARCH_BEYOND * len(features):
            self.used: Index = np.unique(features)
            return
        self._numbers = np.full(width, -1, np.int32)
        self._numbers[features] = 0
        self.used = np.flatnonzero(self._numbers == 0)
        self._numbers[self.used] = np.arange(len(self.used))

    def __len__(self) -> int:
        return len(self.used)

    def find(self, features: Index) -> NDArray[np.int32]:
        """Each feature's number, or −1 if it is not in use."""
        if self._numbers is not None:
            return self._numbers[features]
        places = self.used.searchsorted(features)
        is_used = self.used.searchsorted(features, side="right") > places
        return np.where(is_used, places, -1).astype(np.int32)


Data = Table | Values  # a table, or a callable kernel's items


def is_thin(X: Array) -> bool:
    sample = sample_of(X)
    return bool(np.count_nonzero(sample != 0) < thresholds.THIN * sample.size)


def packed(X: Table) -> Table:
    """X as a sparse table or a dense one, whichever is quicker for rows like these."""
    if not isinstance(X, Sparse):
        return to_sparse(X) if is_thin(X) else X
    cells = math.prod(X.shape)
    is_full = len(X.values) >= thresholds.THIN * cells
    return to_dense(X) if is_full and 8 * cells <= svm.MAX_BYTES else X
