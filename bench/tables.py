"""Print measurements as Markdown tables."""

import sys
from collections.abc import Iterable, Mapping
from statistics import geometric_mean

Seconds = Mapping[str, float]  # by library
MEASURED: list[tuple[str, Seconds]] = []  # every job so far, for `losses`


def progress(text: str) -> None:
    print(f"  … {text}", file=sys.stderr, flush=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(title: str, *cells: str) -> None:
    print(f"\n### {title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def timed(job: str, seconds: Seconds, columns: Iterable[str], unit: float = 1) -> list[str]:
    """A cell for each column: its time, and that over svm.py's. It is empty if that did not run."""
    MEASURED.append((job, seconds))

    def cell(name: str) -> str:
        if name not in seconds:
            return ""
        if name == "svm.py":
            return f"{seconds[name] / unit:.3g}"
        return f"{seconds[name] / unit:.3g} ({seconds[name] / seconds['svm.py']:.1f}×)"

    return [cell(name) for name in columns]


def means(jobs: Iterable[Seconds]) -> list[str]:
    """Each library's mean ratio to svm.py."""
    rows = list(jobs)
    others = list(rows[0])[1:]
    ratios = (
        geometric_mean(seconds[name] / seconds["svm.py"] for seconds in rows) for name in others
    )
    return ["", *(f"**{ratio:.1f}×**" for ratio in ratios)]


def losses(releases: list[str]) -> None:
    header("Jobs of over 50 ms that a release did faster", "job", "svm.py, s", *releases)
    for job, seconds in list(MEASURED):
        best = min(seconds.get(name, seconds["svm.py"]) for name in releases)
        if seconds["svm.py"] > max(best, 0.05):
            row(job, *timed(job, seconds, ["svm.py", *releases]))
