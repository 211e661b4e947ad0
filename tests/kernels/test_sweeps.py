"""The sweeps, and NumPy in their place, keep their digits."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC
from svm_estimators import thresholds
from svm_estimators.data.sparse import to_sparse
from svm_estimators.kernels.by_numpy import values_with
from svm_estimators.kernels.gram import routed_gram
from svm_estimators.threads import ALONE
from test_svm import (
    all_kernels,
    blobs,
    coordinates,
    datasets,
    examples,
    kernel_matrix,
    kernel_parameters,
)
from tests.helpers import (
    Sparse,
    assert_classifier_is_optimal,
    coefficients,
    small_blocks,
    thin_tables,
)


@pytest.mark.parametrize(("d", "zeros"), [(2, 0), (3, 6), (150, 0)])
@pytest.mark.parametrize("block", [16, 2048])
def test_rbf_model_is_exact_on_clusters_far_from_each_other(d, zeros, block):
    X, y = blobs(60, d)
    X[:20] += 1e7 * np.sqrt(d)
    X = np.pad(X / np.sqrt(d), [(0, 0), (zeros, 0)])
    with small_blocks(block):
        assert_classifier_is_optimal(SVC(gamma=1.0, tol=1e-9).fit(X, y), X, y)


@pytest.mark.parametrize("block", [16, 2048])
def test_rbf_model_is_exact_where_most_of_a_column_is_a_huge_placeholder(block):
    X, y = blobs()
    X[:40, 0] = 1e20
    with small_blocks(block):
        model = SVC(gamma=1.0, tol=1e-9).fit(X, y)
    assert_classifier_is_optimal(model, X, y)
    f = kernel_matrix(X, X, "rbf", 1.0) @ coefficients(model, 60) + model.intercept_
    assert_allclose(model.decision_function(X), f, rtol=0, atol=1e-11)


@all_kernels
@examples(15)
@given(rows=thin_tables())
def test_sparse_gram_matches_the_formula(kernel, rows):
    X = rows[0]
    options = {"kernel": kernel, "gamma": 0.3, "coef0": 0.5}
    expected = kernel_matrix(X, X[:5], **options)
    assert_allclose(svm.gram(Sparse(X), Sparse(X[:5]), **options), expected, 1e-11, 1e-12)
    assert_allclose(svm.gram(X, Sparse(X[:5], 12), **options), expected, 1e-11, 1e-12)
    assert_allclose(svm.gram(Sparse(X, 12), X[:5], **options), expected, 1e-11, 1e-12)


ROUTES = {
    "sweep": lambda formula, Z, X: routed_gram(formula, Z, X, ALONE),
    "sparse sweep": lambda formula, Z, X: routed_gram(formula, Z, to_sparse(X), ALONE),
    "NumPy": lambda formula, Z, X: values_with(formula, X)(Z),
    "sparse NumPy": lambda formula, Z, X: values_with(formula, to_sparse(X))(to_sparse(Z)),
}
every_route = pytest.mark.parametrize("route", ROUTES)


@every_route
@all_kernels
@examples(15)
@given(data=st.data())
def test_every_route_matches_the_formula(route, kernel, data):
    X, _ = data.draw(datasets())
    parameters = data.draw(kernel_parameters(kernel))
    Z = data.draw(arrays(float, (7, X.shape[1]), elements=coordinates))
    with small_blocks(16):
        K = ROUTES[route](svm.Formula(**parameters), Z, X)
    assert_allclose(K, kernel_matrix(Z, X, **parameters), 1e-12, 1e-12)


@every_route
@pytest.mark.parametrize("shift", [0, 1e4, 1e9])
def test_rbf_has_twelve_digits_at_every_size_and_far_from_the_origin(route, shift):
    X = np.linspace(0, 16, 700)[:, None] * [1, -1] + shift
    K = ROUTES[route](svm.Formula("rbf"), X[:90], X)
    assert_allclose(K, kernel_matrix(X[:90], X, "rbf", 1), rtol=1e-12, atol=1e-200)


@all_kernels
def test_a_sparse_gram_matrix_is_exactly_symmetric(kernel):
    X = blobs(300, 5)[0] * 4
    K = svm.gram(Sparse(X), kernel=kernel, gamma=2)
    assert_array_equal(K, K.T)
    assert_allclose(K, kernel_matrix(X, X, kernel, 2), 1e-11, 1e-11)


@pytest.mark.parametrize("most", [0, np.inf])
def test_sparse_twins_are_exactly_alike_however_many_there_are(most):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(3, 60)) * (rng.random((3, 60)) < 0.2))[np.arange(120) % 3]
    X[::2] *= 1 + 1e-7
    table = to_sparse(X)
    with mock.patch.object(thresholds, "SPARSE_DIFFERENCES", most):
        K = values_with(svm.Formula("rbf", 1e12), table)(table)
    assert_allclose(K, kernel_matrix(X, X, "rbf", 1e12), rtol=1e-12, atol=1e-200)
