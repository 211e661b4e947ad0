"""Probabilities.

A model flatters the rows that it was fitted to. So deal the rows into folds, and find each fold's
f by a model that is fitted to the others. Then fit a curve from that f to a probability.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from ..arrays import Array, Index, Mask, Values
from ..lesson import svm
from ..solvers.many import Answers, Problems
from .training import Fit, Solve, Split


def splits_by_label(fold: Index) -> list[Split]:
    """Hold out each fold in turn. A row whose fold is −1 takes no part."""
    return [
        Split(np.flatnonzero((fold != k) & (fold >= 0)), np.flatnonzero(fold == k))
        for k in np.unique(fold[fold >= 0])
    ]


def deal_folds(y: Values, takes_part: Mask, folds: int) -> list[Split]:
    """Shuffled and then sorted by y, the rows are dealt out like cards."""
    rows = np.random.RandomState(0).permutation(np.flatnonzero(takes_part))
    fold = np.full(len(y), -1)
    fold[rows[y[rows].argsort(kind="stable")]] = np.arange(len(rows)) % folds
    return splits_by_label(fold)


def _training_f(problems: Problems, answers: Answers) -> Array:
    """f for each variable, clipped so that no wild row can outweigh the rest."""
    f = problems.dual.q - answers.g + answers.b.repeat(problems.layout.sizes)
    return f.clip(-10, 10)


def _f_without(
    problems: Problems, final_f: Array, weight: Array, counts: Index, solve: Solve
) -> tuple[Array, str]:
    """f for each variable, by a model that has so many `counts` of each, and its complaint.

    That model should be like the final one. Where C is small, b is set by which class has more C
    in all, and jumps to ±1 if a fold tips the balance. So each class keeps its total C, and f is
    then shifted to agree on average with the final model's, on the rows that it was fitted to.
    """
    dual, sizes = problems.dual, problems.layout.sizes
    pair = np.arange(len(sizes)).repeat(sizes)
    side = np.where(dual.q > 0, 2 * pair, 2 * pair + 1)  # a number for each class of each pair
    fitted_weight = counts * weight
    factor = counts * (np.bincount(side, weight) / np.bincount(side, fitted_weight))[side]
    # A box of [0, 0] leaves a row out, and the solver still finds its g.
    lo = np.where((counts > 0) & (dual.lo < 0), factor * dual.lo, 0)
    hi = np.where((counts > 0) & (dual.hi > 0), factor * dual.hi, 0)
    answers = solve(replace(problems, dual=replace(dual, lo=lo, hi=hi)))
    f = _training_f(problems, answers)
    shift = np.bincount(pair, fitted_weight * (final_f - f)) / np.bincount(pair, fitted_weight)
    return f + np.nan_to_num(shift)[pair], answers.complaint


def _calibrate(
    problems: Problems, answers: Answers, weight: Array, splits: list[Split], solve: Solve
) -> tuple[Array, str]:
    """Each pair's sigmoid, and any complaint of the folds' fits."""
    rows = problems.layout.rows
    final_f = _training_f(problems, answers)
    held, held_f, complaint = [], [], ""
    for train, test in splits:
        counts = np.bincount(train, minlength=len(weight))[rows]
        f, own_complaint = _f_without(problems, final_f, weight[rows], counts, solve)
        held.append(np.flatnonzero(np.isin(rows, test)))
        held_f.append(f[held[-1]])
        complaint = complaint or own_complaint
    order = np.concatenate(held).argsort(kind="stable")
    v, f = np.concatenate(held)[order], np.concatenate(held_f)[order]
    is_positive, own_weight = problems.dual.q[v] > 0, weight[rows[v]]
    edges = v.searchsorted(problems.layout.edges)  # where each pair's held-out variables begin
    parts = [slice(start, stop) for start, stop in itertools.pairwise(edges)]
    return np.array([_fit_sigmoid(f[i], is_positive[i], own_weight[i]) for i in parts]), complaint


def fit_sigmoids(fit: Fit) -> tuple[Array, str]:
    """Calibrate on the user's folds, as far as they split these rows, or else on five of ours."""
    training = fit.training
    place = np.full(len(training.examples.X), -1)
    place[training.rows] = np.arange(len(training.rows))
    splits = [
        Split(place[train][place[train] >= 0], place[test][place[test] >= 0])
        for train, test in training.examples.splits
    ]
    splits = [split for split in splits if len(split.train) and len(split.test)]
    if not splits:
        classes = fit.problems.layout.classes
        splits = deal_folds(classes, classes >= 0, folds=5)
    return _calibrate(fit.problems, fit.answers, training.weight, splits, fit.solve)


def _sigmoid(z: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(z / 2)


def _fit_sigmoid(f: Array, is_positive: Mask, weight: Array) -> tuple[float, float]:
    """The A and B that make P(y = +1) = sigmoid(A f + B) fit best.

    To keep A finite, a class of m rows aims at (m + 1) / (m + 2), not at 1. (Platt, "Probabilistic
    outputs for support vector machines", 1999)
    """
    if not len(f):
        return 0.0, 0.0
    positives, negatives = np.count_nonzero(is_positive), np.count_nonzero(~is_positive)
    target = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    share = weight / weight.sum()
    prior = float((share * target).sum())
    B_by_size = math.log(prior / (1 - prior))
    mean = float((share * f).sum())
    spread = math.sqrt((share * (f - mean) ** 2).sum())
    if spread < 1e-9:  # f varies only by rounding
        return 0.0, B_by_size
    A, B = _logistic_fit((f - mean) / spread, target, share, B_by_size)
    if A < 0:  # with very few rows, the held-out f can point the wrong way
        return 0.0, B_by_size
    return A / spread, B - A * mean / spread


def _logistic_fit(x: Array, target: Array, share: Array, B: float) -> tuple[float, float]:
    """The A and B of least log loss, by Newton's method from A = 0.

    A full step can overshoot and diverge, so halve it until the loss falls enough. (Lin, Lin and
    Weng, "A note on Platt's probabilistic outputs for support vector machines", 2007)
    """
    terms = np.array([x, np.ones(len(x))])
    weighted = terms * share

    def loss(AB: Array) -> float:
        z = AB @ terms
        return float(share @ (np.logaddexp(0, z) - target * z))

    AB = np.array([0.0, B])
    now = loss(AB)
    for _ in range(100):
        p = _sigmoid(AB @ terms)
        downhill = weighted @ (target - p)
        step = np.linalg.solve((weighted * (p * (1 - p) + 1e-12)) @ terms.T, downhill)
        promised = float(step @ downhill)
        if not promised > 1e-14:
            break
        t = 1.0
        while (then := loss(AB + t * step)) > now - 1e-4 * t * promised and t > 1e-12:
            t /= 2
        AB, now = AB + t * step, then
    return float(AB[0]), float(AB[1])


def coupled_probabilities(sigmoids: Array, k: int, f: Array) -> Array:
    """Each class's probability p, from rᵢⱼ = P(class i, given that it is i or j).

    Those should have rⱼᵢ pᵢ = rᵢⱼ pⱼ. The sum of the squared differences is pᵀQp, and it is least,
    for Σp = 1, where all of Qp's entries are equal: where (Q + 1) p is a multiple of 1. (Wu, Lin
    and Weng, "Probability estimates for multi-class classification by pairwise coupling", 2004)
    """
    A, B = sigmoids.T
    never_certain = 1e-7  # or Q + 1 could be singular
    positive = np.clip(_sigmoid(A * f + B), never_certain, 1 - never_certain)
    if k == 2:
        return np.hstack([1 - positive, positive])
    first, second = np.triu_indices(k, 1)
    r = np.zeros((len(f), k, k))
    r[:, first, second], r[:, second, first] = positive, 1 - positive
    Q = -r * r.swapaxes(1, 2)
    Q[:, range(k), range(k)] = np.einsum("nij,nij->nj", r, r)
    Q += 1
    p: Array = np.maximum(np.linalg.solve(Q, np.ones((len(f), k, 1)))[..., 0], svm.EPS)
    p /= p.sum(axis=1, keepdims=True)
    return p
