"""A linear model's w, from its support vectors."""

import itertools

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, edges_of
from ..data.scaling import Scaling, divided, placed
from ..data.sparse import Sparse, Table
from ..kernels.linear import add_dense_normals, add_sparse_normal, numbered_entries
from ..lesson import svm
from ..solvers.many import pairs_layout, single_layout
from .pairs import Coefficients

_MOST = 4  # w is kept if it is up to so many times the size of the rest of the model


def usable_centre(centre: Sparse | None, coefficients: Coefficients) -> Sparse | None:
    """The point to measure the support vectors from, if there is any.

    Σβ is zero only to within rounding, and far from the origin that rounding would swamp w. But
    where Σβ is truly not zero, as after pruning, the origin counts and must stay.
    """
    if centre is None or not len(centre.values):
        return None
    totals = coefficients.sums(np.ones((1, coefficients.edges[-1])))
    return centre if svm.largest_of(totals) <= 1e-12 * abs(coefficients.coef).sum() else None


def find_w(
    vectors: Table, scaling: Scaling | None, coefficients: Coefficients, centre: Sparse | None
) -> Table:
    """A row for each problem, in the user's units."""
    points = placed(vectors, scaling, centre)
    return divided(_normals(points, coefficients.coef, coefficients.counts), scaling)


def w_is_small(vectors: Table, coefficients: Coefficients) -> bool:
    """Whether w is worth keeping. With many classes it is far larger than the support vectors,
    since each feature that a class uses is in the w of k − 1 problems."""
    if isinstance(vectors, Sparse):
        ends = itertools.pairwise(vectors.starts[coefficients.edges])
        own, opponents = len(vectors.values), len(coefficients.coef)
        size = opponents * own  # at most
        if opponents > _MOST:
            size = opponents * sum(len(np.unique(vectors.features[a:b])) for a, b in ends)
    else:
        own, size = vectors.size, coefficients.problems * vectors.shape[1]
    is_tiny = size <= 4 * thresholds.SMALL_PIECE
    return is_tiny or coefficients.problems == 1 or size <= _MOST * (own + coefficients.coef.size)


def _normals(vectors: Table, dual_coef: Array, counts: Index) -> Table:
    """Σ βᵢxᵢ for each problem, given how many support vectors each class has."""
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
