"""Judging a fitted model on held-out rows, by its own `score` or by the user's scorer."""

import inspect
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array, Index, Values
from ..lesson import svm
from ..models.svc import SVC
from ..models.svr import SVR
from ..models.training import Examples
from .grids import Params, groups_of, unfitted

Scorer = Callable[..., float]  # of (model, X, y), and perhaps sample_weight


def users_rows(X: Any, examples: Examples, rows: Index) -> object:
    """Those rows for a scorer, as a data frame or SciPy's matrix if that is what the user holds."""
    if hasattr(type(X), "iloc"):
        return X.iloc[rows]
    if svm.is_scipy(X):
        return X.tocsr()[rows]
    return examples.X[rows]


def call_scorer(
    scoring: Scorer, model: SVC | SVR, X: object, y: Values, weight: Array | None
) -> float:
    weights = {} if weight is None else {"sample_weight": weight}
    try:
        score: object = scoring(model, X, y, **weights)
    except AttributeError as error:
        if "predict_proba" in str(error) or "predict_log_proba" in str(error):
            raise ValueError("This scoring needs an SVC with probability=True.") from error
        raise
    if not isinstance(score, numbers.Real):
        raise ValueError(f"scoring must return a number; got {score!r}.")
    return float(score)


def _takes_weights(scoring: Scorer) -> bool:
    """One of scikit-learn's scorers always has the parameter, but its metric may not."""
    if hasattr(scoring, "_accept_sample_weight"):
        return bool(scoring._accept_sample_weight())
    return "sample_weight" in inspect.signature(scoring).parameters


def score_weight(
    model: SVC | SVR, candidates: list[Params], examples: Examples, scoring: Scorer | None
) -> Array | None:
    """What each held-out row counts for, or None if the scorer is not to be told.

    Plain accuracy would undo class_weight, so it is weighed as the fit is. If the grid tries
    several class weights, the model's own measures them all, or their scores would not compare.
    """
    if scoring is not None:
        is_uneven = len(np.unique(examples.weight[examples.weight > 0])) > 1
        return examples.weight if is_uneven and _takes_weights(scoring) else None
    if not isinstance(model, SVC):
        return examples.weight
    if len(groups_of(candidates, range(len(candidates)), lambda name: name == "class_weight")) == 1:
        model = unfitted(model, candidates[0])
    _, classes, factors = model._class_factors(examples)
    return examples.weight * factors[classes]
