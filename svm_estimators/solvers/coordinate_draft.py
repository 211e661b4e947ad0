"""The linear kernel's draft for sparse text: one βᵢ at a time."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Index, sample_of
from ..compiling import compiled
from ..kernels.linear import LinearKernel, add_sparse_row, sparse_dot
from ..kernels.sparse_sweep import Entries
from ..lesson import svm
from .problem import Draft, KernelProblem, Progress, Report, balanced


class _Coordinates(NamedTuple):
    """The inputs of a pass of coordinate descent, and the β and w that it updates."""

    X: Entries
    rows: Index
    squares: Array  # by row
    q: Array
    lo: Array
    hi: Array
    beta: Array
    w: Array


@compiled
def _coordinate_sweep(
    at: _Coordinates, watched: Index, b: float, rho: float, excess: float, pressed: float
) -> tuple[int, float, float]:
    """For sparse text: move one βᵢ at a time. (Hsieh, Chang, Lin, Keerthi and Sundararajan, "A dual
    coordinate descent method for large-scale linear SVM", 2008)

    Alone it cannot keep Σβ = Δ. So charge b for each unit of the excess, and ½ρ · excess² besides.
    Along βᵢ that makes a parabola with slope −(gᵢ − b − ρ · excess) and curvature ‖xᵢ‖² + ρ. After
    each pass the caller adds ρ · excess to b, as in an augmented Lagrangian method. So the excess
    Σβ − Δ tends to zero, and b to the intercept.

    A variable whose pull is below −`pressed` is no longer watched, and the rest move to the front.
    Return how many those are, the worst pull, and the excess.
    """
    count, worst_pull = 0, 0.0
    for k in range(len(watched)):
        v = watched[k]
        row = at.rows[v]
        up = at.q[v] - sparse_dot(at.X, row, at.w) - b - rho * excess
        rise = up if at.beta[v] < at.hi[v] else -np.inf
        fall = -up if at.beta[v] > at.lo[v] else -np.inf
        pull = max(rise, fall)
        if pull > -pressed:
            watched[count] = v
            count += 1
        if pull > 0:
            worst_pull = max(worst_pull, pull)
            new = min(max(at.beta[v] + up / (at.squares[row] + rho), at.lo[v]), at.hi[v])
            add_sparse_row(at.X, row, new - at.beta[v], at.w)
            excess += new - at.beta[v]
            at.beta[v] = new
    return count, worst_pull, excess


def coordinate_draft(
    problem: KernelProblem, kernel: LinearKernel, X: Entries, start: Progress, report: Report
) -> Draft:
    """Coordinate descent with shrinking. After each pass over all variables, pass over the active
    ones until their largest violation meets a goal. The goal is a quarter of the largest violation
    in the full pass, and never rises."""
    n, rows, tol = len(problem.rows), problem.rows, problem.stop.tol
    beta, n_iter = start.beta.copy(), start.n_iter
    w = kernel.normal(rows[beta != 0], beta[beta != 0])
    at = _Coordinates(X, rows, kernel.diagonal, problem.q, problem.lo, problem.hi, beta, w)
    b = 0.0
    if beta.any():
        b = svm.intercept_of(problem.q - kernel.products(rows, w), beta, problem.lo, problem.hi)
    rho = 0.03 * float(np.median(sample_of(problem.norms))) ** 2 + svm.TINY  # small beside ‖xᵢ‖²
    shuffler = np.random.default_rng(0)  # in a fixed order it would need many more sweeps
    watched = np.arange(n)
    excess, worst_pull, goal = 0.0, math.inf, math.inf
    visits, most_visits = 0, 100 * n
    while visits < most_visits and n_iter < problem.stop.limit:
        shuffler.shuffle(watched)
        is_whole = len(watched) == n
        count, worst_pull, excess = _coordinate_sweep(at, watched, b, rho, excess, worst_pull / 2)
        b += rho * excess
        n_iter += 1
        visits += len(watched) + 100  # Python's time for a sweep is worth that many
        report(Progress(beta, n_iter, 2 * worst_pull, is_draft=True))
        if is_whole and not worst_pull > tol / 4:
            break
        if is_whole:
            goal = min(goal, max(worst_pull, tol) / 4)
        watched = watched[:count] if worst_pull > goal else np.arange(n)
    beta = balanced(problem, beta)
    has_gained = _linear_objective(problem, kernel, beta) < _linear_objective(
        problem, kernel, start.beta
    )
    return Draft(beta if has_gained else start.beta, n_iter)


def _linear_objective(problem: KernelProblem, kernel: LinearKernel, beta: Array) -> float:
    w = kernel.normal(problem.rows[beta != 0], beta[beta != 0])
    return svm.dot(w, w) / 2 - svm.dot(problem.q, beta)
