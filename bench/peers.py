"""Fits beside the other libraries, at equal parameters and tol 1e-3."""

from collections.abc import Iterable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from bench.cases import Case
from bench.libraries import PEERS, Libraries, is_ours
from bench.tables import header, means, progress, row, timed
from bench.timing import race
from bench.verify import objective_and_violation

Times = dict[str, dict[str, float]]


def entrant(library: Any, case: Case) -> tuple[Any, Any]:
    """A model and its input. A peer gets a 2,000 MB cache, and CSR if a trial finds it faster."""
    model = getattr(library, case.model)(**case.params)
    if is_ours(library):
        return model, case.X
    forms = {"dense": case.X}
    model.set_params(cache_size=2000)
    if np.count_nonzero(case.X) < case.X.size / 4:
        forms["CSR"] = csr_matrix(case.X)
        trial = race({name: partial(model.fit, X[::5], case.y[::5]) for name, X in forms.items()})
        return model, forms[min(trial, key=trial.__getitem__)]
    return model, case.X


def compare(title: str, cases: Iterable[Case], found: Libraries, predict: bool) -> Times:
    """Print each library's fit time, and how far off its answer is. Return the times."""
    header(f"{title}: s to fit", "set", *found, "objective", "others' within", "violations")
    fits, decisions, passes = Times(), Times(), {}
    for case in cases:
        name = case.title
        progress(name)
        field = {key: entrant(library, case) for key, library in found.items()}
        fits[name] = race({key: partial(m.fit, X, case.y) for key, (m, X) in field.items()})
        if predict:
            jobs = {key: partial(m.decision_function, X[:10_000]) for key, (m, X) in field.items()}
            decisions[name] = race(jobs | {"pass": partial(field["svm.py"][0].predict, case.X)})
            passes[name] = fits[name]["svm.py"] / decisions[name].pop("pass")
        judged = [m for key, (m, _) in field.items() if key in ("svm.py", *PEERS)]
        objectives, violations = np.transpose([objective_and_violation(case, m) for m in judged])
        row(
            name,
            *timed(name, fits[name], found),
            f"{objectives[0]:.7g}",
            f"{abs(objectives / objectives[0] - 1).max():.0e}",
            ", ".join(f"{violation:.1e}" for violation in violations),
        )
    row("geometric mean", *means(fits.values()), "", "", "")
    if predict:
        header(
            "`decision_function` on 10,000 rows, s", "set", *found, "fit ÷ one pass over its rows"
        )
        for name, seconds in decisions.items():
            row(name, *timed(f"{name}, decisions", seconds, found), f"{passes[name]:.1f}")
        row("geometric mean", *means(decisions.values()), f"{geometric_mean(passes.values()):.1f}")
    return fits
