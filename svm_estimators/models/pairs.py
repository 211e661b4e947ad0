"""From kernel values to each pair of classes' f, and from those to the classes' votes.

Each has a plain form in NumPy, for a few rows, and a compiled one for many.
"""

import math
from functools import cached_property, lru_cache

import numpy as np

from ..arrays import Array, Index, Values, edges_of
from ..compiling import compiled_sum
from ..lesson import svm


@lru_cache(maxsize=2)
def _pairs(k: int) -> tuple[Index, Index]:
    """Each pair's place in a k × k table, and its two places in a k × (k − 1) one."""
    first, second = np.array(np.triu_indices(k, 1), np.intp)
    return first * k + second, np.array([first * (k - 1) + second - 1, second * (k - 1) + first])


class Coefficients:
    """dual_coef_, with the number of support vectors in each class. It has a row for each other
    class, as in pairs_layout, so a support vector's value serves every pair that it is in."""

    def __init__(self, coef: Array, counts: Index) -> None:
        self.coef = coef
        self.counts = counts
        self.edges = edges_of(counts)
        self.problems = max(math.comb(len(counts), 2), 1)

    @cached_property
    def _stacks(self) -> list[tuple[Index, Index, Array]]:
        """Classes of like size, padded to one, so that one product serves them all: the classes,
        their columns, and their coefficients by class, column and row."""
        stacks = []
        _, sizes = np.frexp(self.counts - 1)
        for size in np.unique(sizes):
            classes = np.flatnonzero(sizes == size)
            steps = np.arange(self.counts[classes].max())
            is_own = steps < self.counts[classes, None]
            columns = np.where(is_own, self.edges[classes, None] + steps, 0)
            stacks.append((classes, columns, self.coef.T[columns] * is_own[..., None]))
        return stacks

    def sums(self, values: Array) -> Array:
        """Σ βᵢ · valueᵢ, for each row of values and each problem."""
        if self.problems == 1:
            return values @ self.coef.T
        k = len(self.counts)
        by_class = np.empty((len(values), k, k - 1))
        for classes, columns, coef in self._stacks:
            stacked = values.take(columns, axis=1).swapaxes(0, 1)
            by_class[:, classes] = (stacked @ coef).swapaxes(0, 1)
        flat = by_class.reshape(len(values), -1)
        _, (of_first, of_second) = _pairs(k)
        sums: Array = flat.take(of_first, axis=1)
        sums += flat.take(of_second, axis=1)
        return sums


@compiled_sum
def add_pair_sums(values: Array, coef: Array, edges: Index, f: Array) -> None:
    """f += Coefficients.sums(values), where class c has the columns from edges[c] up to the next.

    We sum four rows of coef at a time, and past the last one take it again.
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


def _leads(margins: Values, k: int) -> Values:
    """For each class, its margins as the first of a pair, less those as the second."""
    table = np.zeros((len(margins), k * k), margins.dtype)
    table[:, _pairs(k)[0]] = margins
    square = table.reshape(-1, k, k)
    return np.asarray(np.einsum("nij->ni", square) - np.einsum("nij->nj", square))


@compiled_sum
def _add_votes(f: Array, zero_is_first: bool, wins: Array, lead: Array) -> None:
    """Count each class's wins over the others, and by how much it leads them in all."""
    for r in range(len(f)):
        margins = f[r]
        for first in range(wins.shape[1]):
            other_wins, other_lead = wins[r, first + 1 :], lead[r, first + 1 :]
            own_wins = own_lead = 0.0
            for t in range(len(other_wins)):
                is_won = (margins[t] > 0) | (zero_is_first & (margins[t] == 0))
                own_wins += 1.0 if is_won else 0.0
                other_wins[t] += 0.0 if is_won else 1.0
                own_lead += margins[t]
                other_lead[t] -= margins[t]
            wins[r, first] += own_wins
            lead[r, first] += own_lead
            margins = margins[len(other_wins) :]


def count_votes(f: Array, k: int, break_ties: bool, is_few: bool) -> Array:
    """Each class's wins, and to break ties, up to a third for how clear they were.

    f = 0 counts for the first of a pair in scikit-learn's scores, but for the second in LIBSVM's
    vote.
    """
    svm.require(math.comb(k, 2) == f.shape[1], f"The {k} labels in classes_ are too many or few.")
    wins: Array
    lead: Array
    if is_few:  # class c is the second of c pairs, and wins those that the first does not
        is_won = f >= 0 if break_ties else f > 0
        wins = _leads(is_won.astype(np.int16), k) + np.arange(k, dtype=float)
        lead = _leads(f, k)
    else:
        wins, lead = np.zeros((len(f), k)), np.zeros((len(f), k))
        _add_votes(f, break_ties, wins, lead)
    return wins + lead / (3 * (abs(lead) + 1)) if break_ties else wins
