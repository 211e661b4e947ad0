"""The routes that take the compiled sweeps."""

import copy
from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, Reals, round_up
from ..data.sparse import Data, Sparse, Table, moved_by, squares_of, to_dense, to_sparse
from ..data.spreads import rbf_centre
from ..lesson import svm
from .dense_sweep import DenseColumns, DensePoints, dense_sweep, fill_dense_columns
from .frequencies import Frequencies
from .lanes import LANE_BYTES
from .routes import Columns, LessonRoute, Points, Route
from .sparse_sweep import (
    Entries,
    SparseColumns,
    SparsePoints,
    entries_of,
    fill_sparse_columns,
    sparse_sweep,
)
from .tiles import BUILT_IN, Output, numbers_of

if TYPE_CHECKING:
    from typing_extensions import Self


class FastRoute(Route[Points, Columns]):
    """By a compiled sweep."""

    def __init__(self, formula: svm.Formula, X: Table) -> None:
        self.formula = formula
        self.numbers = numbers_of(formula)
        self.centre = rbf_centre(formula, X)

    def halves(self, centred: Table) -> Array:
        if self.formula.kernel == "rbf":
            return -0.5 * squares_of(centred)
        return np.zeros(len(centred))

    def empty_columns(self, count: int, features: int) -> tuple[Reals, Reals]:
        """Zeros for the halves and the panels of so many points."""
        zeros = svm.aligned_zeros((count * (1 + features),), self.dtype)
        return zeros[:count], zeros[count:].reshape(count // self.lanes, features, self.lanes)

    @property
    def lanes(self) -> int:
        return LANE_BYTES // np.dtype(self.dtype).itemsize

    def single(self) -> "Self":
        """The same route in float32."""
        twin = copy.copy(self)
        twin.dtype = np.float32
        vars(twin).pop("nowhere", None)
        twin.points = self.in_float32(self.points)
        return twin

    @abstractmethod
    def in_float32(self, points: Points) -> Points: ...


class DenseRoute(FastRoute[DensePoints, DenseColumns]):
    def __init__(self, formula: svm.Formula, X: Table) -> None:
        super().__init__(formula, X)
        self.points = self.prepare(X)
        self.cost = thresholds.EXP_COST + X.shape[1]

    def prepare(self, Z: Data) -> DensePoints:
        raw = svm.read_only(to_dense(Z))
        centred = svm.read_only(to_dense(moved_by(raw, self.centre)))
        return DensePoints(raw, centred, self.halves(centred))

    def in_float32(self, points: DensePoints) -> DensePoints:
        centred = svm.read_only(points.centred.astype(np.float32))
        return DensePoints(points.raw, centred, points.halves.astype(np.float32))

    def blank_columns(self, j: Index) -> DenseColumns:
        """Columns for these points, or any fewer, that are yet to be filled in."""
        count, features = round_up(len(j), self.lanes), self.points.centred.shape[1]
        halves, panels = self.empty_columns(count, features)
        tile_width = min(count, thresholds.TILE_PANELS * self.lanes)
        return DenseColumns(self.points.raw, j, halves, panels, tile_width)

    def lay_out(self, j: Index) -> DenseColumns:
        columns = self.blank_columns(j)
        fill_dense_columns(self.points, columns)
        return columns

    def sweep(self, Z: DensePoints, i: Index, X: DenseColumns, out: Output) -> None:
        dense_sweep(self.numbers, Z, i, X, out)


class SparseRoute(FastRoute[SparsePoints, SparseColumns]):
    def __init__(self, formula: svm.Formula, X: Table) -> None:
        X = to_sparse(X)
        super().__init__(formula, X)
        centred = to_sparse(moved_by(X, self.centre))
        self.frequencies = Frequencies(centred, padded=max(len(X), 4 * self.lanes))
        is_common, shares = self.frequencies.is_common, self.frequencies.counts / len(X)
        self.common_count = int(np.count_nonzero(is_common))
        self.rare_count = len(is_common) - self.common_count
        self.points = self.prepare(X)
        rare_cost = 12  # of one product, which goes through the index and has no vectors
        self.cost = thresholds.EXP_COST + np.where(is_common, shares, rare_cost * shares**2).sum()

    def prepare(self, Z: Data) -> SparsePoints:
        raw = to_sparse(Z)
        centred = to_sparse(moved_by(raw, self.centre))
        common, rare = (
            Entries(part.starts, part.features.astype(np.uint32), part.values)
            for part in self.frequencies.split(centred)
        )
        return SparsePoints(entries_of(raw), common, rare, self.halves(centred))

    def in_float32(self, points: SparsePoints) -> SparsePoints:
        return SparsePoints(
            points.raw,
            points.common._replace(values=points.common.values.astype(np.float32)),
            points.rare._replace(values=points.rare.values.astype(np.float32)),
            points.halves.astype(np.float32),
        )

    def lay_out(self, j: Index) -> SparseColumns:
        X = self.points
        count = round_up(len(j), 4 * self.lanes)
        halves, panels = self.empty_columns(count, self.common_count)
        size = (X.rare.starts[j + 1] - X.rare.starts[j]).sum()
        starts = np.zeros(self.rare_count + 1, np.intp)
        index = Entries(starts, np.empty(size, np.uint32), np.empty(size, self.dtype))
        tile_width = count if size else min(count, thresholds.TILE_PANELS * self.lanes)
        columns = SparseColumns(X.raw, j, halves, panels, tile_width, index)
        fill_sparse_columns(X, columns)
        return columns

    def sweep(self, Z: SparsePoints, i: Index, X: SparseColumns, out: Output) -> None:
        sparse_sweep(self.numbers, Z, i, X, out)


def quickest_route(
    formula: svm.Formula, X: Table, Z: Table
) -> type[LessonRoute | DenseRoute | SparseRoute]:
    """Between the rows of X and points like those of Z."""
    if formula.kernel not in BUILT_IN:
        return LessonRoute
    return SparseRoute if isinstance(X, Sparse) or isinstance(Z, Sparse) else DenseRoute
