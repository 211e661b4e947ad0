"""The lesson stands alone, and its exercises come out as the manual says."""

import re

END = "\n# End of the lesson"


def test_the_lesson_runs_alone_and_passes_its_examples(root, python, tmp_path):
    lesson, _ = (root / "svm.py").read_text("utf-8").split(END)
    assert len(lesson.splitlines()) <= 700
    (tmp_path / "lesson.py").write_text(lesson, "utf-8")
    report = python("-m", "doctest", "-v", "lesson.py")
    assert "SimpleSVC(" in report and "_regression_dual(" in report and "Test passed" in report


MOONS = """
import numpy as np, svm
from docs.pictures import moons
X, y = moons()
K = svm._gram(svm._Formula("rbf"), X, X)
print(svm._solve(K, svm._dual(2.0 * y - 1, np.full(len(y), 100.0))).n_iter)
"""


def test_first_order_selection_takes_several_times_the_steps(root, vendored, python):
    second_order = int(python("-c", MOONS, cwd=root))
    source = vendored.read_text("utf-8")
    vendored.write_text(re.sub(r"gain = slope \*.*", "gain = slope", source, count=1), "utf-8")
    assert int(python("-c", MOONS, PYTHONPATH=str(root))) > 2 * second_order
