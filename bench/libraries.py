"""The libraries to measure: svm.py, its peers, and any earlier releases of it.

Each runs in a process of its own, since two in one process slow each other.
"""

import importlib
import importlib.util
import io
import os
import pickle
import subprocess
import sys
import time
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
PEERS = {"scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}
Job = Callable[[], object]


class Worker:
    """The library's side: it holds one job at a time, and that job's last result."""

    def __init__(self, module: str) -> None:
        self.module = importlib.import_module(module)

    def prepare(self, make: Callable[..., Job], *arguments: object) -> None:
        self.result: Any = None
        self.job = make(self.module, *arguments)
        if is_ours(self.module):
            self.job()  # so that no time includes compiling

    def time(self) -> float:
        """Seconds for the job. A short one is repeated, for an average."""
        began, count = time.perf_counter(), 0
        while not count or time.perf_counter() < began + 0.03:
            self.result, count = self.job(), count + 1
        return (time.perf_counter() - began) / count

    def ask(self, question: Callable[..., object], *arguments: object) -> object:
        return question(self.result, *arguments)

    def serve(self) -> None:
        answers, sys.stdout = sys.stdout.buffer, sys.stderr
        warnings.simplefilter("ignore")
        while sys.stdin.buffer.peek(1):
            method, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(self, method)(*arguments), answers)
            answers.flush()


class Library:
    """The benchmark's side. `folder` is where the module is imported from, if it is one of ours."""

    def __init__(self, module: str, folder: Path = ROOT) -> None:
        self.module, self.folder = module, folder
        code = f"from bench.libraries import Worker; Worker({module!r}).serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
        )

    def call(self, method: str, *arguments: object) -> Any:
        """That method of its Worker."""
        pickle.dump((method, arguments), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)


Libraries = dict[str, Library]


def is_ours(module: Any) -> bool:
    return module.__name__ == "svm"


def ours(found: Libraries, *peers: str) -> Libraries:
    """svm.py and its releases, with these peers."""
    return {name: each for name, each in found.items() if name not in PEERS or name in peers}


def release(revision: str) -> Library:
    """The project at that git revision, unpacked in build/releases/."""
    commit = subprocess.check_output(["git", "rev-parse", revision], cwd=ROOT, text=True).strip()
    folder = ROOT / "build" / "releases" / commit
    if not folder.exists():
        packed = subprocess.check_output(["git", "archive", "--format=zip", commit], cwd=ROOT)
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            archive.extractall(
                folder, [n for n in archive.namelist() if n.startswith(("svm", "demo"))]
            )
    return Library("svm", folder)


def find(revisions: list[str]) -> Libraries:
    found = {"svm.py": Library("svm")}
    for name, module in PEERS.items():
        if importlib.util.find_spec(module.split(".")[0]):
            found[name] = Library(module)
        else:
            print(f"{name} is SKIPPED: it is not installed.")
    return found | {revision: release(revision) for revision in revisions}
