"""Whole processes with an empty cache, beside scikit-learn's: a first fit, and serving a model."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bench.libraries import Libraries, Library, ours
from bench.tables import header, progress, row, timed
from bench.timing import in_turn

START = """
import pickle, sys, numpy as np, {module} as svm
rng = np.random.default_rng(0)
X = rng.normal(size=(10_000, 10))
amount = X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * rng.normal(size=len(X))
two, ten = amount > 0, amount.argsort().argsort() // 1000
def fit(model, y, rows):
    model.fit(X[:rows], y[:rows]).predict(X[:rows])
    return model
def text():
    import scipy.sparse
    places = np.arange(2000, dtype="i4").repeat(30), rng.integers(0, 9999, 60_000, dtype="i4")
    return scipy.sparse.csr_matrix((np.ones(60_000), places))
def save(model):
    model.save(sys.argv[1]) if hasattr(svm, "load") else pickle.dump(model, open(sys.argv[1], "wb"))
def load():
    return svm.load(sys.argv[1]) if hasattr(svm, "load") else pickle.load(open(sys.argv[1], "rb"))
"""
FITS = {
    "two classes, 100 rows": "fit(svm.SVC(), two, 100)",
    "two classes, 600 rows": "fit(svm.SVC(), two, 600)",
    "two classes, 600 rows, C = 1000": "fit(svm.SVC(C=1000), two, 600)",
    "ten classes, 600 rows": "fit(svm.SVC(), ten, 600)",
    "ten classes, 600 rows, linear": "fit(svm.SVC(kernel='linear', C=10), ten, 600)",
    "SVR, 600 rows": "fit(svm.SVR(), amount, 600)",
    "SVR, 600 rows, linear": "fit(svm.SVR(kernel='linear'), amount, 600)",
    "one class, 600 rows, poly": "fit(svm.OneClassSVM(kernel='poly'), two, 600)",
    "two classes, 3,000 rows": "fit(svm.SVC(), two, 3000)",
    "two classes, 4,000 rows": "fit(svm.SVC(), two, 4000)",
    "ten classes, 4,000 rows": "fit(svm.SVC(), ten, 4000)",
    "linear, 4,000 rows": "fit(svm.SVC(kernel='linear'), two, 4000)",
}
OURS_ONLY = {
    "the demo": "import demo, os; demo.run(demo.make_parser().parse_args(['--coef0', '0']))"
    ".savefig(os.devnull, format='png')",
    "`tune` with probabilities, 300 rows": (
        "svm.tune(svm.SVC(scale=True, probability=True), X[:300], two[:300])"
    ),
}
SERVED = {
    "two classes": ("svm.SVC().fit(X, two)", "predict(X[:100])"),
    "ten classes, probabilities": (
        "svm.SVC(probability=True).fit(X[:3000], ten[:3000])",
        "predict_proba(X[:100])",
    ),
    "linear, on text": (
        "svm.SVC(kernel='linear').fit(text(), ten[:2000])",
        "predict(text()[:100])",
    ),
}


def process(library: Library, job: str, folder: str = "", cache: str | None = None) -> float:
    """Its seconds, with Numba's cache in that folder, or else in an empty one."""
    model = Path(folder, f"{library.module}-{library.folder.name}")
    command = [sys.executable, "-Wignore", "-c", START.format(module=library.module) + job, model]
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache or empty}
        began = time.perf_counter()
        subprocess.check_call(
            command, cwd=library.folder, env=environment, stdout=subprocess.DEVNULL
        )
        return time.perf_counter() - began


def startup(_: Path | None, found: Libraries) -> None:
    libraries = ours(found, "scikit-learn")
    header("A whole process, with nothing compiled, s", "job", *libraries, "÷ scikit-learn's")

    def show(
        name: str, job: str, folder: str = "", cache: str | None = None, has_peer: bool = True
    ) -> None:
        progress(name)
        entrants = libraries if has_peer else ours(found)
        timers = {key: partial(process, each, job, folder, cache) for key, each in entrants.items()}
        seconds = in_turn(timers, least=3)
        ratio = f"{seconds['svm.py'] / seconds['scikit-learn']:.1f}" if has_peer else ""
        row(name, *timed(f"first use, {name}", seconds, libraries), ratio)

    for name, job in OURS_ONLY.items():
        show(name, job, has_peer=False)
    for name, job in FITS.items():
        show(f"fit and predict: {name}", job)
    show("fit only: two classes, 3,000 rows", "svm.SVC().fit(X[:3000], two[:3000])")
    with tempfile.TemporaryDirectory() as folder:
        for name, (model, job) in SERVED.items():
            for library in libraries.values():
                process(library, f"save({model})", folder, cache=folder)
            show(f"load and predict 100 rows: {name}", f"load().{job}", folder)
        job = FITS["two classes, 4,000 rows"]
        for library in libraries.values():
            process(library, job, cache=folder)
        show("with a cache, fit and predict: two classes, 4,000 rows", job, cache=folder)
