"""Racing the default grid: one fold is enough to rule most candidates out.

All are scored on one fold, the best quarter on a second, and the best eighth on the rest.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Values
from ..data.splits import Split
from ..lesson import svm
from ..models.fitted import Results
from .grids import ranked, unfitted
from .search import Search

_LEAST_ROWS = 500  # that a fold needs, to judge by
_LEAST_OF_A_CLASS = 12  # and of its rarest class
_ROUGH_TOL = 0.03  # closer to the optimum than this, a fold's score hardly moves


class Heat(NamedTuple):
    entrants: int  # the best so many candidates so far
    folds: list[int]


def whole_search(count: int, splits: list[Split]) -> list[Heat]:
    return [Heat(count, list(range(len(splits))))]


def race(count: int, splits: list[Split], labels: Values | None) -> list[Heat]:
    """Or the whole search, if the folds are too small to judge by. `labels` are a classifier's."""
    folds = sorted(range(len(splits)), key=lambda k: -len(splits[k].train))  # most like the final
    tests = [splits[k].test for k in folds[:2]]
    can_judge = len(folds) > 2 and min(map(len, tests)) >= _LEAST_ROWS
    if can_judge and labels is not None:
        _, classes = np.unique(labels, return_inverse=True)
        in_use = np.unique(classes[np.append(*splits[folds[0]])])
        counts = [np.bincount(classes[test], minlength=classes.max() + 1)[in_use] for test in tests]
        can_judge = int(np.min(counts)) >= _LEAST_OF_A_CLASS
    if not can_judge:
        return whole_search(count, splits)
    few = 3  # however small the grid, so many go on
    quarter, eighth = (min(max(math.ceil(count / share), few), count) for share in (4, 8))
    return [Heat(count, folds[:1]), Heat(quarter, folds[1:2]), Heat(eighth, folds[2:])]


def rough_tol(tol: float) -> float:
    """For the fits of a race."""
    return max(tol, min(30 * tol, _ROUGH_TOL))


class Outcome(NamedTuple):
    best: int
    best_scores: Array  # on each fold
    results: Results
    complaint: str


def confirmed_outcome(search: Search, heats: list[Heat]) -> Outcome:
    """A race is run with a loose tol, and its winner then fitted to each fold with the user's.

    Where f varies by less than the loose tol, as with a small C and a rare class, the two can rank
    rows quite differently. If the winner's score shows that, race again with the user's tol.
    """
    if len(heats) == 1:
        return _run_heats(search, heats)
    rough_model = unfitted(search.model, {})
    rough_model.tol = rough_tol(search.model.tol)
    rough = _run_heats(replace(search, model=rough_model), heats)
    scores = np.zeros((len(search.candidates), len(search.splits)))
    complaint = search.run([rough.best], range(len(search.splits)), scores)
    own = scores[rough.best]
    change = own.mean() - rough.best_scores.mean()
    if not abs(change) <= own.std():
        return _run_heats(search, heats)
    rough.results["mean_test_score"] += change
    return rough._replace(best_scores=own, complaint=rough.complaint or complaint)


def _run_heats(search: Search, heats: list[Heat]) -> Outcome:
    candidates = search.candidates
    scores = np.zeros((len(candidates), len(search.splits)))
    has_run = np.zeros(scores.shape, bool)
    order, complaint = list(range(len(candidates))), ""
    for entrants, folds in heats:
        among = sorted(order[:entrants])
        own_complaint = search.run(among, folds, scores)
        complaint = complaint or own_complaint
        has_run[np.ix_(among, folds)] = True
        means = scores.mean(axis=1, where=has_run)
        order = ranked(candidates, means, among)
    best = order[0]
    svm.require(not np.isnan(means[best]), "scoring gave NaN on some fold for every candidate.")
    # Some folds are easier than others, so measure a dropped candidate by the winner on its folds.
    n_folds = has_run.sum(axis=1)
    dropped = n_folds < len(search.splits)
    behind = (scores[best] - scores).mean(axis=1, where=has_run)
    means = np.where(dropped, means[best] - behind, means)
    results = Results(params=candidates, mean_test_score=means, n_folds=n_folds, dropped=dropped)
    return Outcome(best, scores[best], results, complaint)
