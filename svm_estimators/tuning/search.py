"""The search: fitting candidates to folds, and scoring them.

Candidates that differ only in C, ε and the like make a chain. On each fold they share one Training,
and each starts from the one before.
"""

import copy
import itertools
import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Array, Values
from ..data.splits import Split
from ..models.for_search import Chain, examples_for, unfitted
from ..models.svc import SVC
from ..models.svr import SVR
from ..models.training import Examples, Fit, has_formula
from ..solvers.solve_all import Printer
from ..threads import Team
from .grids import Params, groups_of
from .scoring import OneAtATime, users_rows


@dataclass(frozen=True)
class Search:
    """What stays the same through a search."""

    model: SVC | SVR
    X: object  # as the user holds it
    examples: Examples
    candidates: list[Params]
    splits: list[Split]
    scoring: OneAtATime | None
    score_weight: Array | None
    team: Team
    on_fit: Callable[[], None] = lambda: None
    is_plain: bool = False  # whether each fit takes the route that the model's own `fit` would

    @property
    def labels(self) -> Values | None:
        """y, if the model is a classifier."""
        return self.examples.y if isinstance(self.model, SVC) else None

    def expecting(self, fits: int, stage: str = "") -> "Search":
        """The same search, which reports its progress through so many fits if it is verbose."""
        return replace(self, on_fit=_progress(fits, stage, self.model.verbose))

    def run(self, among: list[int], folds: Sequence[int], scores: Array) -> str:
        """Fill in these candidates' scores on these folds. Return any fit's complaint."""
        complaints = []
        for group in groups_of(self.candidates, among, _names_the_kernel):
            examples = self.examples_of(unfitted(self.model, self.candidates[group[0]]))
            chains = groups_of(self.candidates, group, _shapes_the_training)
            tasks = list(itertools.product(reversed(chains), folds))  # a larger γ takes longer
            complaints += self.team.map(partial(self._score_chain, examples, scores), tasks)
        return next(filter(None, complaints), "")

    def examples_of(self, candidate: SVC | SVR) -> Examples:
        """The examples as they are, unless the grid has put in a kernel that reads X otherwise."""
        kernels = self.model.kernel, candidate.kernel
        if candidate.kernel is self.model.kernel or all(map(has_formula, kernels)):
            return self.examples
        again = examples_for(candidate, self.X, self.examples.y, self.examples.weight)
        return replace(again, splits=self.examples.splits)

    def held_out_guesses(self, c: int) -> Iterator[Values]:
        """What a candidate predicts for each fold in turn, which takes its fits again."""
        examples = self.examples_of(unfitted(self.model, self.candidates[c]))
        for split in self.splits:
            for _, model, fit in self._fits(examples, [c], split):
                yield model.predict(fit.training.examples.X[split.test])

    def _score_chain(self, examples: Examples, scores: Array, task: tuple[list[int], int]) -> str:
        chain, k = task
        split, complaint, last = self.splits[k], "", None
        for c, model, fit in self._fits(examples, chain, split):
            if fit is not last:
                score = self._score(model, fit.training.examples, split)
            scores[c, k], complaint, last = score, complaint or fit.answers.complaint, fit
            self.on_fit()
        return complaint

    def _fits(
        self, examples: Examples, chain: list[int], split: Split
    ) -> Iterator[tuple[int, SVC | SVR, Fit]]:
        """Each candidate of a chain, as a new model that is fitted to this split.

        Two short cuts apply only to a plain SVC or SVR with the default scoring, since a subclass
        or a scorer could notice them. A callable's stored Gram matrix is used as a precomputed
        kernel, and the previous fit is reused for a larger C that has the same solution.
        """
        is_stock = type(self.model) in (SVC, SVR) and self.scoring is None
        weight = examples.weight * np.bincount(split.train, minlength=len(examples.weight))
        examples = replace(examples, weight=weight)
        settings: dict[str, object] = {"verbose": False, "n_jobs": 1}
        if is_stock and examples.by_column is not None:
            examples, settings["kernel"] = replace(examples, X=examples.by_column.T), "precomputed"

        def blank(c: int) -> SVC | SVR:
            model = unfitted(self.model, self.candidates[c])
            vars(model).update(settings)  # a subclass need not have them as parameters
            return model

        fitter = Chain(
            blank(chain[0]), examples, self.team, len(chain), in_search=not self.is_plain
        )
        for along_C in groups_of(self.candidates, chain, lambda name: name != "C"):
            template, fit = blank(along_C[0]), None
            for c in along_C:
                C = self.candidates[c].get("C", template.C)
                if not (fit and is_stock and _holds_for(fit, C)):
                    model = copy.copy(template)
                    model.C = C
                    fit = fitter.fit(model, last=fit)
                yield c, model, fit

    def _score(self, model: SVC | SVR, examples: Examples, split: Split) -> float:
        y = examples.y[split.test]
        weight = None if self.score_weight is None else self.score_weight[split.test]
        if self.scoring is None:
            return model.score(examples.X[split.test], y, weight)
        return self.scoring(model, users_rows(self.X, examples, split.test), y, weight)


def _names_the_kernel(name: str) -> bool:
    return name == "kernel" or name.startswith("kernel__")


def _shapes_the_training(name: str) -> bool:
    """Whether a parameter can change the Training. One of a subclass's own might."""
    return name not in ("C", "epsilon", "class_weight", "tol", "max_iter", "break_ties")


def _holds_for(fit: Fit, C: object) -> bool:
    """Whether this C has the same answer: it is no smaller, and no α has reached its limit."""
    if not (isinstance(C, numbers.Real) and float(C) >= fit.problems.C):
        return False
    dual = fit.problems.dual
    return not (abs(fit.answers.beta) >= dual.hi - dual.lo).any() and not fit.answers.complaint


def _progress(total: int, stage: str, verbose: object) -> Callable[[], None]:
    """A function to call after each fit."""
    printer = Printer()
    done: list[None] = []  # several threads may append at once

    def on_fit() -> None:
        done.append(None)
        count = len(done)
        if verbose and (printer.is_due or count == total):
            left = printer.seconds * (total - count) / count
            printer.show(f"{stage}{count}/{total} fits, about {left:.0f} s left")

    return on_fit
