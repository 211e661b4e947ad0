"""Where data lies and how widely it varies, which sets γ and the units of X and y."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..arrays import Array, sample_of, slices
from ..lesson import svm
from .sparse import Sparse, Table, Vocabulary, from_places, row_sums, squares_of, to_dense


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


def typical_square(X: Table) -> float:
    """The median ‖x‖² of a sample."""
    squares = np.sort(squares_of(X[sample_of(np.arange(len(X)))]))
    return float(squares[len(squares) // 2])


class _Moments(NamedTuple):
    """Of each column, counting each row as often as its weight."""

    mean: Array
    variance: Array


def _moments(about: Callable[[Array, int], Array], origin: Array) -> _Moments:
    """Given about(centre, power), each column's mean of (x − centre)^power.

    Far from zero a mean of x loses the digits that vary, so measure from an origin in the data.
    """
    mean = origin + about(origin, 1)
    variance = about(mean, 2)
    svm.require(np.isfinite(variance).all(), "The variance of X or y overflows; scale it down.")
    is_only_rounding = np.sqrt(variance) <= 2 * svm.EPS * abs(mean)
    return _Moments(mean, np.where(is_only_rounding, 0, variance))


def dense_moments(X: Array, weight: Array) -> _Moments:
    share = weight / weight.sum()

    def about(centre: Array, power: int) -> Array:
        total = np.zeros(X.shape[1])
        for part in slices(len(X), thresholds.SMALL_PIECE // X.shape[1] + 1):
            total += np.einsum("i,if", share[part], (X[part] - centre) ** power)
        return total

    return _moments(about, X[weight.argmax()])


def sparse_moments(X: Sparse, weight: Array, vocabulary: Vocabulary) -> _Moments:
    """Of the columns that are in use."""
    columns = vocabulary.find(X.features).astype(np.intp)
    share = (weight / weight.sum()).repeat(np.diff(X.starts))
    has_zeros = np.bincount(columns) < len(X)
    share_of_zeros = np.where(has_zeros, 1 - np.bincount(columns, share), 0)

    def about(centre: Array, power: int) -> Array:
        terms = share * (X.values - centre[columns]) ** power
        return np.bincount(columns, terms) + share_of_zeros * (-centre) ** power

    any_value = np.zeros(len(vocabulary))
    any_value[columns] = X.values
    return _moments(about, np.where(has_zeros, 0, any_value))


def scale_gamma(X: Table, weight: Array) -> float:
    """1 / (features · the variance of all X's entries)."""
    share, d = weight / weight.sum(), X.shape[1]

    def dense_about(X: Array, centre: float, power: int) -> float:
        parts = slices(len(X), thresholds.SMALL_PIECE // d + 1)
        return sum(float(np.einsum("i,if->", share[i], (X[i] - centre) ** power)) for i in parts)

    def sparse_about(X: Sparse, centre: float, power: int) -> float:
        zeros = d - np.diff(X.starts)
        sums = row_sums(X, (X.values - centre) ** power) + zeros * (-centre) ** power
        return float(np.einsum("i,i", share, sums))

    def about(centre: Array, power: int) -> Array:
        if isinstance(X, Sparse):
            return np.array([sparse_about(X, centre[0], power) / d])
        return np.array([dense_about(X, centre[0], power) / d])

    origin = np.zeros(1) if isinstance(X, Sparse) else X[weight.argmax(), :1]
    variance = float(_moments(about, origin).variance[0])
    return 1 / (d * variance) if variance else 1.0


def mean_and_unit(y: Array, weight: Array) -> tuple[float, float]:
    """The unit is the standard deviation, or 1 if y is constant."""
    mean, variance = dense_moments(y[weight > 0, None], weight[weight > 0])
    return float(mean[0]), math.sqrt(variance[0]) if variance[0] else 1.0
