"""The search.

Judge each candidate's parameters on held-out folds. Candidates that differ only in C, ε and the
like make a chain: on each fold they share one Training, and each starts from the one before.
"""

import copy
import inspect
import itertools
import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import (
    Any,
)

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, Values
from ..kernels.by_row import ComputedKernel
from ..kernels.kept_rows import Cache
from ..kernels.stored import StoredKernel
from ..lesson import svm
from ..models.calibration import fit_sigmoids
from ..models.recording import fitted_attributes
from ..models.svc import SVC
from ..models.svr import SVR
from ..models.training import Examples, Fit, Split, Training, has_formula, with_whole_gram
from ..solvers.solve_all import Printer
from ..threads import Team
from .grids import Params, groups_of, unfitted

Scorer = Callable[..., float]  # of (model, X, y), and perhaps sample_weight


def _names_the_kernel(name: str) -> bool:
    return name == "kernel" or name.startswith("kernel__")


def _shapes_the_training(name: str) -> bool:
    """Whether a parameter can change the Training. One of a subclass's own might."""
    return name not in ("C", "epsilon", "class_weight", "tol", "max_iter", "break_ties")


def _users_rows(X: Any, examples: Examples, rows: Index) -> object:
    """Those rows for a scorer, as a data frame or SciPy's matrix if that is what the user holds."""
    if hasattr(type(X), "iloc"):
        return X.iloc[rows]
    if svm.is_scipy(X):
        return X.tocsr()[rows]
    return examples.X[rows]


def _call_scorer(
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


def _with_stored_kernel(training: Training, megabytes: float) -> tuple[Training, float]:
    """A chain reads most values many times, so compute all of K first, if it fits in so much.

    Return the megabytes that are left, too.
    """
    kernel = training.kernel
    every = np.arange(len(training.rows))
    needed = 8 * len(every) ** 2 / 2**20
    if needed > megabytes or not isinstance(kernel, ComputedKernel):
        return training, megabytes
    stored = StoredKernel(svm.read_only(kernel.block(every, every)), every, kernel.norms)
    return replace(training, kernel=stored), megabytes - needed


def _holds_for(fit: Fit, C: object) -> bool:
    """Whether this C has the same answer: it is no smaller, and no α has reached its limit."""
    dual = fit.problems.dual
    is_bounded = abs(fit.answers.beta) >= dual.hi - dual.lo
    is_no_smaller = isinstance(C, numbers.Real) and float(C) >= fit.problems.C
    return is_no_smaller and not is_bounded.any() and not fit.answers.complaint


@dataclass(frozen=True)
class Search:
    """What stays the same through a search."""

    model: SVC | SVR
    X: object  # as the user holds it
    candidates: list[Params]
    splits: list[Split]
    scoring: Scorer | None
    score_weight: Array | None
    team: Team
    on_fit: Callable[[], None]

    def run(self, examples: Examples) -> tuple[Array, str]:
        """A score for each candidate and fold, and a complaint if any fit had one."""
        scores = np.empty((len(self.candidates), len(self.splits)))
        first_complaint = ""
        for group in groups_of(self.candidates, range(len(scores)), _names_the_kernel):
            model = self._candidate(group[0])
            run_chain = partial(self._chain, self.examples_for(model, examples))
            chains = groups_of(self.candidates, group, _shapes_the_training)
            tasks = list(itertools.product(chains, range(len(self.splits))))
            for (_, k), (found, complaint) in zip(
                tasks, self.team.map(run_chain, tasks), strict=True
            ):
                scores[list(found), k] = list(found.values())
                first_complaint = first_complaint or complaint
        return scores, first_complaint

    def examples_for(self, candidate: SVC | SVR, examples: Examples) -> Examples:
        """The examples as they are, unless the grid has put in a kernel that reads X otherwise."""
        kernels = self.model.kernel, candidate.kernel
        if candidate.kernel is self.model.kernel or all(map(has_formula, kernels)):
            return examples
        again = searchable(candidate, self.X, examples.y, examples.weight)
        return replace(again, splits=examples.splits)

    def _candidate(self, c: int) -> SVC | SVR:
        model = unfitted(self.model, self.candidates[c])
        vars(model).update(verbose=False, warm_start=True, n_jobs=1)
        return model

    def _chain(
        self, examples: Examples, task: tuple[list[int], int]
    ) -> tuple[dict[int, float], str]:
        """On one fold, the scores of candidates that share a Training, and any complaint."""
        chain, k = task
        train, test = self.splits[k]
        weight = examples.weight * np.bincount(train, minlength=len(examples.weight))
        first = self._candidate(chain[0])
        training = first._prepare(replace(examples, weight=weight), self.team, is_one_of_many=True)
        megabytes = first._method(len(train)).cache_size
        if len(chain) > 2:
            training, megabytes = _with_stored_kernel(training, megabytes)
        cache = Cache(megabytes)
        scores: dict[int, float] = {}
        complaint = ""
        for along_C in groups_of(self.candidates, chain, lambda name: name != "C"):
            model = self._candidate(along_C[0])
            fit = None
            for c in along_C:
                model.C = self.candidates[c].get("C", model.C)
                if fit is None or self.scoring is not None or not _holds_for(fit, model.C):
                    fit = model._solve(training, self.team, cache)
                    score = self._score(model, fit, test)
                    complaint = complaint or fit.answers.complaint
                scores[c] = score
                self.on_fit()
        return scores, complaint

    def _score(self, model: SVC | SVR, fit: Fit, test: Index) -> float:
        """Record the fit in the model, and judge that on the held-out rows."""
        examples = fit.training.examples
        attributes = fitted_attributes(fit)
        y = examples.y[test]
        weight = None if self.score_weight is None else self.score_weight[test]
        if self.scoring is None:
            X = examples.X
            if callable(model.kernel) and examples.by_column is not None:
                X = examples.by_column.T  # we have the values, so do not ask for them again
                attributes.update(_kernel=("precomputed", 0.0, 0, 0.0), shape_fit_=X.shape)
            model._record(attributes)
            return model.score(X[test], y, weight)
        if hasattr(model, "predict_proba"):  # it takes five more fits, so wait to be asked
            attributes["_sigmoids"] = lru_cache(lambda: fit_sigmoids(fit)[0])
        model._record(attributes)
        X_test = _users_rows(self.X, examples, test)
        return _call_scorer(self.scoring, copy.copy(model), X_test, y, weight)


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


def search_progress(total: int, verbose: object) -> Callable[[], None]:
    """A function to call after each fit."""
    printer = Printer()
    done: list[None] = []  # several threads may append at once

    def on_fit() -> None:
        done.append(None)
        count = len(done)
        if verbose and (printer.is_due or count == total):
            left = printer.seconds * (total - count) / count
            printer.show(f"{count}/{total} fits, about {left:.0f} s left")

    return on_fit


def searchable(model: SVC | SVR, X: object, y: object, sample_weight: object) -> Examples:
    """The checked data. A search uses a callable's values many times, so it keeps all that fit."""
    examples = model._check(X, y, sample_weight)
    fitting = math.isqrt(int(model._method(len(examples.X)).cache_size * 2**20 / 8))
    return with_whole_gram(examples, model.kernel, max(fitting, thresholds.WHOLE_GRAM))
