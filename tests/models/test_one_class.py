"""Outlier detection."""

import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from svm import OneClassSVM
from test_svm import (
    KERNELS,
    Dual,
    blobs,
    both_solvers,
    datasets,
    examples,
    kernel_matrix,
    kernel_parameters,
)
from tests.helpers import assert_model_solves, coefficients, small_blocks


@both_solvers
@examples(40)
@given(data=st.data(), rows=datasets(), nu=st.floats(1e-6, 1) | st.sampled_from([1e-6, 0.5, 1]))
def test_one_class_satisfies_kkt_conditions_and_nu_bounds_the_outliers(solver, data, rows, nu):
    X = rows[0]
    parameters = data.draw(st.sampled_from(KERNELS).flatmap(kernel_parameters))
    with small_blocks(data.draw(st.sampled_from([16, 2048]))):
        warnings.filterwarnings("ignore", "The kernel's values differ")  # rows may be 1e-9 apart
        model = OneClassSVM(nu=nu, solver=solver, **parameters).fit(X)
        n = len(X)
    dual = Dual(kernel_matrix(X, X, **parameters), np.ones(n), 1.0, 0.0, nu * n)
    assert_model_solves(model, dual, coefficients(model, n))
    assert (model.predict(X) == -1).sum() <= nu * n * (1 + 1e-12)
    assert len(model.support_) >= nu * n * (1 - 1e-12)


def test_one_class_finds_the_far_point():
    X = np.vstack([blobs(99)[0], [[3, 3]]])
    model = OneClassSVM(nu=0.1, gamma=0.05)
    assert model.fit_predict(X)[-1] == -1 and model.predict([[0.7, 0.7]]) == 1
    K = kernel_matrix(X, model.support_vectors_, "rbf", 0.05)
    assert_allclose(model.score_samples(X), K @ model.dual_coef_[0])
