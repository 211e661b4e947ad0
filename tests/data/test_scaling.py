"""scale=True."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from svm import SVC, SVR
from test_svm import all_kernels, blobs, convex_kernels, examples, seeds
from tests.helpers import Sparse, all_models, noisy_plane, output, wild_tables


def standardised(X, weight):
    mean = np.average(X, axis=0, weights=weight)
    return mean, np.average((X - mean) ** 2, axis=0, weights=weight) ** 0.5


@all_models
@convex_kernels
def test_scale_is_a_fit_to_standardised_data_in_the_users_units(Model, kernel):
    X, y = blobs(60, 3, 3)
    weight = np.arange(60) % 4
    X, y = X * [1e-4, 1, 1e5] + [0, 1e6, 3], 1000 * y + 5
    mean, unit = standardised(X, weight)
    y_mean, y_unit = standardised(y, weight)
    options = {"kernel": kernel, "gamma": 0.3, "coef0": 1, "tol": 1e-9}
    y_mean, y_unit = (y_mean, y_unit) if Model is SVR else (0, 1)
    plain = Model(**options).fit((X - mean) / unit, (y - y_mean) / y_unit, weight)
    padded = np.c_[X, np.full(60, 0.1)]  # a constant column
    model = Model(scale=True, **options).fit(padded, y, weight)
    plain.decision_function_shape = model.decision_function_shape = "ovo"
    f = y_mean + y_unit * output(plain, (X - mean) / unit)
    assert_allclose(output(model, padded), f, atol=1e-6 * y_unit)
    assert_allclose(output(model, padded + [0, 0, 0, 1e-12]), f, atol=1e-6 * y_unit)
    assert_array_equal(model.support_vectors_, padded[model.support_])
    if kernel == "linear":
        assert_allclose(
            (padded @ model.coef_.T + model.intercept_).squeeze(), f, atol=1e-6 * y_unit
        )


def test_scale_does_not_centre_wide_sparse_data():
    width = 2**24
    X, y = blobs(60, 4)
    weight = np.arange(60) % 3
    X *= (np.random.default_rng(1).random(X.shape) < [0.3, 0.6, 1, 1]) * [1e-3, 1, 1e3, 1]
    Z = X / standardised(X, weight)[1]
    options = {"kernel": "poly", "gamma": 0.2, "tol": 1e-9}
    model = SVC(scale=True, **options).fit(Sparse(X, width), y, weight)
    expected = SVC(**options).fit(Z, y, weight).decision_function(Z)
    assert_allclose(model.decision_function(Sparse(X, width)), expected, atol=1e-6)


def test_scale_gives_sparse_data_the_same_rbf_model_even_with_a_far_or_constant_column():
    X, y = blobs()
    X = np.c_[X + [0, 2000], np.full(60, 1000)]
    dense, sparse = (SVC(scale=True, tol=1e-9).fit(A, y) for A in (X, Sparse(X)))
    assert dense.gamma_ == sparse.gamma_ == 1 / 2
    assert_allclose(sparse.decision_function(Sparse(X)), dense.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("hold", [np.array, Sparse])
def test_scale_sees_a_small_spread_far_from_the_origin(hold):
    """Such as times in nanoseconds."""
    z = np.random.default_rng(0).normal(size=(400, 2))
    X = z * [1e4, 1] + [1.7e18, 0]
    assert SVC(scale=True).fit(hold(X), z[:, 0] > 0).score(hold(X), z[:, 0] > 0) > 0.95
    assert SVR(scale=True).fit(hold(z), X[:, 0]).score(hold(z), X[:, 0]) > 0.95


def test_scale_takes_a_column_that_varies_only_by_rounding_for_constant():
    X, y = blobs()
    shares = np.random.default_rng(0).dirichlet(np.ones(5), 60)
    assert np.ptp(shares.sum(axis=1))
    assert SVC(scale=True).fit(np.c_[X, shares.sum(axis=1)], y).gamma_ == 1 / 2


@all_models
@all_kernels
def test_scale_gives_a_sparse_copy_of_a_table_the_same_model(Model, kernel):
    X, y = blobs(80, 4)
    X = (X + 2) * (np.random.default_rng(1).random(X.shape) < 0.7)
    dense, sparse = (Model(kernel=kernel, scale=True).fit(A, y) for A in (X, Sparse(X, 4)))
    assert_allclose(output(sparse, Sparse(X, 4)), output(dense, X), atol=1e-10)


@pytest.mark.parametrize("wild", [9999, 1e11])
def test_one_wild_cell_does_not_squeeze_its_column(wild):
    X, y = noisy_plane(1000)
    X[7, 0] = wild
    assert SVC(scale=True).fit(X, y).score(X, y) > 0.87


def test_one_wild_target_does_not_set_the_unit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    price = 3e5 + 5e4 * (np.sin(X[:, 0]) + X[:, 1] / 2)
    typed = np.where(np.arange(500) == 7, 1000 * price, price)
    assert SVR(scale=True).fit(X, typed).score(X, price) > 0.95


@examples(20)
@given(rows=st.lists(st.integers(0, 399), min_size=1, max_size=4), is_rare_flag=st.booleans())
def test_wild_cells_are_left_out_of_the_unit_wherever_they_stand(rows, is_rare_flag):
    X = noisy_plane(400)[0]
    X[:, 0] = X[:, 0] > 1.5 if is_rare_flag else X[:, 0]
    y, dirty = X[:, 0] > 0, X.copy()
    dirty[rows, 0] = 1e6
    assert SVC(scale=True).fit(dirty, y).score(X, y) > 0.97


@all_models
@examples(15)
@given(X=wild_tables(60), seed=seeds)
def test_whole_weights_are_repeats_on_heavy_tailed_columns(Model, X, seed):
    rng = np.random.default_rng(seed)
    weight, y = rng.integers(1, 5, 60), np.arange(60) % 2
    X[:2, 1] *= 1e3
    weighted = Model(scale=True, tol=1e-9).fit(X, y, weight)
    repeated = Model(scale=True, tol=1e-9).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(output(weighted, X), output(repeated, X), atol=1e-5)


def overloads(n, seed):
    """In a few rows a load is huge, by any amount, and the speed collapses."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    y, rows = X[:, 0] + X[:, 1], np.arange(n) % 25 == 0
    X[rows, 2], y[rows] = rng.uniform(100, 3000, rows.sum()), -8
    return X, y


def test_far_values_that_explain_the_targets_keep_their_columns_usual_unit():
    X, y = overloads(400, 0)
    Z, unit = (X - X.mean(axis=0)) / X.std(axis=0), y.std()
    plain = SVR(gamma=1 / 3, tol=1e-9).fit(Z, (y - y.mean()) / unit)
    f = y.mean() + unit * plain.predict(Z)
    assert_allclose(SVR(scale=True, tol=1e-9).fit(X, y).predict(X), f, atol=1e-6)


def test_a_row_that_is_wild_in_x_and_y_alike_explains_nothing():
    X = noisy_plane(400)[0]
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    spoilt_X, spoilt_y = X.copy(), y.copy()
    spoilt_X[0, 0] = spoilt_y[0] = -9999
    assert SVR(scale=True).fit(spoilt_X, spoilt_y).score(X, y) > 0.9


def test_a_long_tail_is_standardised_as_any_column_is():
    X, y = blobs(500, 3)
    X[:, 2] = np.random.default_rng(0).lognormal(0, 1.5, 500)
    plain = SVC(gamma=1 / 3, tol=1e-9).fit(Z := (X - X.mean(axis=0)) / X.std(axis=0), y)
    assert_allclose(output(SVC(scale=True, tol=1e-9).fit(X, y), X), output(plain, Z), atol=1e-6)
