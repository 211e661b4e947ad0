"""The linear kernel on a table with huge columns, such as Unix times.

Such a column needs only a tiny entry of w, whose penalty ½w² is next to nothing. But float64 cannot
find that entry as Σ βᵢxᵢ, a sum of huge terms. So we divide the column down, until the sum has its
digits and the penalty is still slight. The duality gap of the true problem then shows how slight.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..data.scaling import Scaling, divided
from ..data.sparse import Sparse, columns_of, moved_by, squares_of, to_sparse
from ..data.spreads import median_point
from ..kernels.linear import LinearKernel
from ..lesson import svm
from .training import Fit, Training

_WIDE = 1e3  # at C = 1, the size that a huge column is left with. Its penalty is then about 1e-6
_HUGE = 10  # a column of over so many times that size is huge
_SLIGHT = 1e-4  # the share of the objective that dividing may add to the gap
_HARMLESS = 1e-5  # a rounding error in g that leaves the usual tol within reach


def fit_linear(training: Training, C: float, solve: Callable[[Training], Fit]) -> Fit:
    """solve(training), with any huge columns scaled down if that barely changes the problem.

    Scaling matters more if the classes are separable, since ½‖w‖² is then the whole objective. But
    β and its rounding error are then tiny, so we solve again with the columns scaled down less.
    """
    size = _WIDE / math.sqrt(min(C, 1))
    narrowed = _narrowed(training, size)
    if narrowed is None:
        return solve(training)
    fit, added = _with_true_gaps(solve(narrowed))
    if not _is_slight(added, fit) and (widest := _widest(fit, added)) > size:
        wider, added_there = _with_true_gaps(solve(_narrowed(training, widest) or training))
        if not wider.answers.complaint or wider.answers.gap.sum() < fit.answers.gap.sum():
            fit, added = wider, added_there
    if _is_slight(added, fit) or fit.answers.complaint:
        return fit
    complaint = (
        f"X's values are too uneven for float64, and the duality gap is {fit.answers.gap.max():.3g}"
        ". Drop any wild values."
    )
    return fit._replace(answers=replace(fit.answers, complaint=complaint))


def _with_true_gaps(fit: Fit) -> tuple[Fit, Array]:
    """The fit with the gaps of the problems as they were given, and what dividing added to each."""
    gaps = fit.answers.gap if fit.training.scaling is None else _true_gaps(fit)
    return fit._replace(answers=replace(fit.answers, gap=gaps)), gaps - fit.answers.gap


def _is_slight(added: Array, fit: Fit) -> bool:
    return not added.sum() > _SLIGHT * abs(fit.answers.objective).sum()


def _widest(fit: Fit, added: Array) -> float:
    """The largest size of column at which g's rounding, about EPS · size² · Σ|β|, does no harm.

    Of many pairs of classes, some may be separable and others not. A pair that dividing hardly
    changed would have the same β at any size, and so it sets the limit.
    """
    is_unchanged = added <= _SLIGHT * abs(fit.answers.objective)
    largest = fit.problems.layout.totals(abs(fit.answers.beta))[is_unchanged].max(initial=0)
    return math.sqrt(_HARMLESS / svm.EPS / largest) if largest else math.inf


def ordinary_squares(training: Training) -> Array:
    """Each row's ‖x‖² without its huge columns. That is the size which C must suit."""
    narrowed = _narrowed(training, _WIDE)
    if narrowed is None:
        return training.kernel.diagonal
    assert isinstance(narrowed.kernel, LinearKernel) and narrowed.scaling is not None
    to_nothing = narrowed.scaling._replace(divisor=narrowed.scaling.divisor * np.inf)
    squares = squares_of(divided(narrowed.kernel.X, to_nothing))
    return squares if squares.any() else training.kernel.diagonal


def _narrowed(training: Training, size: float) -> Training | None:
    """With each huge column divided down to about this root mean square, if it has some but not
    many. Each divisor is a power of two, so that no value is rounded."""
    kernel = training.kernel
    assert isinstance(kernel, LinearKernel)
    if training.scaling is not None or kernel.norms.max() <= _HUGE * size:
        return None
    centre = kernel.centre or median_point(kernel.X)
    X = kernel.X if kernel.centre else moved_by(kernel.X, centre)
    if isinstance(X, Sparse):
        used, columns = np.unique(X.features, return_inverse=True)
        squares = np.bincount(columns, X.values**2)
        large_cells = np.bincount(columns, abs(X.values) > size)
    else:
        used, squares = np.arange(X.shape[1]), np.einsum("if,if->f", X, X)
        large_cells = np.count_nonzero(abs(X) > size, axis=0)
    sizes = np.sqrt(squares / len(X))
    is_huge = (sizes > _HUGE * size) & (large_cells > max(len(X) / 100, 1))  # not just wild rows
    if not 0 < np.count_nonzero(is_huge) < len(X) / 2:  # so many would separate any classes
        return None
    divisor = 2 ** np.log2(sizes[is_huge] / size).round()
    scaling = Scaling(used[is_huge].astype(float), np.zeros(len(divisor)), divisor)
    centre = to_sparse(divided(centre, scaling))
    narrow = LinearKernel(divided(kernel.uncentred, scaling), centre, kernel.team, kernel.workload)
    return replace(training, scaling=scaling, kernel=narrow)


def _true_gaps(fit: Fit) -> Array:
    """Each problem's duality gap with the columns as the user gave them.

    For any feasible β′, with w′ = Σ β′ᵢxᵢ, that gap is ½‖w − w′‖² + Σ pullᵢ (endᵢ − β′ᵢ), as in
    svm.gap_of. β itself makes the first term huge. So take β′ = β + δ, where δ moves the free
    variables just enough for w′ to equal w in the huge columns.
    """
    kernel, scaling, answers = fit.training.kernel, fit.training.scaling, fit.answers
    assert isinstance(kernel, LinearKernel) and scaling is not None
    dual, layout = fit.problems.dual, fit.problems.layout
    X, features = kernel.X, scaling.used.astype(np.intp)
    huge = columns_of(X, features)
    places = np.unique(X.features).searchsorted(features) if isinstance(X, Sparse) else features
    gaps = answers.gap.copy()
    for k in range(len(gaps)):
        v = layout.part(k)
        rows, beta = layout.rows[v], answers.beta[v]
        w = kernel.normal(rows, beta)[places]  # of the divided columns
        to_bound = np.minimum(beta - dual.lo[v], dual.hi[v] - beta)
        delta = _nudge(huge[rows], beta, to_bound, w / scaling.divisor**2 - w)
        if delta is None:
            gaps[k] += ((w * scaling.divisor - w / scaling.divisor) ** 2).sum() / 2
        else:
            in_other_columns = np.delete(kernel.normal(rows, delta), places)
            gaps[k] += (in_other_columns**2).sum() / 2 - (
                (answers.g[v] - answers.b[k]) * delta
            ).sum()
    by_zero = answers.gap - answers.objective  # β′ = 0 is feasible too
    return np.minimum(gaps, by_zero)


def _nudge(X: Array, beta: Array, to_bound: Array, change: Array) -> Array | None:
    """A small δ with Σδ = 0, Σ δᵢxᵢ = change and |δᵢ| ≤ to_boundᵢ, if least squares finds one."""
    free = np.flatnonzero(to_bound > 0)
    A = np.vstack([X[free].T, np.full(len(free), _WIDE)]) * to_bound[free]
    wanted = np.append(change, 0)
    shares = np.linalg.lstsq(A, wanted, rcond=None)[0]
    rounding = (
        8 * svm.EPS * np.append(np.einsum("i,if", abs(beta), abs(X)), _WIDE * abs(beta).sum())
    )
    if svm.largest_of(shares) > 1 or (abs(A @ shares - wanted) > rounding).any():
        return None
    delta = np.zeros(len(beta))
    delta[free] = shares * to_bound[free]
    return delta
