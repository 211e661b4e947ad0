"""A draft by svm.py's own SMO, for a table of a few thousand rows.

It takes about twice as long as blocks do, which at that size is a few hundredths of a second. But
it has a fifth as much to compile. It usually ends at the optimum with an exact g, and then the
sweeps are never called.
"""

import itertools

from ..kernels.kept_rows import Cache
from ..lesson import svm
from ..workloads import Workload, is_medium
from .problem import Draft, KernelProblem, Known, Progress, Report


def wants_lesson(problem: KernelProblem, start: Progress, cache: Cache) -> bool:
    """Whether svm.py's SMO should draft this problem, to avoid compiling the sweeps. They are
    needed anyway if another solver has already taken steps, or if Δ ≠ 0, as in a one-class model.
    The size limit counts variables, of which a regression has two for each row."""
    route, n = problem.kernel.dense_route, len(problem.rows)
    if problem.kernel.workload is not Workload.MEDIUM or route is None:
        return False
    fits = is_medium(n, route.points.raw.shape[1]) and 8 * n * n <= cache.size
    return fits and start.n_iter == 0 and problem.delta == 0


def lesson_draft(problem: KernelProblem, start: Progress, report: Report) -> Draft:
    """Run svm.py's SMO for up to ten steps per variable. A problem that needs more, as with a large
    C, is left to BlockSolver, whose SIMD steps then repay their compiling."""
    route = problem.kernel.dense_route
    assert route is not None
    rows = svm.RowsOnDemand(route.formula, route.points.raw[problem.rows])
    tol, limit = problem.stop.tol, min(problem.stop.limit, 10 * len(problem.rows))
    checks = svm.smo(rows, problem, start.beta.copy(), tol, limit, newton=True, trace=None)
    for n_iter, beta, g in itertools.islice(checks, 30):  # or it could stall for ever
        violation = svm.violation_of(g, beta, problem.lo, problem.hi)
        report(Progress(beta, n_iter, violation, is_draft=True))
        if not violation > tol or n_iter >= limit:
            break
    return Draft(beta, n_iter, Known(beta, g))
