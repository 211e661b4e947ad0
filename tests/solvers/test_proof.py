"""The proof of many small problems is the proof of each."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svm
from svm_estimators.solvers.many import Flat
from svm_estimators.solvers.proof import certify_each
from test_svm import datasets, examples, kernel_matrix, penalties, quietly


@st.composite
def points_on_the_way(draw):
    """A problem with a β that is anything from a start to an answer, and the g of that."""
    X, y = draw(datasets())
    K, C = kernel_matrix(X, X, "rbf", 0.5), draw(penalties)
    beta = y * quietly(lambda: svm.solve_smo(K, y, C, max_iter=draw(st.integers(0, 60)))).alpha
    beta *= draw(st.sampled_from([1, 1, 1, np.linspace(0.9, 1, len(y))]))  # which upsets Σβ
    dual = svm.dual_of(1.0 * y, np.full(len(y), C))
    problem = svm.GuardedDual(dual.q, dual.lo, dual.hi, 0.0, np.ones(len(y)), svm.Stop(1e-3, 0))
    return problem, beta, y - K @ beta


@examples(60)
@given(points=st.lists(points_on_the_way(), min_size=1, max_size=4))
def test_many_problems_at_once_get_the_verdict_of_each_alone(points):
    columns = zip(*((p.q, p.lo, p.hi, beta, g) for p, beta, g in points), strict=True)
    edges = np.cumsum([0] + [len(g) for _, _, g in points])
    flat = Flat(edges, None, None, *map(np.concatenate, columns), np.zeros(len(points), int))
    with np.errstate(all="ignore"):
        many = certify_each(flat, 1e-3)
    for k, (problem, beta, g) in enumerate(points):
        one = svm.careful_judge(iter([(0, beta, g)]), problem)
        assert many.converged[k] == one.converged
        for name in "b", "objective", "violation", "gap":
            assert getattr(many, name)[k] == pytest.approx(getattr(one, name), 1e-9, 1e-9), name


def test_a_pair_with_an_alpha_that_is_free_only_by_rounding_is_left_to_the_judge():
    """It has met tol, but as a free variable it would set b, which belongs midway."""
    q, lo, hi = np.array([1.0, -1]), np.array([0, -0.1]), np.array([0.1, 0])
    for alpha, is_proved in (0.1, True), (np.nextafter(0.1, 0), False):
        beta, g = np.array([alpha, -0.1]), np.array([0.6, 0.6004])
        flat = Flat(np.array([0, 2]), None, None, q, lo, hi, beta, g[::-1], np.zeros(1, int))
        with np.errstate(all="ignore"):
            assert certify_each(flat, 1e-3).converged[0] == is_proved
