"""The default grid is raced where its folds can judge, and a grid that is given never is."""

import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC, SVR
from tests.helpers import noisy_plane, progress_of

pytestmark = pytest.mark.filterwarnings("ignore:The best")


def ring(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, np.hypot(*X.T) + rng.normal(0, 0.15, n) < 1.2


@pytest.fixture(scope="module")
def raced():
    return svm.tune(SVC(n_jobs=2), *ring(2500))


def test_every_candidate_is_listed_with_its_folds_and_only_a_finalist_wins(raced):
    results = raced.cv_results_
    assert len(results["params"]) == 56
    assert np.bincount(results["n_folds"]).tolist() == [0, 42, 7, 0, 0, 7]
    assert_array_equal(results["dropped"], results["n_folds"] < 5)
    best = results["params"].index({"C": raced.C, "gamma": raced.gamma})
    assert not results["dropped"][best]
    assert results["mean_test_score"][best] == pytest.approx(results["mean_test_score"].max())
    assert raced.tol == 1e-3 and raced.kkt_violation_[0] <= 1e-3


def test_a_race_finds_a_model_as_good_as_the_whole_search_does(raced):
    tried = raced.cv_results_["params"]
    grid = {name: sorted({params[name] for params in tried}) for name in ("C", "gamma")}
    whole = svm.tune(SVC(), *ring(2500), grid)
    assert not whole.cv_results_["dropped"].any()
    unseen = ring(20_000, seed=1)
    assert raced.score(*unseen) > whole.score(*unseen) - 0.005
    assert_allclose(*(model.cv_results_["mean_test_score"] for model in (raced, whole)), atol=0.04)


def test_a_race_does_not_depend_on_the_threads_and_is_saved_whole(raced, tmp_path):
    svm.tune(SVC(n_jobs=1), *ring(2500)).save(tmp_path / "model")
    alone = svm.load(tmp_path / "model")
    assert_array_equal(alone.dual_coef_, raced.dual_coef_)
    for name in "mean_test_score", "n_folds", "dropped":
        assert_array_equal(alone.cv_results_[name], raced.cv_results_[name], strict=True)


def test_a_candidate_that_loses_the_first_fold_cannot_win():
    X, y = noisy_plane(2500)
    folds = np.arange(2500) % 5

    def scoring(model, rows, _):
        is_first_fold = rows[0, 0] == X[0, 0]
        return -np.log(model.C) if is_first_fold else 9 * np.log(model.C)

    tuned = svm.tune(SVR(kernel="linear"), X, y, folds=folds, scoring=scoring)
    assert tuned.cv_results_["n_folds"].tolist() == [5] * 3 + [1] * 5
    assert tuned.cv_results_["params"][2]["C"] == tuned.C


@pytest.mark.parametrize(
    ("n", "rare", "is_raced"), [(2500, 100, True), (2500, 40, False), (2400, 999, False)]
)
def test_a_race_needs_enough_rows_and_enough_of_the_rarest_class(n, rare, is_raced):
    X, _ = noisy_plane(n)
    y = X[:, 0].argsort().argsort() < rare
    assert svm.tune(SVC(kernel="linear"), X, y).cv_results_["dropped"].any() == is_raced


def test_the_progress_line_counts_the_fits_of_the_race():
    lines = progress_of(svm.tune, SVC(kernel="linear", verbose=True, n_jobs=1), *noisy_plane(2500))
    counts = [re.search(r"(\d+)/(\d+) fits", line).groups() for line in lines if "fits" in line]
    assert counts == [
        (str(done), str(total)) for total in (20, 5) for done in range(1, total + 1)
    ]  # 8 + 3 × 4


def test_the_default_grid_of_c_is_not_placed_by_a_huge_column():
    X, y = noisy_plane(300)
    X[:, 4] = 1.7e9 + 3e6 * X[:, 4]
    assert svm.tune(SVC(kernel="linear"), X, y).score(X, y) > 0.87


def auc(model, X, y):
    f = model.decision_function(X)
    return (f[y, None] > f[~y]).mean()


@pytest.mark.parametrize("scoring", [auc, lambda model, X, y: model.kkt_violation_[0], None])
def test_the_winners_score_is_that_of_fits_with_the_users_tol(scoring):
    """The class is so rare that f hardly varies, and a loose tol ranks the rows otherwise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2600, 4))
    y, folds = X[:, 0] + 2 * rng.normal(size=2600) > 3.5, np.arange(2600) % 5
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*same class")
        tuned = svm.tune(SVC(), X, y, folds=folds, scoring=scoring)
    results, alone = tuned.cv_results_, SVC(C=tuned.C, gamma=tuned.gamma)
    scores = [
        (scoring or SVC.score)(alone.fit(X, y, ~held), X[held], y[held])
        for held in folds == np.arange(5)[:, None]
    ]
    assert results["dropped"].any()
    assert abs(results["mean_test_score"].max() - np.mean(scores)) <= np.std(scores) + 1e-12


def test_a_dropped_candidate_is_measured_by_the_winner_on_the_folds_that_it_met():
    X, y = noisy_plane(2500)

    def scoring(model, rows, _):
        is_first_fold = rows[0, 0] == X[0, 0]
        return 1000 * is_first_fold - np.log2(model.C)  # that fold is far easier than the rest

    tuned = svm.tune(SVR(kernel="linear"), X, y, folds=np.arange(2500) % 5, scoring=scoring)
    results = tuned.cv_results_
    assert results["dropped"].any()
    assert_allclose(results["mean_test_score"], [200 - np.log2(p["C"]) for p in results["params"]])


def test_a_winner_that_only_the_loose_tol_made_is_not_kept():
    def scoring(model, X, y):
        return 9 + np.log2(model.C) * (1 if model.tol == 1e-3 else -1)

    tuned = svm.tune(SVR(kernel="linear"), *noisy_plane(2500), scoring=scoring)
    assert max(params["C"] for params in tuned.cv_results_["params"]) == tuned.C
