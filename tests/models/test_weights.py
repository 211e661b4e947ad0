"""Weights of rows and of classes."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from svm import SVC
from test_svm import SEMIDEFINITE, blobs, examples, seeds
from tests.helpers import all_models, assert_classifier_is_optimal, output


@all_models
@examples(15)
@given(seed=seeds, kernel=st.sampled_from(SEMIDEFINITE), classes=st.integers(2, 4))
def test_an_integer_weight_repeats_the_row_and_zero_drops_it(Model, seed, kernel, classes):
    X, y = blobs(30, 2, classes, seed)
    weight = np.append([1, 2], np.random.default_rng(seed).integers(0, 4, 28))
    options = {"kernel": kernel, "tol": 1e-10} | (
        {"class_weight": "balanced"} if Model is SVC else {}
    )
    weighted = Model(**options).fit(X, y, sample_weight=weight)
    repeated = Model(**options).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(output(weighted, X), output(repeated, X), atol=1e-6)
    assert_array_equal(X[weighted.support_], weighted.support_vectors_)
    assert weight[weighted.support_].all()


def test_class_weight_scales_c():
    X, y = blobs(60, classes=3)
    y = np.minimum(y, 1)
    assert_classifier_is_optimal(SVC(class_weight={0: 5}).fit(X, y), X, y, np.where(y, 1, 5))
    balanced = SVC(class_weight="balanced").fit(X, y)
    assert_classifier_is_optimal(balanced, X, y, np.where(y, 0.75, 1.5))


def test_a_class_without_weight_is_dropped():
    X, y = blobs(classes=3)
    assert SVC().fit(X, y, sample_weight=y != 1).classes_.tolist() == [0, 2]
    assert SVC(class_weight={0: 0}).fit(X, y).classes_.tolist() == [1, 2]
