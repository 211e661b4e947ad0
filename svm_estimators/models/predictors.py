"""Predictors, which find f − b for new points: by w, by a formula, or from given kernel values.

A predictor is built from arrays that cannot change, so it may keep whatever it has laid out. A few
points go by NumPy. Many go by a compiled sweep, and meet dense vectors a part at a time.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, Values, slices
from ..data.reading import SPARSE_CELLS
from ..data.scaling import Scaling, multiplied, placed
from ..data.sparse import (
    Data,
    Sparse,
    Table,
    is_thin,
    packed,
    squares_of,
    to_dense,
    zero_row,
)
from ..kernels.by_numpy import values_with
from ..kernels.routes import AnyRoute, KernelFunction, checked_values
from ..kernels.sweep_routes import SparseRoute, quickest_route
from ..kernels.tiles import BUILT_IN, TILE_ROWS
from ..lesson import svm
from ..threads import Team
from .pairs import Coefficients, add_pair_sums
from .planes import find_w


class Predictor(ABC):
    count: int  # of the vectors that each new point meets
    problems: int

    def cells(self, width: int, is_sparse: bool, by_numpy: bool) -> int:
        """The numbers that are held for each point of a piece."""
        return max(width, 2 * self.count)

    @abstractmethod
    def by_numpy(self, Z: Data) -> Array:
        """f − b, with a row for each point and a column for each problem."""

    def by_sweeps(self, Z: Data, team: Team) -> Array:
        """The same, for many points."""
        return self.by_numpy(Z)


class ByGivenValues(Predictor):
    """For a precomputed kernel, whose `vectors` are columns of Z, or for a callable one."""

    def __init__(
        self, kernel: KernelFunction | None, vectors: Values, coefficients: Coefficients
    ) -> None:
        self.kernel, self.vectors, self.coefficients = kernel, vectors, coefficients
        self.count, self.problems = len(vectors), coefficients.problems

    def by_numpy(self, Z: Data) -> Array:
        if self.kernel is None:
            return self.coefficients.sums(to_dense(Z).take(self.vectors, axis=1))
        values = np.empty((len(Z), self.count))
        for part in _parts_of(self.vectors):
            values[:, part] = checked_values(self.kernel, to_dense(Z), self.vectors[part])
        return self.coefficients.sums(values)


def _parts_of(vectors: Data, cells_each: int = 1) -> list[slice]:
    if isinstance(vectors, Sparse):
        return slices(len(vectors), len(vectors) + 1)
    cells = cells_each * math.prod(vectors.shape[1:])
    return slices(len(vectors), thresholds.PIECE_CELLS // cells + 1)


class _Part(NamedTuple):
    """Some of the vectors, laid out on a route."""

    route: AnyRoute
    columns: object
    which: slice


class _OnVectors(Predictor):
    """New points meet a table of vectors by a formula, once both are scaled and centred."""

    def __init__(
        self, formula: svm.Formula, vectors: Table, scaling: Scaling | None, centre: Sparse | None
    ) -> None:
        self.formula, self.vectors, self.scaling, self.centre = formula, vectors, scaling, centre
        self.count = len(vectors)
        self._laid_out: dict[type, list[_Part]] = {}

    def points(self, X: Table) -> Table:
        return placed(X, self.scaling, self.centre)

    def _to_meet(self, vectors: Table) -> Table:
        """Its vectors, or some of them, in the units of `points`."""
        return self.points(vectors)

    def cells(self, width: int, is_sparse: bool, by_numpy: bool) -> int:
        is_centred = self.scaling is not None and self.scaling.offset.any()
        is_wide = isinstance(self.vectors, Sparse)
        if is_sparse and self.formula.kernel in BUILT_IN and not is_centred:
            # A batch that stays sparse is limited by its entries, in in_pieces, not by its width.
            width = 1 if is_wide or not by_numpy else width
        elif is_wide:
            width *= SPARSE_CELLS
        return max(width, 2 * self.count) if by_numpy else width

    @cached_property
    def _values_with_vectors(self) -> Callable[[Table], Array]:
        return values_with(self.formula, self._to_meet(self.vectors))

    def values(self, Z: Table) -> Array:
        if not self.count:
            return np.empty((len(Z), 0))
        return self._values_with_vectors(self.points(Z))

    def by_sweeps(self, Z: Data, team: Team) -> Array:
        Z = self.points(Z)
        if not isinstance(self.vectors, Sparse) and (
            isinstance(Z, Sparse) or is_thin(self.vectors)
        ):
            Z = packed(Z)
        f = np.zeros((len(Z), self.problems))
        for part in self._parts(Z):
            self._add(part, part.route.prepare(Z), f, team)
        return f

    def _parts(self, Z: Table) -> Iterable[_Part]:
        """The vectors, laid out in parts. If they fit in PIECE_CELLS, the parts are cached.
        Otherwise they are built one at a time, to limit memory."""
        make_route = quickest_route(self.formula, self.vectors, Z)

        def lay_out(which: slice) -> _Part:
            route = make_route(self.formula, self._to_meet(self.vectors[which]))
            return _Part(route, route.lay_out(np.arange(which.stop - which.start)), which)

        parts = _parts_of(self.vectors, SPARSE_CELLS if make_route is SparseRoute else 1)
        if len(_parts_of(self.vectors)) > 1:
            return map(lay_out, parts)
        if make_route not in self._laid_out:
            self._laid_out[make_route] = list(map(lay_out, parts))
        return self._laid_out[make_route]

    @abstractmethod
    def _add(self, part: _Part, points: object, f: Array, team: Team) -> None:
        """Add what this part of the vectors gives to f."""


class ByPlane(_OnVectors):
    """f − b = w·z, for a w in the user's units. z is as it is given, or as the solver had it."""

    def __init__(
        self, w: Table, scaling: Scaling | None = None, centre: Sparse | None = None
    ) -> None:
        super().__init__(svm.Formula("linear"), w, scaling, centre)
        self.problems = len(w)

    def _to_meet(self, vectors: Table) -> Table:
        return multiplied(vectors, self.scaling)

    def by_numpy(self, Z: Data) -> Array:
        return self.values(Z)

    def _add(self, part: _Part, points: object, f: Array, team: Team) -> None:
        route, columns, which = part
        i = np.arange(len(f))
        team.map(
            lambda rows: route.fill(points, i[rows], columns, f[rows], which.start),
            route.pieces(len(f), which.stop - which.start, team),
        )


class ByFormula(_OnVectors):
    """f − b = Σ βᵢ k(xᵢ, z)."""

    def __init__(
        self,
        formula: svm.Formula,
        vectors: Table,
        scaling: Scaling | None,
        coefficients: Coefficients,
        centre: Sparse | None = None,
    ) -> None:
        super().__init__(formula, vectors, scaling, centre)
        self.coefficients, self.problems = coefficients, coefficients.problems

    def by_numpy(self, Z: Data) -> Array:
        return self.coefficients.sums(self.values(Z))

    def _add(self, part: _Part, points: object, f: Array, team: Team) -> None:
        route, columns, which = part
        i, count = np.arange(len(f)), which.stop - which.start
        coef = svm.read_only(self.coefficients.coef[:, which])
        if self.problems == 1:
            f[:, 0] += route.sums(points, i, columns, coef[0], team)
            return
        edges: Index = (self.coefficients.edges - which.start).clip(0, count)
        step = 2 * TILE_ROWS + thresholds.SMALL_PIECE // count

        def add(piece: slice) -> None:
            for rows in slices(piece.stop - piece.start, step):
                values = np.empty((rows.stop - rows.start, count))
                route.fill(points, i[piece][rows], columns, values)
                add_pair_sums(values, coef, edges, f[piece][rows])

        team.map(add, route.pieces(len(f), int(count * (1 + len(coef) / route.cost)), team))


class ByLinearFormula(ByFormula):
    """Computes w·z from the support vectors, when w is too large to keep. Scaling and centring move
    the origin, so the value at the user's origin is subtracted, unless `has_centred_b` says that
    the intercept already refers to the moved origin."""

    def __init__(
        self,
        vectors: Table,
        scaling: Scaling | None,
        coefficients: Coefficients,
        centre: Sparse | None,
        has_centred_b: bool,
    ) -> None:
        super().__init__(svm.Formula("linear"), vectors, scaling, coefficients, centre)
        self.has_centred_b = has_centred_b

    def w(self) -> Table:
        return find_w(self.vectors, self.scaling, self.coefficients, self.centre)

    def by_w(self, point: Sparse) -> Array:
        """w·point, by the very numbers that w() gives. It skips sparse columns that are 0 there."""
        vectors = self.vectors
        if isinstance(vectors, Sparse):
            is_needed = np.isin(vectors.features, point.features)
            vectors = replace(vectors, values=vectors.values * is_needed)
        w = find_w(vectors, self.scaling, self.coefficients, self.centre)
        return np.ravel(ByPlane(w).by_numpy(point))

    @cached_property
    def _at_origin(self) -> Array:
        origin = zero_row(self.vectors.shape[1])
        if self.has_centred_b or not squares_of(self.points(origin)).any():
            return np.zeros(self.problems)
        return super().by_numpy(origin)

    def by_numpy(self, Z: Data) -> Array:
        return super().by_numpy(Z) - self._at_origin

    def by_sweeps(self, Z: Data, team: Team) -> Array:
        f = super().by_sweeps(Z, team)
        f -= self._at_origin
        return f
