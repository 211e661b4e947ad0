"""`tune` itself: search, choose, and fit the choice."""

import math
import numbers
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..exceptions import warn_of
from ..lesson import svm
from ..models.base import SVM
from ..models.fitted import Results
from ..models.svc import SVC
from ..models.svr import SVR
from ..threads import ALONE
from .folds import checked_splits, require_fair_splits
from .grids import Params, combinations, default_grid, unfitted
from .search import Scorer, Search, score_weight, search_progress, searchable

_Tunable = TypeVar("_Tunable", bound=SVC | SVR)


def _best(candidates: list[Params], means: Array) -> int:
    """The candidate with the best score. A tie goes to the smoothest model."""
    svm.require(not np.isnan(means).all(), "scoring gave NaN on some fold for every candidate.")

    def roughness(c: int) -> list[float]:
        signs = {"C": 1, "gamma": 1, "degree": 1, "epsilon": -1}
        values = [(sign, candidates[c].get(name)) for name, sign in signs.items()]
        return [sign * float(v) if isinstance(v, numbers.Real) else 0.0 for sign, v in values]

    rounding = 1e-12
    tied: list[int] = np.flatnonzero(means >= np.nanmax(means) - rounding).tolist()
    return min(tied, key=roughness)


def _warn_of_edges(candidates: list[Params], scores: Array, best: int) -> None:
    """Warn if a best value is the least or greatest tried, and leads by more than the noise."""
    means = scores.mean(axis=1)
    noise = scores[best].std() / math.sqrt(max(scores.shape[1] - 1, 1))  # the mean's standard error
    for name, value in candidates[best].items():
        tried = [params[name] for params in candidates]
        amounts = [v for v in tried if isinstance(v, numbers.Real) and not isinstance(v, bool)]
        if len(set(amounts)) < 2 or value not in (min(amounts), max(amounts)):
            continue
        if name != "coef0" and value in (0, math.inf):  # there is nothing beyond
            continue
        runner_up = np.fmax.reduce(means[[other != value for other in tried]])
        if means[best] - runner_up > noise + 1e-12:
            warnings.warn(
                f"The best {name}, {value}, is on the edge of the grid. Try going beyond it.",
                stacklevel=3,
            )


def tune(
    model: _Tunable,
    X: object,
    y: object,
    grid: Mapping[str, Any] | None = None,
    *,
    folds: int | Iterable[object] = 5,
    sample_weight: ArrayLike | None = None,
    scoring: Scorer | None = None,
) -> _Tunable:
    """A copy of an SVC or SVR, fitted with the parameters that score best on held-out folds.

    grid      a dict of lists. By default 8 values of C, by 7 of gamma where that sets a width, in
              powers of 4 that suit the data: 280 fits on 5 folds. Each C starts from the one
              before it, so list them in order
    folds     their number, dealt evenly by y. Or a label for each row's fold, to keep a group's
              rows together. Or (train, test) pairs of row numbers, as for a time series.
              Probabilities are calibrated on your labels or pairs too
    scoring   a function (model, X, y) → score, larger for better, such as one of scikit-learn's
              scorers. By default the model's `score`, with an SVC's weighed by its class_weight

    The copy's `cv_results_` has every candidate's "params" and "mean_test_score". A tie goes to
    the lowest C, gamma and degree, then the largest epsilon. It warns if a best value is on the
    edge of the grid and leads by more than the folds' noise. n_jobs and verbose are the model's.

    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> model = tune(SVC(C=10), X, np.hypot(*X.T) < 1, {"gamma": [0.001, 1, 1000]})
    >>> model.gamma
    1
    """
    svm.require(
        isinstance(model, SVC | SVR) and type(model).fit is SVM.fit,
        f"tune needs an SVC or an SVR whose fit is not overridden; got {model!r}.",
    )
    svm.require(
        scoring is None or callable(scoring),
        "scoring must be a function (model, X, y), such as sklearn.metrics.get_scorer gives; "
        f"got {scoring!r}.",
    )
    with np.errstate(all="ignore"), model._team() as team:
        examples = searchable(model, X, y, sample_weight)
        splits = checked_splits(folds, examples)
        require_fair_splits(model, examples.y, splits, isinstance(model, SVR) and scoring is None)
        if not np.isscalar(folds):
            examples = replace(examples, splits=splits)
        candidates = combinations(default_grid(model, examples) if grid is None else grid)
        if any(callable(params.get("kernel")) for params in candidates):
            team = ALONE  # the user's kernel may not expect threads
        search = Search(
            model=model,
            X=X,
            candidates=candidates,
            splits=splits,
            scoring=scoring,
            score_weight=score_weight(model, candidates, examples, scoring),
            team=team,
            on_fit=search_progress(len(candidates) * len(splits), model.verbose),
        )
        scores, complaint = search.run(examples)
        means = scores.mean(axis=1)
        best = _best(candidates, means)
        tuned = unfitted(model, candidates[best])
        training = tuned._prepare(search.examples_for(tuned, examples), team)
        fit = tuned._solve(training, team)
        attributes, own_complaint = tuned._attributes(fit)
    warn_of(own_complaint or complaint)
    if caution := tuned._caution(fit):
        warnings.warn(caution, stacklevel=2)
    _warn_of_edges(candidates, scores, best)
    results = Results(params=candidates, mean_test_score=means)
    tuned._record(attributes | {"cv_results_": results})
    return tuned
