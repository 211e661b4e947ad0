"""Unscaled features, hard margins, huge starts and fits that stop short."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import svm
from svm import SVC, SVR
from test_svm import Dual, all_kernels, blobs, both_solvers, kernel_matrix
from tests.helpers import (
    all_models,
    assert_classifier_is_optimal,
    assert_every_pair_is_optimal,
    coefficients,
    output,
    small_blocks,
)


@pytest.mark.parametrize(("n", "C"), [(200, 100), (2500, 1)])
def test_unscaled_features_reach_the_optimum_in_few_steps(n, C):
    X, y = blobs(n, 24)
    X, y = X * np.geomspace(0.1, 1000, 24), 2 * y - 1
    model = SVC(kernel="linear", C=C, tol=1e-5, max_iter=300 * n).fit(X, y)
    w = model.coef_[0]
    beta = coefficients(model, n)
    primal = w @ w / 2 + C * np.maximum(0, 1 - y * (X @ w + model.intercept_)).sum()
    assert primal == pytest.approx(y @ beta - (beta @ X) @ (beta @ X) / 2, rel=1e-5)


def test_a_block_runs_long_enough_to_earn_a_costly_newton_step():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(900, 900)))[0]
    X, y = axes * np.geomspace(1e-3, 1, 900), np.tile([1, -1], 450)  # every row ends up free
    model = SVR(kernel="linear", C=1e12, epsilon=0.01, max_iter=2_000_000).fit(X, y)
    assert abs(model.predict(X) - y).max() <= model.epsilon + model.tol


@both_solvers
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("shift", [1e4, 1e6])
@pytest.mark.parametrize("size", [32, 2048])
def test_moving_the_origin_changes_nothing(solver, kernel, shift, size):
    X, y = blobs(100)
    model = SVC(kernel=kernel, solver=solver, tol=1e-9)
    expected = model.fit(X, y).decision_function(X)
    with small_blocks(size):
        assert_allclose(model.fit(X + shift, y).decision_function(X + shift), expected, atol=1e-6)


@both_solvers
@all_kernels
@all_models
def test_identical_rows_give_a_finite_constant_model(solver, kernel, Model):
    X = np.full((9, 2), 0.1)
    y = np.arange(9) % 2
    model = Model(kernel=kernel, solver=solver).fit(X, y)
    assert model.gamma_ == 1 and np.isfinite(output(model, X)).all()
    assert Model is not SVC or model.predict(X).tolist() == [0] * 9


@both_solvers
def test_infinite_c_is_the_hard_margin(solver):
    X, y = blobs(20)
    model = SVC(C=np.inf, gamma=3.0, solver=solver, tol=1e-8).fit(X, y)
    assert ((2 * y - 1) * model.decision_function(X)).min() == pytest.approx(1)
    assert 0 <= model.duality_gap_[0] < 1e-4


@both_solvers
@pytest.mark.parametrize(
    ("kernel", "X", "y"),
    [
        ("linear", [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]),
        ("linear", *blobs(300)),
        ("rbf", [[0], [0], [1]], [0, 1, 1]),
    ],
)
def test_infinite_c_on_overlapping_classes_says_so(solver, kernel, X, y):
    with pytest.raises(ValueError, match="not separable"):
        SVC(kernel=kernel, C=np.inf, solver=solver).fit(X, y)


@pytest.mark.parametrize("stretch", [1e3, 1e5])
def test_a_thin_hard_margin_is_still_found(stretch):
    X = blobs(100)[0]
    X, y = X * [stretch, 1], X[:, 1] > 0.5
    assert SVC(kernel="linear", C=np.inf).fit(X, y).score(X, y) == 1


def test_rounding_in_a_huge_start_does_not_stay_in_the_answer():
    X, y = blobs(20)
    model = SVC(C=1e-3, gamma=3.0, warm_start=True).fit(X, y).set_params(C=1e16).fit(X, y)
    K = kernel_matrix(X, X, "rbf", 3.0)
    sign = 2 * y - 1
    start = svm.project(np.full(20, 1e15), sign, np.inf)
    for alpha in abs(coefficients(model, 20)), svm.solve_smo(K, sign, 1e16, alpha0=start).alpha:
        assert abs(sign @ alpha) < 1e-9 and Dual(K, sign, 1e16).violation(alpha) <= 1e-3


def test_rounding_in_a_huge_start_does_not_stay_in_any_pair_of_classes():
    X, y = blobs(21, classes=4)
    weight = np.linspace(0.5, 1, 21)
    model = SVC(C=1e-3, gamma=30.0, warm_start=True).fit(X, y, weight)
    assert_every_pair_is_optimal(model.set_params(C=1e9).fit(X, y, weight), X, y, 1e9 * weight)


@both_solvers
def test_an_unreachable_tolerance_ends_with_a_usable_model_and_the_cause(solver):
    """Nearly every row is free here. The gᵢ of only a few can round to one float, and meet tol."""
    X, y = blobs()
    with pytest.warns(
        svm.ConvergenceWarning, match=r"violation .* rounding .* raise tol"
    ) as caught:
        model = SVC(C=10.0, gamma=10.0, tol=1e-300, solver=solver).fit(X, y)
    assert caught[0].filename == __file__ and model.fit_status_ == 1 and model.n_iter_ < 10_000
    assert_classifier_is_optimal(model.set_params(tol=1e-10), X, y)


@pytest.mark.parametrize("max_iter", [0, 7])
def test_a_stopped_fit_is_feasible_and_tells_the_truth(max_iter):
    X, y = blobs()
    with small_blocks(), pytest.warns(svm.ConvergenceWarning, match="step limit.*max_iter"):
        model = SVC(max_iter=max_iter).fit(X, y)
    assert model.n_iter_ == max_iter and model.kkt_violation_ > 1e-3
    assert_classifier_is_optimal(model.set_params(tol=model.kkt_violation_[0]), X, y)


def test_overflow_is_an_error_that_names_the_kernel():
    X, y = blobs()
    options = {"kernel": "poly", "gamma": 1e9, "degree": 50}
    with pytest.raises(ValueError, match=r"poly kernel with gamma=1e\+09, degree=50"):
        SVC(**options).fit(X, y)
    with pytest.raises(ValueError, match="poly kernel"):
        svm.gram(X, **options)
    with pytest.raises(ValueError, match="poly kernel"):
        SVC(kernel="poly").fit(X, y).predict(1e200 * X)
