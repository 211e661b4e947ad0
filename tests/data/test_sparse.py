"""Sparse input gives the model of dense input, at the size of its non-zeros."""

import pickle
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC, OneClassSVM
from svm_estimators.data.sparse import from_entries
from test_svm import all_kernels, blobs, convex_kernels, examples, penalties, seeds
from tests.helpers import (
    Sparse,
    all_models,
    assert_every_pair_is_optimal,
    output,
    small_blocks,
    thin_tables,
)


@all_models
@convex_kernels
@examples(10)
@given(rows=thin_tables(), size=st.sampled_from([16, 2048]))
def test_sparse_and_dense_input_give_the_same_model(Model, kernel, rows, size):
    X, y, far = rows
    if kernel == "poly" or kernel == "linear" and (far < 1 or Model is OneClassSVM):
        X[:, 5] %= 10  # these have no centre to measure from, so neither route could reach tol
    options = {"kernel": kernel, "gamma": 0.3, "coef0": 0.5, "tol": 1e-9}
    with small_blocks(size):
        dense, sparse = (Model(**options).fit(A, y) for A in (X, Sparse(X)))
    for model in dense, sparse:
        model.decision_function_shape = "ovo"
    assert_allclose(sparse.objective_, dense.objective_, rtol=1e-7, atol=1e-8)
    assert_allclose(output(sparse, Sparse(X)), output(dense, X), atol=1e-4)


@all_kernels
@pytest.mark.parametrize("scale", [False, True])
def test_a_model_predicts_alike_from_sparse_and_dense_rows(kernel, scale):
    X, y = blobs(60, 400, 3)
    X *= np.random.default_rng(1).random(X.shape) < 0.02
    for data in X[:40], Sparse(X[:40], 400):
        model = SVC(kernel=kernel, scale=scale, decision_function_shape="ovo").fit(data, y[:40])
        f = model.decision_function(X)
        assert_allclose(model.decision_function(Sparse(X, 400)), f, rtol=1e-9, atol=1e-9)
        assert_array_equal(model.support_vectors_, X[model.support_])
        if kernel == "linear":
            assert_allclose(X @ model.coef_.T + model.intercept_, f, atol=1e-9)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_wide_model_is_as_small_as_its_non_zeros(kernel, tmp_path):
    X, y = blobs(200, 6, 4)
    wide = Sparse(X, 2**40)
    model = SVC(kernel=kernel, scale=True, probability=True).fit(wide, y)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 50_000 > len(pickle.dumps(model))
    assert_array_equal(svm.load(tmp_path / "model").predict_proba(wide), model.predict_proba(wide))
    for name in ["support_vectors_"] + ["coef_"] * (kernel == "linear"):
        with pytest.raises(ValueError, match=r"limit is .* X\[model.support_\]"):
            getattr(model, name)


@all_kernels
@examples(10)
@given(seed=seeds, k=st.integers(4, 9), C=penalties, size=st.sampled_from([16, 2048]))
def test_every_pair_of_many_sparse_classes_meets_the_kkt_conditions(kernel, seed, k, C, size):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(70, 40)) * (rng.random((70, 40)) < 0.1)
    y = np.append(range(k), rng.geometric(0.3, 70 - k) % k)
    weight = np.append(np.ones(k), rng.choice([0, 0.3, 1], 70 - k))
    with small_blocks(size):
        model = SVC(kernel=kernel, C=C, gamma=0.3, coef0=0.5).fit(Sparse(X), y, weight)
    assert_every_pair_is_optimal(model, X, y, C * weight)


def test_places_in_a_wide_table_do_not_overflow_where_integers_have_32_bits():
    """NumPy 1 on Windows makes those by default."""
    arange = np.arange
    rows, shape = np.arange(2200), (2200, 2**20)
    with mock.patch("numpy.arange", lambda *a, dtype=np.int32: arange(*a, dtype=dtype)):
        table = from_entries(shape, rows.astype(np.int32), rows.astype(np.int32), np.ones(2200))
    assert_array_equal(table.starts, np.arange(2201))
    assert_array_equal(table.features, rows)
