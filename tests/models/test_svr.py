"""Regression."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import svm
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


@pytest.mark.filterwarnings("ignore:epsilon=.* is so wide")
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


def wave(unit):
    X = np.random.default_rng(0).normal(size=(1000, 3))
    return X, unit * (np.sin(X[:, 0]) + X[:, 1] / 2)


@pytest.mark.parametrize("unit", [1e-30, 1e-4, 0.01, 0.24, 0.25, 1, 119, 122, 1e4, 1e15, 1e30])
def test_the_defaults_fit_targets_in_any_unit(unit):
    X, y = wave(unit)
    model = SVR().fit(X, y)
    is_ordinary = 0.2 <= y.std() <= 100
    assert model.score(X, y) > (0.8 if is_ordinary else 0.95)
    expected = (1, 0.1) if is_ordinary else (y.std(), y.std() / 10)
    assert (model.C_, model.epsilon_) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("unit", [1e-4, 1e-12])
def test_tol_follows_small_targets(unit):
    X, y = wave(unit)
    model = SVR(C=unit, epsilon=unit / 10).fit(X, y)
    assert model.score(X, y) > 0.95 and model.kkt_violation_[0] <= 1e-3 * y.std()
    assert svm.tune(SVR(), X, y, {"C": [unit], "epsilon": [unit / 10]}).score(X, y) > 0.95


def test_a_tube_that_holds_every_target_is_named_unless_they_are_all_alike():
    X, y = wave(0.01)
    with pytest.warns(UserWarning, match="epsilon=0.1 is so wide") as caught:
        SVR(epsilon=0.1).fit(X, y)
        svm.tune(SVR(epsilon=0.1), X, y, {"C": [1]})
    assert [w.filename for w in caught] == [__file__] * 2
    assert_allclose(SVR(epsilon=0.1).fit(X, np.full(1000, 7)).predict(X), 7)


def test_regression_by_hand():
    model = SVR(kernel="linear", C=10, epsilon=1, tol=1e-10).fit([[0], [2], [4]], [0, 4, 8])
    assert_allclose(model.predict([[0], [4]]), [1, 7])  # the flattest line inside the tube
    assert model.score([[0], [2], [4]], [0, 4, 8]) == pytest.approx(1 - 2 / 32)
