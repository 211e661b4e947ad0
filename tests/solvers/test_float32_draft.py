"""A draft in float32 has no say in the proof."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svm import OneClassSVM
from svm_estimators.kernels.sweep_routes import DenseRoute
from test_svm import blobs, examples, quietly
from tests.helpers import (
    all_models,
    assert_tells_the_truth,
    awkward_tables,
    progress_of,
    small_blocks,
)


@all_models
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@examples(20)
@given(
    table=awkward_tables(),
    C=st.sampled_from([0.1, 10, 1e4, 1e7]),
    tol=st.sampled_from([0.1, 1e-3, 1e-9]),
)
def test_a_drafted_fit_has_the_certificate_of_float64(Model, kernel, table, C, tol):
    X, y, gamma = table
    model = Model(kernel=kernel, gamma=gamma, coef0=1, degree=2, tol=tol, max_iter=50_000)
    if Model is not OneClassSVM:
        model.set_params(C=C)
    with small_blocks(32):
        quietly(model.fit, X, y)
    assert_tells_the_truth(model, X, y)


@all_models
@pytest.mark.parametrize(("kernel", "filled"), [("rbf", 1), ("rbf", 0.15), ("poly", 1)])
def test_a_large_fit_is_drafted_and_optimal(Model, kernel, filled):
    X, y = blobs(1500, 150 if filled == 1 else 900)
    X *= np.random.default_rng(1).random(X.shape) < filled
    model = Model(kernel=kernel, coef0=1, verbose=True)
    assert any("drafting" in line for line in progress_of(model.fit, X, y))
    assert model.fit_status_ == 0
    assert_tells_the_truth(model, X, y)


@all_models
def test_the_proof_notices_a_draft_whose_values_are_far_worse_than_they_should_be(Model):
    """In float32 one support vector sits where f needs none, so screening alone would miss it."""
    X, y = blobs(300)
    support = Model(gamma=0.5).fit(X, y).support_
    hidden = support[0]
    safe = np.setdiff1d(np.flatnonzero(y == y[hidden]), support)[0]

    def spoilt(route, points):
        error = np.random.default_rng(0).normal(0, 1e-3, points.centred.shape)
        centred = (points.centred + error).astype(np.float32)
        centred[hidden] = centred[safe]
        centred.flags.writeable = False
        return points._replace(centred=centred, halves=-0.5 * (centred**2).sum(axis=1))

    with small_blocks(64), mock.patch.object(DenseRoute, "in_float32", spoilt):
        model = Model(gamma=0.5).fit(X, y)
    assert_tells_the_truth(model, X, y)
