"""A warm start changes only the number of steps."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import svm
from svm import SVC, SVR
from test_svm import blobs, both_solvers, datasets, examples, penalties, seeds
from tests.helpers import all_models, assert_classifier_is_optimal, output


@all_models
@both_solvers
def test_warm_start_continues_a_stopped_fit(Model, solver):
    X, y = blobs(150, classes=4)
    cold = Model(solver=solver, tol=1e-6).fit(X, y)
    warm = Model(solver=solver, tol=1e-6, warm_start=True, max_iter=np.min(cold.n_iter_) * 3 // 4)
    with pytest.warns(svm.ConvergenceWarning):
        warm.fit(X, y)
    warm.set_params(max_iter=-1).fit(X, y)
    assert np.sum(warm.n_iter_) < np.sum(cold.n_iter_)
    assert_allclose(output(warm, X), output(cold, X), atol=1e-4)


@pytest.mark.parametrize("distance", [0, 9])
def test_warm_start_moves_along_a_grid_of_c_in_fewer_steps(distance):
    X, y = blobs(400, 5)
    warm = SVC(warm_start=True)
    saved = 0
    X[:, 0] += distance * y
    for C in np.geomspace(0.5, 50, 12):
        saved += SVC(C=C).fit(X, y).n_iter_[0] - warm.set_params(C=C).fit(X, y).n_iter_[0]
        assert_classifier_is_optimal(warm, X, y)
    assert saved > 0


@pytest.mark.parametrize("factor", [0.5, 2])
def test_warm_start_scales_the_last_answer_with_c(factor):
    X, y = blobs()
    model = SVC(C=1e-3, warm_start=True).fit(X, y)  # so small that every α is C
    assert model.set_params(C=1e-3 * factor).fit(X, y).n_iter_ == 0


@examples(60)
@example(seed=30, first=1000, then=0.03)
@given(seed=seeds, first=st.sampled_from([0.07, 3, 1000]), then=st.sampled_from([0.01, 0.03]))
def test_b_is_the_same_from_a_warm_start_even_with_no_free_support_vector(seed, first, then):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(12, 2))
    y = X[:, 0] * 3 + rng.normal(size=12)
    weight = rng.integers(1, 3, 12)
    warm = SVR(C=first, tol=1e-9, warm_start=True).fit(X, y, weight)
    warm.set_params(C=then).fit(X, y, weight)
    assert_allclose(warm.intercept_, SVR(C=then, tol=1e-9).fit(X, y, weight).intercept_, atol=1e-7)


@both_solvers
@examples(30)
@given(first=datasets(), second=datasets(), C=penalties, then=penalties)
def test_warm_start_on_other_data_is_still_optimal(solver, first, second, C, then):
    model = SVC(C=C, gamma=0.5, solver=solver, warm_start=True).fit(*first)
    assert_classifier_is_optimal(model.set_params(C=then).fit(*second), *second)
