"""The candidates that `tune` chooses among."""

import copy
import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Set, Sized
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.spreads import mean_and_unit
from ..lesson import svm
from ..models.base import Model
from ..models.huge_columns import ordinary_squares
from ..models.svc import SVC
from ..models.svr import SVR
from ..models.training import Examples, has_formula
from ..threads import ALONE

Params = dict[str, Any]


def unfitted(model: Model, params: Mapping[str, object]) -> Model:
    """A copy with these parameters, and no earlier fit to start from."""
    fresh = copy.copy(model).set_params(**params)
    fresh._forget()
    return fresh


def default_grid(model: SVC | SVR, examples: Examples) -> dict[str, list[float]]:
    """Powers of four, around a C and a γ that suit the sizes of K, X and y."""

    def around(value: float, low: int, high: int) -> list[float]:
        return [2.0 ** (round(math.log2(value)) + power) for power in range(low, high + 1, 2)]

    grid = {}
    # In the polynomial, γ mostly rescales K, which C does already.
    has_width = has_formula(model.kernel) and model.kernel not in ("linear", "poly")
    plain = unfitted(model, {"gamma": "scale"} if has_width else {})
    training = plain._prepare(examples, ALONE, is_one_of_many=True)
    diagonal = ordinary_squares(training) if model.kernel == "linear" else training.kernel.diagonal
    typical_value = float(np.median(abs(diagonal)))
    C = 1 / typical_value if typical_value else 1.0
    if has_width and isinstance(training.choice, svm.Formula):
        grid["gamma"] = around(training.choice.gamma, -8, 4)
    if isinstance(model, SVR) and not model.scale:
        targets = svm.Cloud(examples.y[training.rows, None], training.weight)
        spread = mean_and_unit(targets)[1] or 1.0
        _, epsilon = model._settled(spread, spread)
        grid["epsilon"] = [min(epsilon, spread / 10)]
        C *= spread
    return grid | {"C": around(C, -4, 10)}


def combinations(grid: Mapping[str, Any]) -> list[Params]:
    """Every combination, in scikit-learn's order."""

    def is_list(values: object) -> bool:
        is_other = isinstance(values, str | Mapping | Set)
        return isinstance(values, Sized) and not is_other and len(values) > 0

    svm.require(
        isinstance(grid, Mapping) and all(map(is_list, grid.values())),
        f"grid must be a dict of lists, like {{'C': [1, 10]}}; got {grid!r}.",
    )
    choices = [[(name, value) for value in grid[name]] for name in sorted(grid)]
    return [dict(choice) for choice in itertools.product(*choices)]


def groups_of(
    candidates: list[Params], among: Iterable[int], by: Callable[[str], bool]
) -> list[list[int]]:
    """Sort the candidates into groups that agree on each parameter whose name `by` accepts.

    Their values come from one grid, so equal ones are the same object, hashable or not.
    """
    groups: dict[tuple[int, ...], list[int]] = {}
    for c in among:
        key = tuple(id(value) for name, value in candidates[c].items() if by(name))
        groups.setdefault(key, []).append(c)
    return list(groups.values())


def ranked(candidates: list[Params], means: Array, among: Iterable[int]) -> list[int]:
    """Those candidates from best to worst. A tie goes to the smoothest model. NaN comes last."""
    signs = {"C": 1, "gamma": 1, "degree": 1, "epsilon": -1}

    def roughness(c: int) -> list[float]:
        values = [(sign, candidates[c].get(name)) for name, sign in signs.items()]
        return [sign * float(v) if isinstance(v, numbers.Real) else 0.0 for sign, v in values]

    scores = np.where(np.isnan(means), -np.inf, means)
    waiting, order = sorted(among, key=lambda c: (np.isnan(means[c]), roughness(c))), []
    while waiting:
        left = scores[waiting]
        order.append(waiting.pop(int(np.argmax(np.isclose(left, left.max(), rtol=1e-12, atol=0)))))
    return order
