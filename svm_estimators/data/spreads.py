"""Where data lies and how widely it varies, which sets γ and the units of X and y.

One wild value can make a variance say nothing of the other rows. So there is also an *inner*
variance, which leaves out the 1% of the weight that lies farthest from the mean. On ordinary data
the two are close, and we keep the usual one, as scikit-learn does.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..arrays import Array, Values, sample_of, slices
from ..lesson import svm
from .sparse import Sparse, Table, Vocabulary, from_places, row_sums, squares_of, to_dense

_MISLEADING = 10  # a usual variance of over this times the inner one is not used


def median_point(X: Table) -> Sparse:
    """A table whose one row has each column's median in a sample. Most of a sparse one's are 0."""
    sample = X[sample_of(np.arange(len(X)))]
    if isinstance(sample, Sparse):
        used, numbers = np.unique(sample.features, return_inverse=True)
        columns = to_dense(replace(sample, features=numbers, shape=(len(sample), len(used))))
    else:
        used, columns = np.arange(X.shape[1]), sample
    medians = np.sort(columns, axis=0)[len(sample) // 2]
    return from_places((1, X.shape[1]), used[medians != 0], medians[medians != 0])


def _typical_square(X: Table) -> float:
    """The median ‖x‖² of a sample."""
    squares = np.sort(squares_of(X[sample_of(np.arange(len(X)))]))
    return float(squares[len(squares) // 2])


def rbf_centre(formula: svm.Formula, X: Table) -> Sparse | None:
    """Moving the origin leaves RBF as it is. So if the points lie far from it, we measure from a
    centre among them, which saves digits."""
    near = 8  # a γ‖x‖² up to this costs no more than a digit, and is not worth a centred copy
    is_far = formula.kernel == "rbf" and formula.gamma * _typical_square(X) > near
    return median_point(X) if is_far else None


def linear_centre(X: Table) -> Sparse | None:
    """Likewise for the linear kernel, where Σβ = 0. Moving the origin then changes only b."""
    centre = median_point(X)
    return centre if squares_of(centre)[0] > _typical_square(X) / 2 else None


class Moments(NamedTuple):
    """Of each column, counting each row as often as its weight. Sparse, of each that is in use.

    Far from zero a sum of x loses the digits that vary. So the mean is an origin in the data, and a
    shift from there.
    """

    origin: Array
    shift: Array
    variance: Array
    distances: Array  # each row's ‖x − mean‖²

    @property
    def mean(self) -> Array:
        return self.origin + self.shift


def moments_of(X: Table, weight: Array) -> Moments:
    share = weight / weight.sum()
    found = _sparse_moments(X, share) if isinstance(X, Sparse) else _dense_moments(X, share)
    svm.require(
        np.isfinite(found.variance).all(), "The variance of X or y overflows; scale it down."
    )
    is_only_rounding = np.sqrt(found.variance) <= 2 * svm.EPS * abs(found.mean)
    return found._replace(variance=np.where(is_only_rounding, 0, found.variance))


def _dense_moments(X: Array, share: Array) -> Moments:
    parts = slices(len(X), thresholds.SMALL_PIECE // X.shape[1] + 1)
    origin = X[share.argmax()]
    shift, variance, distances = np.zeros(len(origin)), np.zeros(len(origin)), np.empty(len(X))
    for part in parts:
        shift += np.einsum("i,if", share[part], X[part] - origin)
    mean = origin + shift
    for part in parts:
        squares = X[part] - mean
        squares *= squares
        variance += np.einsum("i,if", share[part], squares)
        distances[part] = np.einsum("if->i", squares)
    return Moments(origin, shift, variance, distances)


def _sparse_moments(X: Sparse, share: Array) -> Moments:
    columns = Vocabulary(X.features, X.shape[1]).find(X.features).astype(np.intp)
    shares = share.repeat(np.diff(X.starts))
    counts = shares > 0
    has_zeros = np.bincount(columns, counts) < np.count_nonzero(share)
    share_of_zeros = np.where(has_zeros, 1 - np.bincount(columns, shares), 0)
    origin = np.zeros(len(has_zeros))
    is_origin = counts & ~has_zeros[columns]
    origin[columns[is_origin]] = X.values[is_origin]
    shift = np.bincount(columns, shares * (X.values - origin[columns])).astype(float)
    mean = origin + shift
    squares = (X.values - mean[columns]) ** 2
    variance = np.bincount(columns, shares * squares) + share_of_zeros * mean**2
    if_zero = np.where(has_zeros, mean**2, 0)  # what a zero in each column adds to a distance
    distances = row_sums(X, squares - if_zero[columns]) + if_zero.sum()
    return Moments(origin, shift, variance, distances.clip(0))


def outer_share(weight: Array) -> float:
    """Of the weight, that the inner variance leaves out: 1%, and from 20 rows on a row at least."""
    return max(0.01, min(min(weight.min(), 1) / weight.sum(), 0.05))


def _inner_weight(distances: Array, weight: Array) -> Array:
    """The weights, less the farthest share of their sum."""
    cut = outer_share(weight) * weight.sum()
    order = np.argsort(-distances)
    kept = np.empty(len(weight))
    kept[order] = np.minimum(weight[order].cumsum() - cut, weight[order])
    return np.where(kept > 1e-9 * cut, kept, 0)  # rounding must leave nothing of a wild row


def _least_inner_sum(usual: Moments, weight: Array) -> float:
    """A lower bound on the sum of the inner variances, which takes no pass over X.

    It is the inner rows' mean ‖x − mean‖², less the most that their own mean can have moved.
    """
    kept = _inner_weight(usual.distances, weight)
    most_moved = ((weight - kept) * np.sqrt(usual.distances)).sum() / kept.sum()
    return float(np.average(usual.distances, weights=kept) * (1 - 1e-9) - most_moved**2)


def _inner_moments(X: Table, weight: Array, usual: Moments, labels: Values | None) -> Moments:
    """A very wild row drags the mean along, and hides less wild ones. So repeat from each mean.

    Far rows that are much of a class are not wild: they are where that class lies.
    """
    classes = None if labels is None else np.unique(labels, return_inverse=True)[1]
    last = usual
    for _ in range(10):
        kept = _inner_weight(last.distances, weight)
        if classes is not None:
            is_far = np.bincount(classes, kept) < 0.75 * np.bincount(classes, weight)
            kept = np.where(is_far[classes], weight, kept)
        inner = moments_of(X, kept)
        if 2 * inner.variance.sum() >= last.variance.sum():
            break
        last = inner
    return inner


def _variance_of_entries(moments: Moments, d: int) -> float:
    """Over d columns: the mean of their variances, plus the variance of their means."""
    unused = d - len(moments.origin)
    base = 0.0 if unused else moments.origin[0]
    means = moments.origin - base + moments.shift
    mean = means.sum() / d
    total = moments.variance.sum() + ((means - mean) ** 2).sum() + unused * mean**2
    svm.require(math.isfinite(total), "The variance of X overflows; scale it down.")
    return float(total / d) if math.sqrt(total / d) > 2 * svm.EPS * abs(base + mean) else 0.0


def _sparse_variance(X: Sparse, weight: Array) -> float:
    """_variance_of_entries, without the time that it takes to sort the entries into columns."""
    d = X.shape[1]
    mean = np.average(row_sums(X, X.values), weights=weight) / d
    squares = row_sums(X, (X.values - mean) ** 2) + (d - np.diff(X.starts)) * mean**2
    return float(np.average(squares, weights=weight) / d)


def scale_gamma(X: Table, weight: Array, kernel: str, labels: Values | None = None) -> float:
    """1 / (features · the variance of all X's entries), or the inner variance if that misleads.

    RBF does not see where each column lies, so its inner variance is only that within the columns.
    The linear kernel does not use γ, and only reports it.
    """
    d = X.shape[1]
    if kernel == "linear" and isinstance(X, Sparse):
        return 1 / (d * _sparse_variance(X, weight) or 1)
    usual = moments_of(X, weight)
    variance = _variance_of_entries(usual, d)
    if kernel != "linear" and variance * d > _MISLEADING * _least_inner_sum(usual, weight):
        found = _inner_moments(X, weight, usual, labels)
        inner = found.variance.sum() / d if kernel == "rbf" else _variance_of_entries(found, d)
        if variance > _MISLEADING * inner > 0:
            variance = float(inner)
    return 1 / (d * variance or 1)


def mean_and_spread(
    x: Array, weight: Array, labels: Values | None = None, misleading: float = _MISLEADING
) -> tuple[float, float]:
    """The mean and standard deviation, or the inner ones if the usual variance misleads."""
    moments = moments_of(x[:, None], weight)
    if moments.variance[0] > misleading * _least_inner_sum(moments, weight):
        inner = _inner_moments(x[:, None], weight, moments, labels)
        if moments.variance[0] > misleading * inner.variance[0] > 0:
            moments = inner
    return float(moments.mean[0]), math.sqrt(moments.variance[0])
