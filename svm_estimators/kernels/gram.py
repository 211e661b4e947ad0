"""Whole tables of kernel values, by whichever route is quickest."""

import numpy as np

from .. import thresholds
from ..arrays import Array, Reals, slices
from ..compiling import compiled
from ..data.reading import read_rows
from ..data.sparse import Table
from ..lesson import svm
from ..threads import ALONE, Team
from .routes import AnyRoute
from .sweep_routes import quickest_route


def routed_gram(formula: svm.Formula, Z: Table, X: Table, team: Team) -> Array:
    """k(z, x) for every row of Z and of X."""
    route: AnyRoute = quickest_route(formula, X, Z)(formula, X)
    points = route.points if Z is X else route.prepare(Z)
    columns = route.lay_out(np.arange(len(X)))
    i = np.arange(len(Z))
    K = np.empty((len(Z), len(X)))
    team.map(
        lambda part: route.fill(points, i[part], columns, K[part]),
        route.pieces(len(Z), len(X), team),
    )
    return K


@compiled
def mirror(K: Reals, first: int, last: int) -> None:
    """Fill the rows from `first` up to `last`, left of the diagonal, from K's upper triangle."""
    for left in range(0, last, 16):  # a few rows of that triangle at a time stay in the cache
        for r in range(first, last):
            for t in range(left, min(left + 16, r)):
                K[np.uint64(r), np.uint64(t)] = K[np.uint64(t), np.uint64(r)]


def sparse_gram(
    X: object, Z: object, kernel: str, gamma: float | None, degree: int, coef0: float
) -> Array:
    """svm.gram, where X or Z is one of SciPy's matrices."""
    A = read_rows("X", X)
    B = A if Z is None else read_rows("Z", Z)
    formula = svm.checked_gram_formula(A.shape, B.shape, kernel, gamma, degree, coef0)
    with np.errstate(all="ignore"):
        K = routed_gram(formula, A, B, ALONE)
    if Z is None:
        for strip in slices(len(K), thresholds.STRIP):  # the halves can differ in their last digits
            mirror(K, strip.start, strip.stop)
    svm.require_no_overflow(K, formula)
    return K
