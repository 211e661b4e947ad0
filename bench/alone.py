"""Measures of svm.py by itself: hard problems, threads and start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from sklearn.model_selection import GridSearchCV

import svm
from bench.cases import generate, ill_conditioned, mostly_free
from bench.timing import header, race, row
from bench.verify import linear_primal, objective_and_violation

CHILD = """
import sys
import numpy as np, svm
X = np.random.default_rng(0).normal(size=(300, 10))
svm.SVC().fit(X[:100], X[:100, 0] > 0).predict(X[:100])
if sys.argv[1:]:
    for kernel in "rbf", "linear":
        svm.SVC(kernel=kernel, C=100).fit(X, np.arange(len(X)) % 5).predict(X)
"""


def child(*arguments: str, **environment: str) -> None:
    command, folder = [sys.executable, "-c", CHILD, *arguments], Path(svm.__file__).parent
    subprocess.check_call(command, cwd=folder, env=os.environ | environment)


def hard(folder: Path | None) -> None:
    header("Ill-conditioned", "set", "C", "s", "violation", "primal error")
    for case, optimum in ill_conditioned(folder):
        model = svm.SVC(**case.params)
        seconds = race({"": partial(model.fit, case.X, case.y)})[""]
        error = linear_primal(case, model) / (optimum or -model.objective_[0]) - 1
        name = f"{case.name} ({len(case.X):,} × {case.X.shape[1]})"
        row(
            name, f"{model.C:g}", f"{seconds:.2g}", f"{model.kkt_violation_[0]:.0e}", f"{error:.0e}"
        )
    if folder:
        case = mostly_free(folder)
        regression = svm.SVR(**case.params)
        seconds = race({"": partial(regression.fit, case.X, case.y)})[""]
        violation = objective_and_violation(case, regression)[1]
        row(
            f"{case.name} (3,000 × 12)",
            f"{regression.C:g}",
            f"{seconds:.2g}",
            f"{violation:.0e}",
            "",
        )


def threads(_: Path | None) -> None:
    header("Threads, on 30,000 × 20 generated rows", "job", "n_jobs=1, s", "n_jobs=2, s")
    case, models = generate("", 30_000, 20), {str(n): svm.SVC(n_jobs=n) for n in (1, 2)}
    searches = {n: GridSearchCV(svm.SVC(), {"C": [1, 2]}, cv=3, n_jobs=int(n)) for n in models}
    searches["2"].fit(case.X[:1000], case.y[:1000])  # start joblib's workers, which it then keeps
    for name, jobs in {
        "fit": {n: partial(m.fit, case.X, case.y) for n, m in models.items()},
        "predict": {n: partial(m.predict, case.X) for n, m in models.items()},
        "GridSearchCV(SVC(), n_jobs)": {
            n: partial(s.fit, case.X, case.y) for n, s in searches.items()
        },
    }.items():
        row(name, *(f"{seconds:.2f}" for seconds in race(jobs).values()))


def startup(_: Path | None) -> None:
    columns = "first ever, s", "later, s", "first ever, with harder fits and predictions, s"
    header("A process that imports svm and fits and predicts 100 rows", *columns)

    def first(*arguments: str) -> None:
        with tempfile.TemporaryDirectory() as empty:
            child(*arguments, NUMBA_CACHE_DIR=empty)

    child()
    jobs = first, child, partial(first, "everything")
    row(*(f"{s:.2f}" for s in race(dict(zip(columns, jobs, strict=True))).values()))
