"""From f to probabilities: a sigmoid for each pair of classes, and then their coupling."""

import math

import numpy as np

from ..arrays import Array, Mask
from ..lesson import svm


def _sigmoid(z: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(z / 2)


def fit_sigmoid(f: Array, is_positive: Mask, weight: Array) -> tuple[float, float]:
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
