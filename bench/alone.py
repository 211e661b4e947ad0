"""Measures with no peer: hard problems, threads, and small fits, which compile little."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.cases import Case, generate, ill_conditioned, mostly_free, noisy
from bench.libraries import Libraries, ours
from bench.peers import fitting, predicting
from bench.tables import header, progress, row, timed
from bench.timing import race
from bench.verify import linear_primal, objective_and_violation


def errors(model: Any, case: Case, optimum: float | None) -> list[str]:
    if case.model == "SVR":
        return [f"{objective_and_violation(case, model)[1]:.0e}", ""]
    error = linear_primal(case, model) / (optimum or -model.objective_[0]) - 1
    return [f"{model.kkt_violation_[0]:.0e}", f"{error:.0e}"]


def hard(folder: Path | None, found: Libraries) -> None:
    libraries = ours(found)
    header("Ill-conditioned, s", "set", "C", *libraries, "violation", "primal error")
    regressions = [(mostly_free(folder), None)] if folder else []
    for case, optimum in *ill_conditioned(folder), *regressions:
        progress(case.title)
        C = f"{case.params['C']:g}"
        cells = timed(f"{case.title}, C = {C}", race(libraries, fitting, case), libraries)
        row(case.title, C, *cells, *libraries["svm.py"].call("ask", errors, case, optimum))


def threads(_: Path | None, found: Libraries) -> None:
    libraries = ours(found)
    header("Threads, on 30,000 × 20 generated rows, s", "job", "n_jobs", *libraries)
    for n in 1, 2:
        case = replace(generate("", 30_000, 20), params={"n_jobs": n})
        for name, job in {
            "fit": [fitting, case],
            "predict": [predicting, case, "predict", None],
        }.items():
            row(name, n, *timed(f"{name}, n_jobs={n}", race(libraries, *job), libraries))


def little(_: Path | None, found: Libraries) -> None:
    libraries = ours(found)
    header("Fits of 600 rows, ms", "model", *libraries)
    two, ten = noisy(600, 20), generate("", 600, 20, n_classes=10)
    amounts = replace(two, y=two.X[:, 0] * two.X[:, 1] + two.X[:, 2] + two.y, model="SVR")
    for name, case in {"two classes": two, "ten classes": ten, "SVR": amounts}.items():
        extra = [{"probability": True}] if case.model == "SVC" else []
        for params in {}, {"C": 100}, {"kernel": "linear"}, {"kernel": "poly"}, *extra:
            title = f"{name}, {params or 'defaults'}"
            progress(title)
            seconds = race(libraries, fitting, replace(case, params=params))
            row(title, *timed(f"600 rows, {title}", seconds, libraries, unit=1e-3))
