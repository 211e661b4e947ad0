"""The default grid on a large table: try all of it on a sample, and then walk on all the rows.

A fit's time grows as the square of its rows, and a few thousand show which part of the grid is
good. More rows can bear a more flexible model, so the sample's best is only where we start. From
there we try each neighbour on all the rows, and move while that gains. Both stages use one fold.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Index
from ..data.splits import Split
from ..models.fitted import Results
from .grids import Params, ranked
from .racing import Outcome, can_judge, largest_first
from .search import Search

_LARGE_TABLE = 10_000  # the fewest rows that are worth sampling
_FITTED, _HELD_OUT = 2000, 3000  # the rows of a sample
_STEPS = (4, 1), (1, 4), (1 / 4, 4)  # to a candidate's neighbours: factors on its C and its γ
_GAIN = 1e-3  # the share of the score that a move must gain, for the walk to go on


def sampled(search: Search) -> Search | None:
    """The search on a sample of its largest fold, or None if the table is too small to need that.

    The sample's two parts come from those of the user's fold, so no group is split between them,
    and time keeps its order.
    """
    examples, labels = search.examples, search.labels
    whole = search.splits[largest_first(search.splits)[0]]
    if np.count_nonzero(examples.weight) < _LARGE_TABLE or not can_judge([whole], labels):
        return None
    classes = np.zeros(len(examples.y), np.intp)
    if labels is not None:
        _, classes = np.unique(labels, return_inverse=True)
    fitted, held = _factors(whole.train, classes, _FITTED), _factors(whole.test, classes, _HELD_OUT)
    if np.count_nonzero(fitted) > len(whole.train) / 2:  # as with hundreds of classes
        return None
    return replace(
        search,
        examples=replace(examples, weight=examples.weight * fitted),
        splits=[Split(whole.train[fitted[whole.train] > 0], whole.test[held[whole.test] > 0])],
        score_weight=None if search.score_weight is None else search.score_weight * held,
    )


def _factors(rows: Index, classes: Index, count: int) -> Array:
    """Choose about so many of these rows. Return a factor on each weight, 0 for those left out.

    A rare class gets more than its share of the sample, and each of its rows then weighs less.
    """
    rows = np.random.RandomState(0).permutation(np.unique(rows))  # the same on every run
    share, present = min(count / len(rows), 1), np.unique(classes[rows])
    least = max(count // 10 // (len(present) - 1 or 1), 30)
    factors = np.zeros(len(classes))
    for c in present:
        own = rows[classes[rows] == c]
        taken = own[: max(round(share * len(own)), least)]
        factors[taken] = share * len(own) / len(taken) if len(taken) <= least else 1
    return factors


def _neighbours(candidates: list[Params], c: int) -> set[int]:
    own = candidates[c]
    steps = _STEPS if "gamma" in own else [(4, 1), (1 / 4, 1)]
    wanted = [(own["C"] * on_C, own.get("gamma", 1) * on_gamma) for on_C, on_gamma in steps]
    return {k for k, each in enumerate(candidates) if (each["C"], each.get("gamma", 1)) in wanted}


def sample_and_walk(sample: Search, search: Search) -> Outcome:
    """`search` has all the rows, and the model to fit in both stages."""
    candidates, fold = search.candidates, largest_first(search.splits)[0]
    everyone = list(range(len(candidates)))
    on_sample = np.zeros((len(candidates), 1))
    first_stage = replace(sample, model=search.model).expecting(len(everyone), "on a sample: ")
    complaint = first_stage.run(everyone, [0], on_sample)
    best, second, *_ = ranked(candidates, on_sample[:, 0], everyone)
    behind = on_sample[best, 0] - on_sample[:, 0]

    scores = np.full((len(candidates), len(search.splits)), np.nan)
    start, tried, new = best, set[int](), {best, second} | _neighbours(candidates, best)
    while new:
        own_complaint = search.expecting(len(new), "on all rows: ").run(sorted(new), [fold], scores)
        complaint, tried, last = complaint or own_complaint, tried | new, scores[best, fold]
        best = ranked(candidates, scores[:, fold], tried)[0]
        has_gained = scores[best, fold] - last > _GAIN * abs(last)
        new = _neighbours(candidates, best) - tried if has_gained else set()

    has_met_all = np.isin(everyone, list(tried))
    (train, test), every_row = sample.splits[0], np.count_nonzero(search.examples.weight)
    results = Results(
        params=candidates,
        mean_test_score=np.where(has_met_all, scores[:, fold], scores[start, fold] - behind),
        n_folds=np.ones(len(candidates), np.intp),
        n_rows=np.where(has_met_all, every_row, len(train) + len(test)),
        dropped=np.not_equal(everyone, best),
    )
    return Outcome(best, scores[best], results, complaint)
