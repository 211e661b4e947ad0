"""A linear fit with huge columns converges, and its gap is that of the problem as it was given."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC, SVR
from svm_estimators.models import huge_columns
from test_svm import examples, seeds
from tests.helpers import Sparse, noisy_plane, output

TABLES = {
    "times": lambda X: X * [1, 1, 1, 1, 3e6] + [0, 0, 0, 0, 1.7e9],
    "two": lambda X: X * [1, 1, 1, 1e7, 1e7],
    "useful": lambda X: X * [1e7, 1, 1, 1, 1e15],
    "ladder": lambda X: X * np.geomspace(1, 1e8, 5),
    "all": lambda X: X * 1e7,
}


def primal(model, X, y):
    hinge = np.maximum(0, 1 - np.where(y, 1, -1) * model.decision_function(X))
    return (model.coef_**2).sum() / 2 + model.C * hinge.sum()


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("n", [300, 3000])
def test_the_plane_is_as_good_as_that_of_scaled_data(table, n):
    X, y = noisy_plane(n)
    X = TABLES[table](X)
    model, scaled = (SVC(kernel="linear", scale=s, tol=1e-5).fit(X, y) for s in (False, True))
    assert model.score(X, y) > 0.87 and model.n_iter_ < 100_000
    assert primal(model, X, y) - model.duality_gap_[0] <= primal(scaled, X, y)
    assert model.duality_gap_[0] < 1e-6 * primal(model, X, y)
    margin = np.where(y, 1, -1) * model.decision_function(X)
    assert np.delete(margin, model.support_).min() > 1 - 1e-5 > margin[model.support_].max() - 2e-5


@pytest.mark.parametrize("Model", [SVC, SVR])
def test_sparse_input_other_models_and_assignment_agree(Model):
    X, _ = noisy_plane(200)
    X, y = TABLES["times"](X), np.digitize(X[:, 0] + X[:, 1] + X[:, 2] / 3, [-1, 0, 1])
    dense, sparse = (Model(kernel="linear", tol=1e-6).fit(A, y) for A in (X, Sparse(X)))
    assert dense.score(X, y) > 0.85
    before = output(dense, X)
    assert_allclose(output(sparse, Sparse(X)), before, atol=1e-4)
    dense.dual_coef_ = dense.dual_coef_
    assert_array_equal(output(dense, X), before)


@examples(25)
@given(seed=seeds, size=st.sampled_from([0.03, 0.3, 3]), C=st.sampled_from([0.1, 1]))
def test_the_gap_is_true_even_where_dividing_changes_the_problem(seed, size, C):
    """On columns that are not huge, so that the true optimum is known."""
    X, y = noisy_plane(60, seed)
    X *= [40, 1, 1, 1, 100]
    best = primal(SVC(kernel="linear", C=C, tol=1e-9).fit(X, y), X, y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huge_columns, "_WIDE", size * C**0.5)
        patch.setattr(huge_columns, "_SLIGHT", np.inf)
        model = SVC(kernel="linear", C=C, tol=1e-9).fit(X, y)
    assert -1e-7 <= primal(model, X, y) - best <= model.duality_gap_[0] + 1e-7


@pytest.mark.parametrize("unit", [1e6, 1e9])
def test_separable_classes_keep_the_margin_of_their_own_units(unit):
    X = noisy_plane(100)[0] * [1, 3, 1, 1, 1]
    y = X[:, 0] + X[:, 1] / 3 > 0
    hard = SVC(kernel="linear", C=np.inf, tol=1e-6).fit(X, y)
    assert_allclose(SVC(kernel="linear", tol=1e-6).fit(unit * X, y).coef_ * unit, hard.coef_, 1e-3)


def test_one_wild_cell_does_not_make_its_column_huge():
    X, y = noisy_plane(300)
    X[7, 0], y[7] = 1e9, True
    assert SVC(kernel="linear").fit(X, y).score(X, y) > 0.87


@pytest.mark.parametrize("n", [300, 3000])
def test_a_fit_whose_gains_are_only_rounding_ends_long_before_the_step_limit(n):
    X, y = noisy_plane(n)
    with pytest.warns(svm.ConvergenceWarning, match="rounding"):
        assert SVC(kernel="linear", C=1e15).fit(X, y).n_iter_ < 2_000_000


@pytest.mark.parametrize("Model", [SVC, SVR])
@pytest.mark.parametrize("hold", [np.array, Sparse])
@pytest.mark.parametrize("offset", [1.7e12, 1.7e15])
def test_times_give_the_model_that_they_give_without_their_offset(Model, hold, offset):
    rng = np.random.default_rng(0)
    t, x = rng.integers(0, 60_000, 200), rng.normal(size=200)
    y = 3 * (t / 60_000 - 0.5) + x + 0.5 * rng.normal(size=200) > 0
    near, far = hold(np.c_[t, x]), hold(np.c_[offset + t, x])
    expected = output(Model(kernel="linear", C=100, tol=1e-6).fit(near, y), near)
    assert_allclose(
        output(Model(kernel="linear", C=100, tol=1e-6).fit(far, y), far), expected, 0, 1e-7
    )


def test_a_few_separable_pairs_do_not_send_the_others_to_the_undivided_table():
    X = noisy_plane(60)[0] * [1e7, 1, 1, 1, 1]
    y = np.arange(60) % 20
    y[np.argsort(X[:, 0])[:12]] = 20 + np.arange(12) // 3  # that column alone separates these
    model = SVC(kernel="linear").fit(X, y)
    assert model.n_iter_.max() < 20_000
    assert model.duality_gap_.sum() < 1e-3 * abs(model.objective_).sum()


def test_a_fit_that_no_width_serves_says_so():
    """One pair of classes overlaps, and needs the column divided down. The other two pairs are
    separated by a billionth of its size, which that hides."""
    X, y = noisy_plane(90)[0], np.arange(90) % 3
    X[:, 4] = np.where(y == 2, 1, -1) * np.where(np.arange(90) < 45, 1, 1e9 * abs(X[:, 4]))
    with pytest.warns(svm.ConvergenceWarning, match="too uneven.*duality gap"):
        model = SVC(kernel="linear").fit(X, y)
    assert model.fit_status_ == 1 and model.duality_gap_.max() > 1
