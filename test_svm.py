"""Properties of svm.py. Run them with `pytest`; they need only that file and requirements.txt.

The examples are the same on every run. For 50 times as many, and others:

    SVM_TEST_SCALE=50 pytest --hypothesis-seed=1
"""

import doctest
import itertools
import os
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

if __package__:  # the two files were copied into a package
    from . import svm
else:
    import svm

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    "error::RuntimeWarning",
    "ignore:'\\w+' .*deprecated",  # a new pyparsing, of an old matplotlib
)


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

    def violation(self, alpha, error=0.0):
        """With each entry of the gradient off by `error`, in the direction that raises it."""
        wish, grows, shrinks = -self.y * self.gradient(alpha), alpha < self.C, alpha > 0
        up, low = np.where(self.y > 0, [grows, shrinks], [shrinks, grows])
        highest = (wish + error)[up].max(initial=-np.inf)
        return max(highest - (wish - error)[low].min(initial=np.inf), 0)

    def primal(self, alpha, b):
        """½‖w‖² + Σ Cξ + Δb, which is minus the dual objective at the optimum."""
        slack = np.maximum(0, -(self.gradient(alpha) + self.y * b))
        w_squared = alpha @ (self.gradient(alpha) - self.p)
        return w_squared / 2 + self.prices(alpha) @ slack + self.delta * b

    def prices(self, alpha):
        """Each C. As the docs say, the largest α stands in for an infinite one."""
        return np.where(np.isinf(self.C), alpha.max(), self.C) * np.ones(len(alpha))

    def rounding(self, alpha):
        """For each row, a bound on what float64 can lose in its entry of the gradient."""
        norms = np.sqrt(abs(self.K.diagonal()))  # a small xᵢ·xⱼ has the error of a large one
        return 1e-13 * (np.maximum(abs(self.K), np.outer(norms, norms)) @ alpha + abs(self.p))

    def assert_feasible(self, alpha):
        assert (alpha >= 0).all() and (alpha <= self.C).all()
        size = max(alpha.sum(), self.prices(alpha).min())
        assert abs(self.y @ alpha - self.delta) <= 1e-11 * size

    def assert_optimal(self, alpha, b, tol):
        """The KKT conditions. For a classifier, `margin` is y f(x) − 1."""
        self.assert_feasible(alpha)
        margin, slack = self.gradient(alpha) + self.y * b, tol + self.rounding(alpha)
        assert (margin >= -slack)[alpha < self.C].all()
        assert (margin <= slack)[alpha > 0].all()

    def assert_certified(self, alpha, b, objective, violation, gap):
        """However a solve ended, its α is feasible, and its figures are true."""
        self.assert_feasible(alpha)
        noise = self.rounding(alpha) + 1e-15 * abs(b)
        assert self.violation(alpha, -noise) <= violation <= self.violation(alpha, noise)
        assert abs(objective - self.objective(alpha)) <= alpha @ noise
        may_fall_short = self.gradient(alpha) + self.y * b <= noise
        gap_noise = 2 * (alpha + self.prices(alpha) * may_fall_short) @ noise
        assert abs(gap - self.primal(alpha, b) - self.objective(alpha)) <= gap_noise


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


def quietly(fit, *data):
    """A wild row's own g can be too inexact to prove, and the fit rightly warns of that."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svm.ConvergenceWarning)
        return fit(*data)


# ==================================================================================================
# Kernels
# ==================================================================================================


@all_kernels
@examples(25)
@given(data=st.data())
def test_gram_matches_the_formula(kernel, data):
    X, _ = data.draw(datasets())
    parameters = data.draw(kernel_parameters(kernel))
    Z = data.draw(arrays(float, (7, X.shape[1]), elements=coordinates))
    assert_allclose(svm.gram(X, Z, **parameters), kernel_matrix(X, Z, **parameters), 1e-12, 1e-12)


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


@all_kernels
@pytest.mark.parametrize(("n", "d"), [(1, 1), (251, 33), (530, 35), (1101, 3)])
def test_gram_is_right_across_the_edges_of_its_tiles(kernel, n, d):
    X = blobs(n, d)[0]
    expected = kernel_matrix(X, X, kernel, 0.1)
    assert_allclose(svm.gram(X, kernel=kernel, gamma=0.1), expected, 1e-11, 1e-11)
    assert_allclose(svm.gram(X[::-1], X, kernel=kernel, gamma=0.1), expected[::-1], 1e-11, 1e-11)


@examples(20)
@given(x=arrays(float, (3, 11), elements=st.floats(-550, 700)))
def test_exp_is_numpys(x):
    assert_allclose(svm.exp(x.T), np.exp(x.T), rtol=2e-13)
    assert_array_equal(svm.exp([-np.inf, -1e3, 0, 1e3, np.nan]), [0, 0, 1, np.inf, np.nan])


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
    noise = dual.rounding(a.alpha + b.alpha) @ (a.alpha + b.alpha)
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


@examples(30)
@given(dual=duals("rbf"), steps=st.integers(0, 300))
def test_each_step_without_newton_is_the_best_move_of_one_pair(dual, steps):
    alphas = quietly(lambda: solve("smo", dual, max_iter=steps, trace=True, newton=False)).alphas
    for before, after in itertools.pairwise(alphas):
        moved = abs(after - before) > 1e-12 * np.max(dual.C)
        pair = dual._replace(
            K=dual.K[moved][:, moved], y=dual.y[moved], C=dual.prices(after)[moved]
        )
        pair = pair._replace(
            p=dual.gradient(after)[moved] - pair._replace(p=0).gradient(after[moved])
        )
        assert moved.sum() <= 2 and pair.violation(after[moved]) <= 1e-9 * max(np.max(dual.C), 1)


@convex_kernels
@examples(15)
@given(data=st.data(), share=st.floats(0.1, 1.9))
def test_a_fixed_step_below_two_over_the_largest_eigenvalue_never_loses(kernel, data, share):
    dual = data.draw(duals(kernel))
    step = share / max(np.linalg.eigvalsh(dual.K).max(), 1e-3)
    s = quietly(lambda: solve("pgd", dual, step=step, max_iter=40, trace=True))
    dual.assert_certified(s.alpha, s.b, s.objective, s.kkt_violation, s.duality_gap)
    for before, after in itertools.pairwise(s.alphas):
        dual.assert_feasible(after)
        sure_gain = (1 - share / 2) / step * (after - before) @ (after - before)
        noise = dual.rounding(before + after) @ (before + after)
        assert dual.objective(after) <= dual.objective(before) - sure_gain + noise


@both_solvers
@examples(20)
@given(rows=datasets(), seed=seeds, width=st.floats(0.1, 2))
def test_infinite_c_gives_a_hard_margin_no_thinner_than_a_known_one(solver, rows, seed, width):
    X, y = rows
    across = np.random.default_rng(seed).normal(size=X.shape[1])
    across /= np.linalg.norm(across)
    X = X + np.outer(y * (abs(X @ across) + width / 2) - X @ across, across)  # each to its side
    dual = Dual(X @ X.T, y, np.inf)
    s = solve(solver, dual, tol=1e-6)
    dual.assert_optimal(s.alpha, s.b, 1e-6)
    dual.assert_certified(s.alpha, s.b, s.objective, s.kkt_violation, s.duality_gap)
    assert 2 / np.linalg.norm(svm.recover_w(X, y, s.alpha)) >= width * (1 - 1e-5)


@both_solvers
@examples(10)
@given(rows=datasets())
def test_infinite_c_is_refused_where_one_point_has_both_labels(solver, rows):
    X, y = rows
    X[1] = X[0]
    with pytest.raises(ValueError, match="not separable"):
        solve(solver, Dual(X @ X.T, y, np.inf))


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


def test_a_fixed_step_is_plain_projected_descent_and_a_found_step_beats_it():
    X, y = blobs()
    dual = Dual(kernel_matrix(X, X, "rbf", 0.5), 2 * y - 1, 1.0)
    alpha = np.zeros(60)
    for _ in range(5):
        alpha = svm.project(alpha - 0.05 * dual.gradient(alpha), dual.y, 1.0)
    with pytest.warns(svm.ConvergenceWarning):
        assert_allclose(solve("pgd", dual, step=0.05, max_iter=5).alpha, alpha, atol=1e-12)
    assert 10 * solve("pgd", dual).n_iter < solve("pgd", dual, step=0.05).n_iter


def test_momentum_crosses_a_flat_valley_in_far_fewer_steps_than_its_condition_number():
    K = np.diag(np.geomspace(1e-4, 1, 20))  # without momentum it takes about 1 / 1e-4 steps
    assert svm.solve_pgd(K, np.tile([1, -1], 10), C=np.inf, tol=1e-6).n_iter < 3000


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


@pytest.mark.parametrize("options", [{}, {"step": 0.1}])
def test_descent_solves_a_one_class_problem_from_zeros(options):
    X = blobs(20)[0]
    K = kernel_matrix(X, X, "rbf", 0.5)
    s = svm.solve_pgd(K, **svm.one_class_terms(np.ones(20), 0.3), **options)
    Dual(K, np.ones(20), 1.0, 0.0, 6.0).assert_optimal(s.alpha, s.b, 1e-3)


# ==================================================================================================
# The classifier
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


@pytest.mark.parametrize("labels", [(0, 1), ("no", "yes"), (False, True), (-7.5, 3.0)])
def test_the_simple_classifier_takes_any_two_labels(labels):
    X, y = blobs()
    model = svm.SimpleSVC().fit(X, [labels[c] for c in y])
    signs = svm.SimpleSVC().fit(X, 2 * y - 1).predict(X)
    assert model.classes_.tolist() == list(labels)
    assert model.predict(X).tolist() == [labels[int(sign > 0)] for sign in signs]


def test_the_simple_classifier_keeps_the_solution_of_plain_steps():
    X, y = blobs()
    model = svm.SimpleSVC("poly", 100, 0.5, degree=2, coef0=1).fit(X, y)
    K = kernel_matrix(X, X, "poly", 0.5, 2, 1)
    Dual(K, 2 * y - 1, 100).assert_optimal(model.solution_.alpha, model.b, 1e-6)
    assert model.solution_.n_iter > 3 * svm.solve_smo(K, 2 * y - 1, 100, tol=1e-6).n_iter


# ==================================================================================================
# Mistakes, and the manual
# ==================================================================================================


X4 = np.arange(8.0).reshape(4, 2)
Y4 = [1, 1, -1, -1]
K4 = np.eye(4)
HUGE = np.zeros((100_000, 1))
MISTAKES = {
    r"two classes; got \[0 1 2 3\]": lambda: svm.SimpleSVC().fit(X4, range(4)),
    "kernel must be one of .*'RBF'": lambda: svm.SimpleSVC("RBF").fit(X4, Y4),
    "gamma must be .* got -1": lambda: svm.SimpleSVC(gamma=-1).fit(X4, Y4),
    "C must be .* got -1": lambda: svm.SimpleSVC(C=-1).fit(X4, Y4),
    "solver must be": lambda: svm.SimpleSVC(solver="newton").fit(X4, Y4),
    "X must be 2-D": lambda: svm.SimpleSVC().fit([0, 1], [-1, 1]),
    "X has 3 features": lambda: svm.SimpleSVC().fit(X4, Y4).predict([[0, 0, 0]]),
    r"X\[1, 0\] is missing": lambda: svm.SimpleSVC().fit([[0], [np.nan]], [-1, 1]),
    "NaN": lambda: svm.SimpleSVC().fit(X4, Y4).predict([[0, np.nan]]),
    "not fitted": lambda: svm.SimpleSVC().predict(X4),
    "y must have length 4": lambda: svm.SimpleSVC().fit(X4, [-1, 1, 1]),
    "y must have length 2": lambda: svm.solve_smo(
        np.eye(2), **svm.regression_terms(*K4[:2, :2], 0)
    ),
    "nu must be": lambda: svm.one_class_terms(np.ones(2), nu=1.5),
    "newton must be True or False": lambda: svm.solve_smo(K4, Y4, newton="no"),
    "poly kernel .* overflows": lambda: svm.gram(X4, kernel="poly", gamma=1e9, degree=50),
    "alpha must lie between": lambda: svm.kkt_violation(K4, Y4, [5, 0, 0, 0], 1),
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
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_an_error_that_names_it(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()


def test_docstring_examples_are_right():
    failed, tried = doctest.testmod(svm)
    assert tried and not failed


# ==================================================================================================
# Plots
# ==================================================================================================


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


def test_solvers_are_not_drawn_in_the_colours_of_two_classes():
    X, y = blobs()
    left, right = Figure().subplots(1, 2)
    model = svm.SimpleSVC().fit(X, y)
    svm.plot_decision_boundary(model, X, y, ax=left)
    svm.plot_convergence({"a": model.solution_, "b": model.solution_}, ax=right)
    classes = [points.get_facecolor()[0] for points in left.get_legend().legend_handles[:2]]
    assert len({to_hex(c) for c in classes + [line.get_color() for line in right.lines]}) == 4
