"""A fitted model follows its attributes, and nothing else."""

import copy
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from svm import SVC
from test_svm import all_kernels, blobs, kernel_matrix


def test_an_interrupted_fit_leaves_the_earlier_model():
    X, y = blobs()
    model = SVC(warm_start=True).fit(X, y)
    before = model.decision_function(X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(kernel=mock.Mock(side_effect=KeyboardInterrupt)).fit(X[:, :1], y + 5)
    assert model.classes_.tolist() == [0, 1]
    assert_array_equal(model.decision_function(X), before)


def test_changing_coef_leaves_the_model_alone():
    X, y = blobs()
    model = SVC(kernel="linear").fit(X, y)
    before = model.decision_function(X)
    w = model.coef_[0]
    w /= 50
    assert_array_equal(copy.copy(model).decision_function(X), before)
    assert_allclose(model.coef_[0], 50 * w)


def test_prediction_follows_every_change_of_the_model(tmp_path):
    X, y = blobs(classes=3)
    Z, z = blobs(40, seed=1)
    model = SVC()
    model.fit(X, y).predict(Z)
    for params in {}, {"kernel": "linear"}, {"kernel": "poly", "scale": True}, {"scale": False}:
        expected = SVC(**model.set_params(**params).get_params()).fit(Z, z).decision_function(X)
        assert_array_equal(model.fit(Z, z).decision_function(X), expected)
    assert len(pickle.dumps(model)) == len(pickle.dumps(model.fit(Z, z)))  # nothing kept is stored
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(model.decision_function, X[:, None]))
    assert_allclose(np.concatenate(rows), expected, rtol=0, atol=1e-12)
    model.support_vectors_ = 0 * model.support_vectors_
    assert_allclose(model.decision_function(X), model.intercept_[0])


@all_kernels
@pytest.mark.parametrize("rows", [1, 700])
def test_assigned_support_vectors_count(kernel, rows):
    X, y = blobs(700)
    model = SVC(kernel=kernel).fit(X[:60], y[:60])
    model.predict(X[:rows])
    vectors = 2 * model.support_vectors_
    model.support_vectors_ = vectors
    f = kernel_matrix(X[:rows], vectors, kernel, model.gamma_) @ model.dual_coef_[0]
    assert_allclose(model.decision_function(X[:rows]), f + model.intercept_, atol=1e-10)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_a_pruned_model_predicts_from_what_is_left(kernel):
    X, y = blobs()
    K = kernel_matrix(X, X, "linear" if kernel == "linear" else "rbf", 0.5)
    data = K if kernel == "precomputed" else X
    model = SVC(kernel=kernel, gamma=0.5).fit(data, y)
    model.predict(data)
    model.support_ = model.support_[3:]
    model.dual_coef_ = model.dual_coef_[:, 3:]
    with pytest.raises(ValueError, match="n_support_"):
        model.predict(data)
    model.n_support_ = model.n_support_ - [3, 0]
    model.support_vectors_ = model.support_vectors_[3:]
    f = K[:, model.support_] @ model.dual_coef_[0] + model.intercept_
    assert_allclose(model.decision_function(data), f, atol=1e-10)


def test_too_many_assigned_classes_are_refused():
    X, y = blobs(classes=3)
    model = SVC().fit(X, y)
    model.classes_ = np.arange(6)
    with pytest.raises(ValueError, match="6 labels in classes_"):
        model.predict(X)


def test_a_model_takes_what_it_kept_for_prediction_with_it():
    X, y = blobs()
    model = SVC().fit(X, y)
    model.predict(X)
    vectors = weakref.ref(vars(model)["support_vectors_"])
    del model
    assert vectors() is None


def test_changing_parameters_or_data_after_a_fit_leaves_the_model_alone():
    X, y = blobs()
    model = SVC().fit(X, y)
    Z = X.copy()
    before = model.decision_function(Z)
    X[:] = 0
    assert_array_equal(model.set_params(kernel="poly", gamma=9).decision_function(Z), before)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
@pytest.mark.parametrize("name", ["support_vectors_", "dual_coef_", "n_support_", "support_"])
@pytest.mark.parametrize("again", [lambda m: m, copy.copy, lambda m: pickle.loads(pickle.dumps(m))])
def test_an_edit_in_place_raises_and_an_assigned_array_is_copied(kernel, name, again):
    X, y = blobs()
    X = X @ X.T if kernel == "precomputed" else X
    model = again(SVC(kernel=kernel).fit(X, y))
    before = model.decision_function(X)
    with pytest.raises(ValueError, match="read-only"):
        getattr(model, name)[...] = 0
    own = getattr(model, name).copy()
    setattr(model, name, own)
    own[...] = 0
    assert_array_equal(model.decision_function(X), before)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_assigning_to_a_copy_leaves_the_original_and_b_may_be_edited(kernel):
    X, y = blobs()
    model = SVC(kernel=kernel).fit(X, y)
    before, twin = model.decision_function(X), copy.copy(model)
    twin.dual_coef_ = 2 * twin.dual_coef_
    b = model.intercept_[0]
    assert_allclose(twin.decision_function(X) - b, 2 * (before - b), atol=1e-12)
    model.intercept_[0] += 1
    assert_allclose(model.decision_function(X), before + 1, atol=1e-12)
