"""Threads that share the work of a fit, a prediction or a search.

Compiled code lets go of Python's lock, so plain threads can share its work. (Numba's own
parallel=True does not survive a fork, or calls from several threads at once.)
"""

import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numba
import numpy as np

from .arrays import Item, Result

if TYPE_CHECKING:
    from typing_extensions import Self


class Team:
    """This thread and size − 1 helpers. They stop when the `with` block ends, as on Ctrl-C."""

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._name = f"svm-{id(self)}-helper"
        self._pool = ThreadPoolExecutor(max(size - 1, 1), thread_name_prefix=self._name)
        self._is_busy = False
        self._is_over = False

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        self._is_over = error_type is not None  # otherwise it can still work, on one thread
        self._pool.shutdown(cancel_futures=True)
        if self._is_over:
            self._join_lost_helpers()

    def _join_lost_helpers(self) -> None:
        """The pool loses sight of a helper if Ctrl-C comes while it starts. One that has not yet
        begun cannot be joined, but it will find no work, and end."""
        for thread in threading.enumerate():
            if thread.name.startswith(self._name) and thread.is_alive():
                thread.join()

    def stop_if_over(self) -> None:
        """Only the main thread hears Ctrl-C, so a helper's long task calls this now and then."""
        if self._is_over:
            raise KeyboardInterrupt

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return task(item) for each item, in order. A nested call runs on its caller's thread."""
        if self._is_busy or min(self.size, len(items)) < 2:
            results = []
            for item in items:
                self.stop_if_over()
                results.append(task(item))
            return results
        return self._shared(task, items)

    def _shared(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        waiting = deque(enumerate(items))  # whose popleft gives each item to one thread only
        results: dict[int, Result] = {}

        def work() -> None:
            while True:
                self.stop_if_over()
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = task(item)

        def assist() -> None:
            try:
                with np.errstate(all="ignore"):  # as on the main thread, we check the results
                    work()
            finally:
                waiting.clear()  # after an error, so that it is soon heard

        self._is_busy = True
        futures = []
        with contextlib.suppress(RuntimeError):  # no thread can start once the main one has ended
            for _ in range(min(self.size, len(items)) - 1):
                futures.append(self._pool.submit(assist))
        work()
        for future in futures:
            future.result()
        self._is_busy = False
        return [results[place] for place in range(len(items))]


ALONE = Team()  # it starts no thread and never ends, so anyone can use it


def usable_cores() -> int:
    """NUMBA_NUM_THREADS, which is every core unless joblib lowers it, within any CPU quota."""
    cores: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return min(cores, cpu_quota(Path("/sys/fs/cgroup")) or cores)


@cache
def cpu_quota(cgroup: Path) -> int | None:
    """The cores' worth of time that Linux allows a container, by either version of its files."""
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with contextlib.suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            return math.ceil(quota / period) if quota > 0 else None
    return None
