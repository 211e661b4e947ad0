"""Each column's unit, since a kernel measures all features with one ruler."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Values
from .sparse import Sparse, Table, Vocabulary, moved_by, to_dense
from .spreads import mean_and_spread, moments_of, outer_share

_SQUEEZED = 100  # a long tail is ordinary, so a column's variance misleads only past this ratio


class Scaling(NamedTuple):
    """Of scale=True, or of a linear fit's huge columns. A model stores it as one array's rows."""

    used: Array
    offset: Array
    divisor: Array


def find_scaling(X: Table, weight: Array, labels: Values | None) -> tuple[Scaling, int]:
    """The scaling, and how many columns vary. A sparse table is not centred, and stays so."""
    moments = moments_of(X, weight)
    mean, spread = moments.mean, np.sqrt(moments.variance)
    if isinstance(X, Sparse):
        used, mean = Vocabulary(X.features, X.shape[1]).used, np.zeros(len(mean))
    else:
        used = np.arange(X.shape[1])
        for column in _squeezed(X, weight, mean, spread):
            mean[column], spread[column] = mean_and_spread(X[:, column], weight, labels, _SQUEEZED)
    divisor = np.where(spread > 0, spread, 1)
    return Scaling(used.astype(float), mean, divisor), int(np.count_nonzero(spread))


def _squeezed(X: Array, weight: Array, mean: Array, spread: Array) -> list[int]:
    """The columns that a wild value may have squeezed: they vary, but nearly all by very little.

    In standard units, cap each square at 1. The inner rows of such a column then add under a
    fiftieth to the mean square, and the rest only their share. A few rows rule most columns out.
    """
    share, outer = weight / weight.sum(), outer_share(weight)
    columns = np.flatnonzero(spread)
    for rows in slice(None, None, 8), slice(None):
        squares = (X[rows].take(columns, axis=1) - mean[columns]) ** 2
        capped = np.einsum("i,if", share[rows], np.minimum(squares, spread[columns] ** 2))
        columns = columns[capped < (2 / _SQUEEZED + outer) * spread[columns] ** 2]
    return [c for c in columns.tolist() if _has_an_edge(X[:, c], outer)]


def _has_an_edge(x: Array, outer: float) -> bool:
    """Whether the inner rows end short of the outer ones. A column that is nearly always one value,
    with a long tail, as a picture's corner is, has no wild rows, and must not be given any."""
    x = np.sort(x)
    distances = np.sort(abs(x - x[len(x) // 2]))[::-1]
    outermost = min(round(outer * len(x)), len(x) // 3)
    return bool(3 * distances[min(3 * outermost, len(x) - 1)] > distances[outermost])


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


def placed(X: Table, scaling: Scaling | None, centre: Sparse | None) -> Table:
    """The points as a solver sees them: standardised, and then measured from the centre.

    A linear model's w = Σ βᵢxᵢ is a small difference of large terms, so it is right only for the
    very points that the solver had. Whatever finds w or f must place them by this function.
    """
    return moved_by(standardised(X, scaling), centre)


def multiplied(X: Table, scaling: Scaling | None) -> Table:
    """Undo `divided`."""
    return X if scaling is None else divided(X, scaling._replace(divisor=1 / scaling.divisor))


def in_users_units(point: Sparse, scaling: Scaling | None) -> Table:
    """Undo `standardised`, for a table of one row."""
    restored = multiplied(point, scaling)
    if scaling is None or not scaling.offset.any():
        return restored
    return to_dense(restored) + scaling.offset
