"""γ by name."""

import numpy as np
import pytest

from svm import SVC
from test_svm import blobs
from tests.helpers import Sparse


def test_gamma_scale_counts_the_zeros_of_sparse_data():
    X, y = blobs(60, 400)
    X *= np.random.default_rng(1).random(X.shape) < 0.02
    assert SVC().fit(Sparse(X, 400), y).gamma_ == pytest.approx(1 / (400 * X.var()), rel=1e-12)


def test_gamma_by_name():
    X, y = blobs(d=3)
    assert SVC().fit(X, y).gamma_ == pytest.approx(1 / (3 * X.var()))
    assert SVC(gamma="auto").fit(X, y).gamma_ == 1 / 3


@pytest.mark.parametrize("shift", [0, 1e9])
def test_gamma_scale_is_exact_far_from_the_origin_and_ignores_rows_without_weight(shift):
    X, y = blobs()
    X += shift
    X[0], weight = 1e200, np.arange(60) > 0
    assert SVC().fit(X, y, weight).gamma_ == pytest.approx(1 / (2 * X[1:].var()), rel=1e-12)
