"""Calibrating probabilities on held-out rows.

A model flatters the rows that it was fitted to. So deal the rows into folds, and find each fold's
f by a model that is fitted to the others. Then fit a curve from that f to a probability.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Index, Mask
from ..data.splits import Split, deal_folds
from ..solvers.many import Answers, Problems
from .sigmoids import HeldOut, best_sigmoids
from .training import Fit, Solve


def _training_f(problems: Problems, answers: Answers) -> Array:
    """f for each variable, clipped so that no wild row can outweigh the rest."""
    f = problems.dual.q - answers.g + answers.b.repeat(problems.layout.sizes)
    return f.clip(-10, 10)


def _sides(problems: Problems) -> Index:
    """For each variable, twice the number of its pair, plus 1 for that pair's negative class."""
    sizes = problems.layout.sizes
    return 2 * np.arange(len(sizes)).repeat(sizes) + (problems.dual.q < 0)


def _f_without(
    problems: Problems, final_f: Array, weight: Array, counts: Index, solve: Solve
) -> tuple[Array, str]:
    """Refit with each variable counted `counts` times. Return every variable's f, and any warning.

    The refit should resemble the final model. With a small C, b depends on which class has the
    larger total C, and jumps to ±1 if a fold tips the balance. So each class keeps its total C, and
    f is then shifted to match the final model's mean on the fold's training rows.
    """
    dual, side = problems.dual, _sides(problems)
    pair = side // 2
    fitted_weight = counts * weight
    factor = counts * (np.bincount(side, weight) / np.bincount(side, fitted_weight))[side]
    # A box of [0, 0] leaves a row out, and the solver still finds its g.
    lo = np.where((counts > 0) & (dual.lo < 0), factor * dual.lo, 0)
    hi = np.where((counts > 0) & (dual.hi > 0), factor * dual.hi, 0)
    answers = solve(replace(problems, dual=replace(dual, lo=lo, hi=hi)))
    f = _training_f(problems, answers)
    shift = np.bincount(pair, fitted_weight * (final_f - f)) / np.bincount(pair, fitted_weight)
    return f + np.nan_to_num(shift)[pair], answers.complaint


class _Fold(NamedTuple):
    """A split, for each variable: how often it is fitted to, and whether it is held out."""

    counts: Index
    is_held: Mask


def _folds(fit: Fit) -> Iterator[_Fold]:
    """The calibration folds: the user's where they suit a pair of classes, or else five of ours.

    A user's fold counts for a pair if its training rows include both classes. The pair uses such
    folds only if their held-out rows, taken together, also include both classes.
    """
    training, layout, side = fit.training, fit.problems.layout, _sides(fit.problems)

    def fold(split: Split, rows: Index) -> _Fold:
        counts, held = (np.bincount(part, minlength=len(training.examples.X)) for part in split)
        return _Fold(counts[rows], held[rows] > 0)

    def has_both(among: Mask) -> Mask:
        """For each variable, whether both classes of its pair are among these."""
        return np.asarray(np.bincount(side, among).reshape(-1, 2).all(axis=1))[side // 2]

    def users_folds() -> Iterator[_Fold]:
        for split in training.examples.splits:
            counts, is_held = fold(split, training.rows[layout.rows])
            yield _Fold(counts, is_held & has_both(counts > 0))

    is_ever_held = np.zeros(len(side), bool)
    for _, is_held in users_folds():
        is_ever_held |= is_held
    is_judged = has_both(is_ever_held)
    if is_judged.any():
        for counts, is_held in users_folds():
            yield _Fold(counts * is_judged, is_held & is_judged)
    if not is_judged.all():
        for split in deal_folds(layout.classes, layout.classes >= 0, folds=5):
            counts, is_held = fold(split, layout.rows)
            yield _Fold(counts * ~is_judged, is_held & ~is_judged)


def fit_sigmoids(fit: Fit) -> tuple[Array, str]:
    """Each pair's sigmoid, and any complaint of the folds' fits."""
    problems = fit.problems
    weight = fit.training.weight[problems.layout.rows]
    final_f = _training_f(problems, fit.answers)
    held, held_f, complaint = [], [], ""
    for counts, is_held in _folds(fit):
        f, own_complaint = _f_without(problems, final_f, weight, counts, fit.solve)
        held.append(np.flatnonzero(is_held))
        held_f.append(f[is_held])
        complaint = complaint or own_complaint
    v, pairs = np.concatenate(held), len(problems.layout.sizes)
    is_positive, pair = problems.dual.q[v] > 0, _sides(problems)[v] // 2
    held_out = HeldOut(np.concatenate(held_f), is_positive, weight[v], pair, pairs)
    with np.errstate(all="ignore"):
        return best_sigmoids(held_out), complaint


class SigmoidsWhenNeeded:
    """A fit's sigmoids, as NumPy and pickle see them. They take five more fits, which a scorer that
    asks for no probabilities should not have to wait for."""

    def __init__(self, fit: Fit) -> None:
        self.find = cache(lambda: fit_sigmoids(fit)[0])

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        return self.find().copy()

    def __reduce__(self) -> tuple[object, ...]:
        return np.array, (self.find(),)
