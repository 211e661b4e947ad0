"""Prediction.

f(z) = Σ βᵢ k(xᵢ, z) + b for each problem. The new points are read a piece at a time, and meet
dense support vectors a part at a time, so the memory that it takes does not grow with either.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import (
    NamedTuple,
)

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, edges_of, slices
from ..compiling import compiled_sum
from ..data.reading import SPARSE_CELLS
from ..data.scaling import Scaling, standardised
from ..data.sparse import Data, Sparse, Table, is_thin, packed, to_dense
from ..kernels.gram import BUILT_IN, quickest_route, require_no_overflow
from ..kernels.linear import add_dense_normals, add_sparse_normal, numbered_entries
from ..kernels.routes import AnyRoute, PlainRoute, callable_route
from ..kernels.sweep_routes import SparseRoute
from ..kernels.tiles import TILE_ROWS
from ..lesson import svm
from ..solvers.many import pairs_layout, single_layout
from ..threads import Team
from .training import KernelChoice


@compiled_sum
def _add_pair_sums(values: Array, coef: Array, edges: Index, f: Array) -> None:
    """f += values @ coef.T, for each pair of classes.

    Class c has the columns from edges[c] up to edges[c + 1], and a row of coef for each other
    class, as in pairs_layout. So a support vector's value is computed once, and serves every pair
    that it is in. We sum four rows of coef at a time, and past the last one take it again.
    """
    k = len(edges) - 1
    sums = np.empty((k + 2, k))  # by row of coef and class
    for r in range(len(f)):
        for top in range(0, k - 1, 4):
            c0, c1 = coef[top], coef[min(top + 1, k - 2)]
            c2, c3 = coef[min(top + 2, k - 2)], coef[min(top + 3, k - 2)]
            for c in range(k):
                s0 = s1 = s2 = s3 = 0.0
                for t in range(np.uint64(edges[c]), np.uint64(edges[c + 1])):
                    s0 += values[r, t] * c0[t]
                    s1 += values[r, t] * c1[t]
                    s2 += values[r, t] * c2[t]
                    s3 += values[r, t] * c3[t]
                sums[top, c], sums[top + 1, c] = s0, s1
                sums[top + 2, c], sums[top + 3, c] = s2, s3
        pair = 0
        for first in range(k):
            for second in range(first + 1, k):
                f[r, pair] += sums[second - 1, first] + sums[first, second]
                pair += 1


class _Part(NamedTuple):
    """Some of a model's vectors, laid out on a route."""

    route: AnyRoute
    columns: object
    which: slice


LaidOut = dict[type[AnyRoute], list[_Part]]  # a model's parts, by their kind of route


@dataclass(frozen=True)
class Predictor:
    choice: svm.Formula | KernelChoice
    vectors: Data  # the support vectors; their numbers if precomputed; or each problem's w
    coef: Array | None  # None for w, whose value with z is f − b itself
    edges: Index  # where each class's support vectors begin
    intercept: Array
    scaling: Scaling | None
    laid_out: LaidOut | None = None  # if the parts are to be kept for the next call

    def rows_at_once(self, width: int, is_sparse: bool) -> int:
        """So many that neither the points nor their f take more than a piece."""
        is_centred = self.scaling is not None and self.scaling.offset.any()
        is_built_in = isinstance(self.choice, svm.Formula) and self.choice.kernel in BUILT_IN
        if is_sparse and is_built_in and not is_centred:
            width = 1  # they stay sparse, and in_pieces counts their entries
        elif isinstance(self.vectors, Sparse):
            width *= SPARSE_CELLS
        f_cells = 2 * len(self.intercept) + 16  # with those of votes and probabilities
        return thresholds.PIECE_CELLS // max(width, f_cells) + 1

    def f(self, Z: Data, team: Team) -> Array:
        """A row for each point, and a column for each problem."""
        Z = self._quickest_form(standardised(Z, self.scaling))
        f = np.zeros((len(Z), len(self.intercept)))
        for part in self._parts(Z):
            self._add(part, part.route.prepare(Z), f, team)
        f += self.intercept
        require_no_overflow(f, self.choice)
        return f

    def _quickest_form(self, Z: Data) -> Data:
        if not isinstance(self.choice, svm.Formula) or isinstance(self.vectors, Sparse):
            return Z
        if (
            len(Z) <= thresholds.FEW_POINTS and self.laid_out is None
        ):  # no route would repay its set-up
            return to_dense(Z)
        if isinstance(Z, Sparse) or (self.coef is not None and is_thin(self.vectors)):
            return packed(Z)
        return Z

    def _parts(self, Z: Data) -> Iterable[_Part]:
        kind, make_route = self._route_for(Z)
        if self.laid_out is not None and kind in self.laid_out:
            return self.laid_out[kind]
        count = len(self.vectors)
        if isinstance(self.vectors, Sparse):
            step = count + 1
        else:
            cells = math.prod(self.vectors.shape[1:]) * (SPARSE_CELLS if kind is SparseRoute else 1)
            step = thresholds.PIECE_CELLS // max(cells, 1) + 1

        def lay_out(which: slice) -> _Part:
            route = make_route(standardised(self.vectors[which], self.scaling))
            return _Part(route, route.lay_out(np.arange(which.stop - which.start)), which)

        parts = map(lay_out, slices(count, step))  # each is made only when the last is done with
        if self.laid_out is None:
            return parts
        self.laid_out[kind] = list(parts)
        return self.laid_out[kind]

    def _route_for(self, Z: Data) -> tuple[type[AnyRoute], Callable[[Data], AnyRoute]]:
        """The kind of route, and how to make one for some of the vectors."""
        if isinstance(self.choice, svm.Formula):
            # A route that is kept will see many more points.
            rows = len(Z) if self.laid_out is None else max(len(Z), len(self.vectors))
            kind = quickest_route(self.choice, self.vectors, Z, rows)
            return kind, partial(kind, self.choice)
        if callable(self.choice):
            return PlainRoute, partial(callable_route, self.choice)
        pick_columns = partial(np.take, axis=1)  # precomputed: Z holds the values already
        return PlainRoute, partial(PlainRoute, pick_columns, cost=thresholds.DEAR)

    def _add(self, part: _Part, points: object, f: Array, team: Team) -> None:
        route, columns, which = part
        i, count = np.arange(len(f)), which.stop - which.start
        coef = None if self.coef is None else svm.read_only(self.coef[:, which])
        if coef is not None and len(coef) == 1:
            f[:, 0] += route.sums(points, i, columns, coef[0], team)
            return
        edges = (self.edges - which.start).clip(0, count)

        def add(piece: slice) -> None:
            for rows in slices(
                piece.stop - piece.start, 2 * TILE_ROWS + thresholds.SMALL_PIECE // count
            ):
                values = np.empty((rows.stop - rows.start, count))
                route.fill(points, i[piece][rows], columns, values)
                if coef is None:
                    f[piece][rows, which] = values
                else:
                    _add_pair_sums(values, coef, edges, f[piece][rows])

        sums_each = 0 if coef is None else len(coef)
        team.map(add, route.pieces(len(f), int(count * (1 + sums_each / route.cost)), team))


def normals_of(vectors: Table, dual_coef: Array, counts: Index) -> Table:
    """w = Σ βᵢxᵢ for each problem, given how many support vectors each class has."""
    if len(counts) == 1:
        layout = single_layout(len(vectors))
    else:
        layout = pairs_layout(np.arange(len(counts)).repeat(counts), len(counts))
    beta = dual_coef[layout.coef_rows, layout.rows]
    shape = (len(layout.sizes), vectors.shape[1])
    if not isinstance(vectors, Sparse):
        w = np.zeros(shape)
        add_dense_normals(svm.read_only(vectors), layout.rows, beta, layout.edges, w)
        return w
    X, used = numbered_entries(vectors)
    features, values = [], []
    for k in range(shape[0]):
        row = np.zeros(len(used))
        add_sparse_normal(X, layout.rows[layout.part(k)], beta[layout.part(k)], row)
        places = np.flatnonzero(row != 0)
        features.append(used[places])
        values.append(row[places])
    starts = edges_of([len(row) for row in values])
    return Sparse(starts, np.concatenate(features), np.concatenate(values), shape)


def normals_are_small(vectors: Table, counts: Index) -> bool:
    """Whether w is worth keeping. With many classes, sparse support vectors are far smaller than
    the w of all their pairs: each feature that a class uses is in the w of k − 1 problems."""
    most = 8  # times the support vectors' own size
    if not isinstance(vectors, Sparse) or len(counts) - 1 <= most:
        return True
    ends = vectors.starts[edges_of(counts)]
    in_use = sum(len(np.unique(vectors.features[a:b])) for a, b in itertools.pairwise(ends))
    return (len(counts) - 1) * in_use <= max(
        most * len(vectors.values), thresholds.PIECE_CELLS // 2
    )


@compiled_sum
def _add_votes(f: Array, zero_is_first: bool, wins: Array, lead: Array) -> None:
    """Count each class's wins over the others, and by how much it leads them in all."""
    for r in range(len(f)):
        margins = f[r]
        for first in range(wins.shape[1]):
            other_wins, other_lead = wins[r, first + 1 :], lead[r, first + 1 :]
            own_wins = own_lead = 0.0
            for t in range(len(other_wins)):
                is_won = (margins[t] > 0) | (zero_is_first & (margins[t] == 0))
                own_wins += 1.0 if is_won else 0.0
                other_wins[t] += 0.0 if is_won else 1.0
                own_lead += margins[t]
                other_lead[t] -= margins[t]
            wins[r, first] += own_wins
            lead[r, first] += own_lead
            margins = margins[len(other_wins) :]


def count_votes(f: Array, k: int, break_ties: bool) -> Array:
    """Each class's wins, and to break ties, up to a third for how clear they were.

    f = 0 counts for the first of a pair in scikit-learn's scores, but for the second in LIBSVM's
    vote.
    """
    svm.require(
        math.comb(k, 2) == f.shape[1], f"The {k} labels in classes_ are too many or too few."
    )
    wins, lead = np.zeros((len(f), k)), np.zeros((len(f), k))
    _add_votes(f, break_ties, wins, lead)
    return wins + lead / (3 * (abs(lead) + 1)) if break_ties else wins
