"""Drafts with w in hand.

With the linear kernel we can hold w = Σ βᵢxᵢ itself. Then gᵢ = qᵢ − xᵢ·w costs one dot product,
and a pass over all rows costs one pass over X. These two drafts need a few dozen passes, however
many rows there are. Each counts a pass as a step.
"""

import itertools
from dataclasses import replace

from .. import thresholds
from ..kernels.linear import LinearKernel
from ..kernels.sparse_sweep import Entries
from ..lesson import svm
from .blocks import BlockSolver
from .coordinate_draft import coordinate_draft
from .newton_draft import newton_draft
from .problem import Draft, KernelProblem, Progress, Report


def _try_blocks(problem: KernelProblem, start: Progress, steps: int, report: Report) -> Draft:
    """Solve by blocks, for no more than so many steps."""
    stop = svm.Stop(problem.stop.tol, min(problem.stop.limit, start.n_iter + steps))
    solver = BlockSolver(
        replace(problem, stop=stop), problem.kernel, start, thresholds.BLOCK_BYTES, report
    )
    most_checks = 10
    for known in itertools.islice(solver.checks(), most_checks):
        is_optimal = svm.violation_of(known.g, known.beta, problem.lo, problem.hi) <= stop.tol
        if is_optimal or solver.n_iter >= stop.limit:
            break
    return Draft(solver.beta, solver.n_iter)


def linear_draft(
    problem: KernelProblem, kernel: LinearKernel, start: Progress, report: Report
) -> Draft:
    """Whichever draft suits the shape of X, if any does."""
    n, d = len(problem.rows), kernel.features
    if n < thresholds.LINEAR_DRAFT or problem.is_unlimited or (problem.lo == problem.hi).all():
        return Draft(start.beta, start.n_iter)
    if d > min(thresholds.NEWTON_SHAPE * n, thresholds.NEWTON_FEATURES):
        if isinstance(kernel.points, Entries):
            return coordinate_draft(problem, kernel, kernel.points, start, report)
    elif problem.delta == 0:  # a one-class model is as quick by blocks
        # With few support vectors blocks are far quicker, so give them a tenth of Newton's time.
        # The estimated time of Newton's method, in units of FIRST_TRY pair steps. The formula is a
        # rough fit to measurements.
        newton_time = n * (d + 100) ** 2 / 5e7
        steps = int(thresholds.FIRST_TRY * (1 + newton_time / 10))
        beta, n_iter, _ = _try_blocks(problem, start, steps, report)
        return newton_draft(problem, kernel, start._replace(beta=beta, n_iter=n_iter), report)
    return Draft(start.beta, start.n_iter)
