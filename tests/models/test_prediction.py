"""Prediction is the formula, for any batch."""

import re
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from svm import SVC
from svm_estimators import thresholds
from test_svm import all_kernels, blobs, examples, kernel_matrix, quietly
from tests.helpers import Sparse, awkward_tables, coefficients, overlap, small_blocks


@all_kernels
@pytest.mark.parametrize("n", [1, 2, 3, 17, 2048, 2049])
def test_prediction_matches_the_formula_for_any_number_of_rows(kernel, n):
    X, y = blobs(41, 7)
    Z = blobs(n, 7, seed=1)[0]
    X[abs(X) < 0.5] = 0
    model = SVC(kernel=kernel, gamma=0.2, coef0=0.5).fit(X, y)
    f = kernel_matrix(Z, X, kernel, 0.2, 3, 0.5) @ coefficients(model, 41) + model.intercept_
    for size in 16, 2048:
        with small_blocks(size):
            assert_allclose(model.decision_function(Z), f, rtol=0, atol=1e-11)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("filled", [0.02, 0.3, 1])
@pytest.mark.parametrize(("n", "d"), [(9, 63), (10, 64), (11, 65), (70, 200), (131, 1100)])
def test_prediction_matches_the_formula_however_wide_and_sparse_the_rows(kernel, filled, n, d):
    X, y = blobs(n, d)
    Z = blobs(20, d, seed=1)[0]
    X *= np.random.default_rng(2).random(X.shape) < filled
    X[0], X[1] = 0, 1  # so that neighbouring rows differ widely in their zeros
    model = SVC(kernel=kernel, gamma=1 / d, coef0=0.5).fit(X, y)
    f = kernel_matrix(Z, X, kernel, 1 / d, 3, 0.5) @ coefficients(model, n) + model.intercept_
    with small_blocks():
        assert_allclose(model.decision_function(Z), f, rtol=0, atol=1e-11)


@pytest.mark.parametrize("kernel", ["linear", "rbf", overlap])
@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize("hold", [np.array, np.ndarray.tolist, lambda X: Sparse(X, 30)])
def test_prediction_in_pieces_and_parts_is_that_of_the_whole(kernel, classes, hold):
    X, y = blobs(90, 30, classes)
    X = X.round() * (abs(X) > 1.5)
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(X, y)
    whole = model.decision_function(X)
    with mock.patch.multiple(thresholds, PIECE_CELLS=500, FEW_ROWS=0, SMALL_TABLE=0):
        assert_allclose(model.decision_function(hold(X)), whole, rtol=0, atol=1e-11)


def test_an_error_in_a_later_piece_names_its_row():
    X, y = blobs()
    model = SVC().fit(X, y)
    X[57, 1] = np.nan
    with mock.patch.object(thresholds, "PIECE_CELLS", 450), pytest.raises(ValueError) as caught:
        model.predict(X)
    top, row = re.match(r"X\[(\d+):\]\[(\d+), 1\] is missing", str(caught.value)).groups()
    assert int(top) + int(row) == 57


@all_kernels
@pytest.mark.parametrize("hold", [np.array, Sparse])
@examples(10)
@given(table=awkward_tables(), classes=st.sampled_from([2, 5]))
def test_a_rows_f_does_not_depend_on_its_batch(kernel, hold, table, classes):
    X, _, gamma = table
    y = np.minimum(np.arange(120) % 7, classes - 1)  # of uneven sizes
    model = SVC(kernel=kernel, gamma=gamma, degree=2, max_iter=2000, decision_function_shape="ovo")
    quietly(model.fit, hold(X), y)
    many = model.decision_function(hold(np.tile(X, (6, 1))))[:120].reshape(120, -1)
    sizes = abs(kernel_matrix(abs(X), abs(X[model.support_]), kernel, gamma, 2))
    sizes = sizes if kernel in ("linear", "poly") else np.ones_like(sizes)
    rounding = 1e-12 * (sizes @ abs(model.dual_coef_).max(axis=0) + abs(model.intercept_).max())
    for rows in slice(7, 8), slice(0, 100):
        few = model.decision_function(hold(X[rows])).reshape(-1, many.shape[1])
        assert (abs(few - many[rows]) <= rounding[rows, None]).all()


@pytest.mark.parametrize("break_ties", [False, True])
def test_votes_do_not_depend_on_the_batch(break_ties):
    model = SVC(kernel="linear", break_ties=break_ties).fit(*blobs(60, 2, 5))
    Z = 3 * blobs(700)[0]
    for method in model.predict, model.decision_function:
        assert_allclose(np.concatenate([method(part) for part in np.split(Z, 7)]), method(Z))
