"""Fits and predictions beside the other libraries, at equal parameters and tol 1e-3."""

import timeit
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from bench.cases import Case
from bench.libraries import PEERS, Job, Libraries, is_ours
from bench.tables import header, means, progress, row, timed
from bench.timing import race
from bench.verify import objective_and_violation

Times = dict[str, dict[str, float]]


def entrant(module: Any, case: Case) -> tuple[Any, Any]:
    """A model and its input. A peer gets a 2,000 MB cache, and CSR if a trial finds it faster."""
    model = getattr(module, case.model)(**case.params)
    if is_ours(module):
        return model, case.X
    model.set_params(cache_size=2000)
    if not isinstance(case.X, np.ndarray) or np.count_nonzero(case.X) >= case.X.size / 4:
        return model, case.X

    def trial(X: Any) -> float:
        return min(timeit.repeat(partial(model.fit, X[::5], case.y[::5]), number=1, repeat=2))

    return model, min(case.X, csr_matrix(case.X), key=trial)


def fitting(module: Any, case: Case) -> Job:
    model, X = entrant(module, case)
    return partial(model.fit, X, case.y)


def predicting(module: Any, case: Case, method: str, rows: int) -> Job:
    model, X = entrant(module, case)
    return partial(getattr(model.fit(X, case.y), method), X[:rows])


def verdict(model: Any, case: Case) -> tuple[float, float]:
    return objective_and_violation(case, model)


def compare(title: str, cases: Iterable[Case], found: Libraries) -> Times:
    """Print each library's fit time, and how far off its answer is. Return the times."""
    header(f"{title}: s to fit", "set", *found, "objective", "others' within", "violations")
    fits = Times()
    for case in cases:
        progress(case.title)
        fits[case.title] = race(found, fitting, case)
        judged = [each for name, each in found.items() if name in ("svm.py", *PEERS)]
        objectives, violations = np.transpose([each.call("ask", verdict, case) for each in judged])
        row(
            case.title,
            *timed(case.title, fits[case.title], found),
            f"{objectives[0]:.7g}",
            f"{abs(objectives / objectives[0] - 1).max():.0e}",
            ", ".join(f"{violation:.1e}" for violation in violations),
        )
    row("geometric mean", *means(fits.values()), "", "", "")
    return fits
