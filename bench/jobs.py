"""Jobs other than one dense fit: predictions, a precomputed kernel, outliers and text."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.metrics.pairwise import rbf_kernel

from bench.cases import TEXTS, blobs, generate, large, read, read_text
from bench.libraries import Libraries, ours
from bench.peers import fitting, predicting
from bench.tables import header, means, progress, row, timed
from bench.timing import race


def batches(folder: Path, found: Libraries) -> None:
    header("`decision_function` on 10,000 rows, s", "set", *found)
    times = []
    for case in *large(folder), read(folder, "letter"):
        progress(case.title)
        times.append(race(found, predicting, case, "decision_function", 10_000))
        row(case.title, *timed(f"{case.title}, decisions", times[-1], found))
    row("geometric mean", *means(times))


def single(folder: Path, found: Libraries) -> None:
    libraries = ours(found, "scikit-learn")
    header("`predict` on one row, ms", "set", *libraries)
    real = [read(folder, name) for name in ("magic04", "usps", "letter")]
    for case in *real, read_text(folder, "r8"), blobs(3000, 10, 300), blobs(750, 10, 250):
        progress(case.title)
        seconds = race(libraries, predicting, case, "predict", 1)
        row(case.title, *timed(f"{case.title}, one row", seconds, libraries, unit=1e-3))


def others(folder: Path, found: Libraries) -> None:
    libraries = ours(found, "scikit-learn")  # intelex leaves these to scikit-learn
    header("A precomputed kernel, and outliers, s", "job", *libraries)

    def show(name: str, *job: Any) -> None:
        progress(name)
        row(name, *timed(name, race(libraries, *job), libraries))

    case = generate("", 5000, 20)
    K = rbf_kernel(case.X, gamma=case.params["gamma"])
    show("precomputed (5,000 rows)", fitting, replace(case, X=K, params={"kernel": "precomputed"}))
    for case in read(folder, "magic04"), read(folder, "usps"):
        params = {"nu": 0.1, "gamma": case.params["gamma"]}
        show(f"one-class, {case.title}", fitting, replace(case, model="OneClassSVM", params=params))


def text(folder: Path, found: Libraries) -> None:
    header("Text as sparse TF-IDF, s", "set", "job", *found)
    for case in (read_text(folder, name) for name in TEXTS):
        for kernel in "linear", "rbf":
            name, case.params["kernel"] = f"{case.name}, {kernel}", kernel
            progress(name)
            row(name, "fit", *timed(f"{name}, fit", race(found, fitting, case), found))
            seconds = race(found, predicting, case, "predict", 2000)
            row(name, "predict 2,000 rows", *timed(f"{name}, predict", seconds, found))
