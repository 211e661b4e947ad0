"""The linear kernel on many rows, beside LinearSVC, which solves an easier problem."""

from functools import partial
from pathlib import Path

from sklearn.svm import LinearSVC

from bench.cases import noisy, texts
from bench.libraries import Libraries, ours, takes_text
from bench.memory import measure
from bench.tables import header, progress, row, timed
from bench.timing import race


def linear(_: Path | None, found: Libraries) -> None:
    """Earlier releases sit out at a million rows, where they would take an hour."""
    columns = ["svm.py", "LinearSVC", *list(ours(found))[1:]]
    header("The linear kernel at C = 1, s", "set", *columns, "ns a non-zero", "added memory ÷ X's")
    for make in partial(noisy, d=20), texts:
        for n in 100_000, 1_000_000:
            case = make(n)
            case.params = {"kernel": "linear", "C": 1}
            progress(case.title)
            is_text = make is texts
            models = {"LinearSVC": LinearSVC()} | {
                name: library.SVC(**case.params)
                for name, library in ours(found).items()
                if name == "svm.py" or (n < 1_000_000 and (takes_text(library) or not is_text))
            }
            seconds = race({name: partial(m.fit, case.X, case.y) for name, m in models.items()})
            size = case.X.data.nbytes + case.X.indices.nbytes if is_text else case.X.nbytes
            row(
                case.title,
                *timed(f"{case.title}, linear", seconds, columns),
                f"{1e9 * seconds['svm.py'] / case.X.size:.0f}",
                f"{measure(found['svm.py'], case).fit_megabytes * 2**20 / size:.1f}",
            )
