"""Probabilities."""

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC
from test_svm import KERNELS, blobs, examples, seeds
from tests.helpers import log_loss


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


@pytest.mark.parametrize("fold_of_class_2", [[0], [0, 1]])
def test_a_pair_that_the_users_folds_cannot_judge_is_calibrated_on_others(fold_of_class_2):
    X, y = blobs(150, 3, 3)
    X += 6 * np.eye(3)[y]
    folds = np.where(y == 2, np.resize(fold_of_class_2, 150), np.arange(150) // 30)
    model = svm.tune(SVC(probability=True), X, y, {"C": [1]}, folds=folds)
    assert log_loss(model.predict_proba(X), y) < 0.06


def test_a_fold_from_before_a_class_appears_does_not_calibrate_it():
    X, y = blobs(150, 3, 3)
    X += 6 * np.eye(3)[y]
    X, y = X[(y < 2) | (np.arange(150) > 60)], y[(y < 2) | (np.arange(150) > 60)]
    pairs = [(np.arange(end), np.arange(end, end + 30)) for end in (40, 70, 100)]
    model = svm.tune(SVC(probability=True), X, y, {"C": [1]}, folds=pairs)
    assert log_loss(model.predict_proba(X), y) < 0.12


def test_a_fold_that_tips_the_balance_of_the_classes_does_not_spoil_the_probabilities():
    """With a small C, b jumps to the side of whichever class has more C in all."""
    y = np.repeat([0, 1], [51, 52])
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(103, 5)) + 1.2 * y[:, None]
        assert log_loss(SVC(C=1e-3, probability=True).fit(X, y).predict_proba(X), y) < 0.33


def test_one_wild_row_does_not_flatten_the_probabilities():
    y = np.repeat([0, 1], 100)
    X = np.random.default_rng(0).normal(size=(200, 5)) + 1.2 * y[:, None]
    wild = np.vstack([np.full(5, -1000), X[1:]])
    assert log_loss(SVC(kernel="linear", probability=True).fit(wild, y).predict_proba(X), y) < 0.3


@pytest.mark.parametrize(
    ("n", "kernel", "most"),
    [(200, "linear", 0.22), (24, "rbf", 0.365)],
    ids=["the size of f, or else 0.27", "the level of f, or else 0.39"],
)
def test_folds_that_fit_on_few_rows_are_brought_to_the_final_model(n, kernel, most):
    losses, ends = [], (n // 4, n // 2, 3 * n // 4)
    pairs = [(np.arange(end), np.arange(end, end + n // 4)) for end in ends]  # as in time
    for seed in range(3):
        y = 1 * (np.arange(n + 2000) % 5 == 0)
        X = np.random.default_rng(seed).normal(size=(len(y), 5)) + 1.2 * y[:, None]
        model = SVC(kernel=kernel, probability=True)
        with pytest.warns(UserWarning, match="same class"):
            model = svm.tune(model, X[:n], y[:n], {"C": [1e-3]}, folds=pairs)
        losses.append(log_loss(model.predict_proba(X[n:]), y[n:]))
    assert np.mean(losses) < most
