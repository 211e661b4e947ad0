"""svm.py beside scikit-learn and scikit-learn-intelex, at equal parameters and tol 1e-3."""

import importlib.util
from collections.abc import Iterable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import sklearn.svm
from scipy.sparse import csr_matrix

import svm
from bench.cases import Case, generate
from bench.timing import header, progress, race, row
from bench.verify import objective_and_violation

Times = dict[str, dict[str, float]]


def libraries() -> dict[str, Any]:
    found = {"svm.py": svm, "scikit-learn": sklearn.svm}
    if importlib.util.find_spec("sklearnex"):
        found["intelex"] = importlib.import_module("sklearnex.svm")
    else:
        print("intelex is SKIPPED: scikit-learn-intelex is not installed.")
    warm_up = generate("", 200, 4)
    for library in found.values():
        library.SVC(kernel="linear", C=100).fit(warm_up.X, warm_up.y).predict(warm_up.X)
    return found


def entrant(library: Any, case: Case) -> tuple[Any, Any]:
    """A model and its input. A peer gets a 2,000 MB cache, and CSR if a trial finds it faster."""
    model = getattr(library, case.model)(**case.params)
    if library is svm:
        return model, case.X
    forms = {"dense": case.X}
    model.set_params(cache_size=2000)
    if np.count_nonzero(case.X) < case.X.size / 4:
        forms["CSR"] = csr_matrix(case.X)
        trial = race({name: partial(model.fit, X[::5], case.y[::5]) for name, X in forms.items()})
        return model, forms[min(trial, key=trial.__getitem__)]
    return model, case.X


def against(seconds: dict[str, float], name: str) -> str:
    ratio = f" ({seconds[name] / seconds['svm.py']:.1f}×)" * (name != "svm.py")
    return f"{seconds[name]:.3g}{ratio}"


def compare(title: str, cases: Iterable[Case], found: dict[str, Any], predict: bool) -> Times:
    """Print each library's fit time and the quality of its answer. Return the times."""
    header(title, "set", *(f"{name}: s, objective, violation" for name in found))
    fits, decisions, passes = Times(), Times(), {}
    for case in cases:
        name = f"{case.name} ({len(case.X):,} × {case.X.shape[1]:,})"
        progress(name)
        field = {key: entrant(library, case) for key, library in found.items()}
        fits[name] = race({key: partial(m.fit, X, case.y) for key, (m, X) in field.items()})
        if predict:
            jobs = {key: partial(m.decision_function, X[:10_000]) for key, (m, X) in field.items()}
            decisions[name] = race(jobs | {"pass": partial(field["svm.py"][0].predict, case.X)})
            passes[name] = fits[name]["svm.py"] / decisions[name].pop("pass")
        checks = {key: objective_and_violation(case, m) for key, (m, _) in field.items()}
        row(
            name,
            *(f"**{against(fits[name], k)}**, {o:.7g}, {v:.1e}" for k, (o, v) in checks.items()),
        )
    row("geometric mean", *means(fits))
    if predict:
        header("decision_function on 10,000 rows, s", "set", *found, "fit ÷ one pass over its rows")
        for name, seconds in decisions.items():
            row(name, *(against(seconds, key) for key in found), f"{passes[name]:.1f}")
        row("geometric mean", *means(decisions), f"{geometric_mean(passes.values()):.1f}")
    return fits


def means(times: Times) -> list[str]:
    peers = list(next(iter(times.values())))[1:]
    ratios = (geometric_mean(t[peer] / t["svm.py"] for t in times.values()) for peer in peers)
    return ["", *(f"**{ratio:.1f}×**" for ratio in ratios)]
