"""Outlier detection."""

import warnings
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from svm import OneClassSVM
from test_svm import (
    KERNELS,
    Dual,
    blobs,
    both_solvers,
    datasets,
    examples,
    kernel_matrix,
    kernel_parameters,
)
from tests.helpers import assert_model_solves, coefficients, small_blocks


@both_solvers
@examples(40)
@given(data=st.data(), rows=datasets(), nu=st.floats(1e-6, 1) | st.sampled_from([1e-6, 0.5, 1]))
def test_one_class_satisfies_kkt_conditions_and_nu_bounds_the_outliers(solver, data, rows, nu):
    X = rows[0]
    parameters = data.draw(st.sampled_from(KERNELS).flatmap(kernel_parameters))
    with small_blocks(data.draw(st.sampled_from([16, 2048]))):
        warnings.filterwarnings("ignore", "The kernel's values differ")  # rows may be 1e-9 apart
        model = OneClassSVM(nu=nu, solver=solver, **parameters).fit(X)
        n = len(X)
    dual = Dual(kernel_matrix(X, X, **parameters), np.ones(n), 1.0, 0.0, nu * n)
    assert_model_solves(model, dual, coefficients(model, n))
    assert (model.predict(X) == -1).sum() <= nu * n * (1 + 1e-12)
    assert len(model.support_) >= nu * n * (1 - 1e-12)


def test_one_class_finds_the_far_point():
    X = np.vstack([blobs(99)[0], [[3, 3]]])
    model = OneClassSVM(nu=0.1, gamma=0.05)
    assert model.fit_predict(X)[-1] == -1 and model.predict([[0.7, 0.7]]) == 1
    K = kernel_matrix(X, model.support_vectors_, "rbf", 0.05)
    assert_allclose(model.score_samples(X), K @ model.dual_coef_[0])


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("factor", [4, 50, 1e6])
@pytest.mark.parametrize(("n", "d", "count"), [(200, 5, 2), (200, 30, 4), (100, 2, 1), (400, 1, 7)])
def test_gross_outliers_are_flagged_where_nu_allows_for_them(n, d, count, factor, scale):
    flagged = []
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(n, d))
        X[:count] *= factor * 1.5 * d**0.5 / np.linalg.norm(X[:count], axis=1, keepdims=True)
        flagged += list(OneClassSVM(nu=0.05, scale=scale).fit_predict(X)[:count] == -1)
    assert np.mean(flagged) >= 0.9


@pytest.mark.parametrize("unit", [1e-3, 1, 20])
def test_repeated_sentinels_do_not_hold_each_other_up(unit):
    X = blobs(300, 5)[0]
    X[:6] = -9999
    assert (OneClassSVM(nu=0.05).fit_predict(X, None, np.full(300, unit))[:6] == -1).all()


def test_gamma_stays_where_it_was_given_or_has_no_far_rows_to_fear():
    X = blobs(1000, 5)[0]
    assert OneClassSVM(nu=0.1).fit(X).gamma_ == pytest.approx(1 / (5 * X.var()))
    X[:2] *= 50
    assert OneClassSVM(nu=0.005, gamma=0.2).fit(X).gamma_ == 0.2


def test_clean_clusters_keep_the_gamma_that_sees_the_gap_between_them():
    rng = np.random.default_rng(0)
    X = 0.3 * rng.normal(size=(100, 2)) + 2 * rng.choice([-1, 1], (100, 2))
    assert OneClassSVM(nu=0.05).fit(X).predict([[0, 0]]) == -1


@pytest.mark.parametrize(("far", "fits"), [(12, 1), (7, 7)], ids=["over ν", "over half of ν"])
def test_gamma_stays_where_no_width_can_flag_a_far_cluster(far, fits):
    X = blobs(200, 3)[0]
    X[:far] = 1e4
    with mock.patch.object(
        OneClassSVM, "_problems", autospec=True, side_effect=OneClassSVM._problems
    ) as stated:
        model = OneClassSVM(nu=0.05).fit(X)
    assert model.gamma_ == pytest.approx(1 / X[far:].var(axis=0).sum())
    assert stated.call_count == fits
