"""The libraries to measure: svm.py, its peers, and any earlier releases of it."""

import importlib
import importlib.util
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.svm

import svm
from bench.cases import documents, generate

Libraries = dict[str, Any]
PEERS = ("scikit-learn", "intelex")


def release(revision: str) -> Any:
    """svm.py at that git revision, imported under a name of its own from build/releases/."""
    root = Path(svm.__file__).parent
    folder = root / "build" / "releases"
    folder.mkdir(parents=True, exist_ok=True)
    source = subprocess.check_output(["git", "show", f"{revision}:svm.py"], cwd=root)
    path = folder / f"svm_{revision.replace('.', '_')}.py"
    if not path.exists() or path.read_bytes() != source:  # a new date could make it compile again
        path.write_bytes(source)
    sys.path.append(str(folder))
    return importlib.import_module(path.stem)


def is_ours(library: Any) -> bool:
    return hasattr(library, "solve_smo")


def takes_text(library: Any) -> bool:
    """The first release made sparse data dense, and had no `tune`."""
    return not is_ours(library) or hasattr(library, "tune")


def ours(found: Libraries) -> Libraries:
    return {name: library for name, library in found.items() if is_ours(library)}


def warm_up(library: Any) -> None:
    """Take each route once, so that no timing includes compiling."""
    case = generate("", 2500, 60)
    tables = [case.X, case.X * (abs(case.X) > 2.5), np.tile(case.X[:1500], 4)]
    if takes_text(library):
        tables.append(documents(4000, 10**5).X)
    for X in tables:
        y = np.resize(case.y, X.shape[0])
        for kernel in "linear", "rbf":
            library.SVC(kernel=kernel, C=10).fit(X, y).predict(X[:1])
            library.SVC(kernel=kernel).fit(X[:400], np.arange(400) % 5).predict(X[:400])


def find(revisions: list[str]) -> Libraries:
    found = {"svm.py": svm, "scikit-learn": sklearn.svm}
    if importlib.util.find_spec("sklearnex"):
        found["intelex"] = importlib.import_module("sklearnex.svm")
    else:
        print("intelex is SKIPPED: scikit-learn-intelex is not installed.")
    found |= {revision: release(revision) for revision in revisions}
    for library in ours(found).values():
        warm_up(library)
    return found
