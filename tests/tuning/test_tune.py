"""The search for parameters."""

import io
import pickle
import re
import sys
import time
import warnings
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC, SVR
from svm_estimators import thresholds
from test_svm import SEMIDEFINITE, blobs
from tests.helpers import (
    CountingKernel,
    OnlyArray,
    Sparse,
    log_loss,
    output,
    progress_of,
    small_blocks,
    with_helpers,
)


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
    assert [w.filename for w in caught if issubclass(w.category, svm.ConvergenceWarning)] == [
        __file__
    ]


@pytest.mark.usefixtures("any_best")
def test_tune_breaks_a_tie_by_the_widest_tube():
    X, y = blobs()
    with pytest.warns(UserWarning, match="so wide"):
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
    with small_blocks(32), mock.patch.object(thresholds, "SHARED_WORK", 0):
        assert with_helpers(svm.tune, SVC(n_jobs=2, cache_size=0), *blobs(200), grid)[1] == 0


@pytest.mark.usefixtures("any_best")
@pytest.mark.parametrize("kernel", ["rbf", np.inner])
def test_a_scorer_gets_ordinary_models_that_it_may_keep_pickle_and_save(kernel):
    X, y = blobs()
    kept, model = [], SVC(kernel=kernel, probability=True, tol=1e-9)
    folds = np.arange(60) // 20
    svm.tune(model, X, y, {"C": [1, 2]}, folds=folds, scoring=lambda m, *_: kept.append(m) or 0)
    assert sorted(model.C for model in kept) == [1] * 3 + [2] * 3
    for each in kept:
        weight = folds != np.setdiff1d(range(3), folds[each.support_])[0]
        alone = SVC(**each.get_params()).fit(X, y, weight)
        assert each.kernel is kernel and not each.warm_start
        assert_allclose(each.decision_function(X), alone.decision_function(X), atol=1e-6)
        copies = [pickle.loads(pickle.dumps(each))]
        if kernel == "rbf":
            each.save(file := io.BytesIO())
            copies.append(svm.load(io.BytesIO(file.getvalue())))
        for again in copies:
            assert_allclose(again.predict_proba(X), each.predict_proba(X), atol=1e-12)


def test_tune_breaks_a_tie_by_the_smoother_model_and_takes_that_for_no_edge(capsys):
    X, y = blobs()
    X[:, 0] += 20 * y
    tuned = svm.tune(SVC(verbose=True), X, y, {"C": [100, 1, 10], "gamma": [0.02, 0.01]})
    assert (tuned.C, tuned.gamma) == (1, 0.01)
    assert "30/30 fits" in capsys.readouterr().err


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


@pytest.mark.usefixtures("any_best")
def test_a_scorer_is_called_one_at_a_time_and_leaves_no_filter_on():
    running, most = [], []

    def scoring(model, X, y):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            running.append(model)
            time.sleep(0.005)
            most.append(len(running))
            running.remove(model)
        return 0

    filters = list(warnings.filters)
    svm.tune(SVC(n_jobs=3), *blobs(), {"gamma": [0.1, 1]}, scoring=scoring)
    assert most == [1] * 10 and warnings.filters == filters


@pytest.mark.usefixtures("any_best")
def test_weights_are_kept_from_a_metric_of_scikit_learn_before_1_7_that_takes_none():
    class OldScorer:
        _score_func = staticmethod(lambda truth, guess: np.mean(truth == guess))

        def __call__(self, model, X, y, sample_weight=None):
            weights = {} if sample_weight is None else {"sample_weight": sample_weight}
            return self._score_func(y, model.predict(X), **weights)

    options = {"scoring": OldScorer(), "sample_weight": 1 + np.arange(60) % 3}
    assert svm.tune(SVC(), *blobs(), {"C": [1]}, **options).cv_results_["mean_test_score"] > 0.6


def test_a_scorers_name_says_that_it_needs_scikit_learn():
    with (
        mock.patch.dict(sys.modules, {"sklearn.metrics": None}),
        pytest.raises(ValueError, match="'f1' needs scikit-learn"),
    ):
        svm.tune(SVC(), *blobs(), scoring="f1")


@pytest.mark.usefixtures("any_best")
def test_a_smaller_c_is_fitted_even_if_no_alpha_reached_the_larger():
    X, y = blobs(90)
    folds, model = np.arange(90) // 30, SVR(gamma=30.0, tol=1e-9)
    down, up = (svm.tune(model, X, y, {"C": Cs}, folds=folds) for Cs in ([1e6, 0.01], [0.01, 1e6]))
    assert_allclose(*(m.cv_results_["mean_test_score"][::k] for m, k in [(down, 1), (up, -1)]))
