"""Drafts with w in hand have no say in the proof."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC, SVR, OneClassSVM
from svm_estimators import thresholds
from test_svm import blobs, examples, quietly, seeds
from tests.helpers import Sparse, assert_tells_the_truth, output, progress_of, small_blocks


def words(n, classes=2, seed=0):
    """Rows of a few words from many, as text has. Some words lean towards each class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    leaning = np.arange(2 * n) % classes == y[:, None]
    return (rng.random((n, 2 * n)) < np.where(leaning, 6, 2) / n) / 3, y


both_shapes = pytest.mark.parametrize("make", [lambda n, k: blobs(n, 6, k), words])


@both_shapes
@pytest.mark.parametrize("Model", [SVC, SVR])
@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_a_linear_draft_is_repeatable_and_leaves_the_solver_little_to_do(make, Model, C):
    X, y = make(600, 2)
    model = Model(kernel="linear", C=C, verbose=True)
    with mock.patch.object(thresholds, "FIRST_TRY", 0):
        lines = progress_of(model.fit, X, y)
        again = Model(kernel="linear", C=C, n_jobs=1).fit(X, y)
    drafted = [int(line.split()[4]) for line in lines if "drafting" in line]
    assert model.n_iter_ - drafted[-1] < 100 and model.fit_status_ == 0
    assert_tells_the_truth(model, X, y)
    assert_array_equal(model.dual_coef_, again.dual_coef_)


def test_a_one_class_model_of_text_is_drafted():
    X, y = words(600)
    model = OneClassSVM(kernel="linear", nu=0.3, verbose=True)
    assert any("drafting" in line for line in progress_of(model.fit, X, y))
    assert model.fit_status_ == 0
    assert_tells_the_truth(model, X, y)


@both_shapes
@pytest.mark.parametrize("Model", [SVC, SVR])
@pytest.mark.parametrize("scale", [False, True])
def test_a_linear_draft_gives_the_model_that_no_draft_gives(make, Model, scale):
    X, y = make(150, 3)
    X = Sparse(X) if X.shape[1] > 6 else X
    weight = np.arange(150) % 4
    options = {"kernel": "linear", "scale": scale, "tol": 1e-8}
    if Model is SVC:
        options |= {"probability": True, "class_weight": {1: 2}}
    plain = Model(**options).fit(X, y, weight)
    with small_blocks(32):
        model = Model(C=0.3, warm_start=True, **options).fit(X, y, weight)
        model.set_params(C=1).fit(X, y, weight)
    assert_allclose(output(model, X), output(plain, X), atol=1e-5)
    if Model is SVC:
        assert_allclose(model.predict_proba(X), plain.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("Model", [SVC, SVR])
@examples(25)
@given(
    seed=seeds,
    C=st.sampled_from([1e-6, 1, 1e5, 1e9]),
    trouble=st.sampled_from(["unscaled", "wild row", "far", "repeats"]),
    is_text=st.booleans(),
)
def test_a_linear_draft_in_trouble_hands_over(Model, seed, C, trouble, is_text):
    X, y = words(60, seed=seed) if is_text else blobs(90, 4, seed=seed)
    if trouble == "unscaled":
        X *= np.geomspace(1e-3, 1e3, X.shape[1])
    elif trouble == "wild row":
        X[7] *= 1e5
    elif trouble == "far":
        X[:, 0] += 1e3
    else:
        X[:20] = X[21:41]
    options = {"kernel": "linear", "C": C, "max_iter": 200_000}
    plain = quietly(Model(**options).fit, X, y)
    with small_blocks(32):
        model = quietly(Model(**options).fit, X, y)
    assert_tells_the_truth(model, X, y)
    noise = 1e-15 * (X**2).sum(axis=1).max() * abs(plain.dual_coef_).sum()
    assert model.fit_status_ <= plain.fit_status_ or noise > model.tol


@both_shapes
@pytest.mark.parametrize("max_iter", [0, 3])
def test_a_linear_draft_keeps_to_max_iter(make, max_iter):
    X, y = make(100, 2)
    with small_blocks(32), pytest.warns(svm.ConvergenceWarning):
        model = SVC(kernel="linear", max_iter=max_iter).fit(X, y)
    assert model.n_iter_ == max_iter
    assert_tells_the_truth(model, X, y)
