"""Choosing the variables of a round of blocks.py.

gᵢ − b pulls βᵢ up or down, as in svm.gap_of. Here we count that pull as positive if βᵢ can move
with it, and as negative if it presses βᵢ against a bound. One that is pressed hard will probably
stay, so we stop watching it until the next check. That is called shrinking.
"""

from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..arrays import Array, Index
from ..compiling import compiled, inner

_DROPPED, _IN_VIEW, _IN_BLOCK = range(3)  # a variable's role in a round


def ticket_of(i: Index) -> Array:
    """A quasi-random number in (0, 1] for each integer, from multiples of the golden ratio."""
    turns = i * 0.6180339887498949
    lots: Array = 1 - (turns - np.floor(turns))
    return lots


inner(ticket_of)  # compiled code may call it too, with one integer


def _best(scores: Array, count: int) -> Index:
    """The places of so many of the highest scores, but of none that is −∞."""
    places = np.flatnonzero(scores > -np.inf)
    if len(places) <= count:
        return places
    return places[scores[places].argpartition(len(places) - count - 1)[len(places) - count :]]


class Pulls(NamedTuple):
    """For each watched variable: its pull, and its claim to a place in the block, or else −∞."""

    pull: Array
    free: Array
    rising: Array  # from its lower bound
    falling: Array


class Survey(NamedTuple):
    violation: float
    free: int  # the number of free variables
    pulled: int  # the number of variables whose pull is not negative, which includes the free ones
    riser: int  # riser and faller are the maximal violating pair, as positions in `watched`
    faller: int


@compiled
def survey_pulls(
    watched: Index, g: Array, beta: Array, lo: Array, hi: Array, seed: int, out: Pulls
) -> tuple[float, int, int, int, int]:
    """Fill in the pulls, and return the fields of a Survey.

    The worst violators are often near-duplicates of each other. So variables at a bound are sampled
    for the block, with a priority of their pull divided by a quasi-random number.
    """
    floor, ceiling, free_sum = -np.inf, np.inf, 0.0
    riser = faller = free = pulled = 0
    for k, v in enumerate(watched):
        if beta[v] < hi[v] and g[v] > floor:
            floor, riser = g[v], k
        if beta[v] > lo[v] and g[v] < ceiling:
            ceiling, faller = g[v], k
        if lo[v] < beta[v] < hi[v]:
            free_sum += g[v]
            free += 1
    b = free_sum / free if free else (floor + ceiling) / 2
    for k, v in enumerate(watched):
        up = g[v] - b if beta[v] < hi[v] else -np.inf
        down = b - g[v] if beta[v] > lo[v] else -np.inf
        is_free = lo[v] < beta[v] < hi[v]
        lot = ticket_of(v + seed)
        out.pull[k] = max(up, down)
        out.free[k] = out.pull[k] if is_free else -np.inf
        out.rising[k] = up / lot if up > 0 and not is_free else -np.inf
        out.falling[k] = down / lot if down > 0 and not is_free else -np.inf
        if out.pull[k] >= 0:
            pulled += 1
    return floor - ceiling, free, pulled, riser, faller


class _Sizes(NamedTuple):
    """How many variables to give each role."""

    in_view: int
    free: int  # with the newcomers, these make the block
    newcomers: int
    takes_all: bool  # whether the block has a place for all that are in view


def _round_sizes(watched: int, survey: Survey, capacity: int) -> _Sizes:
    places = capacity - 2  # the worst pair has places of its own
    in_view = min(2 * survey.pulled + thresholds.WATCHED, watched)
    # A round also updates g and computes the free variables' K, so newcomers grow with those costs.
    # Half or twice these shares measure about the same.
    newcomers = max(thresholds.NEWCOMERS, in_view // 32, survey.free // 2)
    # Newcomers are limited to the places that the free variables leave, but may always have an
    # eighth of the block.
    newcomers = min(newcomers, max(places - survey.free, places // 8))
    takes_all = in_view <= min(survey.free + 2 * newcomers, places)
    return _Sizes(in_view, places - newcomers, newcomers, takes_all)


class _Round(NamedTuple):
    watched: Index
    block: Index
    outside: Index  # watched, but not in the block


def choose_round(watched: Index, pulls: Pulls, survey: Survey, capacity: int) -> _Round:
    """Which variables to go on watching, and which of those, up to `capacity`, make the block."""
    sizes = _round_sizes(len(watched), survey, capacity)
    roles = np.full(len(watched), _DROPPED, np.int8)
    roles[_best(pulls.pull, sizes.in_view)] = _IN_BLOCK if sizes.takes_all else _IN_VIEW
    if not sizes.takes_all:
        roles[_best(pulls.free, sizes.free)] = _IN_BLOCK
        roles[_best(pulls.rising, sizes.newcomers // 2)] = _IN_BLOCK
        roles[_best(pulls.falling, sizes.newcomers // 2)] = _IN_BLOCK
    roles[[survey.riser, survey.faller]] = _IN_BLOCK  # so that every round makes progress
    return _Round(
        watched=watched.compress(roles != _DROPPED),
        block=watched.compress(roles == _IN_BLOCK),
        outside=watched.compress(roles == _IN_VIEW),
    )
