"""Jobs other than one dense fit: a row at a time, Gram matrices, outliers, text and a search."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import svm
from bench.cases import TEXTS, blobs, generate, read, read_text
from bench.libraries import Libraries, is_ours, ours, takes_text
from bench.tables import header, progress, row, timed
from bench.timing import race


def roomy(library: Any, model: str, **params: Any) -> Any:
    """The peers get a 2,000 MB cache."""
    return getattr(library, model)(**params, **({} if is_ours(library) else {"cache_size": 2000}))


def single(folder: Path, found: Libraries) -> None:
    libraries = {"svm.py": svm, "scikit-learn": sklearn.svm} | ours(found)
    columns = ["svm.py", "loaded", *list(libraries)[1:]]
    header("`predict` on one row, ms", "set", *columns)
    real = [read(folder, name) for name in ("magic04", "usps", "letter")]
    for case in *real, blobs(3000, 10, 300), blobs(750, 10, 250):
        progress(case.title)
        models = {key: m.SVC(**case.params).fit(case.X, case.y) for key, m in libraries.items()}
        with tempfile.TemporaryDirectory() as place:
            models["svm.py"].save(Path(place, "model"))
            models["loaded"] = svm.load(Path(place, "model"))
        seconds = race({key: partial(m.predict, case.X[:1]) for key, m in models.items()})
        row(case.title, *timed(f"{case.title}, one row", seconds, columns, unit=1e-3))


def others(folder: Path, found: Libraries) -> None:
    header("Gram matrices and outliers, s", "job", *found)

    def show(name: str, jobs: dict[str, Any]) -> None:
        progress(name)
        row(name, *timed(name, race(jobs), found))

    for case in generate("", 5000, 20), generate("", 3000, 500):
        gamma = case.params["gamma"]
        jobs = {key: partial(m.gram, case.X, gamma=gamma) for key, m in ours(found).items()}
        show(
            f"`gram`{case.title}", jobs | {"scikit-learn": partial(rbf_kernel, case.X, gamma=gamma)}
        )
    case = generate("", 5000, 20)
    K = rbf_kernel(case.X, gamma=case.params["gamma"])
    models = {key: roomy(m, "SVC", kernel="precomputed") for key, m in found.items()}
    models.pop("intelex", None)  # it leaves this job and the next to scikit-learn
    show("precomputed fit (5,000 rows)", {k: partial(m.fit, K, case.y) for k, m in models.items()})
    for case in read(folder, "magic04"), read(folder, "usps"):
        options = {"nu": 0.1, "gamma": case.params["gamma"]}
        jobs = {
            key: partial(roomy(found[key], "OneClassSVM", **options).fit, case.X) for key in models
        }
        show(f"one-class fit, ν = 0.1, {case.title}", jobs)


def text(folder: Path, found: Libraries) -> None:
    """Predictions are on the first 2,000 rows."""
    libraries = {key: library for key, library in found.items() if takes_text(library)}
    columns = [*libraries, "LinearSVC"]
    header("Text as sparse TF-IDF, s", "set", "job", *columns)
    for case in (read_text(folder, name) for name in TEXTS):
        for kernel in "linear", "rbf":
            name = f"{case.name}, {kernel}"
            progress(name)
            models = {
                k: roomy(m, "SVC", kernel=kernel, **case.params) for k, m in libraries.items()
            }
            if kernel == "linear":
                models["LinearSVC"] = sklearn.svm.LinearSVC()
            for job, data in ("fit", (case.X, case.y)), ("predict", (case.X[:2000],)):
                seconds = race({key: partial(getattr(m, job), *data) for key, m in models.items()})
                row(name, job, *timed(f"{name}, {job}", seconds, columns))


def search(folder: Path, found: Libraries) -> None:
    """GridSearchCV has scikit-learn's SVC, and a process for each core."""
    libraries = {key: library for key, library in ours(found).items() if takes_text(library)}
    columns = ["svm.py", "GridSearchCV", *list(libraries)[1:]]
    title = "`tune` on the 110-point grid of Hsu, Chang and Lin, with the same 5 folds, s"
    header(title, "set", *columns, "best scores")
    grid = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
    for case in read(folder, "svmguide3"), read(folder, "svmguide1"):
        progress(case.name)
        folds = np.random.default_rng(0).permutation(len(case.y)) % 5
        theirs = GridSearchCV(sklearn.svm.SVC(), grid, cv=PredefinedSplit(folds), n_jobs=-1)
        jobs = {
            k: partial(m.tune, m.SVC(), case.X, case.y, grid, folds=folds)
            for k, m in libraries.items()
        }
        seconds = race(jobs | {"GridSearchCV": partial(theirs.fit, case.X, case.y)})
        best = jobs["svm.py"]().cv_results_["mean_test_score"].max()
        scores = f"{best:.5f}, {theirs.best_score_:.5f}"
        row(case.title, *timed(f"{case.name}, tune", seconds, columns), scores)
