"""From f to probabilities: a sigmoid for each pair of classes, and then their coupling."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Index, Mask, pairs_of
from ..lesson import svm


def _sigmoid(z: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(z / 2)


class HeldOut(NamedTuple):
    """Held-out values of f, for all pairs at once: there may be thousands, each of a few rows."""

    f: Array
    is_positive: Mask
    weight: Array
    pair: Index  # that each belongs to
    pairs: int

    def total(self, terms: Array | Mask) -> Array:
        """Their sum for each pair."""
        return np.bincount(self.pair, terms, self.pairs).astype(float, copy=False)


def best_sigmoids(held: HeldOut) -> Array:
    """For each pair, the A and B that make P(y = +1) = sigmoid(A f + B) fit best.

    To keep A finite, a class of m rows aims at (m + 1) / (m + 2), not at 1. (Platt, "Probabilistic
    outputs for support vector machines", 1999)
    """
    f, is_positive, weight, pair, _ = held
    positives, negatives = held.total(is_positive)[pair], held.total(~is_positive)[pair]
    target = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    share = weight / held.total(weight)[pair]
    B_by_size = np.nan_to_num(np.log(held.total(share * target) / held.total(share * (1 - target))))
    mean = held.total(share * f)
    spread = np.sqrt(held.total(share * (f - mean[pair]) ** 2))
    spread[spread < 1e-9] = np.inf  # f varies only by rounding
    standard = held._replace(f=(f - mean[pair]) / spread[pair], weight=share)
    A, B = _logistic_fit(standard, target, B_by_size)
    is_useful = A > 0  # with very few rows, the held-out f can point the wrong way
    A = np.where(is_useful, A / spread, 0)
    return np.column_stack([A, np.where(is_useful, B - A * mean, B_by_size)])


def _logistic_fit(held: HeldOut, target: Array, B: Array) -> tuple[Array, Array]:
    """Each pair's A and B of least log loss, by Newton's method from A = 0.

    A full step can overshoot and diverge, so halve it until the loss falls enough. (Lin, Lin and
    Weng, "A note on Platt's probabilistic outputs for support vector machines", 2007)
    """

    def loss(A: Array, B: Array) -> Array:
        z = A[held.pair] * held.f + B[held.pair]
        return held.total(held.weight * (np.logaddexp(0, z) - target * z))

    rounding = 1e-12  # of that sum
    A = np.zeros(held.pairs)
    now = loss(A, B)
    for _ in range(100):
        dA, dB, promised = _newton_steps(held, target, A, B)
        if not promised.any():
            break
        t = np.ones(held.pairs)
        while True:
            then = loss(A + t * dA, B + t * dB)
            is_too_long = (then > now - 1e-4 * t * promised + rounding) & (t > 1e-12)
            if not is_too_long.any():
                break
            t[is_too_long] /= 2
        A, B, now = A + t * dA, B + t * dB, then
    return A, B


def _newton_steps(held: HeldOut, target: Array, A: Array, B: Array) -> Array:
    """The steps in A and in B, and the fall in loss that they promise. All are 0 at the minimum."""
    f = held.f
    p = _sigmoid(A[held.pair] * f + B[held.pair])
    downhill, curvature = held.weight * (target - p), held.weight * (p * (1 - p) + 1e-12)
    gA, gB = held.total(downhill * f), held.total(downhill)
    AA, AB, BB = held.total(curvature * f * f), held.total(curvature * f), held.total(curvature)
    determinant = AA * BB - AB * AB
    dA, dB = (BB * gA - AB * gB) / determinant, (AA * gB - AB * gA) / determinant
    promised = dA * gA + dB * gB
    return np.where(promised > 1e-14, [dA, dB, promised], 0)  # it is NaN if f does not vary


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
    first, second = pairs_of(k)
    r = np.zeros((len(f), k, k))
    r[:, first, second], r[:, second, first] = positive, 1 - positive
    Q = -r * r.swapaxes(1, 2)
    Q[:, range(k), range(k)] = np.einsum("nij,nij->nj", r, r)
    Q += 1
    p: Array = np.maximum(np.linalg.solve(Q, np.ones((len(f), k, 1)))[..., 0], svm.EPS)
    p /= p.sum(axis=1, keepdims=True)
    return p
