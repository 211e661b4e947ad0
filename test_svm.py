"""Tests of svm.py. Run them with `pytest`; they need only requirements.txt.

The examples are the same on every run. For 50 times as many, and others:

    SVM_TEST_SCALE=50 pytest --hypothesis-seed=1
"""

import contextlib
import copy
import doctest
import inspect
import io
import itertools
import json
import os
import pickle
import re
import stat
import sys
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

if __package__:  # the two files were copied into a package
    from . import svm
else:
    import svm

SVC, SVR, OneClassSVM = svm.SVC, svm.SVR, svm.OneClassSVM

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
SCALE = int(os.environ.get("SVM_TEST_SCALE", 1))
SEMIDEFINITE = ["linear", "poly", "rbf"]
KERNELS = [*SEMIDEFINITE, "sigmoid"]
SOLVE = {"smo": svm.solve_smo, "pgd": svm.solve_pgd}
both_solvers = pytest.mark.parametrize("solver", SOLVE)
all_kernels = pytest.mark.parametrize("kernel", KERNELS)
convex_kernels = pytest.mark.parametrize("kernel", SEMIDEFINITE)
all_models = pytest.mark.parametrize("Model", [SVC, SVR, OneClassSVM])
few_and_many_pairs = pytest.mark.parametrize("k", [3, 5])  # which take different routes


def examples(n):
    return settings(
        max_examples=n * SCALE,
        derandomize=SCALE == 1,
        deadline=None,
        database=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


# ==================================================================================================
# Oracles: slow, obvious, in terms of α, and sharing no code with svm.py
# ==================================================================================================


def kernel_matrix(X, Z, kernel, gamma, degree=3, coef0=0.0):
    X = np.asarray(X, float)
    Z = np.asarray(Z, float)
    if kernel == "rbf":
        return np.exp(-gamma * np.array([((Z - x) ** 2).sum(axis=1) for x in X]))
    s = gamma * (X @ Z.T) + coef0
    return {"linear": X @ Z.T, "poly": s**degree, "sigmoid": np.tanh(s)}[kernel]


class Dual(NamedTuple):
    """minimise ½ αᵀQα + pᵀα subject to yᵀα = delta and 0 ≤ α ≤ C."""

    K: np.ndarray
    y: np.ndarray
    C: np.ndarray | float
    p: np.ndarray | float = -1.0
    delta: float = 0.0

    def gradient(self, alpha):
        return (np.outer(self.y, self.y) * self.K) @ alpha + self.p

    def objective(self, alpha):
        return alpha @ (self.gradient(alpha) + self.p) / 2

    def violation(self, alpha):
        wish, grows, shrinks = -self.y * self.gradient(alpha), alpha < self.C, alpha > 0
        up, low = np.where(self.y > 0, [grows, shrinks], [shrinks, grows])
        return max(wish[up].max(initial=-np.inf) - wish[low].min(initial=np.inf), 0)

    def primal(self, alpha, b):
        """½‖w‖² + Σ Cξ + Δb, which is minus the dual objective at the optimum."""
        slack = np.maximum(0, -(self.gradient(alpha) + self.y * b))
        return alpha @ (self.gradient(alpha) - self.p) / 2 + np.sum(self.C * slack) + self.delta * b

    def rounding(self, alpha):
        """A bound on what float64 can lose in one entry of the gradient."""
        return 1e-13 * (abs(self.K).max() * alpha.sum() + np.max(abs(self.p)))

    def assert_feasible(self, alpha):
        assert (alpha >= 0).all() and (alpha <= self.C).all()
        assert abs(self.y @ alpha - self.delta) <= 1e-11 * max(alpha.sum(), np.min(self.C))

    def assert_optimal(self, alpha, b, tol):
        """The KKT conditions. For a classifier, `margin` is y f(x) − 1."""
        self.assert_feasible(alpha)
        margin, tol = self.gradient(alpha) + self.y * b, tol + self.rounding(alpha)
        assert (margin[alpha < self.C] >= -tol).all()
        assert (margin[alpha > 0] <= tol).all()

    def assert_certified(self, alpha, b, objective, violation, gap):
        noise = self.rounding(alpha)
        total = noise * np.sum(self.C * np.ones(len(alpha)))
        assert violation == pytest.approx(self.violation(alpha), abs=2 * noise)
        assert objective == pytest.approx(self.objective(alpha), abs=total)
        assert gap == pytest.approx(self.primal(alpha, b) + self.objective(alpha), abs=4 * total)


def coefficients(model, n):
    beta = np.zeros(n)
    beta[model.support_] = model.dual_coef_[0]
    return beta


def assert_model_solves(model, dual, alpha, k=0):
    b, report = model.intercept_[k], (model.objective_, model.kkt_violation_, model.duality_gap_)
    dual.assert_optimal(alpha, b, model.tol)
    dual.assert_certified(alpha, b, *(values[k] for values in report))


def assert_classifier_is_optimal(model, X, y, C=None):
    K = kernel_matrix(X, X, model.kernel, model.gamma_, model.degree, model.coef0)
    beta = coefficients(model, len(X))
    sign = np.where(y == np.max(y), 1, -1)
    dual = Dual(K, sign, model.C if C is None else C)
    assert_model_solves(model, dual, sign * beta)
    f = K @ beta + model.intercept_
    assert_allclose(model.decision_function(X), f, rtol=0, atol=dual.rounding(abs(beta)))


def assert_every_pair_is_optimal(model, X, y, C):
    """For three classes or more, labelled 0, 1, … A row whose C is zero takes no part."""
    K = kernel_matrix(X, X, model.kernel, model.gamma_, model.degree, model.coef0)
    coef = np.zeros((y.max(), len(y)))
    coef[:, model.support_] = model.dual_coef_
    assert not coef[:, C == 0].any()
    for k, (a, b) in enumerate(itertools.combinations(range(y.max() + 1), 2)):
        rows = ((y == a) | (y == b)) & (C > 0)
        dual = Dual(K[np.ix_(rows, rows)], np.where(y == a, 1, -1)[rows], C[rows])
        assert_model_solves(model, dual, np.where(y == a, coef[b - 1], -coef[a])[rows], k)


def assert_same_w(K, beta, other, gaps):
    """A duality gap bounds ½‖w − w*‖², so it also bounds how far apart two answers can be."""
    noise = 1e-13 * (abs(K).max() * (abs(beta).sum() + abs(other).sum()) + 1)
    noise *= abs(beta).sum() + abs(other).sum()
    assert (beta - other) @ K @ (beta - other) <= 4 * np.sum(gaps) + noise


# ==================================================================================================
# Data
# ==================================================================================================

coordinates = st.floats(-2, 2) | st.integers(-2, 2).map(float)
penalties = st.sampled_from([1e-3, 1.0, 1e4]) | st.floats(-3, 4).map(lambda e: 10**e)
seeds = st.integers(0, 2**32 - 1)


def kernel_parameters(kernel):
    choices = {"gamma": st.floats(0.01, 1), "degree": st.integers(1, 3), "coef0": st.floats(0, 1)}
    return st.fixed_dictionaries({"kernel": st.just(kernel), **choices})


@st.composite
def datasets(draw):
    """From two points on a line to 1:100 classes, with repeats under one label or under both."""
    style = draw(st.sampled_from(["drawn", "random", "1:100"]))
    d = draw(st.integers(1, 4))
    n = 101 if style == "1:100" else draw(st.integers(2, 24))
    X = np.random.default_rng(draw(seeds)).uniform(-2, 2, (n, d))
    if style == "drawn":
        X = draw(arrays(float, (n, d), elements=coordinates))
    y = np.where(draw(arrays(bool, n, fill=st.nothing())), 1, -1) if n < 101 else -np.ones(n, int)
    y[:2] = 1, -1
    for i, j in draw(st.lists(st.tuples(st.integers(0, n - 1), st.integers(0, n - 1)), max_size=3)):
        X[i] = X[j]
    return X, y


@st.composite
def duals(draw, kernel):
    """A classifier's dual, or one with any p, a bound per variable and any feasible Δ."""
    X, y = draw(datasets())
    C = draw(penalties)
    K = kernel_matrix(X, X, **draw(kernel_parameters(kernel)))
    if draw(st.booleans()):
        return Dual(K, y, C)
    rng = np.random.default_rng(draw(seeds))
    share = draw(st.integers(0, 20)) / 20
    C = C * rng.choice([0, 0.5, 1, 1.7], len(y))
    delta = share * C[y > 0].sum() - (1 - share) * C[y < 0].sum()
    return Dual(K, y, C, rng.normal(size=len(y)), delta)


def solve(solver, dual, **options):
    return SOLVE[solver](dual.K, dual.y, dual.C, p=dual.p, delta=dual.delta, **options)


def blobs(n=60, d=2, classes=2, seed=0):
    """Overlapping Gaussian classes, labelled 0, 1, …"""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    return rng.normal(size=(n, d)) + 1.5 * np.eye(max(classes, d))[y, :d], y


def small_blocks(size=8):
    """Sends a few dozen rows down the route of a large problem: drafts, samples, shrinking and
    blocks of about `size` variables. A size of 2048 changes nothing."""
    if size == 2048:
        return contextlib.nullcontext()
    return mock.patch.multiple(
        svm,
        _ONE_BLOCK=size // 4,
        _BLOCK_BYTES=8 * size**2,
        _NEWCOMERS=max(size // 6, 2),
        _WATCHED=size // 2,
        _FIRST_SAMPLE=3 * size,
        _VECTOR_STEPS=size // 2,
        _DRAFT_WORK=0,
        _LESSON_WORK=0,
        _LINEAR_DRAFT=size,
        _FIRST_TRY=0,
        _SMALL_PAIR=size // 2,
        _CLASS_RUN=size // 4,
        _LARGE_PROBLEM=2 * size,
        _WHOLE_GRAM=size,
        _TILE_PANELS=4,
    )


def progress_of(fit, *data):
    """Every line that a verbose fit can print, by a clock that always says that it is time."""
    with (
        mock.patch("time.monotonic", side_effect=itertools.count(0, 10)),
        contextlib.redirect_stderr(io.StringIO()) as printed,
    ):
        fit(*data)
    return printed.getvalue().splitlines()


def output(model, X):
    return model.predict(X) if isinstance(model, SVR) else model.decision_function(X)


def overlap(A, B):
    return [[len(set(a) & set(b)) for b in B] for a in A]


class Sparse:
    """As much of a SciPy matrix as svm.py uses. A's columns are spread over `width` columns."""

    has_canonical_format = True

    def __init__(self, A, width=2**24):
        self.A = A
        rows, columns = np.nonzero(A)
        self.indptr = rows.searchsorted(np.arange(len(A) + 1))
        self.indices = columns * (width // A.shape[1])
        self.data = A[rows, columns]
        self.shape = len(A), width

    def tocsr(self):
        return self

    def __getitem__(self, rows):
        return Sparse(self.A[rows], self.shape[1])


@st.composite
def wild_tables(draw, n=200):
    """Positive rows of any scale: plain, heavy-tailed, or with one wild cell."""
    rng = np.random.default_rng(draw(seeds))
    style = draw(st.sampled_from(["plain", "tail", "cell"]))
    X = rng.lognormal(0, 2, (n, 3)) if style == "tail" else 1 + abs(rng.normal(size=(n, 3)))
    if style == "cell":
        X[draw(st.integers(0, n - 1)), 0] *= 10.0 ** draw(st.integers(2, 8))
    return X * 10.0 ** draw(st.integers(-8, 4))


def quietly(fit, *data):
    """A wild row's own g can be too inexact to prove, and the fit rightly warns of that."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svm.ConvergenceWarning)
        return fit(*data)


# ==================================================================================================
# The lesson
# ==================================================================================================


@both_solvers
@convex_kernels
@examples(10)
@given(rows=datasets(), C=st.sampled_from([0.01, 1, 10]))
def test_the_simple_classifier_closes_the_duality_gap(solver, kernel, rows, C):
    X, y = rows
    model = svm.SimpleSVC(kernel, C, 0.3, solver).fit(X, y)
    vectors = model.support_vectors_
    f = kernel_matrix(X, vectors, kernel, 0.3) @ model.beta + model.b
    assert_allclose(model.decision_function(X), f, atol=1e-9)
    w_squared = model.beta @ kernel_matrix(vectors, vectors, kernel, 0.3) @ model.beta
    primal = w_squared / 2 + C * np.maximum(0, 1 - y * f).sum()
    assert primal == pytest.approx(abs(model.beta).sum() - w_squared / 2, abs=1e-6 * C * len(y))


def test_the_simple_classifier_has_a_w_only_with_the_linear_kernel():
    X, y = blobs()
    model = svm.SimpleSVC("linear").fit(X, 2 * y - 1)
    assert_allclose(X @ model.w + model.b, model.decision_function(X), atol=1e-12)
    assert_array_equal(model.predict(X), np.sign(X @ model.w + model.b))
    assert not hasattr(svm.SimpleSVC().fit(X, 2 * y - 1), "w")


def test_the_lessons_gram_matrix_takes_a_kernel_by_name():
    X = blobs()[0]
    assert_allclose(svm._gram(("rbf", 0.5, 3, 0), X, X), kernel_matrix(X, X, "rbf", 0.5))


@pytest.mark.parametrize("descent", ["plain", "accelerated"])
def test_the_lessons_descents_solve_a_one_class_problem_from_zeros(descent):
    X = blobs(20)[0]
    K = kernel_matrix(X, X, "rbf", 0.5)
    dual = svm._one_class_dual(np.ones(20), 0.3)
    if descent == "plain":
        checks = svm._plain_descent(K, dual, np.zeros(20), step=0.1)
    else:
        checks = svm._accelerated_descent(K, dual, np.zeros(20))
    answer = svm._judge(checks, dual, svm._Stop(1e-4, 100_000))
    Dual(K, np.ones(20), 1.0, 0.0, 6.0).assert_optimal(answer.beta, answer.b, 1e-4)


TWO = [[0, 0], [1, 1]]
LESSON_MISTAKES = {
    r"only \+1 and -1.*got \[0. 1.\]": lambda: svm.SimpleSVC().fit(TWO, [0, 1]),
    "Need a kernel in .*'RBF'": lambda: svm.SimpleSVC("RBF").fit(TWO, [-1, 1]),
    "gamma ≥ 0.*gamma=-1": lambda: svm.SimpleSVC(gamma=-1).fit(TWO, [-1, 1]),
    "C must not be negative": lambda: svm.SimpleSVC(C=-1).fit(TWO, [-1, 1]),
    "solver must be": lambda: svm.SimpleSVC(solver="newton").fit(TWO, [-1, 1]),
    "Need tables": lambda: svm.SimpleSVC().fit([0, 1], [-1, 1]),
    "of one width": lambda: svm.SimpleSVC().fit(TWO, [-1, 1]).predict([[0, 0, 0]]),
    "K must be finite": lambda: svm.SimpleSVC().fit([[0], [np.nan]], [-1, 1]),
    "NaN": lambda: svm.SimpleSVC().fit(TWO, [-1, 1]).predict([[0, np.nan]]),
    "each of the 3 variables": lambda: svm.SimpleSVC().fit(TWO, [-1, 1, 1]),
    "each of the 4 variables": lambda: svm._solve(
        np.eye(2), svm._regression_dual(np.ones(2), np.ones(2), 0.1)
    ),
    "nu must be": lambda: svm._one_class_dual(np.ones(2), nu=1.5),
}


@pytest.mark.parametrize("message", LESSON_MISTAKES)
def test_a_students_mistake_gets_an_error_that_names_it(message):
    with pytest.raises(ValueError, match=message):
        LESSON_MISTAKES[message]()


# ==================================================================================================
# Kernels
# ==================================================================================================


@all_kernels
@examples(25)
@given(data=st.data(), size=st.sampled_from([16, 2048]))
def test_gram_matches_the_formula(kernel, data, size):
    X, _ = data.draw(datasets())
    parameters = data.draw(kernel_parameters(kernel))
    Z = data.draw(arrays(float, (7, X.shape[1]), elements=coordinates))
    with small_blocks(size):
        K = svm.gram(X, Z, **parameters)
    assert_allclose(K, kernel_matrix(X, Z, **parameters), 1e-12, 1e-12)


@all_kernels
@examples(25)
@given(data=st.data())
def test_gram_is_symmetric_and_semidefinite_where_it_should_be(kernel, data):
    K = svm.gram(data.draw(datasets())[0], **data.draw(kernel_parameters(kernel)))
    assert_array_equal(K, K.T)
    if kernel in SEMIDEFINITE:
        assert np.linalg.eigvalsh(K).min() >= -1e-13 * len(K) * max(K.max(), 1)


@pytest.mark.parametrize("shift", [0, 1e4, 1e9])
def test_rbf_has_twelve_digits_at_every_size_and_far_from_the_origin(shift):
    X = np.linspace(0, 16, 700)[:, None] * [1, -1] + shift
    assert_allclose(svm.gram(X[:90], X, gamma=1), kernel_matrix(X[:90], X, "rbf", 1), rtol=1e-12)


@all_kernels
def test_a_large_gram_matrix_is_exactly_symmetric(kernel):
    X = blobs(300, 5)[0] * 4
    K = svm.gram(X, kernel=kernel, gamma=2)
    assert_array_equal(K, K.T)
    assert_allclose(K, kernel_matrix(X, X, kernel, 2), 1e-11, 1e-11)


def test_gram_defaults_to_rbf_with_gamma_one_over_the_features():
    assert svm.gram([[0, 0]], [[2, 0]])[0, 0] == pytest.approx(np.exp(-2), rel=1e-14)


# ==================================================================================================
# The projection
# ==================================================================================================


@examples(100)
@given(dual=duals("linear"), seed=seeds, size=st.sampled_from([1e-3, 1, 1e3, 1e9, 1e99]))
def test_projection_is_feasible_idempotent_and_nearest(dual, seed, size):
    def project(v):
        return svm.project(v, dual.y, dual.C, dual.delta)

    v = size * np.random.default_rng(seed).normal(size=len(dual.y))
    alpha = project(v)
    noise = 1e-12 * max(size, np.max(dual.C))
    dual.assert_feasible(alpha)
    assert_allclose(project(alpha), alpha, rtol=0, atol=noise)
    distance = dual._replace(K=np.eye(len(v)), p=-v)  # its objective is ½‖α − v‖² − ½‖v‖²
    assert distance.violation(alpha) <= noise


def test_projection_by_hand():
    assert_allclose(svm.project([3, 1, 0], [1, -1, -1], 2), [2, 1.5, 0.5])
    assert_allclose(svm.project([5, -5, 0], [1, 1, 1], np.inf, delta=7), [6, 0, 1])


# ==================================================================================================
# Both solvers
# ==================================================================================================


@both_solvers
@all_kernels
@examples(30)
@given(data=st.data())
def test_solution_satisfies_kkt_conditions_and_reports_the_truth(solver, kernel, data):
    dual = data.draw(duals(kernel))
    s = solve(solver, dual)
    assert s.converged
    dual.assert_optimal(s.alpha, s.b, 1e-3)
    dual.assert_certified(s.alpha, s.b, s.objective, s.kkt_violation, s.duality_gap)
    arguments = dual.K, dual.y, s.alpha, dual.C, dual.p
    assert svm.recover_b(*arguments) == pytest.approx(s.b)
    assert svm.kkt_violation(*arguments) == pytest.approx(s.kkt_violation)


@convex_kernels
@examples(20)
@given(data=st.data())
def test_solvers_agree_within_their_gaps(kernel, data):
    dual = data.draw(duals(kernel))
    a = solve("smo", dual)
    b = solve("pgd", dual)
    noise = dual.rounding(a.alpha + b.alpha) * (a.alpha + b.alpha).sum()
    assert -b.duality_gap - noise <= a.objective - b.objective <= a.duality_gap + noise
    assert_same_w(dual.K, dual.y * a.alpha, dual.y * b.alpha, [a.duality_gap, b.duality_gap])


@both_solvers
@examples(30)
@given(dual=duals("rbf"), steps=st.integers(0, 12))
def test_every_iterate_is_feasible_and_truthfully_reported(solver, dual, steps):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        s = solve(solver, dual, max_iter=steps)
    dual.assert_feasible(s.alpha)
    dual.assert_certified(s.alpha, s.b, s.objective, s.kkt_violation, s.duality_gap)
    assert s.n_iter <= steps and s.converged == (s.kkt_violation <= 1e-3)
    assert [w.category for w in caught] == [svm.ConvergenceWarning] * (not s.converged)


@both_solvers
@pytest.mark.parametrize(
    ("X", "y", "C", "alpha", "w", "b"),
    [
        ([[0], [2]], [-1, 1], 10, [0.5, 0.5], [1], -1),
        ([[0], [2], [5]], [-1, 1, 1], np.inf, [0.5, 0.5, 0], [1], -1),
        ([[0, 0], [2, 0], [0, 2]], [-1, 1, 1], 10, [1, 0.5, 0.5], [1, 1], -1),
        ([[0], [2]], [-1, 1], 0.1, [0.1, 0.1], [0.2], -0.2),  # none free: b is in [−1, 0.6]
        ([[0], [2], [0.5]], [-1, 1, 1], [9, 9, 0.1], [0.575, 0.475, 0.1], [1], -1),  # one bounded
    ],
)
def test_problems_solved_by_hand(solver, X, y, C, alpha, w, b):
    s = SOLVE[solver](svm.gram(X, kernel="linear"), y, C, tol=1e-10)
    assert_allclose(s.alpha, alpha, atol=1e-8)
    assert_allclose(svm.recover_w(X, y, s.alpha), w, atol=1e-8)
    assert s.b == pytest.approx(b)


@both_solvers
def test_xor_by_hand(solver):
    K = svm.gram([[1, 1], [-1, -1], [1, -1], [-1, 1]], kernel="poly", gamma=1, degree=2, coef0=1)
    assert_allclose(SOLVE[solver](K, [1, 1, -1, -1], np.inf, tol=1e-10).alpha, 1 / 8)


@both_solvers
def test_tight_tolerance_is_reached_and_a_restart_from_it_is_free(solver):
    X, y = blobs()
    dual = Dual(kernel_matrix(X, X, "rbf", 0.5), 2 * y - 1, 1.0)
    seen = []
    s = solve(solver, dual, tol=1e-10, callback=lambda *row: seen.append(row))
    dual.assert_optimal(s.alpha, s.b, 1e-10)
    assert_array_equal(s.history, seen)
    assert seen[-1] == (s.n_iter, s.objective, s.kkt_violation)
    assert solve(solver, dual, alpha0=s.alpha).n_iter == 0


@both_solvers
@examples(20)
@given(dual=duals("rbf"))
def test_a_trace_has_every_step_and_changes_nothing(solver, dual):
    plain = solve(solver, dual)
    traced = solve(solver, dual, trace=True)
    assert plain.alphas is None and traced.alphas.shape == (plain.n_iter + 1, len(dual.y))
    assert_array_equal(traced.alphas[-1], plain.alpha)
    for k in {0, min(1, plain.n_iter), min(7, plain.n_iter)}:
        stopped = quietly(lambda k=k: solve(solver, dual, max_iter=k))
        assert_allclose(traced.alphas[k], stopped.alpha, rtol=0, atol=1e-12 * np.max(dual.C))


def test_each_traced_step_of_smo_moves_one_pair():
    X, y = blobs()
    alphas = svm.solve_smo(svm.gram(X), 2 * y - 1, trace=True).alphas
    assert len(alphas) > 20 and (np.count_nonzero(np.diff(alphas, axis=0), axis=1) == 2).all()


@both_solvers
def test_a_trace_past_the_memory_limit_is_refused(solver):
    X, y = blobs()
    K = svm.gram(X)
    with mock.patch.object(svm, "_MAX_BYTES", 5000), pytest.raises(ValueError, match="trace=True"):
        SOLVE[solver](K, 2 * y - 1, trace=True)


@examples(30)
@given(seed=seeds)
def test_smo_takes_the_partner_with_the_greatest_gain(seed):
    rng = np.random.default_rng(seed)
    y = np.array([1] + [-1] * 9)
    X = rng.normal(size=(10, 3))
    dual = Dual(X @ X.T, y, np.inf, -rng.uniform(1, 2, 10))
    pairs = np.eye(10)[0] + np.eye(10)[1:]
    line_minima = [e * -(dual.p @ e) / (e @ (dual.gradient(e) - dual.p)) for e in pairs]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svm.ConvergenceWarning)
        first_step = solve("smo", dual._replace(C=1e12), max_iter=1).alpha
    assert_allclose(first_step, min(line_minima, key=dual.objective), rtol=1e-7)


def test_a_fixed_step_is_plain_projected_descent_and_momentum_beats_it():
    X, y = blobs()
    dual = Dual(kernel_matrix(X, X, "rbf", 0.5), 2 * y - 1, 1.0)
    alpha = np.zeros(60)
    for _ in range(5):
        alpha = svm.project(alpha - 0.05 * dual.gradient(alpha), dual.y, 1.0)
    with pytest.warns(svm.ConvergenceWarning):
        assert_allclose(solve("pgd", dual, step=0.05, max_iter=5).alpha, alpha, atol=1e-12)
    assert 10 * solve("pgd", dual).n_iter < solve("pgd", dual, step=0.05).n_iter


# ==================================================================================================
# Input as people hold it
# ==================================================================================================


def compilations():
    return sum(len(getattr(value, "signatures", ())) for value in vars(svm).values())


def memory_mapped(A, folder):
    np.save(folder / "A.npy", A)
    return np.load(folder / "A.npy", mmap_mode="r")


FORMS = {
    "list": lambda A, _: A.tolist(),
    "int": lambda A, _: A.astype(np.int8),
    "bool": lambda A, _: A.astype(bool),
    "float32": lambda A, _: A.astype(np.float32),
    "big-endian": lambda A, _: A.astype(">f8"),
    "object": lambda A, _: A.astype(object),
    "Fortran": lambda A, _: np.asfortranarray(A),
    "strided": lambda A, _: A.repeat(2, axis=1)[:, ::2],
    "read-only": lambda A, _: np.broadcast_to(A, A.shape),
    "nothing masked": lambda A, _: np.ma.array(A),
    "memory-mapped": memory_mapped,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_array_gives_the_float64_result_without_compiling_or_changing(form, tmp_path):
    def results(X):
        decisions = [SVC(kernel=k).fit(X, y).decision_function(X) for k in ("linear", "rbf")]
        return np.vstack([*decisions, svm.gram(X), svm.solve_smo(svm.gram(X), 2 * y - 1).alpha])

    X, y = blobs(30, 6)
    X = 1.0 * (X > 0)
    expected = results(X)
    compiled = compilations()
    held = FORMS[form](X.copy(), tmp_path)
    assert_array_equal(results(held), expected)
    assert_array_equal(held, X)
    assert compilations() == compiled and X.flags.writeable


@pytest.mark.parametrize(
    "labels", [("no", "yes"), (False, True), (-7, 3), (0.25, 0.5), (b"a", b"b")]
)
@pytest.mark.parametrize("container", [list, np.array, lambda y: np.array(y, object)])
def test_any_two_labels_will_do(labels, container):
    X, y = blobs()
    model = SVC().fit(X, container([labels[c] for c in y]))
    assert model.predict(X).tolist() == [labels[c] for c in SVC().fit(X, y).predict(X)]


X4 = np.arange(8.0).reshape(4, 2)
Y4 = [1, 1, -1, -1]
K4 = np.eye(4)
HUGE = np.zeros((100_000, 1))
MISTAKES = {
    r"X\[1, 0\] is missing, NaN": lambda: SVC().fit([[0], [np.nan]], [0, 1]),
    r"X\[0, 0\] is missing": lambda: SVC().fit([[None], [1]], [0, 1]),
    "infinity": lambda: SVC().fit(X4, Y4).predict([[0, np.inf]]),
    "X has masked": lambda: SVC().fit(np.ma.masked_equal(X4, 3), Y4),
    "text or dates .*'red'": lambda: SVC().fit(np.array([[1, "red"]] * 4, object), Y4),
    "text or dates": lambda: SVC().fit(X4.astype("datetime64[D]"), Y4),
    "holds text or dates": lambda: SVC().fit(np.full((4, 1), "NaT", "timedelta64[D]"), Y4),
    "alpha must lie between": lambda: svm.kkt_violation(K4, Y4, [5, 0, 0, 0], 1),
    "Complex": lambda: SVC().fit(X4 * 1j, Y4),
    "same length": lambda: SVC().fit([[0, 1], [2]], [0, 1]),
    "2-D": lambda: SVC().fit([0, 1], [0, 1]),
    "empty: 0 sample": lambda: SVC().fit(X4[:0], []),
    "empty: 0 feature": lambda: SVC().fit(X4[:, :0], Y4),
    "two classes": lambda: SVC().fit(X4, [1] * 4),
    "y must have length 4": lambda: SVC().fit(X4, [0, 1]),
    "y is None": lambda: SVR().fit(X4),
    "y has missing": lambda: SVC().fit(X4, ["a", "b", np.nan, "a"]),
    r"y has missing values \(NaN": lambda: SVC().fit(X4, [0, 1, np.nan, 1]),
    "y holds infinity": lambda: SVC().fit(X4, [0, 0, np.inf, np.inf]),
    "y mixes": lambda: SVC().fit(X4, [1, "1", 2, 2]),
    "continuous": lambda: SVC().fit(X4, [0.1, 0.2, 0.3, 0.4]),
    "y holds text": lambda: SVR().fit(X4, list("abab")),
    "y holds labels like": lambda: SVC().fit(X4, Y4).score(X4, list("abab")),
    "X has 1 features, but SVC is expecting 2": lambda: SVC().fit(X4, Y4).predict([[0]]),
    "not fitted": lambda: SVC().predict(X4),
    "sample_weight must not be negative": lambda: SVC().fit(X4, Y4, [1, -1, 1, 1]),
    r"sample_weight\[1\] is missing": lambda: SVC().fit(X4, Y4, [1, np.nan, 1, 1]),
    "sample_weight is zero": lambda: SVR().fit(X4, Y4, [0] * 4),
    "class_weight names {'1'}": lambda: SVC(class_weight={"1": 2}).fit(X4, Y4),
    "scale=True needs a built-in": lambda: SVC(kernel="precomputed", scale=True).fit(K4, Y4),
    "needs a built-in kernel": lambda: SVR(kernel=np.inner, scale=True).fit(X4, Y4),
    "not fitted with probability": lambda: (
        SVC().fit(X4, Y4).set_params(probability=True).predict_proba(X4)
    ),
    "tune needs an SVC": lambda: svm.tune(OneClassSVM(), X4, Y4),
    r"folds must be a whole number in \[2, 4\]": lambda: svm.tune(SVC(), X4, Y4),
    "two folds or more": lambda: svm.tune(SVC(), X4, Y4, folds=[1] * 4),
    "grid must be a dict of lists": lambda: svm.tune(SVC(), X4, Y4, {"C": 1}, folds=2),
    "Invalid parameter 'D'": lambda: svm.tune(SVC(), X4, Y4, {"D": [1]}, folds=2),
    "square Gram": lambda: svm.tune(SVC(), X4, Y4, {"kernel": ["rbf", "precomputed"]}, folds=2),
    "two different targets in each fold": lambda: svm.tune(SVR(), X4, range(4), folds=4),
    "folds has missing": lambda: svm.tune(SVC(), X4, Y4, folds=[0, 1, np.nan, 1]),
    "class 7 has no row left": lambda: svm.tune(SVC(), X4, [1, 1, 1, 7], folds=2),
    "column 1 .*text or dates": lambda: SVC().fit([[1, "red"]] * 4, Y4),
    "folds must be a number": lambda: svm.tune(SVC(), X4, Y4, folds=[0, 1]),
    "Each test in folds must be": lambda: svm.tune(SVC(), X4, Y4, folds=[([0, 2], [1, 4])]),
    "scoring must be a function": lambda: svm.tune(SVC(), X4, Y4, folds=2, scoring="f1"),
    "X must be a sequence": lambda: SVC(kernel=np.inner).fit("abcd", Y4),
    "Complex data not supported, but X": lambda: SVC().fit(Sparse(X4 * 1j), Y4),
    "X.data.* is missing": lambda: SVC().fit(Sparse(X4 * np.nan), Y4),
    "y must have two classes": lambda: svm.plot_decision_boundary(np.sum, X4, range(4)),
    "Invalid parameter 'c'": lambda: SVC().set_params(c=1),
    "X must be a square": lambda: SVC(kernel="precomputed").fit(X4, Y4),
    r"kernel\(X, Z\) must have shape": lambda: SVC(kernel=lambda A, B: A).fit(X4, Y4),
    "Z has 1": lambda: svm.gram(X4, [[0]]),
    "K must be a square": lambda: svm.solve_smo(X4, Y4),
    "K must be symmetric": lambda: svm.solve_pgd(np.triu(K4 + 1), Y4),
    r"y must hold only \+1 and -1": lambda: svm.solve_smo(K4, [0, 1, 0, 1]),
    "C must have length 4": lambda: svm.solve_smo(K4, Y4, [1, 1]),
    "C must not be negative": lambda: svm.solve_smo(K4, Y4, -1),
    "p must have length 4": lambda: svm.solve_smo(K4, Y4, p=[1]),
    "alpha must have length 4": lambda: svm.recover_b(K4, Y4, [1], 1),
    "alpha0 is infeasible": lambda: svm.solve_smo(K4, Y4, alpha0=[1, 0, 0, 0]),
    "alpha0 is infeasible: it": lambda: svm.solve_pgd(K4, Y4, alpha0=[2, 0, 2, 0]),
    r"range over \[-2.0, 2.0\]": lambda: svm.solve_pgd(K4, Y4, delta=2.5),
    "step must be": lambda: svm.solve_pgd(K4, Y4, step=0),
    "80,000,000,000 bytes.*SVC": lambda: svm.gram(HUGE),
    "80,000,000,000 bytes.*solver='smo'": lambda: OneClassSVM(solver="pgd").fit(HUGE),
    "2 features; got 1": lambda: svm.plot_decision_boundary(SVC(), X4[:, :1]),
    "no decision boundary": lambda: svm.plot_decision_boundary(SVR().fit(X4, Y4), X4),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_an_error_that_names_it(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()


OUT_OF_RANGE = {
    "C": [0, -1, np.nan, "1"],
    "gamma": [-1, 1e308, np.inf, "big", None],
    "degree": [-1, 2.5],
    "coef0": [np.nan],
    "kernel": ["RBF", None],
    "tol": [0, np.inf],
    "max_iter": [-2, 1.5],
    "solver": ["newton"],
    "n_jobs": [0, 1.5],
    "cache_size": [-1],
    "class_weight": ["even", {1: -1}],
    "decision_function_shape": ["ova"],
    "epsilon": [-0.1],
    "nu": [0, 1.1],
    "scale": ["no", 2],
    "probability": ["yes", 2],
    "warm_start": ["no", 2],
    "verbose": ["no", 0.5],
    "break_ties": ["no", 2],
    "shrinking": ["no", 2],
}


@pytest.mark.parametrize(
    ("Model", "name"),
    [(M, name) for M in (SVC, SVR, OneClassSVM) for name in OUT_OF_RANGE if hasattr(M, name)],
)
def test_a_parameter_out_of_range_is_named(Model, name):
    for value in OUT_OF_RANGE[name]:
        model = Model(**{name: value})
        with pytest.raises(ValueError, match=f"^{name} must"):
            model.fit(X4, Y4)


# ==================================================================================================
# Hard problems
# ==================================================================================================


@pytest.mark.parametrize(("n", "C"), [(200, 100), (2500, 1)])
def test_unscaled_features_reach_the_optimum_in_few_steps(n, C):
    X, y = blobs(n, 24)
    X, y = X * np.geomspace(0.1, 1000, 24), 2 * y - 1
    model = SVC(kernel="linear", C=C, tol=1e-5, max_iter=300 * n).fit(X, y)
    w = model.coef_[0]
    beta = coefficients(model, n)
    primal = w @ w / 2 + C * np.maximum(0, 1 - y * (X @ w + model.intercept_)).sum()
    assert primal == pytest.approx(y @ beta - (beta @ X) @ (beta @ X) / 2, rel=1e-5)


def test_a_block_runs_long_enough_to_earn_a_costly_newton_step():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(900, 900)))[0]
    X, y = axes * np.geomspace(1e-3, 1, 900), np.tile([1, -1], 450)  # every row ends up free
    model = SVR(kernel="linear", C=1e12, epsilon=0.01, max_iter=2_000_000).fit(X, y)
    assert abs(model.predict(X) - y).max() <= model.epsilon + model.tol


@both_solvers
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("shift", [1e4, 1e6])
@pytest.mark.parametrize("size", [32, 2048])
def test_moving_the_origin_changes_nothing(solver, kernel, shift, size):
    X, y = blobs(100)
    model = SVC(kernel=kernel, solver=solver, tol=1e-9)
    expected = model.fit(X, y).decision_function(X)
    with small_blocks(size):
        assert_allclose(model.fit(X + shift, y).decision_function(X + shift), expected, atol=1e-6)


@both_solvers
@all_kernels
@all_models
def test_identical_rows_give_a_finite_constant_model(solver, kernel, Model):
    X = np.full((9, 2), 0.1)
    y = np.arange(9) % 2
    model = Model(kernel=kernel, solver=solver).fit(X, y)
    assert model.gamma_ == 1 and np.isfinite(output(model, X)).all()
    assert Model is not SVC or model.predict(X).tolist() == [0] * 9


@both_solvers
def test_infinite_c_is_the_hard_margin(solver):
    X, y = blobs(20)
    model = SVC(C=np.inf, gamma=3.0, solver=solver, tol=1e-8).fit(X, y)
    assert ((2 * y - 1) * model.decision_function(X)).min() == pytest.approx(1)
    assert 0 <= model.duality_gap_[0] < 1e-4


@both_solvers
@pytest.mark.parametrize(
    ("kernel", "X", "y"),
    [
        ("linear", [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]),
        ("linear", *blobs(300)),
        ("rbf", [[0], [0], [1]], [0, 1, 1]),
    ],
)
def test_infinite_c_on_overlapping_classes_says_so(solver, kernel, X, y):
    with pytest.raises(ValueError, match="not separable"):
        SVC(kernel=kernel, C=np.inf, solver=solver).fit(X, y)


@pytest.mark.parametrize("stretch", [1e3, 1e5])
def test_a_thin_hard_margin_is_still_found(stretch):
    X = blobs(100)[0]
    X, y = X * [stretch, 1], X[:, 1] > 0.5
    assert SVC(kernel="linear", C=np.inf).fit(X, y).score(X, y) == 1


def test_an_unfinished_hard_margin_claims_no_gap():
    with pytest.warns(svm.ConvergenceWarning):
        assert svm.solve_smo(np.eye(2), [1, -1], np.inf, max_iter=0).duality_gap == np.inf


def test_rounding_in_a_huge_start_does_not_stay_in_the_answer():
    X, y = blobs(20)
    model = SVC(C=1e-3, gamma=3.0, warm_start=True).fit(X, y).set_params(C=1e16).fit(X, y)
    K = kernel_matrix(X, X, "rbf", 3.0)
    sign = 2 * y - 1
    start = svm.project(np.full(20, 1e15), sign, np.inf)
    for alpha in abs(coefficients(model, 20)), svm.solve_smo(K, sign, 1e16, alpha0=start).alpha:
        assert abs(sign @ alpha) < 1e-9 and Dual(K, sign, 1e16).violation(alpha) <= 1e-3


def test_rounding_in_a_huge_start_does_not_stay_in_any_pair_of_classes():
    X, y = blobs(21, classes=4)
    weight = np.linspace(0.5, 1, 21)
    model = SVC(C=1e-3, gamma=30.0, warm_start=True).fit(X, y, weight)
    assert_every_pair_is_optimal(model.set_params(C=1e9).fit(X, y, weight), X, y, 1e9 * weight)


@both_solvers
def test_an_unreachable_tolerance_ends_with_a_usable_model_and_the_cause(solver):
    """Nearly every row is free here. The gᵢ of only a few can round to one float, and meet tol."""
    X, y = blobs()
    with pytest.warns(
        svm.ConvergenceWarning, match=r"violation .* rounding .* raise tol"
    ) as caught:
        model = SVC(C=10.0, gamma=10.0, tol=1e-300, solver=solver).fit(X, y)
    assert caught[0].filename == __file__ and model.fit_status_ == 1 and model.n_iter_ < 10_000
    assert_classifier_is_optimal(model.set_params(tol=1e-10), X, y)


@pytest.mark.parametrize("seed", [194, 257, 549])
def test_momentum_that_overshoots_does_not_end_in_a_stall(seed):
    X = np.random.default_rng(seed).uniform(-2, 2, (101, 4))
    dual = Dual(X @ X.T, np.repeat([1, -1], [1, 100]), 1e4)
    s = solve("pgd", dual)
    dual.assert_optimal(s.alpha, s.b, 1e-3)


def test_a_fixed_step_that_is_too_long_stalls():
    X, y = blobs()
    with pytest.warns(svm.ConvergenceWarning, match="step too long"):
        assert svm.solve_pgd(svm.gram(X), 2 * y - 1, step=100).n_iter < 1000


@pytest.mark.parametrize("max_iter", [0, 7])
def test_a_stopped_fit_is_feasible_and_tells_the_truth(max_iter):
    X, y = blobs()
    with small_blocks(), pytest.warns(svm.ConvergenceWarning, match="Raise max_iter"):
        model = SVC(max_iter=max_iter).fit(X, y)
    assert model.n_iter_ == max_iter and model.kkt_violation_ > 1e-3
    assert_classifier_is_optimal(model.set_params(tol=model.kkt_violation_[0]), X, y)


def test_overflow_is_an_error_that_names_the_kernel():
    X, y = blobs()
    options = {"kernel": "poly", "gamma": 1e9, "degree": 50}
    with pytest.raises(ValueError, match=r"poly kernel with gamma=1e\+09, degree=50"):
        SVC(**options).fit(X, y)
    with pytest.raises(ValueError, match="poly kernel"):
        svm.gram(X, **options)
    with pytest.raises(ValueError, match="poly kernel"):
        SVC(kernel="poly").fit(X, y).predict(1e200 * X)


def test_an_interrupted_fit_leaves_the_earlier_model():
    X, y = blobs()
    model = SVC(warm_start=True).fit(X, y)
    before = model.decision_function(X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(kernel=mock.Mock(side_effect=KeyboardInterrupt)).fit(X[:, :1], y + 5)
    assert model.classes_.tolist() == [0, 1]
    assert_array_equal(model.decision_function(X), before)


def test_verbose_reports_on_stderr(capsys):
    model = SVC(verbose=True).fit(*blobs())
    out, err = capsys.readouterr()
    assert out == "" and f"{model.n_iter_[0]} steps" in err and "(tol 0.001)" in err
    assert err.endswith(f"{len(model.support_)} support vectors\n")


def test_verbose_reports_a_small_fit_once(capsys):
    with mock.patch("time.monotonic", return_value=0.0):
        SVC(verbose=True).fit(*blobs())
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_verbose_reports_every_pair_of_classes(capsys):
    model = SVC(verbose=True).fit(*blobs(classes=4))
    lines = capsys.readouterr().err.splitlines()
    for k, (steps, line) in enumerate(zip(model.n_iter_, lines, strict=True), 1):
        assert f"problem {k}/6  {steps} steps" in line


# ==================================================================================================
# Wild values
# ==================================================================================================


def test_a_wild_row_does_not_move_the_one_class_boundary():
    X = abs(np.random.default_rng(0).normal(size=(1000, 5))) + 1
    X[7, 0] *= 1000
    model = OneClassSVM(kernel="poly", gamma=0.2, nu=0.1).fit(X)
    assert model.intercept_[0] == pytest.approx(-872.26, abs=0.01)
    assert 95 <= (model.predict(X) == -1).sum() <= 100


@both_solvers
def test_tiny_kernel_values_still_give_outliers(solver):
    X = (np.random.default_rng(0).random((1000, 3)) + 1) * 1e-4
    model = OneClassSVM(kernel="linear", nu=0.2, solver=solver)
    assert 196 <= (model.fit_predict(X) == -1).sum() <= 200


@pytest.mark.parametrize("kernel", ["linear", "poly", "precomputed"])
@examples(25)
@given(X=wild_tables(), nu=st.sampled_from([0.1, 0.2, 0.5]))
def test_one_class_flags_close_to_nu_whatever_the_kernel_values(kernel, X, nu):
    X = X @ X.T if kernel == "precomputed" else X
    flagged = (quietly(OneClassSVM(kernel=kernel, gamma=0.2, nu=nu).fit_predict, X) == -1).sum()
    assert 200 * nu - 10 <= flagged <= 200 * nu  # a cubic in 3 features has at most 10 free points


@pytest.mark.parametrize("gamma", [1e-3, 1e-6, 1e-9])
def test_one_class_flags_close_to_nu_when_rbf_is_nearly_constant(gamma):
    assert 94 <= (OneClassSVM(gamma=gamma, nu=0.2).fit_predict(blobs(500)[0]) == -1).sum() <= 100


@pytest.mark.parametrize("seed", range(20))
def test_a_large_free_support_vector_is_not_an_outlier_by_rounding(seed):
    X = 100 * np.random.default_rng(seed).lognormal(0, 2, (200, 3))
    model = OneClassSVM(kernel="poly", gamma=0.2)
    assert (quietly(model.fit_predict, X)[coefficients(model, 200) < 1] == 1).all()


def test_one_class_says_when_rounding_hides_the_outliers():
    X = np.random.default_rng(0).random((300, 3))
    X[7, 0] = 1e8  # which makes γ tiny, and all other kernel values 1 to 13 digits
    with pytest.warns(svm.ConvergenceWarning, match="too few rows may be outliers"):
        OneClassSVM(nu=0.2).fit(X)


def test_a_wild_support_vector_does_not_spoil_b():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 5))
    y = X[:, 0] + X[:, 1] + 0.5 * rng.normal(size=1000) > 0
    X[7, 0], y[7] = 1e8, 0
    model = quietly(SVC(kernel="poly", gamma=0.2).fit, X, y)
    assert model.score(X, y) > 0.87
    K = kernel_matrix(X, X, "poly", 0.2)
    alpha = abs(coefficients(model, 1000))
    assert svm.recover_b(K, 2 * y - 1, alpha, 1) == pytest.approx(model.intercept_[0], abs=2e-3)


@convex_kernels
@pytest.mark.parametrize("Model", [SVC, SVR])
@examples(12)
@given(X=wild_tables(80), seed=seeds)
def test_every_prediction_meets_the_kkt_conditions_to_within_its_own_rounding(
    Model, kernel, X, seed
):
    noisy = np.log(X[:, 1] / X[:, 2]) + 0.2 * np.random.default_rng(seed).normal(size=80)
    y = np.where(noisy > np.median(noisy), 1, -1)
    gamma = 0.1 / np.median(X) ** 2
    model = quietly(Model(kernel=kernel, gamma=gamma).fit, X, y)
    beta = coefficients(model, 80)
    slack = model.tol + 1e-13 * abs(kernel_matrix(X, X, kernel, gamma)) @ abs(beta)
    pull = y - output(model, X)
    epsilon = getattr(model, "epsilon", 0)
    lo, hi = (-1, 1) if Model is SVR else (np.minimum(y, 0), np.maximum(y, 0))
    assert (pull - np.where(beta < 0, -epsilon, epsilon) <= slack)[beta < hi].all()
    assert (pull - np.where(beta > 0, epsilon, -epsilon) >= -slack)[beta > lo].all()


def test_a_wild_cell_changes_no_other_pair_of_classes():
    X, y = blobs(300, 5, 30)
    clean = SVC(kernel="poly", gamma=0.2).fit(X, y)
    X[7, 0] = 1e4
    wild = quietly(SVC(kernel="poly", gamma=0.2).fit, X, y)
    others = [7 not in pair for pair in itertools.combinations(range(30), 2)]
    assert_array_equal(wild.n_iter_[others], clean.n_iter_[others])
    assert_array_equal(wild.intercept_[others], clean.intercept_[others])


# ==================================================================================================
# Kernel values at speed
# ==================================================================================================


@all_kernels
@pytest.mark.parametrize("n", [1, 2, 3, 17, 2048, 2049])
def test_prediction_matches_the_formula_for_any_number_of_rows(kernel, n):
    X, y = blobs(41, 7)
    Z = blobs(n, 7, seed=1)[0]
    X[abs(X) < 0.5] = 0
    model = SVC(kernel=kernel, gamma=0.2, coef0=0.5).fit(X, y)
    f = kernel_matrix(Z, X, kernel, 0.2, 3, 0.5) @ coefficients(model, 41) + model.intercept_
    for size in 16, 2048:
        with small_blocks(size):
            assert_allclose(model.decision_function(Z), f, rtol=0, atol=1e-11)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("filled", [0.02, 0.3, 1])
@pytest.mark.parametrize(("n", "d"), [(9, 63), (10, 64), (11, 65), (70, 200), (131, 1100)])
def test_prediction_matches_the_formula_however_wide_and_sparse_the_rows(kernel, filled, n, d):
    X, y = blobs(n, d)
    Z = blobs(20, d, seed=1)[0]
    X *= np.random.default_rng(2).random(X.shape) < filled
    X[0], X[1] = 0, 1  # so that neighbouring rows differ widely in their zeros
    model = SVC(kernel=kernel, gamma=1 / d, coef0=0.5).fit(X, y)
    f = kernel_matrix(Z, X, kernel, 1 / d, 3, 0.5) @ coefficients(model, n) + model.intercept_
    with small_blocks():
        assert_allclose(model.decision_function(Z), f, rtol=0, atol=1e-11)


@pytest.mark.parametrize("kernel", ["linear", "rbf", overlap])
@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize("hold", [np.array, np.ndarray.tolist, lambda X: Sparse(X, 30)])
def test_prediction_in_pieces_and_parts_is_that_of_the_whole(kernel, classes, hold):
    X, y = blobs(90, 30, classes)
    X = X.round() * (abs(X) > 1.5)
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(X, y)
    whole = model.decision_function(X)
    with mock.patch.multiple(svm, _PIECE_CELLS=500, _LESSON_WORK=0):
        assert_allclose(model.decision_function(hold(X)), whole, rtol=0, atol=1e-11)


def test_an_error_in_a_later_piece_names_its_row():
    X, y = blobs()
    model = SVC().fit(X, y)
    X[57, 1] = np.nan
    with mock.patch.object(svm, "_PIECE_CELLS", 450), pytest.raises(ValueError) as caught:
        model.predict(X)
    top, row = re.match(r"X\[(\d+):\]\[(\d+), 1\] is missing", str(caught.value)).groups()
    assert int(top) + int(row) == 57


@pytest.mark.parametrize(("d", "zeros"), [(2, 0), (3, 6), (150, 0)])
@pytest.mark.parametrize("block", [16, 2048])
def test_rbf_model_is_exact_on_clusters_far_from_each_other(d, zeros, block):
    X, y = blobs(60, d)
    X[:20] += 1e7 * np.sqrt(d)
    X = np.pad(X / np.sqrt(d), [(0, 0), (zeros, 0)])
    with small_blocks(block):
        assert_classifier_is_optimal(SVC(gamma=1.0, tol=1e-9).fit(X, y), X, y)


@pytest.mark.parametrize("block", [16, 2048])
def test_rbf_model_is_exact_where_most_of_a_column_is_a_huge_placeholder(block):
    X, y = blobs()
    X[:40, 0] = 1e20
    with small_blocks(block):
        model = SVC(gamma=1.0, tol=1e-9).fit(X, y)
    assert_classifier_is_optimal(model, X, y)
    f = kernel_matrix(X, X, "rbf", 1.0) @ coefficients(model, 60) + model.intercept_
    assert_allclose(model.decision_function(X), f, rtol=0, atol=1e-11)


# ==================================================================================================
# Sparse data
# ==================================================================================================


@st.composite
def thin_tables(draw):
    """Mostly zeros, with an empty row, and perhaps a column far from the origin in many rows."""
    rng = np.random.default_rng(draw(seeds))
    n = draw(st.integers(6, 90))
    X = rng.normal(size=(n, 12)) * (rng.random((n, 12)) < 0.25)
    X[0] = 0
    far = rng.random(n) < draw(st.sampled_from([0, 0.3, 1]))
    X[far, 5] = 1e7 + rng.normal(size=far.sum())
    return X, np.arange(n) % draw(st.integers(2, 3)), far.mean()


@all_kernels
@examples(15)
@given(rows=thin_tables())
def test_sparse_gram_matches_the_formula(kernel, rows):
    X = rows[0]
    options = {"kernel": kernel, "gamma": 0.3, "coef0": 0.5}
    expected = kernel_matrix(X, X[:5], **options)
    assert_allclose(svm.gram(Sparse(X), Sparse(X[:5]), **options), expected, 1e-11, 1e-12)
    assert_allclose(svm.gram(X, Sparse(X[:5], 12), **options), expected, 1e-11, 1e-12)
    assert_allclose(svm.gram(Sparse(X, 12), X[:5], **options), expected, 1e-11, 1e-12)


@all_models
@convex_kernels
@examples(10)
@given(rows=thin_tables(), size=st.sampled_from([16, 2048]))
def test_sparse_and_dense_input_give_the_same_model(Model, kernel, rows, size):
    X, y, far = rows
    if kernel == "poly" or kernel == "linear" and (far < 1 or Model is OneClassSVM):
        X[:, 5] %= 10  # these have no centre to measure from, so neither route could reach tol
    options = {"kernel": kernel, "gamma": 0.3, "coef0": 0.5, "tol": 1e-9}
    with small_blocks(size):
        dense, sparse = (Model(**options).fit(A, y) for A in (X, Sparse(X)))
    for model in dense, sparse:
        model.decision_function_shape = "ovo"
    assert_allclose(sparse.objective_, dense.objective_, rtol=1e-7, atol=1e-8)
    assert_allclose(output(sparse, Sparse(X)), output(dense, X), atol=1e-4)


@all_kernels
@pytest.mark.parametrize("scale", [False, True])
def test_a_model_predicts_alike_from_sparse_and_dense_rows(kernel, scale):
    X, y = blobs(60, 400, 3)
    X *= np.random.default_rng(1).random(X.shape) < 0.02
    for data in X[:40], Sparse(X[:40], 400):
        model = SVC(kernel=kernel, scale=scale, decision_function_shape="ovo").fit(data, y[:40])
        f = model.decision_function(X)
        assert_allclose(model.decision_function(Sparse(X, 400)), f, rtol=1e-9, atol=1e-9)
        assert_array_equal(model.support_vectors_, X[model.support_])
        if kernel == "linear":
            assert_allclose(X @ model.coef_.T + model.intercept_, f, atol=1e-9)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_wide_model_is_as_small_as_its_non_zeros(kernel, tmp_path):
    X, y = blobs(200, 6, 4)
    wide = Sparse(X, 2**40)
    model = SVC(kernel=kernel, scale=True, probability=True).fit(wide, y)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 50_000 > len(pickle.dumps(model))
    assert_array_equal(svm.load(tmp_path / "model").predict_proba(wide), model.predict_proba(wide))
    for name in ["support_vectors_"] + ["coef_"] * (kernel == "linear"):
        with pytest.raises(ValueError, match=r"limit is .* X\[model.support_\]"):
            getattr(model, name)


def test_gamma_scale_counts_the_zeros_of_sparse_data():
    X, y = blobs(60, 400)
    X *= np.random.default_rng(1).random(X.shape) < 0.02
    assert SVC().fit(Sparse(X, 400), y).gamma_ == pytest.approx(1 / (400 * X.var()), rel=1e-12)


# ==================================================================================================
# Large and small problems
# ==================================================================================================


class CountingKernel:
    """An RBF kernel that notes the shape of each table of values that it is asked for."""

    def __init__(self, gamma):
        self.gamma = gamma
        self.shapes = []

    def __call__(self, A, B):
        self.shapes.append((len(A), len(B)))
        return kernel_matrix(A, B, "rbf", self.gamma)

    @property
    def count(self):
        return sum(rows * columns for rows, columns in self.shapes)


@all_kernels
@pytest.mark.parametrize(("n", "classes"), [(4, 4), (41, 20), (150, 4), (700, 40)])
def test_many_small_pairs_of_classes_are_each_optimal(kernel, n, classes):
    X, y = blobs(n, 20, classes)
    assert_every_pair_is_optimal(SVC(kernel=kernel).fit(X / 20, y), X / 20, y, np.ones(n))


@all_kernels
@pytest.mark.parametrize("d", [2, 5, 37])
def test_an_estimator_takes_the_steps_of_the_lesson(kernel, d):
    X, y = blobs(50, d)
    options = {"kernel": kernel, "gamma": 0.1, "coef0": 0.3}
    y[:20] = 0
    model = SVC(C=1e-3, **options).fit(X, y)  # steps end on bounds, so no two gᵢ tie
    whole = svm.solve_smo(
        kernel_matrix(X, X, **options), 2 * y - 1, 1e-3, tol=0.9e-3
    )  # as a block's
    assert 3 < model.n_iter_[0] == whole.n_iter
    assert_allclose(abs(coefficients(model, 50)), whole.alpha, atol=1e-12)


def test_small_pairs_of_classes_that_are_ill_conditioned_are_finished_too():
    X, y = blobs(60, 4, 4)
    X *= [1, 10, 100, 1000]
    assert_every_pair_is_optimal(SVC(kernel="linear").fit(X, y), X, y, np.ones(60))


@pytest.mark.parametrize("size", [64, 128, 256])
def test_max_iter_counts_the_steps_of_all_blocks(size):
    with small_blocks(size), pytest.warns(svm.ConvergenceWarning):
        assert SVC(max_iter=70).fit(*blobs(600)).n_iter_ == 70


@few_and_many_pairs
def test_max_iter_may_be_any_size(k):
    assert SVC(max_iter=10**20).fit(*blobs(classes=k)).fit_status_ == 0


@all_kernels
@examples(25)
@given(data=st.data(), rows=datasets(), C=penalties)
def test_small_blocks_agree_with_one_block(kernel, data, rows, C):
    X, y = rows
    parameters = data.draw(kernel_parameters(kernel))
    a = SVC(C=C, **parameters).fit(X, y)
    with small_blocks(16):
        b = SVC(C=C, cache_size=0, **parameters).fit(X, y)
        assert_classifier_is_optimal(b, X, y)
    if kernel in SEMIDEFINITE:
        betas = coefficients(a, len(y)), coefficients(b, len(y))
        assert_same_w(kernel_matrix(X, X, **parameters), *betas, [a.duality_gap_, b.duality_gap_])


def test_small_blocks_reach_the_route_of_a_large_problem():
    X, y = blobs(100)
    assert len(progress_of(SVC(verbose=True).fit, X, y)) == 1
    with small_blocks(16):
        rounds = progress_of(SVC(verbose=True, cache_size=0).fit, X, y)
    assert sum("drafting" in line for line in rounds) > 10


@pytest.mark.parametrize("cache_size", [0, 0.02])
def test_a_block_grows_into_the_cache_and_no_further(cache_size):
    kernel = CountingKernel(gamma=20.0)
    with small_blocks(20), mock.patch.object(svm, "_sample", lambda rows: rows[:4]):
        SVC(kernel=kernel, C=30, cache_size=cache_size).fit(*blobs(300))
    largest = max(rows for rows, columns in kernel.shapes if rows == columns)
    assert 16 < largest <= max(20, (cache_size * 2**20 / 8) ** 0.5)
    assert (largest > 20) == (cache_size > 0)


def test_dear_values_are_computed_about_once_if_the_cache_holds_them():
    counts = {}
    for cache_size in 0, 200:
        kernel = CountingKernel(gamma=20.0)  # so nearly every row is a support vector
        with small_blocks(64):
            SVC(kernel=kernel, C=30, cache_size=cache_size).fit(*blobs(300))
        counts[cache_size] = kernel.count / 300**2
    assert counts[0] > 3 and counts[200] < 1.2


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_steps_in_vectors_gain_what_the_lessons_do(steps):
    X, y = blobs(300, 5)
    y = y + X[:, 0]  # so that no two gᵢ tie
    sign = np.tile([1, -1], 300)
    K = kernel_matrix(X, X, "rbf", 0.2).repeat(2, 0).repeat(2, 1)
    lesson = quietly(lambda: svm.solve_smo(K, sign, 9, p=0.1 - sign * y.repeat(2), max_iter=steps))
    with mock.patch.object(svm, "_ONE_BLOCK", 600):
        model = quietly(SVR(C=9, gamma=0.2, max_iter=steps).fit, X, y)
    assert model.objective_[0] == pytest.approx(lesson.objective, rel=2e-3)


@pytest.mark.parametrize("cache_size", [0, 0.05, 200])
@pytest.mark.parametrize("seed", range(3))
def test_shrunk_variables_are_checked_again(seed, cache_size):
    X, y = blobs(700, seed=seed)
    with small_blocks(32):
        model = SVC(C=30, gamma=2.0, tol=1e-6, cache_size=cache_size).fit(X, y)
    assert_classifier_is_optimal(model, X, y)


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


def with_helpers(job, *data):
    """The result of the job, and how many threads it started."""
    helpers = []

    def note_thread(*_):
        helpers.append(threading.current_thread())
        sys.setprofile(None)

    threading.setprofile(note_thread)
    try:
        return job(*data), len(helpers)
    finally:
        threading.setprofile(None)


@pytest.mark.parametrize(("classes", "d"), [(2, 10), (4, 10), (2, 250), (4, 250), (30, 250)])
@pytest.mark.parametrize("cache_size", [0.5, 10])
def test_the_result_does_not_depend_on_the_threads(classes, d, cache_size):
    X, y = blobs(2500, d, classes)
    running = threading.active_count()
    one, three = (SVC(n_jobs=n, cache_size=cache_size) for n in (1, 3))
    assert with_helpers(one.fit, X, y)[1] == 0
    assert with_helpers(three.fit, X, y)[1] > 0
    assert_array_equal(one.dual_coef_, three.dual_coef_)
    f, helpers = with_helpers(three.decision_function, X)
    assert helpers > 0
    assert_array_equal(one.decision_function(X), f)
    assert threading.active_count() == running


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 3), (-1, 3), (-2, 2), (-9, 1), (2, 2)])
def test_n_jobs_counts_threads_as_scikit_learn_does(n_jobs, threads):
    X, y = blobs(3000, 100)
    model = SVC(n_jobs=n_jobs).fit(X, y)
    with mock.patch("numba.config.NUMBA_NUM_THREADS", 3):
        most = max(with_helpers(model.predict, X)[1] for _ in range(5))  # one may be quick enough
    assert 1 + most == threads


# ==================================================================================================
# Drafts in float32
# ==================================================================================================


@st.composite
def awkward_tables(draw):
    """Two classes, in a table that float32 holds well, badly or not at all."""
    X, y = blobs(120, 3, seed=draw(seeds))
    style = draw(st.sampled_from(["plain", "thin", "far cluster", "wild row", "huge", "tiny"]))
    gamma = draw(st.sampled_from([0.05, 0.5, 5]))
    if style == "thin":
        X = np.pad(X * (abs(X) > 0.5), [(0, 0), (0, 9)])
    elif style == "far cluster":
        X[:40] += draw(st.sampled_from([10, 1e3, 1e7]))
    elif style == "wild row":
        X[7] *= draw(st.sampled_from([1e2, 1e6, 1e25]))
    elif style != "plain":
        unit = draw(st.sampled_from([1e8, 1e19, 1e50])) ** (1 if style == "huge" else -1)
        X, gamma = X * unit, gamma / unit**2
    return X, y, gamma


def assert_tells_the_truth(model, X, y):
    """The certificate is a plain float64 recomputation over every row, however the fit ended."""
    n = len(y)
    K = kernel_matrix(X, X, model.kernel, model.gamma_, model.degree, model.coef0)
    beta = coefficients(model, n)
    if isinstance(model, SVC):
        dual = Dual(K, 2 * y - 1, model.C)
        alpha = abs(beta)
    elif isinstance(model, SVR):
        sign = np.repeat([1, -1], n)
        dual = Dual(np.tile(K, (2, 2)), sign, model.C, model.epsilon - sign * np.tile(y, 2))
        alpha = np.maximum(np.append(beta, -beta), 0)
    else:
        dual = Dual(K, np.ones(n), 1.0, 0.0, model.nu * n)
        alpha = beta
    report = model.objective_[0], model.kkt_violation_[0], model.duality_gap_[0]
    dual.assert_certified(alpha, model.intercept_[0], *report)
    if model.fit_status_ == 0:
        dual.assert_optimal(alpha, model.intercept_[0], model.tol)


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

    with small_blocks(64), mock.patch.object(svm._DenseRoute, "in_float32", spoilt):
        model = Model(gamma=0.5).fit(X, y)
    assert_tells_the_truth(model, X, y)


# ==================================================================================================
# Drafts with w in hand
# ==================================================================================================


def words(n, classes=2, seed=0):
    """Rows of a few words from many, as text has. Some words lean towards each class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    leaning = np.arange(2 * n) % classes == y[:, None]
    return (rng.random((n, 2 * n)) < np.where(leaning, 6, 2) / n) / 3, y


both_shapes = pytest.mark.parametrize("make", [lambda n, k: blobs(n, 6, k), words])


@both_shapes
@pytest.mark.parametrize("Model", [SVC, SVR])
@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_a_linear_draft_is_repeatable_and_leaves_the_solver_little_to_do(make, Model, C):
    X, y = make(600, 2)
    model = Model(kernel="linear", C=C, verbose=True)
    with mock.patch.object(svm, "_FIRST_TRY", 0):
        lines = progress_of(model.fit, X, y)
        again = Model(kernel="linear", C=C, n_jobs=1).fit(X, y)
    drafted = [int(line.split()[4]) for line in lines if "drafting" in line]
    assert model.n_iter_ - drafted[-1] < 100 and model.fit_status_ == 0
    assert_tells_the_truth(model, X, y)
    assert_array_equal(model.dual_coef_, again.dual_coef_)


def test_a_one_class_model_of_text_is_drafted():
    X, y = words(600)
    model = OneClassSVM(kernel="linear", nu=0.3, verbose=True)
    assert any("drafting" in line for line in progress_of(model.fit, X, y))
    assert model.fit_status_ == 0
    assert_tells_the_truth(model, X, y)


@both_shapes
@pytest.mark.parametrize("Model", [SVC, SVR])
@pytest.mark.parametrize("scale", [False, True])
def test_a_linear_draft_gives_the_model_that_no_draft_gives(make, Model, scale):
    X, y = make(150, 3)
    X = Sparse(X) if X.shape[1] > 6 else X
    weight = np.arange(150) % 4
    options = {"kernel": "linear", "scale": scale, "tol": 1e-8}
    if Model is SVC:
        options |= {"probability": True, "class_weight": {1: 2}}
    plain = Model(**options).fit(X, y, weight)
    with small_blocks(32):
        model = Model(C=0.3, warm_start=True, **options).fit(X, y, weight)
        model.set_params(C=1).fit(X, y, weight)
    assert_allclose(output(model, X), output(plain, X), atol=1e-5)
    if Model is SVC:
        assert_allclose(model.predict_proba(X), plain.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("Model", [SVC, SVR])
@examples(25)
@given(
    seed=seeds,
    C=st.sampled_from([1e-6, 1, 1e5, 1e9]),
    trouble=st.sampled_from(["unscaled", "wild row", "far", "repeats"]),
    is_text=st.booleans(),
)
def test_a_linear_draft_in_trouble_hands_over(Model, seed, C, trouble, is_text):
    X, y = words(60, seed=seed) if is_text else blobs(90, 4, seed=seed)
    if trouble == "unscaled":
        X *= np.geomspace(1e-3, 1e3, X.shape[1])
    elif trouble == "wild row":
        X[7] *= 1e5
    elif trouble == "far":
        X[:, 0] += 1e3
    else:
        X[:20] = X[21:41]
    options = {"kernel": "linear", "C": C, "max_iter": 200_000}
    plain = quietly(Model(**options).fit, X, y)
    with small_blocks(32):
        model = quietly(Model(**options).fit, X, y)
    assert_tells_the_truth(model, X, y)
    noise = 1e-15 * (X**2).sum(axis=1).max() * abs(plain.dual_coef_).sum()
    assert model.fit_status_ <= plain.fit_status_ or noise > model.tol


@both_shapes
@pytest.mark.parametrize("max_iter", [0, 3])
def test_a_linear_draft_keeps_to_max_iter(make, max_iter):
    X, y = make(100, 2)
    with small_blocks(32), pytest.warns(svm.ConvergenceWarning):
        model = SVC(kernel="linear", max_iter=max_iter).fit(X, y)
    assert model.n_iter_ == max_iter
    assert_tells_the_truth(model, X, y)


# ==================================================================================================
# Two classes
# ==================================================================================================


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


def test_changing_coef_leaves_the_model_alone():
    X, y = blobs()
    model = SVC(kernel="linear").fit(X, y)
    before = model.decision_function(X)
    w = model.coef_[0]
    w /= 50
    assert_array_equal(copy.copy(model).decision_function(X), before)
    assert_allclose(model.coef_[0], 50 * w)


def test_an_exact_tie_goes_where_libsvm_sends_it():
    model = SVC(kernel="linear", break_ties=False)
    assert model.fit([[-1], [1]], [0, 1]).predict([[0]]) == 1
    assert model.fit([[-1], [1], [9]], [0, 1, 2]).predict([[0]]) == 1


def test_prediction_follows_every_change_of_the_model(tmp_path):
    X, y = blobs(classes=3)
    Z, z = blobs(40, seed=1)
    model = SVC()
    model.fit(X, y).predict(Z)
    for params in {}, {"kernel": "linear"}, {"kernel": "poly", "scale": True}, {"scale": False}:
        expected = SVC(**model.set_params(**params).get_params()).fit(Z, z).decision_function(X)
        assert_array_equal(model.fit(Z, z).decision_function(X), expected)
    assert len(pickle.dumps(model)) == len(pickle.dumps(model.fit(Z, z)))  # nothing kept is stored
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(model.decision_function, X[:, None]))
    assert_allclose(np.concatenate(rows), expected, rtol=0, atol=1e-12)
    model.support_vectors_[:] = 0
    assert_allclose(model.decision_function(X), model.intercept_[0])


@all_kernels
@pytest.mark.parametrize("rows", [1, 60])
def test_assigned_support_vectors_count(kernel, rows):
    X, y = blobs()
    model = SVC(kernel=kernel).fit(X, y)
    vectors = model.support_vectors_
    model.predict(X[:rows])
    vectors *= 2
    model.support_vectors_ = vectors
    f = kernel_matrix(X[:rows], vectors, kernel, model.gamma_) @ model.dual_coef_[0]
    assert_allclose(model.decision_function(X[:rows]), f + model.intercept_, atol=1e-10)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_a_pruned_model_predicts_from_what_is_left(kernel):
    X, y = blobs()
    K = kernel_matrix(X, X, "linear" if kernel == "linear" else "rbf", 0.5)
    data = K if kernel == "precomputed" else X
    model = SVC(kernel=kernel, gamma=0.5).fit(data, y)
    model.predict(data)
    model.support_ = model.support_[3:]
    model.dual_coef_ = model.dual_coef_[:, 3:]
    with pytest.raises(ValueError, match="n_support_"):
        model.predict(data)
    model.n_support_ = model.n_support_ - [3, 0]
    model.support_vectors_ = model.support_vectors_[3:]
    f = K[:, model.support_] @ model.dual_coef_[0] + model.intercept_
    assert_allclose(model.decision_function(data), f, atol=1e-10)


def test_too_many_assigned_classes_are_refused():
    X, y = blobs(classes=3)
    model = SVC().fit(X, y)
    model.classes_ = np.arange(6)
    with pytest.raises(ValueError, match="6 labels in classes_"):
        model.predict(X)


def test_a_model_takes_what_it_kept_for_prediction_with_it():
    X, y = blobs()
    model = SVC().fit(X, y)
    model.predict(X)
    vectors = weakref.ref(vars(model)["support_vectors_"])
    del model
    assert vectors() is None


def test_gamma_by_name():
    X, y = blobs(d=3)
    assert SVC().fit(X, y).gamma_ == pytest.approx(1 / (3 * X.var()))
    assert SVC(gamma="auto").fit(X, y).gamma_ == 1 / 3


def test_changing_parameters_or_data_after_a_fit_leaves_the_model_alone():
    X, y = blobs()
    model = SVC().fit(X, y)
    Z = X.copy()
    before = model.decision_function(Z)
    X[:] = 0
    assert_array_equal(model.set_params(kernel="poly", gamma=9).decision_function(Z), before)


# ==================================================================================================
# Several classes, regression and outliers
# ==================================================================================================


@all_kernels
@examples(20)
@given(data=st.data(), rows=datasets(), C=penalties, seed=seeds)
def test_every_pair_of_classes_has_a_true_certificate(kernel, data, rows, C, seed):
    X = np.vstack([rows[0], -rows[0]])
    rng = np.random.default_rng(seed)
    k = data.draw(st.integers(3, min(len(X), 18)))
    weight = rng.choice([0, 0.3, 1, 2], len(X))
    y = rng.geometric(0.3, len(X)) % k
    y[:k] = rng.permutation(k)
    weight[:k] = 1
    with small_blocks(data.draw(st.sampled_from([16, 2048]))):
        model = SVC(C=C, **data.draw(kernel_parameters(kernel))).fit(X, y, weight)
    assert_every_pair_is_optimal(model, X, y, C * weight)


@few_and_many_pairs
def test_one_unfinished_pair_of_classes_is_reported(k):
    X, y = blobs(90, classes=k)
    limit = np.sort(SVC().fit(X, y).n_iter_)[-2]
    with pytest.warns(svm.ConvergenceWarning, match=f"after {limit:.0f} steps"):
        model = SVC(max_iter=limit).fit(X, y)
    assert model.fit_status_ == 1 and (model.kkt_violation_ > model.tol).sum() == 1


@few_and_many_pairs
@pytest.mark.parametrize("C", [1e12, 1e17, 1e30])
def test_a_huge_c_cannot_round_a_violation_away(C, k):
    model = SVC(C=C, gamma=1.0, max_iter=100)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svm.ConvergenceWarning)
        model.fit(np.arange(k).clip(0, k - 2)[:, None], range(k))
    unfinished = abs(model.dual_coef_).max() < C  # the twins are optimal only at their bound
    assert model.kkt_violation_[-1] == 2 * unfinished == 2 * model.fit_status_


@few_and_many_pairs
def test_one_inseparable_pair_of_classes_is_reported(k):
    with pytest.raises(ValueError, match="not separable"):
        SVC(C=np.inf).fit(np.append(range(k), k - 2)[:, None], [*range(k), k - 1])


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
    assert_allclose(model.predict(X), f, rtol=0, atol=dual.rounding(alpha))


def test_regression_by_hand():
    model = SVR(kernel="linear", C=10, epsilon=1, tol=1e-10).fit([[0], [2], [4]], [0, 4, 8])
    assert_allclose(model.predict([[0], [4]]), [1, 7])  # the flattest line inside the tube
    assert model.score([[0], [2], [4]], [0, 4, 8]) == pytest.approx(1 - 2 / 32)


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


# ==================================================================================================
# Weights, kernels of your own, and warm starts
# ==================================================================================================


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


@all_models
@both_solvers
@pytest.mark.parametrize(("unused", "size"), [(0, 128), (30, 32), (30, 2048)])
def test_precomputed_and_callable_kernels_equal_the_built_in_one(Model, solver, unused, size):
    X, y = blobs(100, classes=4)
    Z = blobs(7, seed=1)[0]
    weight = np.arange(100) >= unused

    def k(A, B):
        return kernel_matrix(A, B, "rbf", 0.5)

    def fitted(kernel, X):
        with small_blocks(size):
            return Model(kernel=kernel, gamma=0.5, tol=1e-9, solver=solver).fit(X, y, weight)

    expected = output(fitted("rbf", X), Z)
    assert_allclose(output(fitted("precomputed", k(X, X)), k(Z, X)), expected, atol=1e-6)
    assert_allclose(output(fitted(k, X), Z), expected, atol=1e-6)


def test_a_callable_is_asked_once_for_a_small_set_and_never_for_a_row_without_weight():
    X, y = blobs(60, classes=5)
    k = mock.Mock(side_effect=lambda A, B: A @ B.T)
    SVC(kernel=k).fit(X, y)
    assert k.call_count == 1
    k.reset_mock()
    SVC(kernel=k).fit(X, y, np.arange(60) > 0)
    assert k.called and not any(X[0, 0] in A for call in k.call_args_list for A in call.args)


@pytest.mark.parametrize(("change", "message"), [(1e-5, "symm"), (np.nan, "NaN"), (np.inf, "NaN")])
@pytest.mark.parametrize("place", [(0, 1), (299, 3), (150, 151)])
def test_one_wrong_entry_of_a_gram_matrix_is_found(change, message, place):
    X, y = blobs(300)
    K = svm.gram(X)
    K[place] += change
    with pytest.raises(ValueError, match=message):
        SVC(kernel="precomputed").fit(K, y)


def test_a_slightly_skew_gram_matrix_is_fitted_as_predict_reads_it():
    X, y = blobs(40)
    K = svm.gram(X) * np.random.default_rng(0).uniform(1 - 2e-7, 1 + 2e-7, (40, 40))
    model = SVC(kernel="precomputed", C=1000).fit(K, y)
    assert_model_solves(model, Dual(K, 2 * y - 1, 1000), abs(coefficients(model, 40)))


def test_inliers_are_clear_of_rounding_even_if_most_of_the_gram_matrix_is_zero():
    X = blobs(100, 3)[0] + 2
    X[::2] = 0
    model = OneClassSVM(kernel="precomputed", nu=0.7).fit(X @ X.T)
    assert model.decision_function(X @ X.T)[coefficients(model, 100) < 1].min() > 1e-11


@pytest.mark.parametrize("shift", [0, 1e9])
def test_gamma_scale_is_exact_far_from_the_origin_and_ignores_rows_without_weight(shift):
    X, y = blobs()
    X += shift
    X[0], weight = 1e200, np.arange(60) > 0
    assert SVC().fit(X, y, weight).gamma_ == pytest.approx(1 / (2 * X[1:].var()), rel=1e-12)


@all_models
@pytest.mark.parametrize("size", [16, 2048])
@pytest.mark.parametrize("item", ["".join, frozenset, list, dict.fromkeys, np.array])
def test_a_callable_takes_any_items(Model, size, item):
    rng = np.random.default_rng(0)
    y = np.arange(50) % 3
    letters = np.array(list("abcdefgh"))
    bags = rng.random((50, 8)) < 0.3 + 0.5 * (np.arange(8) % 3 == y[:, None])
    items = [item(letters[bag].tolist()) for bag in bags]
    with small_blocks(size):
        model = Model(kernel=overlap, tol=1e-9).fit(items, y)
    expected = output(Model(kernel="linear", tol=1e-9).fit(bags, y), bags)
    assert_allclose(output(model, items), expected, atol=1e-6)
    assert_allclose(output(model, items[:1]), expected[:1], atol=1e-6)
    assert model.support_vectors_[0] is items[model.support_[0]]


def test_a_callable_fitted_to_items_of_one_length_takes_other_lengths():
    model = SVC(kernel=overlap).fit([[1, 2], [1, 3], [7, 8], [7, 9]], list("aabb"))
    assert model.predict([[1, 2, 3], [7]]).tolist() == ["a", "b"]
    assert model.predict([[7], [1]]).tolist() == ["b", "a"]


@pytest.mark.parametrize("rows", [[[1.0]], np.ones((1, 1)), [[1.0, 2, 3], [4]]])
def test_a_callable_on_tables_refuses_rows_of_another_length(rows):
    model = SVC(kernel=lambda A, B: A @ B.T).fit(*blobs())
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.predict(rows)


class OnlyArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


class LikeASeries(OnlyArray):
    def __len__(self):
        return len(self.values)

    def __getitem__(self, i):
        return self.values[i]


@pytest.mark.parametrize("hold", [OnlyArray, lambda X: list(map(LikeASeries, X))])
@pytest.mark.parametrize("kernel", ["linear", lambda A, B: A @ B.T])
def test_whatever_numpy_reads_as_a_table_is_a_table(kernel, hold):
    X, y = blobs()
    expected = SVC(kernel=kernel).fit(X, y).decision_function(X)
    assert_array_equal(SVC(kernel=kernel).fit(hold(X), y).decision_function(hold(X)), expected)


def test_a_callable_sees_blocks_and_then_each_support_vector_once():
    X, y = blobs(7000, classes=3)
    sizes = []

    def k(A, B):
        sizes.append(len(A) * len(B))
        return A @ B.T

    model = SVC(kernel=k).fit(X + 3 * np.eye(3)[y, :2], y)
    assert max(sizes) <= 2048**2
    sizes.clear()
    model.predict(X[:10])
    assert sum(sizes) == 10 * len(model.support_)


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


# ==================================================================================================
# Scaling
# ==================================================================================================


def standardised(X, weight):
    mean = np.average(X, axis=0, weights=weight)
    return mean, np.average((X - mean) ** 2, axis=0, weights=weight) ** 0.5


@all_models
@convex_kernels
def test_scale_is_a_fit_to_standardised_data_in_the_users_units(Model, kernel):
    X, y = blobs(60, 3, 3)
    weight = np.arange(60) % 4
    X, y = X * [1e-4, 1, 1e5] + [0, 1e6, 3], 1000 * y + 5
    mean, unit = standardised(X, weight)
    y_mean, y_unit = standardised(y, weight)
    options = {"kernel": kernel, "gamma": 0.3, "coef0": 1, "tol": 1e-9}
    y_mean, y_unit = (y_mean, y_unit) if Model is SVR else (0, 1)
    plain = Model(**options).fit((X - mean) / unit, (y - y_mean) / y_unit, weight)
    padded = np.c_[X, np.full(60, 0.1)]  # a constant column
    model = Model(scale=True, **options).fit(padded, y, weight)
    plain.decision_function_shape = model.decision_function_shape = "ovo"
    f = y_mean + y_unit * output(plain, (X - mean) / unit)
    assert_allclose(output(model, padded), f, atol=1e-6 * y_unit)
    assert_allclose(output(model, padded + [0, 0, 0, 1e-12]), f, atol=1e-6 * y_unit)
    assert_array_equal(model.support_vectors_, padded[model.support_])
    if kernel == "linear":
        assert_allclose(
            (padded @ model.coef_.T + model.intercept_).squeeze(), f, atol=1e-6 * y_unit
        )


@pytest.mark.parametrize("width", [4, 2**24])
def test_scale_does_not_centre_sparse_data(width):
    X, y = blobs(60, 4)
    weight = np.arange(60) % 3
    X *= (np.random.default_rng(1).random(X.shape) < [0.3, 0.6, 1, 1]) * [1e-3, 1, 1e3, 1]
    Z = X / standardised(X, weight)[1]
    options = {"kernel": "poly", "gamma": 0.2, "tol": 1e-9}
    model = SVC(scale=True, **options).fit(Sparse(X, width), y, weight)
    expected = SVC(**options).fit(Z, y, weight).decision_function(Z)
    assert_allclose(model.decision_function(Sparse(X, width)), expected, atol=1e-6)


def test_scale_gives_sparse_data_the_same_rbf_model_even_with_a_far_or_constant_column():
    X, y = blobs()
    X = np.c_[X + [0, 2000], np.full(60, 1000)]
    dense, sparse = (SVC(scale=True, tol=1e-9).fit(A, y) for A in (X, Sparse(X)))
    assert dense.gamma_ == sparse.gamma_ == 1 / 2
    assert_allclose(sparse.decision_function(Sparse(X)), dense.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("hold", [np.array, Sparse])
def test_scale_sees_a_small_spread_far_from_the_origin(hold):
    """Such as times in nanoseconds."""
    z = np.random.default_rng(0).normal(size=(400, 2))
    X = z * [1e4, 1] + [1.7e18, 0]
    assert SVC(scale=True).fit(hold(X), z[:, 0] > 0).score(hold(X), z[:, 0] > 0) > 0.95
    assert SVR(scale=True).fit(hold(z), X[:, 0]).score(hold(z), X[:, 0]) > 0.95


def test_scale_takes_a_column_that_varies_only_by_rounding_for_constant():
    X, y = blobs()
    shares = np.random.default_rng(0).dirichlet(np.ones(5), 60)
    assert np.ptp(shares.sum(axis=1))
    assert SVC(scale=True).fit(np.c_[X, shares.sum(axis=1)], y).gamma_ == 1 / 2


# ==================================================================================================
# Probabilities
# ==================================================================================================


def test_a_subclass_with_its_own_parameters_has_probabilities():
    class Mine(SVC):
        def __init__(self, strength=1):
            super().__init__(C=strength, probability=True)

    X, y = blobs()
    expected = SVC(C=2, probability=True).fit(X, y).predict_proba(X)
    assert_array_equal(Mine(2).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_close_to_the_true_ones_and_leave_the_fit_alone(classes):
    X, y = blobs(2000, classes, classes)
    Z = blobs(500, classes, classes, seed=1)[0]
    order = y.argsort()
    model, plain = (SVC(probability=p, gamma=0.05).fit(X[order], y[order]) for p in (True, False))
    truth = np.exp(1.5 * Z) / np.exp(1.5 * Z).sum(axis=1, keepdims=True)
    assert abs(model.predict_proba(Z) - truth).mean() < 0.03
    assert_allclose(np.exp(model.predict_log_proba(Z)), model.predict_proba(Z))
    assert_array_equal(model.decision_function(Z), plain.decision_function(Z))
    assert_array_equal(model.duality_gap_, plain.duality_gap_)
    assert not hasattr(plain, "predict_proba") and not hasattr(plain, "predict_log_proba")


def test_probabilities_come_from_held_out_rows():
    X = blobs(200)[0]
    y = np.random.default_rng(1).integers(0, 2, 200)
    model = SVC(C=1e3, gamma=100.0, probability=True).fit(X, y)
    assert model.score(X, y) > 0.95 and abs(model.predict_proba(X) - 0.5).mean() < 0.2


def test_probabilities_follow_sample_weight_but_not_class_weight():
    X, y = blobs(600)
    X[:] = np.random.default_rng(1).normal(size=X.shape)
    weighted = SVC(probability=True).fit(X, y, 1 + 3 * y).predict_proba(X)[:, 1]
    tilted = SVC(probability=True, class_weight={1: 4}).fit(X, y).predict_proba(X)[:, 1]
    assert weighted.mean() == pytest.approx(0.8, abs=0.02)
    assert tilted.mean() == pytest.approx(0.5, abs=0.02)


def log_loss(probabilities, y):
    return -np.log(probabilities[np.arange(len(y)), y]).mean()


def ranking(f, y):
    """The chance that a row of class 1 has a higher f than a row of class 0."""
    return (f[y == 1, None] > f[y == 0]).mean()


@examples(60)
@example(sizes=(70, 85), C=1e-3, class_weight="balanced", kernel="rbf", seed=0)
@given(
    sizes=st.tuples(st.sampled_from([6, 10, 25, 70]), st.sampled_from([30, 85, 400])),
    C=st.sampled_from([1e-3, 1e-2, 1, 100]),
    class_weight=st.sampled_from([None, "balanced", {0: 5}, {1: 3}]),
    kernel=st.sampled_from(["linear", "rbf"]),
    seed=seeds,
)
def test_a_model_that_ranks_well_beats_the_class_sizes_in_log_loss(
    sizes, C, class_weight, kernel, seed
):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], sizes)
    y_new = np.tile(y, 10)
    X = rng.normal(size=(len(y), 5)) + 1.5 * y[:, None]
    X_new = rng.normal(size=(len(y_new), 5)) + 1.5 * y_new[:, None]
    model = SVC(kernel=kernel, C=C, class_weight=class_weight, probability=True).fit(X, y)
    assume(ranking(model.decision_function(X_new), y_new) > 0.95)
    by_size = np.tile(np.bincount(y) / len(y), (len(y_new), 1))
    assert log_loss(model.predict_proba(X_new), y_new) < log_loss(by_size, y_new)


def test_a_rare_class_beside_far_rows_gets_platts_probability():
    x = np.repeat([0.0, 1, -5], [500, 5, 5])
    model = SVC(kernel="linear", probability=True).fit(x[:, None], x == 1)
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(0.85, abs=0.02)


def test_a_clean_class_of_m_rows_has_probability_m_plus_one_over_m_plus_two():
    x = np.repeat([-1.0, 1], [10, 20])
    model = SVC(kernel="linear", probability=True).fit(x[:, None], x > 0)
    assert_allclose(model.predict_proba([[-1], [1]]).diagonal(), [11 / 12, 21 / 22], atol=1e-5)


def test_balanced_classes_with_a_small_c_have_good_probabilities():
    y = np.repeat([0, 1], [70, 85])
    X = np.random.default_rng(0).normal(size=(155, 5)) + 1.2 * y[:, None]
    model = SVC(C=1e-3, class_weight="balanced", probability=True).fit(X, y)
    assert log_loss(model.predict_proba(X), y) < 0.25


def test_a_probability_fold_that_stops_short_warns():
    X, y = blobs()
    model = SVC(probability=True, warm_start=True).fit(X, y)
    with pytest.warns(svm.ConvergenceWarning, match="step limit"):
        model.set_params(max_iter=1).fit(X, y)  # the model starts at its answer, but no fold does
    assert model.fit_status_ == 0


@examples(25)
@example(sizes=[1] * 8, kernel="rbf", seed=0)  # some folds hold out both rows of a pair
@given(
    sizes=st.lists(st.integers(1, 7), min_size=2, max_size=4),
    kernel=st.sampled_from([*KERNELS, "precomputed", np.inner]),
    seed=seeds,
)
def test_probabilities_are_valid_and_repeatable_for_classes_of_any_size(sizes, kernel, seed):
    y = np.append(np.repeat(range(len(sizes)), sizes), 9)
    X = np.random.default_rng(seed).normal(size=(len(y), 2)) + y[:, None]
    X = X @ X.T if kernel == "precomputed" else X
    p, again = (
        SVC(kernel=kernel, probability=True, n_jobs=n).fit(X, y, y < 9).predict_proba(X)
        for n in (1, 2)
    )
    assert p.shape == (len(y), len(sizes)) and (p > 0).all()
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(p, again)


# ==================================================================================================
# Tuning
# ==================================================================================================


@pytest.fixture
def any_best():
    warnings.filterwarnings("ignore", "The best .* edge of the grid")


@pytest.mark.usefixtures("any_best")
@pytest.mark.parametrize("Model", [SVC, SVR])
def test_tune_scores_each_fold_by_a_model_that_never_saw_it(Model):
    X, y = blobs(90, classes=3)
    folds = np.array(list("aabbc") * 18)
    weight = np.arange(90) % 4
    X[folds == "c"] *= 30  # these would change the scaling and γ of any fit that saw them
    model = Model(scale=True, tol=1e-9)
    grid = {"gamma": ["scale", 2.0], "C": [10, 0.1]}
    tuned = svm.tune(model, X, y, grid, folds=folds, sample_weight=weight)

    def score(params, held):
        fold = Model(scale=True, tol=1e-9, **params).fit(X[~held], y[~held], weight[~held])
        return fold.score(X[held], y[held], weight[held])

    candidates = [{"C": C, "gamma": gamma} for C in grid["C"] for gamma in grid["gamma"]]
    scores = [np.mean([score(params, folds == k) for k in "abc"]) for params in candidates]
    assert tuned.cv_results_["params"] == candidates
    assert_allclose(tuned.cv_results_["mean_test_score"], scores, atol=1e-6)
    best = Model(scale=True, tol=1e-9, **candidates[np.argmax(scores)]).fit(X, y, weight)
    assert_array_equal(output(tuned, X), output(best, X))
    assert vars(model) == vars(Model(scale=True, tol=1e-9))
    assert not hasattr(tuned.fit(X, y), "cv_results_")


@pytest.mark.usefixtures("any_best")
def test_tune_gives_separated_balanced_classes_clear_probabilities():
    x = np.append(np.linspace(-2, -1, 11), np.linspace(1, 2, 6))
    model = svm.tune(SVC(probability=True, class_weight="balanced"), x[:, None], x > 0)
    assert (model.predict_proba([[-1.5], [1.5]]).diagonal() > 0.75).all()


@pytest.mark.usefixtures("any_best")
def test_tune_calibrates_on_the_users_folds():
    rng = np.random.default_rng(0)
    subject = np.arange(800) // 10
    X = rng.normal(size=(80, 5))[subject] + 0.05 * rng.normal(size=(800, 5))
    y = rng.integers(0, 2, 80)[subject]  # nothing carries over to a new subject
    grid = {"C": [10], "gamma": [0.5]}
    model = svm.tune(SVC(probability=True), X[:400], y[:400], grid, folds=subject[:400] % 5)
    assert model.predict_proba(X[400:]).max(axis=1).mean() < 0.68


@pytest.mark.usefixtures("any_best")
def test_tune_keeps_the_recall_that_class_weight_bought():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [570, 30])
    X = rng.normal(size=(600, 4)) + np.outer(y, [1, 1, 0, 0])
    rare = rng.normal(size=(2000, 4)) + [1, 1, 0, 0]
    assert svm.tune(SVC(class_weight="balanced"), X, y).predict(rare).mean() > 0.55


@pytest.mark.usefixtures("any_best")
def test_tune_takes_boolean_targets_and_a_class_of_one_row_among_others():
    X, y = blobs()
    a, b = (svm.tune(SVR(), X, target, {"C": [1, 2]}) for target in (y == 1, y))
    assert_array_equal(a.predict(X), b.predict(X))
    y[0] = 2
    assert svm.tune(SVC(class_weight="balanced"), X, y, {"C": [1]}).classes_.tolist() == [0, 1, 2]


def test_tune_gives_every_fold_its_share_of_each_class():
    y = np.repeat(np.arange(12), 2)  # a fold that held both rows of a class would get them wrong
    tuned = svm.tune(SVC(gamma=1.0), 10.0 * y[:, None], y, {"C": [10]}, folds=2)
    assert tuned.cv_results_["mean_test_score"].tolist() == [1]


@pytest.mark.usefixtures("any_best")
def test_tune_warns_once_if_a_fold_stops_short():
    with pytest.warns(svm.ConvergenceWarning, match="after 1 steps") as caught:
        tuned = svm.tune(SVC(), *blobs(), {"max_iter": [1, 10_000]})
    assert tuned.fit_status_ == 0
    assert [w.filename for w in caught if w.category is svm.ConvergenceWarning] == [__file__]


@pytest.mark.usefixtures("any_best")
def test_tune_breaks_a_tie_by_the_widest_tube():
    X, y = blobs()
    assert svm.tune(SVR(), X, y, {"epsilon": [10, 30, 20]}).epsilon == 30  # each gives f = ½


@pytest.mark.usefixtures("any_best")
@pytest.mark.parametrize("Model", [SVC, SVR])
def test_tune_takes_a_scorer_and_train_test_pairs(Model):
    X, y = blobs(90)
    pairs = [(np.arange(end), np.arange(end, end + 20)) for end in (30, 50, 70)]  # as in time

    def scoring(model, X, y):
        return -abs(output(model, X) - y).mean()

    grid = {"C": [0.1, 1, 10]}
    tuned = svm.tune(Model(tol=1e-9), X, y, grid, folds=iter(pairs), scoring=scoring)
    expected = [
        [scoring(Model(C=C, tol=1e-9).fit(X[a], y[a]), X[b], y[b]) for a, b in pairs]
        for C in grid["C"]
    ]
    assert_allclose(tuned.cv_results_["mean_test_score"], np.mean(expected, axis=1), atol=1e-6)
    assert tuned.shape_fit_ == X.shape


@pytest.mark.usefixtures("any_best")
def test_a_scorer_gets_probabilities_only_from_a_model_that_has_them():
    X, y = blobs(90)

    def scoring(model, X, y):
        return -log_loss(model.predict_proba(X), y)

    tuned = svm.tune(SVC(probability=True), X, y, {"gamma": [0.1, 100]}, scoring=scoring)
    assert tuned.gamma == 0.1 and tuned.cv_results_["mean_test_score"].max() > np.log(0.5)
    with pytest.raises(ValueError, match="needs an SVC with probability=True"):
        svm.tune(SVC(), X, y, {"C": [1]}, scoring=scoring)


@pytest.mark.parametrize(("score", "message"), [(np.nan, "NaN"), ("good", "return a number")])
def test_a_scorer_that_gives_no_score_is_named(score, message):
    with pytest.raises(ValueError, match=f"scoring .*{message}"):
        svm.tune(SVC(), *blobs(), {"C": [1]}, scoring=lambda model, X, y: score)


@pytest.mark.usefixtures("any_best")
def test_tune_asks_a_callable_for_one_gram_matrix_and_reads_the_table_once():
    X, y = blobs()
    kernel = CountingKernel(gamma=0.5)
    held = OnlyArray(X)
    tuned = svm.tune(SVC(kernel=kernel), X, y)
    assert kernel.count == 60**2
    with mock.patch.object(OnlyArray, "__array__", return_value=X) as read:
        same = svm.tune(SVC(gamma=0.5), held, y, {"C": 2.0 ** np.arange(-4, 11, 2)})
    assert read.call_count == 1
    assert_allclose(*(model.cv_results_["mean_test_score"] for model in (tuned, same)))


@pytest.mark.usefixtures("any_best")
def test_tune_scores_a_chain_of_c_as_separate_fits_would():
    X, y = blobs(90)
    X[:, 0] += 4 * y  # so that from some C on, no α is at its bound
    folds = np.arange(90) // 30
    grid = {"C": [0.01, 1, 1e3, 1e4, 0.1]}
    tuned = svm.tune(SVR(tol=1e-9), X, y, grid, folds=folds)
    expected = [
        [SVR(C=C, tol=1e-9).fit(X[~held], y[~held]).score(X[held], y[held]) for C in grid["C"]]
        for held in (folds == 0, folds == 1, folds == 2)
    ]
    assert_allclose(tuned.cv_results_["mean_test_score"], np.mean(expected, axis=0), atol=1e-6)


@pytest.mark.usefixtures("any_best")
def test_tune_says_how_long_is_left():
    lines = progress_of(svm.tune, SVC(verbose=True, n_jobs=1), *blobs(), {"C": [1, 2]})
    left = [int(found[1]) for line in lines if (found := re.search(r"about (\d+) s left", line))]
    assert len(left) == 10 and left[0] > left[5] > left[9] == 0


@pytest.mark.usefixtures("any_best")
def test_a_callable_in_the_grid_stays_on_one_thread():
    grid = {"kernel": [CountingKernel(gamma=0.5)], "C": [1, 2]}
    with small_blocks(32), mock.patch.object(svm, "_SHARED_WORK", 0):
        assert with_helpers(svm.tune, SVC(n_jobs=2, cache_size=0), *blobs(200), grid)[1] == 0


@pytest.mark.usefixtures("any_best")
def test_a_scorer_may_keep_the_models_that_it_is_given():
    X, y = blobs()
    kept = []
    svm.tune(SVC(probability=True), X, y, {"C": [1, 2]}, scoring=lambda m, *_: kept.append(m) or 0)
    assert sorted(model.C for model in kept) == [1] * 5 + [2] * 5
    assert_allclose(kept[0].predict_proba(X).sum(axis=1), 1)


def test_tune_breaks_a_tie_by_the_smoother_model_and_takes_that_for_no_edge(capsys):
    X, y = blobs()
    X[:, 0] += 20 * y
    tuned = svm.tune(SVC(verbose=True), X, y, {"C": [100, 1, 10], "gamma": [0.02, 0.01]})
    assert (tuned.C, tuned.gamma) == (1, 0.01)
    assert "30/30 fits" in capsys.readouterr().err


@pytest.mark.parametrize(("lead", "warns"), [(0.0004, False), (0.1, True)])
def test_tune_warns_of_the_grids_edge_only_if_it_leads_by_more_than_the_noise(lead, warns):
    def scoring(model, X, y):
        return 0.05 * X[:, 0].mean() + (lead if model.C == 100 else 0)  # it varies by about 0.01

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert svm.tune(SVC(), *blobs(), {"C": [1, 10, 100]}, scoring=scoring).C == 100
    found = [(w.filename, "C, 100, is on the edge" in str(w.message)) for w in caught]
    assert found == ([(__file__, True)] if warns else [])


@pytest.mark.usefixtures("any_best")
@pytest.mark.parametrize("kernel", [*SEMIDEFINITE, "precomputed", np.inner])
@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_the_default_grid_suits_the_units_of_the_data(kernel, unit):
    X = blobs(60)[0] - 0.75
    y, X = X[:, 0] - X[:, 1], X * unit
    X = X @ X.T if kernel == "precomputed" else X
    for model, target in (SVC(), y > 0), (SVR(), y * unit):
        tuned = svm.tune(model.set_params(kernel=kernel, coef0=1), X, target, folds=3)
        assert tuned.cv_results_["mean_test_score"].max() > 0.93


@pytest.mark.usefixtures("any_best")
def test_the_default_grid_ignores_the_scaling_of_an_earlier_fit():
    X, y = blobs(40)
    used = SVC(scale=True).fit(1000 * X, y).set_params(scale=False)
    a, b = (svm.tune(model, X, y, folds=2).cv_results_["params"] for model in (used, SVC()))
    assert a == b


@pytest.mark.usefixtures("any_best")
def test_a_tuned_model_is_repeatable_and_saved_whole(tmp_path):
    X, y = blobs()
    grid = {"C": np.array([0.5, 2]), "class_weight": [None, {1: 3.0}]}
    tuned = svm.tune(SVC(probability=True), Sparse(X), y, grid)
    tuned.save(tmp_path / "model")
    for other in svm.load(tmp_path / "model"), svm.tune(SVC(n_jobs=1), Sparse(X), y, grid):
        assert other.cv_results_["params"] == tuned.cv_results_["params"]
        assert_array_equal(
            other.cv_results_["mean_test_score"], tuned.cv_results_["mean_test_score"]
        )


# ==================================================================================================
# Saving
# ==================================================================================================


def assert_same_model(a, b):
    assert type(a) is type(b) and vars(a).keys() == vars(b).keys()
    for name, value in vars(a).items():
        assert type(vars(b)[name]) is type(value), name
        assert np.asarray(vars(b)[name]).dtype == np.asarray(value).dtype, name
        assert_array_equal(vars(b)[name], value)


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (SVC(class_weight={7: 2.0}), np.array([5, 7, 9])),
        (SVC(kernel="linear", class_weight="balanced"), np.array(["a", "é", "$"])),
        (SVC(kernel="precomputed"), np.array(["a", "b", "b"], object)),
        (SVC(C=np.inf, gamma=9.0), np.array([True, False, True])),
        (SVR(kernel="poly", coef0=1.0), np.array([0.5, 1, 2])),
        (SVR(epsilon=9), np.array([0.5, 1, 2])),
        (OneClassSVM(nu=0.2), np.zeros(3)),
        (SVC(scale=True, probability=True), np.array([5, 7, 9])),
        (SVR(scale=True, kernel="linear"), np.array([0.5, 1, 2])),
    ],
)
def test_a_saved_or_pickled_model_comes_back_whole(model, labels, tmp_path):
    X, y = blobs(classes=3)
    X = X @ X.T if model.kernel == "precomputed" else X
    model.fit(X, labels[y]).save(tmp_path / "model")
    expected = output(model, X)
    for again in svm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_same_model(model, again)
        assert_array_equal(output(again, X), expected)


def test_numpy_objects_are_saved_as_plain_values(tmp_path):
    X, y = blobs()
    text = getattr(getattr(np, "dtypes", None), "StringDType", lambda: str)()
    model = SVC(C=np.longdouble(2), degree=np.int8(2), random_state=np.random.RandomState(0))
    model.fit(X, np.array(["a", "b"], text)[y]).save(tmp_path / "model")
    again = svm.load(tmp_path / "model")
    assert repr(again) == "SVC(C=2.0, degree=2)"
    assert again.predict(X).tolist() == model.predict(X).tolist()


@pytest.fixture
def saved(tmp_path):
    SVC().fit(*blobs()).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_failed_save_leaves_the_earlier_file(saved):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match="callable kernel"):
        SVC(kernel=np.inner).fit(*blobs()).save(saved)
    with mock.patch("os.fsync", side_effect=OSError("disk full")), pytest.raises(OSError):
        SVR().fit(*blobs()).save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_what_was_assigned_is_saved_so_that_it_loads_or_else_refused(saved):
    X, y = blobs()
    model = SVC().fit(X, y)
    model.intercept_ = 1
    model.support_vectors_ = (2 * model.support_vectors_).tolist()
    model.save(saved)
    model.support_ = model.support_[1:]
    with pytest.raises(ValueError, match="Cannot save .*support_"):
        model.save(saved)
    with pytest.raises(ValueError, match="callable kernel"):
        SVC(kernel=overlap).fit(["ab", "cd"], [0, 1]).save(saved)
    assert_array_equal(svm.load(saved).decision_function(X), model.decision_function(X))


def test_a_model_is_written_beside_its_target_and_so_gets_that_folders_access(saved):
    with mock.patch("os.replace", wraps=os.replace) as replace:
        SVR().fit(*blobs()).save(saved)
    assert os.path.dirname(replace.call_args.args[0]) == os.path.realpath(saved.parent)


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
def test_saving_over_a_private_file_keeps_it_private(saved):
    saved.chmod(0o600)
    SVR().fit(*blobs()).save(saved)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("options", "hold", "version"),
    [
        ({}, np.array, 1),
        ({}, lambda X: Sparse(X, 2), 1),
        ({}, Sparse, 2),
        ({"scale": True}, np.array, 2),
        ({"probability": True}, np.array, 2),
    ],
)
def test_only_new_state_makes_a_file_format_2(saved, options, hold, version):
    X, y = blobs()
    SVC(**options).fit(hold(X), y).save(saved)
    with np.load(saved) as file:
        header = json.loads(file["svm.py"].item())
    assert header["format"] == version and ("scale" in header["params"]) == (version == 2)


@pytest.mark.parametrize("name", ["support_vectors_", "_w"])
@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("row", -1, "out of range"),
        ("row", 99, "out of range"),
        ("feature", 2**24, "out of range"),
        ("value", np.inf, "infinity"),
    ],
)
def test_a_damaged_sparse_table_is_refused(saved, name, field, value, message):
    X, y = blobs()
    SVC(kernel="linear").fit(Sparse(X), y).save(saved)
    with np.load(saved) as file:
        parts = dict(file)
    parts[name][field][-1] = value
    np.savez(saved, **parts)
    with pytest.raises(ValueError, match=f"not a whole.*{message}"):
        svm.load(saved)


def test_a_truncated_file_is_refused(saved):
    whole = saved.read_bytes()
    for size in range(0, len(whole), 97):
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="not a whole svm.py model"):
            svm.load(saved)


def with_header(parts, **changes):
    return parts | {"svm.py": json.dumps(json.loads(parts["svm.py"].item()) | changes)}


DAMAGE = {
    "no svm.py header": lambda parts: {"weights": parts["dual_coef_"]},
    "format 3.*newer svm.py": lambda parts: with_header(parts, format=3),
    "'Tree'": lambda parts: with_header(parts, model="Tree"),
    "shape.*support_vectors_": lambda parts: parts | {"support_vectors_": np.zeros((3, 9))},
    "unknown.*predict": lambda parts: parts | {"predict": 1},
    "missing.*intercept_": lambda parts: {k: v for k, v in parts.items() if k != "intercept_"},
    "intercept_ is invalid": lambda parts: parts | {"intercept_": [np.nan]},
    "indices": lambda parts: parts | {"support_": parts["support_"] + 99},
    "allow_pickle": lambda parts: parts | {"classes_": np.array([0, 1], object)},
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_foreign_newer_or_inconsistent_file_is_refused(saved, message):
    with np.load(saved) as file:
        parts = DAMAGE[message](dict(file))
    np.savez(saved, **parts)
    with pytest.raises(ValueError, match=message):
        svm.load(saved)


# ==================================================================================================
# Plots
# ==================================================================================================


def legend_of(ax):
    ax.figure.savefig(os.devnull, format="raw", dpi=30)  # text is parsed only when it is drawn
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_plot_draws_the_boundary_the_margins_and_the_support_vectors():
    X, y = blobs()
    ax = Figure().subplots()
    labels = np.array(["$a^^$", "_b"])[y]
    model = SVC().fit(X, labels)
    assert svm.plot_decision_boundary(model, X, labels, ax=ax) is ax
    assert legend_of(ax) == ["$a^^$", "_b", "f = 0", "f = ±1", "support vectors"]
    assert_array_equal(ax.collections[-1].get_offsets(), model.support_vectors_)
    for lines, level in (ax.collections[-3], 0), (ax.collections[-2], 1):
        points = np.vstack([path.vertices for path in lines.get_paths()])
        assert_allclose(abs(model.decision_function(points)), level, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "legend"),
    [
        (SVC(), ["0", "1", "2", "support vectors"]),
        (OneClassSVM(), ["1", "-1", "f = 0", "support vectors"]),
    ],
)
def test_plot_draws_several_classes_or_one(model, legend):
    X, y = blobs(classes=3)
    assert (
        legend_of(svm.plot_decision_boundary(model.fit(X, y), X, ax=Figure().subplots())) == legend
    )


def test_plot_draws_a_plain_function():
    X, y = blobs()
    ax = Figure().subplots()
    svm.plot_decision_boundary(lambda Z: Z[:, 1] - Z[:, 0], X, np.array(["a", "b"])[y], ax=ax)
    assert legend_of(ax) == ["a", "b", "f = 0", "f = ±1"]
    for lines, level in (ax.collections[-2], 0), (ax.collections[-1], 1):
        points = np.vstack([path.vertices for path in lines.get_paths()])
        assert_allclose(abs(points[:, 1] - points[:, 0]), level, atol=1e-9)


def test_plot_draws_the_simple_classifier():
    X, y = blobs()
    model = svm.SimpleSVC().fit(X, 2 * y - 1)
    ax = svm.plot_decision_boundary(model, X, 2 * y - 1, ax=Figure().subplots())
    assert legend_of(ax) == ["-1", "1", "f = 0", "f = ±1", "support vectors"]
    assert_array_equal(ax.collections[-1].get_offsets(), model.support_vectors_)


def test_plot_convergence_draws_each_history():
    X, y = blobs()
    ax = Figure().subplots()
    solutions = {f"_${name}^^$": SOLVE[name](svm.gram(X), 2 * y - 1) for name in SOLVE}
    assert svm.plot_convergence(solutions, ax=ax) is ax
    right = ax.figure.axes[1]
    assert legend_of(right) == list(solutions)
    for objective, violation, s in zip(ax.lines, right.lines, solutions.values(), strict=True):
        assert_array_equal(np.c_[objective.get_xydata(), violation.get_ydata()], s.history)


# ==================================================================================================
# The manual
# ==================================================================================================


@all_models
def test_help_gives_every_parameter_with_its_default_and_every_fitted_attribute(Model):
    manual = Model.__doc__
    assert ">>> " in manual
    for name, default in Model().get_params().items():
        assert f"{name}={default!r}".replace("'", '"') in manual
    model = Model(kernel="linear").fit(*blobs())
    fitted = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    assert "coef_" in fitted
    assert [name for name in fitted if name not in manual] == []


@pytest.mark.parametrize("name", svm.__all__)
def test_everything_public_has_a_docstring(name):
    public = getattr(svm, name)
    members = [member for key, member in inspect.getmembers(public) if not key.startswith("_")]
    described = [m for m in members if inspect.isfunction(m) or isinstance(m, property)]
    assert [each for each in [public, *described] if not each.__doc__] == []


def test_docstring_examples_are_right():
    failed, tried = doctest.testmod(svm)
    assert tried and not failed
