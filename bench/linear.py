"""The linear kernel on many rows, beside LinearSVC, which solves an easier problem."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench.cases import Case, noisy, texts
from bench.libraries import Job, Libraries, is_ours, ours
from bench.memory import measure
from bench.tables import header, progress, row, timed
from bench.timing import race


def fitting(module: Any, case: Case) -> Job:
    model = module.SVC(**case.params) if is_ours(module) else module.LinearSVC()
    return partial(model.fit, case.X, case.y)


def linear(_: Path | None, found: Libraries) -> None:
    libraries = ours(found, "scikit-learn")
    title = "The linear kernel at C = 1, beside scikit-learn's `LinearSVC`, s"
    header(title, "set", *libraries, "ns a non-zero", "added memory ÷ X's")
    for make in partial(noisy, d=20), texts:
        for n in 100_000, 1_000_000:
            case = replace(make(n), params={"kernel": "linear", "C": 1})
            progress(case.title)
            seconds = race(libraries, fitting, case)
            size = case.X.data.nbytes + case.X.indices.nbytes if make is texts else case.X.nbytes
            row(
                case.title,
                *timed(f"{case.title}, linear", seconds, libraries),
                f"{1e9 * seconds['svm.py'] / case.X.size:.0f}",
                f"{measure(found['svm.py'], case).fit_megabytes * 2**20 / size:.1f}",
            )
