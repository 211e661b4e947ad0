"""Judging a fitted model on held-out rows, by its own `score` or by the user's scorer."""

import inspect
import numbers
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array, Index, Values
from ..lesson import svm
from ..models.calibration import SigmoidsWhenNeeded
from ..models.for_search import class_weighted, unfitted
from ..models.svc import SVC
from ..models.svr import SVR
from ..models.training import Examples
from .grids import Params, groups_of

Scorer = Callable[..., float]  # of (model, X, y), and perhaps sample_weight


def checked_scorer(scoring: object) -> Scorer | None:
    if isinstance(scoring, str):
        try:
            from sklearn.metrics import get_scorer  # type: ignore[import-untyped]
        except ImportError as error:
            message = f"scoring must be a function (model, X, y): {scoring!r} needs scikit-learn."
            raise ValueError(message) from error
        scoring = get_scorer(scoring)
    if scoring is None or callable(scoring):
        return scoring
    raise ValueError(f"scoring must be a function (model, X, y), or a name; got {scoring!r}.")


def users_rows(X: Any, examples: Examples, rows: Index) -> object:
    """Those rows for a scorer, as a data frame or SciPy's matrix if that is what the user holds."""
    if hasattr(type(X), "iloc"):
        return X.iloc[rows]
    if svm.is_scipy(X):
        return X.tocsr()[rows]
    return examples.X[rows]


class OneAtATime:
    """Calls the user's scorer, which may not expect threads."""

    def __init__(self, scoring: Scorer) -> None:
        self._scoring = scoring
        self._lock = threading.Lock()
        self._wants_probabilities = False

    def __call__(self, model: SVC | SVR, X: object, y: Values, weight: Array | None) -> float:
        sigmoids = vars(model).get("_sigmoids")
        if isinstance(sigmoids, SigmoidsWhenNeeded) and self._wants_probabilities:
            sigmoids.find()  # so that other threads need not wait for those fits
        weights = {} if weight is None else {"sample_weight": weight}
        try:
            with self._lock:
                score: object = self._scoring(model, X, y, **weights)
        except AttributeError as error:
            if "predict_proba" in str(error) or "predict_log_proba" in str(error):
                raise ValueError("This scoring needs an SVC with probability=True.") from error
            raise
        if isinstance(sigmoids, SigmoidsWhenNeeded) and sigmoids.find.cache_info().currsize:
            self._wants_probabilities = True
        if not isinstance(score, numbers.Real):
            raise ValueError(f"scoring must return a number; got {score!r}.")
        return float(score)


def _takes_weights(scoring: Scorer) -> bool:
    """One of scikit-learn's scorers always has the parameter, but its metric may not."""
    if hasattr(scoring, "_accept_sample_weight"):
        return bool(scoring._accept_sample_weight())
    metric = getattr(scoring, "_score_func", scoring)  # before its version 1.7
    return "sample_weight" in inspect.signature(metric).parameters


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
    return class_weighted(model, examples)
