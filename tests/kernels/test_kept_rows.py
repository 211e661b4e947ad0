"""Kept rows change only the time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svm import SVC
from test_svm import blobs
from tests.helpers import CountingKernel, all_models, assert_classifier_is_optimal, small_blocks


def test_dear_values_are_computed_about_once_if_the_cache_holds_them():
    counts = {}
    for cache_size in 0, 200:
        kernel = CountingKernel(gamma=20.0)  # so nearly every row is a support vector
        with small_blocks(64):
            SVC(kernel=kernel, C=30, cache_size=cache_size).fit(*blobs(300))
        counts[cache_size] = kernel.count / 300**2
    assert counts[0] > 3 and counts[200] < 1.2


@pytest.mark.parametrize("cache_size", [0, 0.2, 200])
def test_wide_data_is_optimal_whether_the_cache_holds_none_some_or_all_of_k(cache_size):
    X, y = blobs(300, 250)
    with small_blocks(64):
        assert_classifier_is_optimal(SVC(cache_size=cache_size).fit(X, y), X, y)


@all_models
def test_kept_values_give_the_model_that_computed_values_give(Model):
    X, y = blobs(300, 250, classes=3)
    weight = np.arange(300) % 7  # some rows take no part
    with small_blocks(64):
        a, b = (Model(tol=1e-9, cache_size=size).fit(X, y, weight) for size in (0, 200))
    assert_allclose(a.objective_, b.objective_, rtol=1e-9)
    assert_allclose(a.intercept_, b.intercept_, atol=1e-7)
