"""Regression."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from svm import SVR
from test_svm import (
    KERNELS,
    Dual,
    both_solvers,
    datasets,
    examples,
    kernel_matrix,
    kernel_parameters,
    penalties,
)
from tests.helpers import assert_model_solves, coefficients, small_blocks


@both_solvers
@examples(30)
@given(data=st.data(), rows=datasets(), C=penalties, epsilon=st.sampled_from([0, 0.1, 0.5, 9]))
def test_regression_satisfies_kkt_conditions(solver, data, rows, C, epsilon):
    X = rows[0]
    parameters = data.draw(st.sampled_from(KERNELS).flatmap(kernel_parameters))
    y = np.sin(X[:, 0]) + rows[1] / 3
    with small_blocks(data.draw(st.sampled_from([16, 2048]))):
        model = SVR(C=C, epsilon=epsilon, solver=solver, **parameters).fit(X, y)
    K = kernel_matrix(X, X, **parameters)
    beta = coefficients(model, len(y))
    sign = np.repeat([1, -1], len(y))
    alpha = np.maximum(np.concatenate([beta, -beta]), 0)
    dual = Dual(np.tile(K, (2, 2)), sign, C, epsilon - sign * np.tile(y, 2))
    assert_model_solves(model, dual, alpha)
    f = K @ beta + model.intercept_
    assert (abs(model.predict(X) - f) <= dual.rounding(alpha)[: len(y)] + 1e-15 * abs(f)).all()


def test_regression_by_hand():
    model = SVR(kernel="linear", C=10, epsilon=1, tol=1e-10).fit([[0], [2], [4]], [0, 4, 8])
    assert_allclose(model.predict([[0], [4]]), [1, 7])  # the flattest line inside the tube
    assert model.score([[0], [2], [4]], [0, 4, 8]) == pytest.approx(1 - 2 / 32)
