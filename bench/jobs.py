"""Jobs other than one dense fit: a row at a time, text, and a grid search."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.svm
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import svm
from bench.cases import TEXTS, blobs, read, read_text
from bench.peers import against
from bench.timing import header, progress, race, row


def single(folder: Path, _: Any) -> None:
    header("`predict` on one row, ms", "set", "svm.py", "svm.py, loaded", "scikit-learn")
    for case in (
        *(read(folder, name) for name in ("magic04", "usps", "letter")),
        blobs(3000, 10, 300),
    ):
        progress(case.name)
        ours, theirs = (m.SVC(**case.params).fit(case.X, case.y) for m in (svm, sklearn.svm))
        with tempfile.TemporaryDirectory() as place:
            ours.save(Path(place, "model"))
            models = {"svm.py": ours, "loaded": svm.load(Path(place, "model")), "theirs": theirs}
        seconds = race({key: partial(m.predict, case.X[:1]) for key, m in models.items()})
        ms = {key: 1000 * value for key, value in seconds.items()}
        row(case.name, *(against(ms, key) for key in ms))


def text(folder: Path, found: dict[str, Any]) -> None:
    """The peers get a 2,000 MB cache, and predict on the same 2,000 rows."""
    header("Text as sparse TF-IDF, s", "set", "job", *found, "LinearSVC")
    for case in (read_text(folder, name) for name in TEXTS):
        for kernel in "linear", "rbf":
            progress(f"{case.name}, {kernel}")
            models = {key: m.SVC(kernel=kernel, **case.params) for key, m in found.items()}
            for key in list(models)[1:]:
                models[key].set_params(cache_size=2000)
            if kernel == "linear":
                models["LinearSVC"] = sklearn.svm.LinearSVC()
            for job, data in ("fit", (case.X, case.y)), ("predict", (case.X[:2000],)):
                seconds = race({key: partial(getattr(m, job), *data) for key, m in models.items()})
                cells = [against(seconds, key) for key in seconds] + [""] * (kernel != "linear")
                row(f"{case.name}, {kernel}", job, *cells)


def search(folder: Path, _: Any) -> None:
    columns = "set", "`svm.tune`: s, best score", "`GridSearchCV(SVC(), n_jobs=-1)`: s, best score"
    header("The 110-point grid of Hsu, Chang and Lin, on the same 5 folds", *columns)
    grid = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
    for case in read(folder, "svmguide3"), read(folder, "svmguide1"):
        progress(case.name)
        folds, tuned = np.random.default_rng(0).permutation(len(case.y)) % 5, []
        theirs = GridSearchCV(sklearn.svm.SVC(), grid, cv=PredefinedSplit(folds), n_jobs=-1)

        def ours(case: Any = case, folds: Any = folds, tuned: Any = tuned) -> None:
            tuned.append(svm.tune(svm.SVC(), case.X, case.y, grid, folds=folds))

        seconds = race({"svm.py": ours, "theirs": partial(theirs.fit, case.X, case.y)})
        scores = tuned[0].cv_results_["mean_test_score"].max(), theirs.best_score_
        row(
            case.name,
            *(f"{against(seconds, k)}, {s:.5f}" for k, s in zip(seconds, scores, strict=True)),
        )
