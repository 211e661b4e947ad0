"""The classifier, for two classes and for more."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from svm import SVC
from test_svm import (
    all_kernels,
    assert_same_w,
    blobs,
    both_solvers,
    convex_kernels,
    datasets,
    examples,
    kernel_matrix,
    kernel_parameters,
    penalties,
    seeds,
)
from tests.helpers import assert_classifier_is_optimal, coefficients


@both_solvers
@all_kernels
@examples(15)
@given(data=st.data(), rows=datasets(), C=penalties)
def test_classifier_is_optimal(solver, kernel, data, rows, C):
    model = SVC(C=C, solver=solver, **data.draw(kernel_parameters(kernel))).fit(*rows)
    assert_classifier_is_optimal(model, *rows)


@both_solvers
@convex_kernels
@examples(10)
@given(data=st.data(), rows=datasets(), C=penalties, seed=seeds, flip=st.sampled_from([1, -1]))
def test_permuting_rows_keeps_w_and_flipping_labels_negates_it(
    solver, kernel, data, rows, C, seed, flip
):
    X, y = rows
    parameters = data.draw(kernel_parameters(kernel))
    order = np.random.default_rng(seed).permutation(len(y))
    a = SVC(C=C, solver=solver, **parameters).fit(X, y)
    b = SVC(C=C, solver=solver, **parameters).fit(X[order], flip * y[order])
    betas = coefficients(a, len(y)), flip * coefficients(b, len(y))[order.argsort()]
    assert_same_w(kernel_matrix(X, X, **parameters), *betas, [a.duality_gap_, b.duality_gap_])


@both_solvers
def test_flipping_labels_negates_the_decision_function(solver):
    X, y = blobs()
    a, b = (SVC(solver=solver, tol=1e-10).fit(X, labels) for labels in (y, 1 - y))
    assert_allclose(a.decision_function(X), -b.decision_function(X), atol=1e-8)


def test_attributes_have_the_shapes_and_signs_of_scikit_learn():
    X, y = [[2, 0], [0, 0], [-3, 0], [0, 2]], ["b", "a", "a", "b"]
    model = SVC(kernel="linear", C=10, tol=1e-10).fit(X, y)
    assert model.support_.tolist() == [1, 0, 3] and model.n_support_.tolist() == [1, 2]
    assert_array_equal(model.support_vectors_, [[0, 0], [2, 0], [0, 2]])
    assert_allclose(model.dual_coef_, [[-1, 0.5, 0.5]])
    assert_allclose(model.coef_, [[1, 1]])
    assert_allclose(model.intercept_, [-1])
    assert model.predict(X).tolist() == y
    assert model.score(X, ["b", "a", "a", "a"], sample_weight=[1, 1, 1, 2]) == 0.6
    assert repr(model) == "SVC(C=10, kernel='linear', tol=1e-10)"
    assert not hasattr(model.set_params(kernel="rbf").fit(X, y), "coef_")


def test_an_exact_tie_goes_where_libsvm_sends_it():
    model = SVC(kernel="linear", break_ties=False)
    assert model.fit([[-1], [1]], [0, 1]).predict([[0]]) == 1
    assert model.fit([[-1], [1], [9]], [0, 1, 2]).predict([[0]]) == 1


@convex_kernels
@examples(5)
@given(k=st.integers(3, 5), seed=seeds)
def test_each_pair_of_classes_is_the_two_class_model(kernel, k, seed):
    X, y = blobs(40, 3, k, seed)
    options = {"kernel": kernel, "gamma": 0.5, "tol": 1e-10}
    model = SVC(decision_function_shape="ovo", **options).fit(X, y)
    assert_array_equal(y[model.support_], np.repeat(range(k), model.n_support_))
    for column, (a, b) in enumerate(itertools.combinations(range(k), 2)):
        rows = (y == a) | (y == b)
        f = SVC(**options).fit(X[rows], y[rows] == a).decision_function(X)
        assert_allclose(model.decision_function(X)[:, column], f, atol=1e-6)
        of_a, of_b = y[model.support_] == a, y[model.support_] == b
        beta = of_a * model.dual_coef_[b - 1] + of_b * model.dual_coef_[a]
        K = kernel_matrix(X, model.support_vectors_, kernel, 0.5)
        assert_allclose(K @ beta + model.intercept_[column], f, atol=1e-6)


def test_predict_is_the_vote_with_ties_broken_by_the_decision_function():
    X, y = blobs(60, 2, 5)
    Z = 3 * blobs(2000)[0]
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    votes, lead = np.zeros((2, 2000, 5))
    pairs = itertools.combinations(range(5), 2)
    for f, (a, b) in zip(model.decision_function(Z).T, pairs, strict=True):
        votes[range(2000), np.where(f > 0, a, b)] += 1
        lead[:, a], lead[:, b] = lead[:, a] + f, lead[:, b] - f
    scores = model.set_params(decision_function_shape="ovr").decision_function(Z)
    assert_array_equal(scores.round(), votes)
    assert_array_equal(model.predict(Z), scores.argmax(axis=1))
    assert_array_equal(model.predict(Z), np.lexsort((lead, votes))[:, -1])
    assert_array_equal(model.set_params(break_ties=False).predict(Z), votes.argmax(axis=1))
    assert (votes.argmax(axis=1) != scores.argmax(axis=1)).any()
