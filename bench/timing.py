"""Time jobs side by side."""

import statistics
import time
from collections.abc import Callable, Mapping


def race(jobs: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Median seconds of each job, run in turn: up to 25 times in 1 s, or up to 3 times in 8 s."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for turn in range(25):
        for name, job in jobs.items():
            if sum(times[name]) < (8 if turn < 3 else 1):
                began = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - began)
                if times[name][-1] > 0.1:
                    time.sleep(0.2)  # a library's idle threads spin for a while
    return {name: statistics.median(values) for name, values in times.items()}
