"""Solving all of a model's problems, with its threads, and saying how far that has come."""

import math
import sys
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..arrays import Array
from ..kernels.by_row import Kernel
from ..kernels.kept_rows import Cache
from ..lesson import svm
from ..threads import Team
from .many import Answers, Problems, unanswered
from .problem import KernelProblem, Progress
from .small import solve_small
from .solve_one import solve_one


class Method(NamedTuple):
    """How the user wants problems solved."""

    solver: str
    stop: svm.Stop
    cache_size: float
    verbose: bool


class Printer:
    """Prints on stderr, after the seconds since it was made."""

    def __init__(self) -> None:
        self._began = self._shown = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_due(self) -> bool:
        """About once a second."""
        return time.monotonic() > self._shown + 1

    def show(self, text: str) -> None:
        self._shown = time.monotonic()
        sys.stderr.write(f"{self.seconds:7.1f} s  {text}\n")


def _describe(k: int, count: int, progress: Progress, tol: float) -> str:
    parts = [f"problem {k + 1}/{count}", f"{progress.n_iter} steps"]
    if progress.is_draft:
        parts.append("drafting")
    if not math.isnan(progress.violation):
        parts.append(f"violation {progress.violation:.3g} (tol {tol:g})")
    parts.append(f"{np.count_nonzero(progress.beta)} support vectors")
    return "  ".join(parts)


def solve_all(
    problems: Problems,
    start: Array | None = None,
    *,
    kernel: Kernel,
    method: Method,
    team: Team,
    cache: Cache,
) -> Answers:
    """Solve every problem. The complaint is that of the one that is furthest from optimal."""
    dual, layout = problems.dual, problems.layout
    count = len(layout.sizes)
    answers = unanswered(np.zeros(len(dual.q)) if start is None else start, count)
    printer = Printer()

    def report(k: int, progress: Progress) -> None:
        team.stop_if_over()
        if method.verbose and printer.is_due:
            printer.show(_describe(k, count, progress, method.stop.tol))

    def solve(k: int) -> str:
        v = layout.part(k)
        rows = layout.rows[v]
        problem = problems.kind(
            dual.q[v],
            dual.lo[v],
            dual.hi[v],
            dual.delta,
            kernel.norms[rows],
            method.stop,
            kernel,
            rows,
        )
        so_far = Progress(answers.beta[v], int(answers.n_iter[k]), math.nan)
        own_cache = cache if count == 1 else Cache(cache.size / 2**20)
        answer, complaint = solve_one(problem, method.solver, so_far, own_cache, partial(report, k))
        answers.put(k, v, answer)
        return complaint

    # solve_small handles only Δ = 0, with the standard rules for tol and b.
    has_usual_rules = dual.delta == 0 and problems.kind is KernelProblem
    if count > thresholds.FEW_PAIRS and method.solver == "smo" and has_usual_rules:
        solve_small(problems, kernel, method.stop, team, cache.block_bytes(), answers)
    left = np.flatnonzero(~answers.converged)
    is_large = layout.sizes[left] > thresholds.LARGE_PROBLEM
    large, others = left[is_large].tolist(), left[~is_large].tolist()
    complaints = {k: solve(k) for k in large}
    complaints.update(zip(others, team.map(solve, others), strict=True))
    if method.verbose:
        for k in range(count):
            final = Progress(answers.beta[layout.part(k)], answers.n_iter[k], answers.violation[k])
            printer.show(_describe(k, count, final, method.stop.tol))
    unhappy = [k for k, complaint in complaints.items() if complaint]
    if not unhappy:
        return answers
    return replace(answers, complaint=complaints[max(unhappy, key=lambda k: answers.violation[k])])
