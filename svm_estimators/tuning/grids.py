"""The candidates that `tune` chooses among."""

import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Set, Sized
from typing import Any

import numpy as np

from ..arrays import Array
from ..lesson import svm
from ..models.for_search import sizes_for
from ..models.svc import SVC
from ..models.svr import SVR
from ..models.training import Examples

Params = dict[str, Any]


def default_grid(model: SVC | SVR, examples: Examples) -> dict[str, list[float]]:
    """Powers of four, around a C and a γ that suit the sizes of K, X and y."""

    def around(value: float, low: int, high: int) -> list[float]:
        return [2.0 ** (round(math.log2(value)) + power) for power in range(low, high + 1, 2)]

    C, gamma, epsilon = sizes_for(model, examples)
    grid = {"C": around(C, -4, 10)}
    if gamma is not None:
        grid["gamma"] = around(gamma, -8, 4)
    return grid if epsilon is None else grid | {"epsilon": [epsilon]}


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
