"""Time and peak memory as the data grows, each in a process of its own. It needs Linux's /proc."""

import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import svm
from bench.cases import TEXTS, Case, documents, read_text
from bench.timing import header, progress, row

CHILD = """
import pickle, sys, time, svm
def peak():
    status = open("/proc/self/status").read()  # ru_maxrss would include the parent's
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
X, y, params = pickle.load(open(sys.argv[1], "rb"))
model = svm.SVC(**params)
some = slice(0, None, len(y) // 300)
model.fit(X[some], y[some]).predict(X[:9])  # loads the compiled code
before = peak()
for job in lambda: model.fit(X, y), lambda: model.predict(X):
    began = time.perf_counter()
    job()
    print(time.perf_counter() - began)
print(len(model.support_), peak() - before, len(pickle.dumps(model)) / 2**20)
"""


def curved(n: int) -> Case:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 10))
    return Case(
        f"dense, {n:,} × 10", X, X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * rng.normal(size=n) > 0, {}
    )


def growth(folder: Path | None) -> None:
    if sys.platform != "linux":
        return print("Growth is SKIPPED: it reads peak memory from Linux's /proc.")
    texts = [documents(n, d) for n, d in [(3000, 10**5), (3000, 10**7), (30_000, 10**5)]]
    texts += [read_text(folder, name) for name in TEXTS] if folder else []
    cases = [curved(20_000), curved(200_000)] + [
        replace(case, name=f"{case.name}, {kernel}", params=case.params | {"kernel": kernel})
        for kernel in ("linear", "rbf")
        for case in texts
    ]
    columns = "fit, s", "predict all rows, s", "support vectors", "added peak MB", "model, MB"
    header("Growth and memory", "set", *columns)
    for case in cases:
        progress(case.name)
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(pickle.dumps((case.X, case.y, case.params)))
            command = [sys.executable, "-c", CHILD, file.name]
            out = subprocess.check_output(command, cwd=Path(svm.__file__).parent)
        fit, predict, count, peak, size = map(float, out.split())
        row(case.name, f"{fit:.3g}", f"{predict:.3g}", f"{count:,.0f}", round(peak), f"{size:.1f}")
