"""Solving by blocks.

For a large problem, pick a block of promising variables, compute only their part of K, run SMO on
it, update g for the βᵢ that moved, and repeat. That is a round. Now and then comes a check, which
brings every variable's g up to date.
"""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from .. import thresholds
from ..arrays import SINGLE_EPS, Array, Index
from ..kernels.by_row import Kernel
from ..lesson import svm
from ..workloads import Workload
from .problem import AIM, ROUND_GAIN, KernelProblem, Known, Progress, Report
from .proof import screened
from .rounds import Pulls, Survey, choose_round, survey_pulls, ticket_of
from .vector_steps import quickest_steps


class BlockSolver:
    """Moves a problem's β towards the optimum. `kernel` is the problem's own or its float32 copy,
    and may cache rows."""

    # The most rounds between two checks, in case the solver has stalled.
    _ROUNDS = 200
    # After this many rounds, check early if the violation is within g's rounding error.
    _DOUBTFUL_ROUNDS = 5
    # The rounds on a subsample, and a large problem's first rounds on all variables, stop when this
    # fraction of their initial violation is left.
    _ROUGHLY = 0.05

    def __init__(
        self,
        problem: KernelProblem,
        kernel: Kernel,
        start: Progress,
        most_bytes: float,
        report: Report,
    ) -> None:
        self.problem = problem
        self.kernel = kernel
        self.beta = start.beta.copy()
        self.n_iter = start.n_iter
        self.report = report
        self.is_draft = kernel.dtype is not np.float64
        self.every = np.arange(len(self.beta))
        self.capacity = min(
            math.isqrt(int(most_bytes) // np.dtype(kernel.dtype).itemsize), len(self.beta) + 2
        )
        self._scratch = np.empty(0, kernel.dtype)
        self._share = self._ROUGHLY if len(self.beta) >= thresholds.FIRST_SAMPLE else 0.0

    def rough_error(self) -> float:
        """The usual size of float32's error in g, where its roundings add up at random."""
        if not self.is_draft:
            return 0.0
        terms = self.beta * self.problem.norms
        return SINGLE_EPS * self.problem.largest_norm * math.sqrt((terms * terms).sum())

    def checks(self, known: Known | None = None) -> Iterator[Known]:
        """Solve the samples. Then check β and improve it by turns, for as long as the caller asks.

        `known` is an earlier β with its g, from which the first check need only find the change.
        """
        for sample in self._samples():
            if self.n_iter < self.problem.stop.limit:
                self._solve_sample(sample)
        while True:
            known = screened(self.problem, self._check(known))
            yield known
            self._rounds(self.every, known.g.copy(), self._share)
            self._share = 0.0

    def _samples(self) -> list[Index]:
        """From a cold start, it pays to solve roughly on a small sample of the rows, then on twice
        as many, and so on. Each model rules out most of the next sample as support vectors."""
        halvings = (len(self.beta) // thresholds.FIRST_SAMPLE).bit_length()
        if self.beta.any() or not halvings:
            return []
        lots = ticket_of(self.problem.rows)
        return [np.flatnonzero(lots < 0.5**k) for k in range(halvings, 0, -1)]

    def _solve_sample(self, sample: Index) -> None:
        g = self.problem.q.copy()
        g[sample] -= self.problem.times(self.kernel, sample, self.every, self.beta)
        self._rounds(sample, g, self._ROUGHLY)

    def _check(self, last: Known | None) -> Known:
        """g for every variable: that of the last check, less K times what has moved since."""
        problem = self.problem
        self.beta = problem.feasible(self.beta)
        if last is None or self._rounding_matters(last.beta):
            last = Known(np.zeros_like(self.beta), problem.q)
        g = last.g - problem.times(self.kernel, self.every, self.every, self.beta - last.beta)
        return Known(self.beta.copy(), g, last.doubt)

    def _rounding_matters(self, last_beta: Array) -> bool:
        """Whether rounding in the last check's g could come near tol, or swamp this one's own."""
        before, now = self.problem.most_noise(last_beta), self.problem.most_noise(self.beta)
        allowed = 1e-4 * self.problem.stop.tol  # it adds up over many checks
        has_shrunk = before > 10 * now  # as after a huge warm start
        return has_shrunk or (before + now > allowed and not self.is_draft)

    def _rounds(self, watched: Index, g: Array, share: float) -> None:
        """Solve blocks of the active (`watched`) variables, until their violation is within tol or
        has fallen to `share` of its initial value."""
        problem, beta = self.problem, self.beta
        aim = AIM * problem.stop.tol
        is_one_block = (
            self.kernel.workload is Workload.SMALL or len(watched) <= thresholds.ONE_BLOCK
        )
        if is_one_block and len(watched) <= self.capacity:
            self._solve_block(watched, g, aim)
            return
        for count in range(self._ROUNDS):
            pulls = Pulls(*np.empty((4, len(watched))))
            found = survey_pulls(watched, g, beta, problem.lo, problem.hi, self.n_iter, pulls)
            survey = Survey(*found)
            self.report(Progress(beta, self.n_iter, survey.violation, self.is_draft))
            if count == 0:
                aim = max(aim, share * survey.violation)
            goal = max(aim, self.rough_error())
            if not survey.violation > goal or self.n_iter >= problem.stop.limit:
                return
            if not self.is_draft:
                problem.require_bounded(g, beta, count)
                if count >= self._DOUBTFUL_ROUNDS and survey.violation < problem.most_noise(beta):
                    return
            watched, block, outside = choose_round(watched, pulls, survey, self.capacity)
            if len(outside):
                goal = max(goal, survey.violation / ROUND_GAIN)
            change = self._solve_block(block, g, goal)
            if not (len(outside) and change.any()):
                return
            g[outside] -= problem.times(self.kernel, outside, block, change)

    def _solve_block(self, block: Index, g: Array, tol: float) -> Array:
        """Run SMO on these variables, which keeps their part of g up to date. Return β's change."""
        problem, m = self.problem, len(block)
        # Reuse the buffer, since fresh memory costs more than the kernel values that fill it.
        if len(self._scratch) < m * m:
            self._scratch = np.empty(0)  # let go of the old before taking the new
            self._scratch = np.empty(min(4 * m, self.capacity) ** 2, self.kernel.dtype)
        K = cast(Array, self._scratch[: m * m].reshape(m, m))  # these steps take float32 too
        rows = problem.rows[block]
        self.kernel.fill(rows, rows, K)
        own_g, own_beta = g[block], self.beta[block]
        enough_for_a_newton_step = m * m // 6 + 20_000
        limit = min(problem.stop.limit - self.n_iter, enough_for_a_newton_step)
        lo, hi = problem.lo[block], problem.hi[block]
        self.n_iter += svm.solve_block(
            K, own_g, own_beta, lo, hi, tol, limit, steps=self._pair_steps
        )
        change = own_beta - self.beta[block]
        g[block], self.beta[block] = own_g, own_beta
        return change

    def _pair_steps(
        self, K: Array, g: Array, beta: Array, lo: Array, hi: Array, tol: float, limit: int
    ) -> int:
        n_iter = quickest_steps(K, g, beta, lo, hi, tol, limit)
        # A hard block can take long, so report between bursts, which also allows an interrupt.
        if n_iter == limit:
            self.report(Progress(self.beta, self.n_iter, math.nan, self.is_draft))
        return n_iter
