"""Time jobs side by side."""

import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial

from bench.libraries import Job, Libraries


def in_turn(timers: Mapping[str, Callable[[], float]], least: int = 1) -> dict[str, float]:
    """The median seconds of each: up to 5 turns in 1 s, up to 3 in 8 s, and always the `least`."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for turn in range(5):
        for name, timer in timers.items():
            if turn < least or sum(times[name]) < (8 if turn < 3 else 1):
                times[name].append(timer())
                time.sleep(0.12)  # a library's idle threads spin for a while
    return {name: statistics.median(values) for name, values in times.items()}


def race(libraries: Libraries, make: Callable[..., Job], *arguments: object) -> dict[str, float]:
    """Each library's seconds for the job that make(its module, *arguments) returns."""
    for library in libraries.values():
        library.call("prepare", make, *arguments)
    return in_turn({name: partial(each.call, "time") for name, each in libraries.items()})
