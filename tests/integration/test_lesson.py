"""svm.py stands alone, and its exercises come out as the manual says."""

import re
import shutil

import pytest

LAPLACIAN = (
    '    "sigmoid": lambda',
    '    "laplacian": lambda k, pairs: exp(-k.gamma * abs(pairs.X[:, None] - pairs.Z).sum(2)),\n'
    '    "sigmoid": lambda',
)


def edit(path, *changes):
    """Replace the first text by the second, the third by the fourth, and so on."""
    source = path.read_text("utf-8")
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    path.write_text(source, "utf-8")


@pytest.fixture
def demo(alone, root, python, tmp_path):
    """Runs the demo beside svm.py alone, and returns the steps of SMO and of descent."""
    shutil.copy(root / "demo.py", tmp_path)

    def run(*flags):
        printed = python("demo.py", "--data", "ring", *flags, MPLBACKEND="agg")
        return [int(n) for n in re.findall(r"^(?:SMO|PGD) +\S+ +(\d+)", printed, re.MULTILINE)]

    return run


def test_the_file_and_its_tests_travel_alone_into_a_package(alone, root, python, tmp_path):
    assert "Test passed" in python("-m", "doctest", "-v", "svm.py")
    assert (
        python("-c", "from svm import *; print(solve_smo([[1, 0], [0, 1]], [1, -1]).b)") == "0.0\n"
    )
    package = tmp_path / "project"
    package.mkdir()
    (package / "__init__.py").touch()
    alone.rename(package / "svm.py")
    shutil.copy(root / "test_svm.py", package)
    python("-m", "pytest", "project", NUMBA_BOUNDSCHECK="1")


def test_exercise_1_only_the_support_vectors_matter(alone, python):
    code = """
import numpy as np, svm
X = np.random.default_rng(0).normal(size=(80, 2))
y = np.hypot(*X.T) + np.random.default_rng(1).normal(0, 0.3, 80) < 1
bounded = []
for C in 0.01, 1, 1000:
    model = svm.SimpleSVC(C=C, gamma=1, tol=1e-6).fit(X, y)
    kept = model.solution_.alpha > 0
    again = svm.SimpleSVC(C=C, gamma=1, tol=1e-6).fit(X[kept], y[kept])
    assert np.allclose(again.decision_function(X), model.decision_function(X), atol=1e-3)
    bounded.append((model.solution_.alpha == C).sum())
assert bounded[0] > bounded[1] > bounded[2]
"""
    python("-c", code)


def test_exercises_2_and_3_show_in_the_demos_counts(alone, demo):
    smo, descent = demo()
    original = alone.read_text("utf-8")
    alone.write_text(re.sub(r"gain = slope \*.*", "gain = slope", original), "utf-8")
    edit(alone, "momentum = age / (age + 3)", "momentum = 0")
    first_order, without_momentum = demo()
    assert first_order > 1.5 * smo and without_momentum > 1.5 * descent
    alone.write_text(original, "utf-8")
    edit(alone, "step = min(1.2 * step, 1e12 * safe_step)", "step = safe_step")
    assert demo()[1] > 1.5 * descent


def test_exercise_4_the_demo_offers_an_added_kernel(alone, demo):
    edit(alone, *LAPLACIAN)
    assert demo("--kernel", "laplacian") != demo("--kernel", "linear")


EDITS = {
    "first-order selection": (2, "gain = slope * (slope / pair", "gain = slope + 0 * (1 / pair"),
    "no momentum": (3, "momentum = age / (age + 3)", "momentum = 0"),
    "the safe step": (3, "step = min(1.2 * step, 1e12 * safe_step)", "step = safe_step"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_exercise_fails_only_the_tests_that_name_it(alone, root, python, tmp_path, name):
    number, *change = EDITS[name]
    edit(alone, *change)
    shutil.copy(root / "test_svm.py", tmp_path)
    with pytest.raises(AssertionError) as caught:
        python("-m", "pytest", "--tb=no", COLUMNS="200")
    failed = re.findall(r"FAILED .*", str(caught.value))
    assert failed and all(re.search(f"exercise.{number}", line) for line in failed)
