"""What scale=True does. A kernel measures all features with one ruler, so each needs a unit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Index, sample_of
from .sparse import Sparse, Table, Vocabulary, to_dense
from .spreads import mean_and_spread, moments_of


class Scaling(NamedTuple):
    """What scale=True does to the columns in use. A model stores these as the rows of one array."""

    used: Array
    offset: Array
    divisor: Array


def find_scaling(X: Table, weight: Array) -> tuple[Scaling, int]:
    """The scaling, and how many columns vary. A sparse table is not centred, and stays so."""
    moments = moments_of(X, weight)
    mean, spread = moments.mean, np.sqrt(moments.variance)
    if isinstance(X, Sparse):
        used, mean = Vocabulary(X.features, X.shape[1]).used, np.zeros(len(mean))
    else:
        used = np.arange(X.shape[1])
        for column in _crowded(X, mean, spread):  # a long tail is ordinary, so this asks for more
            mean[column], spread[column] = mean_and_spread(X[:, column], weight, misleading=100)
    divisor = np.where(spread > 0, spread, 1)
    return Scaling(used.astype(float), mean, divisor), int(np.count_nonzero(spread))


def _crowded(X: Array, mean: Array, spread: Array) -> Index:
    """The columns that a wild value may have squeezed: a sample varies, but mostly by little."""
    sample = sample_of(X)
    is_far = abs(sample - mean) > spread / 2
    columns = np.flatnonzero(np.count_nonzero(is_far, axis=0) <= 1 + len(sample) // 20)
    ordered = np.sort(sample[:, columns], axis=0)
    tenth = len(sample) // 10
    return np.asarray(columns[ordered[tenth] < ordered[-1 - tenth]])


def divided(X: Table, scaling: Scaling | None) -> Table:
    """A column that the fit never saw stays as it is."""
    if scaling is None:
        return X
    if len(scaling.used) == X.shape[1]:
        divisor = scaling.divisor[X.features] if isinstance(X, Sparse) else scaling.divisor
    else:
        features = X.features if isinstance(X, Sparse) else np.arange(X.shape[1])
        places = Vocabulary(scaling.used.astype(np.intp), X.shape[1]).find(features)
        divisor = np.append(scaling.divisor, 1)[places]
    return replace(X, values=X.values / divisor) if isinstance(X, Sparse) else X / divisor


def standardised(X: Table, scaling: Scaling | None) -> Table:
    if scaling is None or not scaling.offset.any():
        return divided(X, scaling)
    centred = to_dense(X) - scaling.offset
    centred /= scaling.divisor
    return centred


def in_users_units(point: Sparse, scaling: Scaling | None) -> Table:
    """Undo `standardised`, for a table of one row."""
    if scaling is None:
        return point
    restored = divided(point, scaling._replace(divisor=1 / scaling.divisor))
    return to_dense(restored) + scaling.offset if scaling.offset.any() else restored
