"""Measures with no peer: hard problems, threads and start-up."""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.model_selection import GridSearchCV

from bench.cases import generate, ill_conditioned, mostly_free
from bench.libraries import Libraries, ours, takes_text
from bench.tables import header, progress, row, timed
from bench.timing import race
from bench.verify import linear_primal, objective_and_violation

START = """
import numpy as np, {module} as svm
X = np.random.default_rng(0).normal(size=(4000, 10))
y = X[:, 0] * X[:, 1] > 0
"""
FIRST_JOBS = {
    "two classes, 100 rows": "svm.SVC().fit(X[:100], y[:100]).predict(X[:100])",
    "two classes, 400 rows": "svm.SVC().fit(X[:400], y[:400]).predict(X[:400])",
    "five classes, 300 rows": "svm.SVC(C=100).fit(X[:300], np.arange(300) % 5).predict(X[:300])",
    "two classes, 4,000 rows": "svm.SVC().fit(X, y).predict(X)",
    "linear, 4,000 rows": "svm.SVC(kernel='linear').fit(X, y).predict(X)",
}


def hard(folder: Path | None, found: Libraries) -> None:
    libraries = ours(found)
    header("Ill-conditioned, s", "set", "C", *libraries, "violation", "primal error")
    for case, optimum in [
        *ill_conditioned(folder),
        *([(mostly_free(folder), None)] if folder else []),
    ]:
        progress(case.title)
        models = {key: getattr(m, case.model)(**case.params) for key, m in libraries.items()}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an earlier release may stop short
            seconds = race({key: partial(m.fit, case.X, case.y) for key, m in models.items()})
        model = models["svm.py"]
        if case.model == "SVR":
            violation, error = objective_and_violation(case, model)[1], ""
        else:
            violation = model.kkt_violation_[0]
            error = f"{linear_primal(case, model) / (optimum or -model.objective_[0]) - 1:.0e}"
        cells = timed(f"{case.title}, C = {model.C:g}", seconds, libraries)
        row(case.title, f"{model.C:g}", *cells, f"{violation:.0e}", error)


def threads(_: Path | None, found: Libraries) -> None:
    libraries = ours(found)
    header("Threads, on 30,000 × 20 generated rows, s", "job", "n_jobs", *libraries)
    case = generate("", 30_000, 20)
    for n in 1, 2:
        models = {key: m.SVC(n_jobs=n) for key, m in libraries.items()}
        searches = {
            key: GridSearchCV(m.SVC(), {"C": [1, 2]}, cv=3, n_jobs=n)
            for key, m in libraries.items()
        }
        for search in searches.values():
            search.fit(case.X[:9000], case.y[:9000])  # start joblib's workers, which it then keeps
        for name, jobs in {
            "fit": {key: partial(m.fit, case.X, case.y) for key, m in models.items()},
            "predict": {key: partial(m.predict, case.X) for key, m in models.items()},
            "`GridSearchCV`": {key: partial(s.fit, case.X, case.y) for key, s in searches.items()},
        }.items():
            row(name, n, *timed(f"{name}, n_jobs={n}", race(jobs), libraries))


def recipe(_: Path | None, found: Libraries) -> None:
    libraries = {key: library for key, library in ours(found).items() if takes_text(library)}
    header("The README's recipe: `tune` with probabilities, s", "set", "n_jobs", *libraries)
    for rows, n in (300, 1), (5000, 1), (5000, 2):
        case = generate("generated", rows, 10, flip_y=0.05)
        progress(case.title)
        jobs = {
            key: partial(m.tune, m.SVC(scale=True, probability=True, n_jobs=n), case.X, case.y)
            for key, m in libraries.items()
        }
        row(case.title, n, *timed(f"{case.title}, recipe, n_jobs={n}", race(jobs), libraries))


def run_child(library: Any, job: str, cache: str | None) -> None:
    """A new process, with Numba's cache in that folder, or else in an empty one."""
    code = START.format(module=library.__name__) + job
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache or empty}
        folder = Path(library.__file__).parent
        subprocess.check_call([sys.executable, "-c", code], cwd=folder, env=environment)


def startup(_: Path | None, found: Libraries) -> None:
    libraries = ours(found)
    header("A process that imports svm, fits and predicts, s", "job", "compiled code", *libraries)
    for name, job in FIRST_JOBS.items():
        progress(name)
        seconds = race({key: partial(run_child, m, job, None) for key, m in libraries.items()})
        row(name, "none yet", *timed(f"first use, {name}", seconds, libraries))
    with tempfile.TemporaryDirectory() as cache:
        name, job = next(iter(FIRST_JOBS.items()))
        jobs = {key: partial(run_child, m, job, cache) for key, m in libraries.items()}
        for fill_cache in jobs.values():
            fill_cache()
        row(name, "cached", *timed(f"later use, {name}", race(jobs), libraries))
