"""The sweep over sparse points. tiles.py describes a sweep.

The common features of the x go in panels, and the rare ones in an index. See frequencies.py.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Index, Reals
from ..compiling import compiled, inner
from ..data.sparse import Sparse
from ..lesson import svm
from .lanes import add_product, load_lanes, plus, store_lanes
from .tiles import TILE_ROWS, Numbers, Output, apply_kernel, deliver, tile_height, trusted_below


class Entries(NamedTuple):
    """A sparse table, for compiled code. Row i has the entries from starts[i] to starts[i + 1]."""

    starts: Index
    columns: NDArray[np.integer[Any]]
    values: Reals


def entries_of(X: Sparse) -> Entries:
    return Entries(svm.read_only(X.starts), svm.read_only(X.features), svm.read_only(X.values))


class SparsePoints(NamedTuple):
    raw: Entries
    common: Entries  # centred, like the rare ones, and numbered apart from them
    rare: Entries
    halves: Reals


class SparseColumns(NamedTuple):
    raw: Entries
    j: Index
    halves: Reals
    panels: Reals
    tile_width: int
    by_feature: Entries  # the index: a row for each rare feature, and a column for each point


@inner
def span_of(X: Entries, i: int) -> range:
    """The entries of row i."""
    return range(np.uint64(X.starts[i]), np.uint64(X.starts[i + 1]))


@compiled
def fill_sparse_columns(X: SparsePoints, out: SparseColumns) -> None:
    """Fill the halves and the panels, and build the inverted index of the rare features by a
    counting sort. The index's `starts` must be zero on entry."""
    j, panels, index = out.j, out.panels, out.by_feature
    lanes = panels.shape[2]
    for t in range(len(j)):
        out.halves[t] = X.halves[j[t]]
        for k in span_of(X.common, j[t]):
            panels[t // lanes, X.common.columns[k], t % lanes] = X.common.values[k]
        for k in span_of(X.rare, j[t]):
            index.starts[X.rare.columns[k]] += 1
    for feature in range(1, len(index.starts)):  # now each is where its feature's entries end
        index.starts[feature] += index.starts[feature - 1]
    for t in range(len(j) - 1, -1, -1):  # filling from the back moves it to where they start
        for k in span_of(X.rare, j[t]):
            place = index.starts[X.rare.columns[k]] - 1
            index.starts[X.rare.columns[k]] = place
            index.columns[place] = t
            index.values[place] = X.rare.values[k]


@inner
def _common_tile(Z: SparsePoints, rows: Index, halves: Reals, panels: Reals, s: Reals) -> None:
    """_dense_tile for the common features, where a non-zero meets four panels at once."""
    common, lanes = Z.common, panels.shape[2]
    for p in range(0, len(panels), 4):
        x0, x1, x2, x3 = panels[p], panels[p + 1], panels[p + 2], panels[p + 3]
        t0, t1, t2, t3 = p * lanes, (p + 1) * lanes, (p + 2) * lanes, (p + 3) * lanes
        for r in range(len(rows)):
            own = Z.halves[rows[r]]
            s0, s1 = plus(load_lanes(halves, p, 0), own), plus(load_lanes(halves, p + 1, 0), own)
            s2, s3 = (
                plus(load_lanes(halves, p + 2, 0), own),
                plus(load_lanes(halves, p + 3, 0), own),
            )
            for k in span_of(common, rows[r]):
                f, z = np.uint64(common.columns[k]), common.values[k]
                s0 = add_product(s0, z, load_lanes(x0, f, 0))
                s1 = add_product(s1, z, load_lanes(x1, f, 0))
                s2 = add_product(s2, z, load_lanes(x2, f, 0))
                s3 = add_product(s3, z, load_lanes(x3, f, 0))
            store_lanes(s, r, t0, s0)
            store_lanes(s, r, t1, s1)
            store_lanes(s, r, t2, s2)
            store_lanes(s, r, t3, s3)


@inner
def _add_rare_dots(Z: Entries, row: int, index: Entries, s: Reals) -> None:
    """s += Z[row] @ index, where each non-zero meets only the points that have its feature."""
    for k in span_of(Z, row):
        z = Z.values[k]
        for place in span_of(index, Z.columns[k]):
            s[index.columns[place]] += z * index.values[place]


@inner
def _sparse_squared_distance(Z: Entries, i: int, X: Entries, j: int) -> float:
    """‖Z[i] − X[j]‖², walking along both rows in order of feature."""
    a, a_end = Z.starts[i], Z.starts[i + 1]
    b, b_end = X.starts[j], X.starts[j + 1]
    total = 0.0
    while a < a_end or b < b_end:
        z_has_it = b == b_end or (a < a_end and Z.columns[a] <= X.columns[b])
        x_has_it = a == a_end or (b < b_end and X.columns[b] <= Z.columns[a])
        difference = 0.0
        if z_has_it:
            difference += Z.values[a]
            a += 1
        if x_has_it:
            difference -= X.values[b]
            b += 1
        total += difference * difference
    return total


@compiled
def sparse_squared_distances(Z: Entries, i: Index, X: Entries, j: Index) -> Array:
    """‖Z[i[t]] − X[j[t]]‖² for each t."""
    squares = np.empty(len(i))
    for t in range(len(i)):
        squares[t] = _sparse_squared_distance(Z, i[t], X, j[t])
    return squares


@inner
def _mend_sparse(s: Reals, limit: float, Z: Entries, row: int, X: Entries, j: Index) -> None:
    for t in range(len(j)):
        if not s[t] < limit:
            s[t] = -0.5 * _sparse_squared_distance(Z, row, X, j[t])


@compiled
def sparse_sweep(
    numbers: Numbers, Z: SparsePoints, i: Index, X: SparseColumns, out: Output
) -> None:
    """Like dense_sweep. The inverted index covers all of X's points, so if it has any entries, one
    tile must span all of X."""
    _, gamma, _, _ = numbers
    height, width = tile_height(len(i)), X.tile_width
    s = np.empty((height, width), X.halves.dtype)
    lanes = X.panels.shape[2]
    for first in range(0, len(X.j), width):
        j, halves = X.j[first : first + width], X.halves[first : first + width]
        panels = X.panels[first // lanes : (first + width) // lanes]
        panel_halves = halves.reshape(len(panels), lanes)
        for top in range(0, len(i), TILE_ROWS):
            rows = i[top : top + TILE_ROWS]
            _common_tile(Z, rows, panel_halves, panels, s)
            for r in range(len(rows)):
                _add_rare_dots(Z.rare, rows[r], X.by_feature, s[r])
                limit = trusted_below(gamma, Z.halves[rows[r]])
                if limit < np.inf:
                    _mend_sparse(s[r], limit, Z.raw, rows[r], X.raw, j)
                apply_kernel(numbers, s[r, : len(halves)], s[-1])
                deliver(s[r, : len(j)], top + r, first, out)
