"""Kernel values by NumPy alone, for small jobs. A sweep is faster, but takes seconds to compile."""

import itertools
from collections.abc import Callable
from types import SimpleNamespace
from typing import cast

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, edges_of, ranges_of, slices
from ..data.sparse import (
    Sparse,
    Table,
    Vocabulary,
    difference,
    moved_by,
    squares_of,
    to_dense,
    to_sparse,
)
from ..data.spreads import rbf_centre
from ..lesson import svm
from .sparse_sweep import entries_of, sparse_squared_distances
from .tiles import BUILT_IN, FAR


def values_with(formula: svm.Formula, X: Table) -> Callable[[Table], Array]:
    """A function that gives k(z, x) for every row z of a table and every row x of X."""
    if formula.kernel in BUILT_IN:
        return _Values(formula, X)
    table = to_dense(X)
    return lambda Z: svm.gram(to_dense(Z), table, **formula._asdict())  # it knows an added kernel


class _Values:
    """Each built-in kernel is a function of z·x, as tiles.py describes."""

    def __init__(self, formula: svm.Formula, X: Table) -> None:
        self.formula = formula
        self.X = X
        centre = rbf_centre(formula, X)
        self.centre = centre if centre is None or isinstance(X, Sparse) else to_dense(centre)
        centred = moved_by(X, self.centre)
        self.halves = -0.5 * squares_of(centred)
        self.points = _SparsePoints(centred) if isinstance(centred, Sparse) else centred

    def __call__(self, Z: Table) -> Array:
        Z = to_sparse(Z) if isinstance(self.X, Sparse) else Z
        centred = moved_by(Z, self.centre)
        if isinstance(self.points, _SparsePoints):
            s = self.points.dots(to_sparse(centred))
        else:
            s = to_dense(centred) @ self.points.T
        if self.formula.kernel == "rbf":  # svm.exp would have to be compiled
            return self._rbf(s, Z, -0.5 * squares_of(centred)[:, None])
        pairs = cast(svm.Pairs, SimpleNamespace(dots=lambda: s))  # the others ask for no more
        return svm.KERNELS[self.formula.kernel](self.formula, pairs)

    def _rbf(self, s: Array, Z: Table, halves: Array) -> Array:
        gamma = self.formula.gamma
        s += halves
        s += self.halves
        if Z is self.X or -2 * gamma * halves.min() > FAR:
            self._mend(s, Z, halves)
        s *= 2 * gamma
        np.maximum(s, -500, out=s)  # numbers near the least float are slow
        return np.exp(s, out=s)

    def _mend(self, s: Array, Z: Table, halves: Array) -> None:
        """Where z·x − ½‖z‖² − ½‖x‖² cancels, measure again: for a z that is far from the centre, as
        in tiles.trusted_below, and for twins, whose curvature a solver must see to be zero."""
        gamma = np.float64(self.formula.gamma)
        limit = np.where(-2 * gamma * halves > FAR, -25 / gamma + 1e-3 * halves, 1e-9 * halves)
        i, j = np.divmod(np.flatnonzero(~(s < limit)), len(self.X))
        X = self.X
        width = len(X.values) // len(X) if isinstance(X, Sparse) else X.shape[1]
        is_long = len(i) * width > thresholds.SPARSE_DIFFERENCES and len(Z) > thresholds.FEW_ROWS
        if is_long and isinstance(X, Sparse):
            s[i, j] = -0.5 * sparse_squared_distances(entries_of(to_sparse(Z)), i, entries_of(X), j)
            return
        for part in slices(len(i), thresholds.SMALL_PIECE // (width + 1) + 1):
            s[i[part], j[part]] = -0.5 * squares_of(difference(Z[i[part]], X[j[part]]))


class _SparsePoints:
    """As for the sparse sweep: the common features in a dense table, and the rest in an index."""

    def __init__(self, X: Sparse) -> None:
        self.vocabulary = Vocabulary(X.features, X.shape[1])
        found, points = self.vocabulary.find(X.features), X.rows
        size = len(self.vocabulary) + 1  # the last place serves a feature that X does not use
        counts = np.bincount(found, minlength=size)
        self.is_common = counts > thresholds.COMMON * len(X)
        self.common_row = self.is_common.cumsum() - 1
        is_common = self.is_common[found]
        self.common = np.zeros((np.count_nonzero(self.is_common), len(X)))
        self.common[self.common_row[found[is_common]], points[is_common]] = X.values[is_common]
        rare = np.flatnonzero(~is_common)
        rare = rare[found[rare].argsort()]
        self.rare_counts = np.where(self.is_common, 0, counts)
        self.rare_starts = edges_of(self.rare_counts)[:-1]
        self.rare_points, self.rare_values = points[rare], X.values[rare]

    def dots(self, Z: Sparse) -> Array:
        """Z @ X.T, for a few rows at a time, which have few of the features."""
        parts = slices(len(Z), 32)
        return np.vstack([self._dots(Z[part]) for part in parts]) if parts[1:] else self._dots(Z)

    def _dots(self, Z: Sparse) -> Array:
        found, rows, width = self.vocabulary.find(Z.features), Z.rows, self.common.shape[1]
        is_common = self.is_common[found]
        used, columns = np.unique(self.common_row[found[is_common]], return_inverse=True)
        table = np.zeros((len(Z), len(used)))
        table[rows[is_common], columns] = Z.values[is_common]
        dots = np.zeros((len(Z), width))
        for part in slices(len(used), thresholds.PIECE_CELLS // width + 1):
            dots += table[:, part] @ self.common[used[part]]
        counts = self.rare_counts[found]  # of the products that each entry of Z makes
        for part in _runs_of(counts, thresholds.SMALL_PIECE):
            top, own = rows[part.start], counts[part]
            met = ranges_of(self.rare_starts[found[part]], own)
            places = ((rows[part] - top) * width).repeat(own) + self.rare_points[met]
            sums = np.bincount(places, Z.values[part].repeat(own) * self.rare_values[met])
            dots[top:].reshape(-1)[: len(sums)] += sums
        return dots


def _runs_of(counts: Index, most: int) -> list[slice]:
    """Cut the counts into runs, each of which adds up to about `most`."""
    tops = np.unique(counts.cumsum() // most, return_index=True)[1].tolist()
    return [slice(top, end) for top, end in itertools.pairwise([*tops, len(counts)])]
