"""The sweep over dense points. tiles.py describes a sweep."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Index, Reals
from ..compiling import compiled, inner, inner_sum
from .lanes import add_product, load_lanes, plus, store_lanes
from .tiles import (
    SLAB,
    TILE_ROWS,
    Numbers,
    Output,
    apply_kernel,
    deliver,
    tile_height,
    trusted_below,
)


class DensePoints(NamedTuple):
    raw: Array  # as they were given
    centred: Reals
    halves: Reals  # −½‖x‖² for RBF, and otherwise zeros


class DenseColumns(NamedTuple):
    raw: Array  # a table, in which the points are the rows j
    j: Index
    halves: Reals  # these and the panels are padded with zeros
    panels: Reals  # by panel, feature and lane
    tile_width: int


@compiled
def fill_dense_columns(X: DensePoints, out: DenseColumns) -> None:
    lanes = out.panels.shape[2]
    for t, row in enumerate(out.j):
        out.halves[t] = X.halves[row]
        x, panel, lane = X.centred[row], out.panels[t // lanes], np.uint64(t % lanes)
        for f in range(len(x)):
            panel[f, lane] = x[f]


@inner
def _dense_tile(Z: DensePoints, rows: Index, halves: Reals, panels: Reals, s: Reals) -> None:
    """s = the two halves + Z[rows] @ (the points in the panels).T

    Six rows meet a panel at once, so each load serves six products, and their sums fill the
    registers. If the rows run out, the last is taken again, into spare rows of s.
    """
    last, d = len(rows) - 1, Z.centred.shape[1]
    for first in range(0, d, SLAB):
        features = range(np.uint64(first), np.uint64(min(first + SLAB, d)))
        for r in range(0, len(rows), 6):
            i0, i1, i2 = rows[r], rows[min(r + 1, last)], rows[min(r + 2, last)]
            i3, i4, i5 = rows[min(r + 3, last)], rows[min(r + 4, last)], rows[min(r + 5, last)]
            z0, z1, z2 = Z.centred[i0], Z.centred[i1], Z.centred[i2]
            z3, z4, z5 = Z.centred[i3], Z.centred[i4], Z.centred[i5]
            h0, h1, h2 = Z.halves[i0], Z.halves[i1], Z.halves[i2]
            h3, h4, h5 = Z.halves[i3], Z.halves[i4], Z.halves[i5]
            for p in range(len(panels)):
                panel, t = panels[p], p * panels.shape[2]
                if first == 0:
                    h = load_lanes(halves, p, 0)
                    s0, s1, s2 = plus(h, h0), plus(h, h1), plus(h, h2)
                    s3, s4, s5 = plus(h, h3), plus(h, h4), plus(h, h5)
                else:
                    s0, s1, s2 = (
                        load_lanes(s, r, t),
                        load_lanes(s, r + 1, t),
                        load_lanes(s, r + 2, t),
                    )
                    s3, s4, s5 = (
                        load_lanes(s, r + 3, t),
                        load_lanes(s, r + 4, t),
                        load_lanes(s, r + 5, t),
                    )
                for f in features:
                    x = load_lanes(panel, f, 0)
                    s0 = add_product(s0, z0[f], x)
                    s1 = add_product(s1, z1[f], x)
                    s2 = add_product(s2, z2[f], x)
                    s3 = add_product(s3, z3[f], x)
                    s4 = add_product(s4, z4[f], x)
                    s5 = add_product(s5, z5[f], x)
                store_lanes(s, r, t, s0)
                store_lanes(s, r + 1, t, s1)
                store_lanes(s, r + 2, t, s2)
                store_lanes(s, r + 3, t, s3)
                store_lanes(s, r + 4, t, s4)
                store_lanes(s, r + 5, t, s5)


@inner_sum
def _mend_dense(s: Reals, limit: float, z: Array, X: Array, j: Index) -> None:
    for t in range(len(j)):
        if not s[t] < limit:  # nor is NaN
            x, total = X[j[t]], 0.0
            for f in range(len(z)):
                total += (z[f] - x[f]) ** 2
            s[t] = -0.5 * total


@compiled
def dense_sweep(numbers: Numbers, Z: DensePoints, i: Index, X: DenseColumns, out: Output) -> None:
    """Deliver k(z, x) for the rows i of Z and all of X."""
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
            _dense_tile(Z, rows, panel_halves, panels, s)
            for r in range(len(rows)):
                limit = trusted_below(gamma, Z.halves[rows[r]])
                if limit < np.inf:
                    _mend_dense(s[r], limit, Z.raw[rows[r]], X.raw, j)
                apply_kernel(numbers, s[r, : len(halves)], s[-1])
                deliver(s[r, : len(j)], top + r, first, out)
