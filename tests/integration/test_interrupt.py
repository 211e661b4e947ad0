"""Ctrl-C ends a long job, leaves no thread at work, and keeps the earlier model."""

import pytest

# Numba can lose a Ctrl-C, or crash, while it compiles or collects what that left. So ours waits.
CTRL_C = """
import gc, os, signal, threading
from numba.core.compiler_lock import global_compiler_lock
gc.disable()
signal.signal(signal.SIGINT, signal.default_int_handler)
def ctrl_c():
    with global_compiler_lock:
        os.kill(os.getpid(), signal.SIGINT)
"""

SCRIPT = """
import sys, time, traceback, numpy as np, svm
X = np.random.default_rng(0).normal(size=(300_000, 10))
y = np.arange(len(X)) % 2
model = svm.SVC(n_jobs=2).fit(X[:9000], y[:9000])
before = model.decision_function(X[:9])
threading.Timer(0.5, ctrl_c).start()
try:
    {job}
except KeyboardInterrupt:
    stacks = [traceback.extract_stack(top) for top in sys._current_frames().values()]
    at_work = sum("svm_estimators" in call.filename for stack in stacks for call in stack)
    deadline = time.monotonic() + 10  # for a helper that Ctrl-C caught starting or ending, idle
    while threading.active_count() > 1 and time.monotonic() < deadline:
        time.sleep(0.01)
    print(at_work, threading.active_count(), (model.decision_function(X[:9]) == before).all())
"""


@pytest.mark.parametrize(
    "job",
    [
        "model.fit(X, y)",
        "model.fit(X[:60_000], np.arange(60_000) % 40)",
        "svm.tune(model, X, y)",
        "svm.SimpleSVC().fit(X, y)",
        "while True: model.predict(X)",
    ],
)
def test_ctrl_c(root, python, job):
    assert python("-c", CTRL_C + SCRIPT.format(job=job), cwd=root) == "0 1 True\n"


AT_MANY_MOMENTS = """
import signal, time, numpy as np, scipy.sparse, svm
rng = np.random.default_rng(0)
X = rng.normal(size=(2500, 120))
y = X[:, 0] + X[:, 1] ** 2 > 1
text = scipy.sparse.random_array((2500, 5000), density=0.01, format="csr", rng=rng)
model, heard = svm.SVC(n_jobs=1), 0
for _ in range(2):  # the first time compiles
    start = time.perf_counter()
    {job}
signal.signal(signal.SIGALRM, signal.default_int_handler)
for delay in np.linspace(0.001, 1, 100) * (time.perf_counter() - start):
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        {job}
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        heard += 1
print(heard > 0)
"""


@pytest.mark.parametrize(
    "job",
    [
        "model.fit(X, y).predict(X)",
        "svm.SimpleSVC().fit(X[:1500, :9], y[:1500]).predict(X[:, :9])",
        "model.fit(X[:600], np.arange(600) % 6).predict(X[:99])",
        "model.set_params(kernel='linear').fit(X[:, :9], y)",
        "model.set_params(kernel='linear').fit(text, y).predict(text)",
    ],
)
def test_ctrl_c_at_any_moment_is_a_keyboard_interrupt(root, python, job):
    """Numba makes it a crash in code that returns a NamedTuple, an argument or arrays."""
    assert python("-c", AT_MANY_MOMENTS.format(job=job), cwd=root) == "True\n"


DESCENT = """
import numpy as np, svm
X = np.random.default_rng(0).normal(size=(400, 4)) * [1, 10, 100, 1000]
y = np.arange(400) % 2
svm.SVC(kernel="linear").fit(X, y)
threading.Timer(1, ctrl_c).start()
model = svm.SVC(kernel="linear", solver="pgd", n_jobs=2, tol=1e-9, max_iter=10**9)
try:
    svm.tune(model, X, y, {"C": [1e6]})
except KeyboardInterrupt:
    print("heard")
"""


def test_ctrl_c_reaches_a_descent_on_another_thread(root, python):
    """Left alone, it would outlast the time that a script is allowed."""
    assert python("-c", CTRL_C + DESCENT, cwd=root) == "heard\n"
