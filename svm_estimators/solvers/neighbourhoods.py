"""Pieces of K that small pairs of classes share.

The classes are cut into runs of a few hundred rows. A neighbourhood is two runs, with the pairs
that have a class in each. If the runs' own blocks can be kept, no value of K is computed twice.
"""

from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, edges_of, pairs_of
from ..kernels.by_row import Kernel
from ..lesson import svm
from ..threads import Team
from .many import Layout


class Neighbourhood(NamedTuple):
    problems: Index
    first: int  # its two runs, which may be the same one
    second: int


class Runs:
    """For these problems of a layout of pairs. Own blocks are kept if they fit in `most_bytes`."""

    def __init__(
        self, kernel: Kernel, layout: Layout, problems: Index, team: Team, most_bytes: float
    ) -> None:
        self.kernel = kernel
        counts = np.bincount(layout.classes[layout.classes >= 0])
        sides = np.array(pairs_of(len(counts)))[:, problems]
        is_used = np.bincount(sides.ravel(), minlength=len(counts)) > 0
        run = np.where(is_used, edges_of(counts * is_used)[:-1] // thresholds.CLASS_RUN, -1)
        run_of_row = np.append(run, -1)[layout.classes]
        self.rows = [np.flatnonzero(run_of_row == r) for r in range(run.max() + 1)]
        keys = run[sides[0]] * len(self.rows) + run[sides[1]]
        self.neighbourhoods = [
            Neighbourhood(problems[keys == key], *divmod(key, len(self.rows)))
            for key in np.unique(keys).tolist()
        ]
        self._own = None
        if 8 * sum(len(rows) ** 2 for rows in self.rows) <= most_bytes:
            self._own = team.map(lambda rows: kernel.block(rows, rows), self.rows)

    def gram(self, first: int, second: int) -> tuple[Array, Index]:
        """K among the rows of two runs, and for each row of the kernel its place there."""
        i, j = self.rows[first], self.rows[second]
        K = self._own_block(first)
        if first != second:
            across = self.kernel.block(i, j)
            K = np.block([[K, across], [across.T, self._own_block(second)]])
        places = np.zeros(len(self.kernel.norms), np.intp)
        places[j] = np.arange(len(K) - len(j), len(K))
        places[i] = np.arange(len(i))
        return svm.read_only(K), places

    def _own_block(self, run: int) -> Array:
        rows = self.rows[run]
        return np.asarray(self.kernel.block(rows, rows) if self._own is None else self._own[run])
