"""What scale=True does. A kernel measures all features with one ruler, so each needs a unit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .sparse import Sparse, Table, Vocabulary, to_dense
from .spreads import dense_moments, sparse_moments


class Scaling(NamedTuple):
    """What scale=True does to the columns in use. A model stores these as the rows of one array."""

    used: Array
    offset: Array
    divisor: Array


def find_scaling(X: Table, weight: Array) -> tuple[Scaling, int]:
    """The scaling, and how many columns vary. Sparse data is not centred, so that it stays so."""
    if isinstance(X, Sparse):
        vocabulary = Vocabulary(X.features, X.shape[1])
        variance = sparse_moments(X, weight, vocabulary).variance
        used, offset = vocabulary.used, np.zeros(len(vocabulary))
    else:
        used = np.arange(X.shape[1])
        offset, variance = dense_moments(X, weight)
    divisor = np.where(variance > 0, np.sqrt(variance), 1)
    return Scaling(used.astype(float), offset, divisor), int(np.count_nonzero(variance))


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
