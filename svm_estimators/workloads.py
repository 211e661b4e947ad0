"""Classifies a fit or a prediction by its size, which decides how much code it compiles.

The sweeps (compiled loops for kernel values) take seconds to compile, which a small job does not
repay. We decide by sizes alone, and never by what is already compiled, so that a job has the same
answer in any process.
"""

from enum import Enum, auto

from . import thresholds


class Workload(Enum):
    SMALL = auto()  # NumPy computes the kernel values
    MEDIUM = auto()  # a fit may be drafted by svm.py's own SMO, and then needs no sweep
    LARGE = auto()  # whatever is fastest once it is compiled


def workload_of_fit(rows: int, features: int, in_search: bool) -> Workload:
    """A search makes hundreds of fits, and so repays any compiling."""
    if in_search:
        return Workload.LARGE
    if rows <= thresholds.SMALL_TABLE:
        return Workload.SMALL
    return Workload.MEDIUM if is_medium(rows, features) else Workload.LARGE


def is_medium(variables: int, features: int) -> bool:
    return variables**2 * (features + thresholds.EXP_COST) <= thresholds.MEDIUM_WORK


def workload_of_prediction(rows: int, vectors: int, in_search: bool) -> Workload:
    """Of so many new points, for a model that compares each with so many vectors."""
    is_small = rows <= thresholds.FEW_ROWS or max(rows, vectors) <= thresholds.SMALL_TABLE
    return Workload.SMALL if is_small and not in_search else Workload.LARGE
