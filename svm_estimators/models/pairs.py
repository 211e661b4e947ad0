"""From kernel values to each pair of classes' f, and from those to the classes' votes."""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Index, Values, edges_of, pairs_of
from ..compiling import compiled_sum
from ..lesson import svm


class _Stack(NamedTuple):
    """Classes of like size, padded with zeros to one size, so that one product serves them all."""

    classes: Index
    columns: Index  # each one's support vectors
    coef: Array  # by class, support vector and row of dual_coef_


class Coefficients:
    """dual_coef_, with the number of support vectors in each class. It has a row for each other
    class, as in pairs_layout, so a support vector's value serves every pair that it is in."""

    def __init__(self, coef: Array, counts: Index) -> None:
        self.coef = coef
        self.counts = counts
        self.edges = edges_of(counts)
        self.problems = max(math.comb(len(counts), 2), 1)

    @cached_property
    def _stacks(self) -> list[_Stack]:
        stacks = []
        _, sizes = np.frexp(self.counts.clip(4) - 1)  # up to 4, up to 8, and so on
        for size in np.unique(sizes):
            classes = np.flatnonzero(sizes == size)
            steps = np.arange(self.counts[classes].max())
            is_own = steps < self.counts[classes, None]
            columns = np.where(is_own, self.edges[classes, None] + steps, 0)
            stacks.append(_Stack(classes, columns, self.coef.T[columns] * is_own[..., None]))
        return stacks

    @cached_property
    def _sides(self) -> tuple[Index, Index]:
        """Where each pair's two sums are, with k − 1 for each class in the order of the stacks."""
        k = len(self.counts)
        starts = (k - 1) * np.concatenate([stack.classes for stack in self._stacks]).argsort()
        first, second = pairs_of(k)
        return starts[first] + second - 1, starts[second] + first

    def sums(self, values: Array) -> Array:
        """Σ βᵢ · valueᵢ, for each row of values and each problem."""
        if self.problems == 1:
            return values @ self.coef.T
        by_class, top = np.empty((len(self.counts), len(values), len(self.coef))), 0
        for classes, columns, coef in self._stacks:
            stacked = values.take(columns, axis=1).swapaxes(0, 1)
            np.matmul(stacked, coef, out=by_class[top : top + len(classes)])
            top += len(classes)
        by_row = by_class.swapaxes(0, 1).reshape(len(values), -1)
        of_first, of_second = self._sides
        sums: Array = by_row.take(of_first, axis=1)
        sums += by_row.take(of_second, axis=1)
        return sums


@compiled_sum
def add_pair_sums(values: Array, coef: Array, edges: Index, f: Array) -> None:
    """f += Coefficients.sums(values), where class c has the columns from edges[c] up to the next.

    This form is for a team's threads. NumPy's products would start threads of their own, which
    compete with the team's and make a large prediction up to four times as slow.

    Each pass over the values serves four rows of coef. The last pass may repeat the last row.
    """
    k = len(edges) - 1
    sums = np.empty((k + 2, k))  # by row of coef and class
    for r in range(len(f)):
        for top in range(0, k - 1, 4):
            c0, c1 = coef[top], coef[min(top + 1, k - 2)]
            c2, c3 = coef[min(top + 2, k - 2)], coef[min(top + 3, k - 2)]
            for c in range(k):
                s0 = s1 = s2 = s3 = 0.0
                for t in range(np.uint64(edges[c]), np.uint64(edges[c + 1])):
                    s0 += values[r, t] * c0[t]
                    s1 += values[r, t] * c1[t]
                    s2 += values[r, t] * c2[t]
                    s3 += values[r, t] * c3[t]
                sums[top, c], sums[top + 1, c] = s0, s1
                sums[top + 2, c], sums[top + 3, c] = s2, s3
        pair = 0
        for first in range(k):
            for second in range(first + 1, k):
                f[r, pair] += sums[second - 1, first] + sums[first, second]
                pair += 1


class _Places(NamedTuple):
    """Where each of k classes has its pairs, among all the pairs."""

    first_starts: Index  # where those of each first class begin
    by_second: Index  # the pairs in order of their second class
    second_starts: Index


@lru_cache(maxsize=2)
def _places(k: int) -> _Places:
    _, second = pairs_of(k)
    sizes = np.arange(1, k)
    return _Places(
        first_starts=edges_of(sizes[::-1])[:-1],
        by_second=second.argsort(kind="stable"),
        second_starts=edges_of(sizes)[:-1],
    )


def _leads(margins: Values, k: int) -> Array:
    """For each class, its margins as the first of a pair, less those as the second."""
    places, leads = _places(k), np.zeros((len(margins), k))
    by_second, kind = margins.take(places.by_second, axis=1), margins.dtype
    leads[:, :-1] = np.add.reduceat(margins, places.first_starts, axis=1, dtype=kind)
    leads[:, 1:] -= np.add.reduceat(by_second, places.second_starts, axis=1, dtype=kind)
    return leads


def count_votes(f: Array, k: int, break_ties: bool, only_top: bool = False) -> Array:
    """Each class's wins, and to break ties, up to a third for how clear they were.

    f = 0 counts for the first of a pair in scikit-learn's scores, but for the second in LIBSVM's
    vote. With `only_top`, ties need to be broken only for first place.
    """
    svm.require(math.comb(k, 2) == f.shape[1], f"The {k} labels in classes_ are too many or few.")
    is_won = f >= 0 if break_ties else f > 0
    # Class c is the second of c pairs, and wins those that the first does not.
    wins = _leads(is_won.astype(np.int16), k) + np.arange(k)
    if not break_ties:
        return wins
    rows: Index | slice = slice(None)
    if only_top:
        leaders = np.count_nonzero(wins == wins.max(axis=1, keepdims=True), axis=1)
        rows = np.flatnonzero(leaders > 1)
    if len(margins := f[rows]):
        lead = _leads(margins, k)
        wins[rows] += lead / (3 * (abs(lead) + 1))
    return wins
