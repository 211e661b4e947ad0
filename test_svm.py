"""Tests of svm.py. Run them with `pytest`; they need only requirements.txt.

The examples are the same on every run. For 50 times as many, and others:

    SVM_TEST_SCALE=50 pytest --hypothesis-seed=1
"""

import os
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

if __package__:  # the two files were copied into a package
    from . import svm
else:
    import svm

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


SCALE = int(os.environ.get("SVM_TEST_SCALE", 1))
SEMIDEFINITE = ["linear", "poly", "rbf"]
KERNELS = [*SEMIDEFINITE, "sigmoid"]
SOLVE = {"smo": svm.solve_smo, "pgd": svm.solve_pgd}
both_solvers = pytest.mark.parametrize("solver", SOLVE)
all_kernels = pytest.mark.parametrize("kernel", KERNELS)
convex_kernels = pytest.mark.parametrize("kernel", SEMIDEFINITE)


def examples(n):
    return settings(
        max_examples=n * SCALE,
        derandomize=SCALE == 1,
        deadline=None,
        database=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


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


def assert_same_w(K, beta, other, gaps):
    """A duality gap bounds ½‖w − w*‖², so it also bounds how far apart two answers can be."""
    noise = 1e-13 * (abs(K).max() * (abs(beta).sum() + abs(other).sum()) + 1)
    noise *= abs(beta).sum() + abs(other).sum()
    assert (beta - other) @ K @ (beta - other) <= 4 * np.sum(gaps) + noise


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


def quietly(fit, *data):
    """A wild row's own g can be too inexact to prove, and the fit rightly warns of that."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svm.ConvergenceWarning)
        return fit(*data)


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
    assert_allclose(svm.lesson_gram(("rbf", 0.5, 3, 0), X, X), kernel_matrix(X, X, "rbf", 0.5))


@pytest.mark.parametrize("descent", ["plain", "accelerated"])
def test_the_lessons_descents_solve_a_one_class_problem_from_zeros(descent):
    X = blobs(20)[0]
    K = kernel_matrix(X, X, "rbf", 0.5)
    dual = svm.one_class_dual(np.ones(20), 0.3)
    if descent == "plain":
        checks = svm._plain_descent(K, dual, np.zeros(20), step=0.1)
    else:
        checks = svm.accelerated_descent(K, dual, np.zeros(20))
    answer = svm._judge(checks, dual, svm.Stop(1e-4, 100_000))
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
        np.eye(2), svm.regression_dual(np.ones(2), np.ones(2), 0.1)
    ),
    "nu must be": lambda: svm.one_class_dual(np.ones(2), nu=1.5),
}


@pytest.mark.parametrize("message", LESSON_MISTAKES)
def test_a_students_mistake_gets_an_error_that_names_it(message):
    with pytest.raises(ValueError, match=message):
        LESSON_MISTAKES[message]()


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
    with mock.patch.object(svm, "MAX_BYTES", 5000), pytest.raises(ValueError, match="trace=True"):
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


def test_an_unfinished_hard_margin_claims_no_gap():
    with pytest.warns(svm.ConvergenceWarning):
        assert svm.solve_smo(np.eye(2), [1, -1], np.inf, max_iter=0).duality_gap == np.inf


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


def legend_of(ax):
    ax.figure.savefig(os.devnull, format="raw", dpi=30)  # text is parsed only when it is drawn
    return [text.get_text() for text in ax.get_legend().get_texts()]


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
