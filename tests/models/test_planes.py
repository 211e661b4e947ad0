"""A linear model is the same with its w kept, found again, or too large to keep."""

import io
import json
import pickle
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC
from svm_estimators.models import choosing
from test_svm import blobs
from tests.helpers import Sparse, all_models, noisy_plane, output


@all_models
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("hold", [np.array, Sparse])
@pytest.mark.parametrize("name", ["dual_coef_", "n_support_"])
def test_assigning_the_same_values_changes_no_f_far_from_the_origin(Model, scale, hold, name):
    X, y = noisy_plane(300)
    X = hold(X + [0, 0, 0, 0, 1.7e9 if Model is not svm.OneClassSVM else 10])
    model = Model(kernel="linear", scale=scale).fit(X, y)
    before = output(model, X)
    setattr(model, name, getattr(model, name))
    assert_array_equal(output(model, X), before)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("hold", [np.array, Sparse])
@pytest.mark.parametrize(("offset", "atol"), [(0, 1e-11), (3, 1e-11), (1.7e9, 1e-5)])
def test_a_model_without_its_w_is_the_model_with_it(scale, hold, offset, atol):
    X, y = blobs(700, 4, 5)
    X[:, 3] += offset
    options = {"kernel": "linear", "scale": scale, "decision_function_shape": "ovo"}
    expected = SVC(**options).fit(hold(X[:100]), y[:100]).decision_function(hold(X))
    with mock.patch.object(choosing, "w_is_small", return_value=False):
        model = SVC(**options).fit(hold(X[:100]), y[:100])
        model.save(file := io.BytesIO())
        loaded = svm.load(io.BytesIO(file.getvalue()))
    for rows in 1, 700:
        assert_allclose(loaded.decision_function(hold(X[:rows])), expected[:rows], 0, atol)
    if hold is np.array:
        assert_allclose(X @ model.coef_.T + model.intercept_, expected, 0, 100 * atol)


@pytest.mark.parametrize("options", [{}, {"scale": True}])
@pytest.mark.parametrize("offset", [0, 100])
def test_many_classes_are_stored_in_about_the_size_of_their_support_vectors(options, offset):
    X, y = blobs(240, 600, 60)
    model = SVC(kernel="linear", **options).fit(X + offset, y)
    model.save(file := io.BytesIO())
    assert max(len(pickle.dumps(model)), file.tell()) < 1.3 * X.nbytes
    assert model.score(X + offset, y) == 1


@pytest.mark.parametrize("keeps_w", [True, False])
@pytest.mark.parametrize("hold", [np.array, lambda X: Sparse(X, 400)])
def test_far_from_the_origin_coef_and_intercept_still_give_f_and_b_may_be_edited(keeps_w, hold):
    X, y = blobs(700, 4, 6)
    X[:, 3] = 1.7e12 + np.random.default_rng(1).integers(0, 60_000, 700)
    model = SVC(kernel="linear", C=100, decision_function_shape="ovo")
    with mock.patch.object(choosing, "w_is_small", return_value=keeps_w):
        f = model.fit(hold(X[:90]), y[:90]).decision_function(hold(X))
    assert_allclose(model.decision_function(hold(X[:3])), f[:3], 0, 1e-5)
    assert_allclose(
        X @ model.coef_[:, :: model.n_features_in_ // 4].T + model.intercept_, f, 0, 1e-5
    )
    model.intercept_ += 1
    assert_allclose(model.decision_function(hold(X)), f + 1, 0, 1e-5)


@pytest.mark.parametrize(("offset", "version"), [(0, 3), (1.7e9, 4)])
def test_only_a_far_model_needs_format_4_and_it_follows_what_is_assigned(offset, version):
    X, y = noisy_plane(100)
    model = SVC(kernel="linear").fit(X + offset, y)
    model.save(file := io.BytesIO())
    with np.load(io.BytesIO(file.getvalue())) as parts:
        assert json.loads(parts["svm.py"].item())["format"] == version
    before = model.decision_function(X + offset)
    model.dual_coef_, model.intercept_ = 2 * model.dual_coef_, 2 * model.intercept_
    assert_allclose(model.decision_function(X + offset), 2 * before, 0, 1e-4)
