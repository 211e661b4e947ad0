"""Many problems.

k classes make k(k − 1)/2 problems, perhaps tens of thousands. So a model's variables are laid end
to end in flat arrays, and so are their answers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Index, Mask, edges_of, pairs_of, ranges_of
from ..lesson import svm
from .problem import KernelProblem


class Layout(NamedTuple):
    """Which row and which problem each variable belongs to."""

    rows: Index  # each variable's row of the kernel
    coef_rows: Index  # and its row of dual_coef_
    edges: Index  # problem k has the variables from edges[k] up to edges[k + 1]
    classes: Index  # each row's class, or −1 if it takes no part

    @property
    def sizes(self) -> Index:
        return np.diff(self.edges)

    def part(self, k: int) -> slice:
        return slice(self.edges[k], self.edges[k + 1])

    def totals(self, terms: Array) -> Array:
        """Each problem's sum, given a term for each variable."""
        return np.add.reduceat(terms, self.edges[:-1])


def single_layout(n: int, repeats: int = 1) -> Layout:
    """One problem, in which each of n rows has so many variables, side by side."""
    rows = np.arange(n).repeat(repeats)
    return Layout(rows, np.zeros_like(rows), edges_of([len(rows)]), np.zeros(n, np.intp))


def pairs_layout(classes: Index, k: int) -> Layout:
    """A problem for each pair of classes (0, 1), (0, 2) … with the first class's rows first.

    A point meets k − 1 other classes, and dual_coef_ has a row for each, in order. For three:

        problem             (0, 1)    (0, 2)    (1, 2)
        a point's class      0  1      0  2      1  2
        its row there        0  0      1  0      1  1
    """
    members = np.argsort(classes, kind="stable")[np.count_nonzero(classes < 0) :]
    counts = np.bincount(classes[members], minlength=k)
    first, second = pairs_of(k)
    sides = np.column_stack([first, second]).ravel()
    coef_rows = np.column_stack([second - 1, first]).ravel().repeat(counts[sides])
    rows = members[ranges_of(edges_of(counts)[sides], counts[sides])]
    return Layout(rows, coef_rows, edges_of(counts[first] + counts[second]), classes)


@dataclass(frozen=True)
class Problems:
    """All that a model states: its duals, end to end, and how to read their answers."""

    dual: svm.Dual
    layout: Layout
    kind: type[KernelProblem] = KernelProblem  # which has the rules for tol and b
    C: float = 1.0  # what the boxes are a multiple of, so that a warm start can rescale its β
    spread: float = 1.0  # of the targets, which tol follows
    offset: float = 0.0  # if the targets were scaled, the user's f is offset + unit · f
    unit: float = 1.0
    attributes: Mapping[str, object] = field(default_factory=dict)  # to record beside the answers

    def tol_for(self, asked: float) -> float:
        """The tol to use, given the user's. It shrinks with the targets' spread below 1. For huge
        targets it grows, so as not to demand more than nine significant digits, unless the user's
        tol does."""
        return max(asked * min(self.spread, 1), min(asked, 1e-9) * self.spread)


@dataclass(frozen=True)
class Answers:
    """Like an svm.Answer, with β and g for each variable, and the rest for each problem."""

    beta: Array
    g: Array
    b: Array
    objective: Array
    violation: Array
    gap: Array
    n_iter: Index
    converged: Mask
    complaint: str = ""

    def put(self, k: int | Index, v: slice | Index, found: "svm.Answer | Answers") -> None:
        """Fill in the problems k, whose variables are v."""
        self.beta[v], self.g[v] = found.beta, found.g
        self.b[k], self.objective[k] = found.b, found.objective
        self.violation[k], self.gap[k] = found.violation, found.gap
        self.n_iter[k], self.converged[k] = found.n_iter, found.converged


def unanswered(start: Array, count: int) -> Answers:
    b, objective, violation, gap = np.full((4, count), np.nan)
    n_iter, converged = np.zeros(count, np.intp), np.zeros(count, bool)
    return Answers(
        start.copy(), np.empty(len(start)), b, objective, violation, gap, n_iter, converged
    )


class Flat(NamedTuple):
    """Small problems end to end, for compiled code, which changes their β, g and n_iter."""

    edges: Index
    rows: Index  # of the dense points, or of the shared K
    diagonal: Array
    q: Array
    lo: Array
    hi: Array
    beta: Array
    g: Array
    n_iter: Index
