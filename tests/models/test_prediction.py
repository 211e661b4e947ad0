"""Prediction is the formula, for any batch."""

import re
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svm import SVC
from svm_estimators import thresholds
from test_svm import all_kernels, blobs, kernel_matrix
from tests.helpers import Sparse, coefficients, overlap, small_blocks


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
    with mock.patch.multiple(thresholds, PIECE_CELLS=500, LESSON_WORK=0):
        assert_allclose(model.decision_function(hold(X)), whole, rtol=0, atol=1e-11)


def test_an_error_in_a_later_piece_names_its_row():
    X, y = blobs()
    model = SVC().fit(X, y)
    X[57, 1] = np.nan
    with mock.patch.object(thresholds, "PIECE_CELLS", 450), pytest.raises(ValueError) as caught:
        model.predict(X)
    top, row = re.match(r"X\[(\d+):\]\[(\d+), 1\] is missing", str(caught.value)).groups()
    assert int(top) + int(row) == 57
