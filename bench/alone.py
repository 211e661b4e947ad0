"""Measures of svm.py by itself: hard problems, growth with n, threads and start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from sklearn.model_selection import GridSearchCV

import svm
from bench.cases import generate, ill_conditioned
from bench.timing import header, progress, race, row
from bench.verify import linear_primal

CHILD = """
import sys, time
import numpy as np, svm
def peak():
    status = open("/proc/self/status").read()  # ru_maxrss would include the parent's
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
rng = np.random.default_rng(0)
X = rng.normal(size=(int(sys.argv[1]), 10))
y = X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * rng.normal(size=len(X)) > 0
svm.SVC().fit(X[:100], y[:100])
if sys.argv[2:] == ["everything"]:
    for kernel in "rbf", "linear":
        svm.SVC(kernel=kernel, C=100).fit(X, np.arange(len(X)) % 3).predict(X)
if sys.argv[2:] == ["memory"]:
    print(peak())
    model = svm.SVC()
    for job in lambda: model.fit(X, y), lambda: model.predict(X):
        began = time.perf_counter()
        job()
        print(time.perf_counter() - began, peak())
    print(len(model.support_))
"""


def child(*arguments: str, **environment: str) -> list[float]:
    command, folder = [sys.executable, "-c", CHILD, *arguments], Path(svm.__file__).parent
    out = subprocess.check_output(command, cwd=folder, env=os.environ | environment)
    return [float(word) for word in out.split()]


def hard(folder: Path | None) -> None:
    header("Ill-conditioned: linear kernel, tol 1e-5", "set", "C", "s", "violation", "primal error")
    for case, optimum in ill_conditioned(folder):
        model = svm.SVC(**case.params)
        seconds = race({"": partial(model.fit, case.X, case.y)})[""]
        error = linear_primal(case, model) / (optimum or -model.objective_[0]) - 1
        name = f"{case.name} ({len(case.X):,} × {case.X.shape[1]})"
        row(
            name, f"{model.C:g}", f"{seconds:.2g}", f"{model.kkt_violation_[0]:.0e}", f"{error:.0e}"
        )


def growth(_: Path | None) -> None:
    if sys.platform != "linux":
        return print("Growth is SKIPPED: it reads peak memory from Linux's /proc.")
    columns = (
        "support vectors",
        "fit, s",
        "predict, s",
        "peak MB: before",
        "after fit",
        "at the end",
    )
    header("Growth with n, at 10 features", "rows", *columns)
    for n in 20_000, 200_000:
        progress(f"{n:,} rows")
        before, fit, fitted, predict, end, count = child(str(n), "memory")
        row(
            f"{n:,}",
            f"{count:,.0f}",
            f"{fit:.2f}",
            f"{predict:.2f}",
            *map(round, (before, fitted, end)),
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
    header("A process that imports svm and fits 100 rows", *columns)

    def first(*arguments: str) -> None:
        with tempfile.TemporaryDirectory() as empty:
            child(*arguments, NUMBA_CACHE_DIR=empty)

    child("100")
    jobs = partial(first, "100"), partial(child, "100"), partial(first, "300", "everything")
    row(*(f"{s:.2f}" for s in race(dict(zip(columns, jobs, strict=True))).values()))
