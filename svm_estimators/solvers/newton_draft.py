"""The linear kernel's draft for few features: Newton's method in w."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.linear import LinearKernel
from ..lesson import svm
from .problem import Draft, KernelProblem, Progress, Report, balanced


class _Plane(NamedTuple):
    w: Array
    pull: Array  # q − Xw − b
    unrest: float  # the most that the last full Newton step would have changed any f


@dataclass(frozen=True)
class _Leash:
    """For few features: Newton's method in (w, b), on an augmented Lagrangian. (Yan and Li, "An
    efficient augmented Lagrangian method for support vector machine", 2020)

    Add ‖β − anchor‖² / 2σ to the objective, which ties β to an anchor. Then the KKT conditions say

        β = clip(anchor + σ (q − Xw − b))    where    w = Xᵀβ  and  Σβ = 0.

    The first gives β from (w, b). The other two are then equations in (w, b) alone, only one more
    than there are features, and they set the gradient of a convex function to zero. Its Hessian is
    σ AᵀA plus 1 for each entry of w, where A has a row (xᵢ, 1) for each βᵢ that is not clipped.

    Solve them, move the anchor to that β, lengthen the leash σ, and repeat. An anchor that no
    longer moves is the optimum.
    """

    problem: KernelProblem
    kernel: LinearKernel
    anchor: Array
    sigma: float

    def unclipped(self, pull: Array) -> Array:
        return self.anchor + self.sigma * pull

    def direction(self, wanted: Array, w_error: Array, sum_error: float) -> Array:
        """Newton's step for (w, b), given the unclipped β, and its Xᵀβ − w and Σβ."""
        problem, d = self.problem, len(w_error)
        is_free = (problem.lo < wanted) & (wanted < problem.hi)
        H = np.zeros((d + 2, d + 2))  # as in svm.py, its last column is the right-hand side
        H[:-1, :-1] = self.sigma * self.kernel.moments(problem.rows[is_free])
        H[range(d), range(d)] += 1
        H[d, d] += 1e-3 * self.sigma  # in case no βᵢ is free
        H[:-1, -1] = np.append(w_error, sum_error)
        svm.cholesky(H)
        step = np.full(d + 2, -1.0)
        svm.solve_triangle(H, step)
        return step[:-1]

    def length(self, wanted: Array, w: Array, dw: Array, df: Array) -> float:
        """Halve a step that changes w by dw and f by df, until it does not far overshoot."""

        def slope(t: float) -> float:
            beta = (wanted - (t * self.sigma) * df).clip(self.problem.lo, self.problem.hi)
            return svm.dot(w + t * dw, dw) - svm.dot(beta, df)

        allowed = -0.3 * slope(0.0)  # on a parabola, such a step still gains 90% of the most
        most_halvings = 30
        for t in 0.5 ** np.arange(most_halvings):
            if not slope(t) > allowed:
                break
        return float(t)

    def newton_steps(self, w: Array, pull: Array) -> Iterator[_Plane]:
        """Each step in turn, from a w and its pulls q − Xw − b."""
        problem, kernel = self.problem, self.kernel
        last, implied_w = np.zeros(len(pull)), np.zeros(len(w))
        while True:
            wanted = self.unclipped(pull)
            beta = wanted.clip(problem.lo, problem.hi)
            moved = np.flatnonzero(beta != last)  # after the first step, only a few have
            implied_w += kernel.normal(problem.rows[moved], beta[moved] - last[moved])
            last = beta
            step = self.direction(wanted, implied_w - w, beta.sum())
            dw, db = step[:-1], step[-1]
            df = kernel.products(problem.rows, dw) + db
            t = self.length(wanted, w, dw, df)
            w, pull = w + t * dw, pull - t * df
            yield _Plane(w, pull, svm.largest_of(df))


def newton_draft(
    problem: KernelProblem, kernel: LinearKernel, start: Progress, report: Report
) -> Draft:
    """The augmented Lagrangian's outer loop. Quadruple σ each time, and keep the best β.

    A residual gᵢ − b of (hi − lo) / σ moves βᵢ across its box, so each σ resolves residuals of
    about that size. The first σ suits the median residual at the start. Newton's steps for each σ
    stop once f changes by less than a tenth of the residual that it suits.
    """
    most_leashes, most_steps = 10, 30  # it usually takes five, of five steps each
    tol, limit = problem.stop
    every = np.arange(len(problem.rows))
    beta, n_iter = start.beta, start.n_iter
    w = kernel.normal(problem.rows[beta != 0], beta[beta != 0])
    g = problem.q - kernel.products(problem.rows, w)
    best, least = beta, svm.objective_of(g, beta, problem.q)
    pull = g - svm.intercept_of(g, beta, problem.lo, problem.hi)
    usual_pull = float(np.median(abs(pull))) + tol
    widths = problem.hi - problem.lo  # zero for a row that a fold leaves out
    first_sigma = float(np.median(widths[widths > 0])) / 2 / usual_pull
    for stretch in 4.0 ** np.arange(most_leashes):
        violation = svm.violation_of(g, beta, problem.lo, problem.hi)
        if not violation > tol or n_iter >= limit:
            break
        leash = _Leash(problem, kernel, beta, first_sigma * stretch)
        settled = max(tol / 100, usual_pull / stretch / 10)
        for plane in itertools.islice(leash.newton_steps(w, pull), min(most_steps, limit - n_iter)):
            n_iter += 1
            report(Progress(beta, n_iter, violation, is_draft=True))
            if not plane.unrest > settled:
                break
        w, pull = plane.w, plane.pull
        beta = balanced(problem, leash.unclipped(pull).clip(problem.lo, problem.hi))
        g = problem.q - problem.times(kernel, every, every, beta)
        if svm.objective_of(g, beta, problem.q) < least:
            best, least = beta, svm.objective_of(g, beta, problem.q)
        elif plane.unrest > settled and best is not start.beta:
            # An earlier σ improved the objective, but this one neither improves it nor converges,
            # so rounding error now dominates.
            break
    return Draft(best, n_iter)
