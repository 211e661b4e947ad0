"""The estimators behave as scikit-learn's do, and work inside its tools."""

import copy
import pickle
import warnings

import numpy as np
import pytest
import sklearn.svm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, load_wine
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

import svm

X, y = load_wine(return_X_y=True)
X = scale(X)
NAMES = ["SVC", "SVR", "OneClassSVM"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("scale", [False, True])
def test_check_estimator(name, scale):
    results = check_estimator(getattr(svm, name)(tol=1e-10, scale=scale), on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_is_accepted_with_the_same_default(name):
    ours, theirs = getattr(svm, name)().get_params(), getattr(sklearn.svm, name)().get_params()
    different = {key for key in theirs if ours[key] != theirs[key]}
    assert different <= ({"C", "epsilon"} if name == "SVR" else {"break_ties", "probability"})
    assert getattr(svm, name)(**theirs).fit(X, y).fit_status_ == 0


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("SVC", y == 1, {}),
        ("SVC", y, {"class_weight": "balanced"}),
        ("SVC", y, {"decision_function_shape": "ovo", "class_weight": {1: 0.1}}),
        ("SVR", y, {"C": 0.3}),
        ("OneClassSVM", None, {"nu": 0.3}),
    ],
)
def test_attributes_and_decisions_match(kernel, name, target, options):
    Z = X + 1
    ours, theirs = (
        getattr(library, name)(kernel=kernel, tol=1e-9, **options).fit(Z, target)
        for library in (svm, sklearn.svm)
    )
    for key in dir(theirs):
        skipped = key.startswith(("_", "prob")) or not key.endswith("_")
        if not skipped and hasattr(theirs, key):
            assert np.shape(getattr(ours, key)) == np.shape(getattr(theirs, key)), key
            if key != "n_iter_":  # LIBSVM rounds its kernel values to float32
                mine, other = (np.asarray(getattr(m, key), float) for m in (ours, theirs))
                assert_allclose(mine, other, rtol=1e-4, atol=1e-3, err_msg=key)
    method = "predict" if name == "SVR" else "decision_function"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-4, atol=1e-4)


def test_pipeline_in_a_grid_search():
    searches = [
        GridSearchCV(make_pipeline(StandardScaler(), m), {"svc__C": [0.1, 1, 10]}, n_jobs=2)
        for m in (svm.SVC(break_ties=False), sklearn.svm.SVC())
    ]
    ours, theirs = (s.fit(*load_iris(return_X_y=True)).cv_results_ for s in searches)
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


def test_cross_validation_slices_a_precomputed_kernel():
    scores = cross_val_score(svm.SVC(kernel="precomputed"), X @ X.T, y)
    assert_allclose(scores, cross_val_score(svm.SVC(kernel="linear"), X, y))


@pytest.mark.parametrize(
    ("wrap", "method"),
    [
        (lambda model: CalibratedClassifierCV(model, ensemble=False), "predict_proba"),
        (OneVsRestClassifier, "decision_function"),
    ],
)
def test_wrappers(wrap, method):
    ours, theirs = (wrap(library.SVC(tol=1e-8)).fit(X, y) for library in (svm, sklearn.svm))
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-4)


def test_a_clone_is_unfitted():
    model = clone(svm.SVC(C=3).fit(X, y))
    assert model.C == 3
    with pytest.raises(NotFittedError):
        model.predict(X)


class WithBase(BaseEstimator, svm.SVC):
    pass


def test_a_subclass_of_base_estimator_can_be_copied_and_pickled():
    model = WithBase(C=3).fit(X, y)
    expected = model.decision_function(X)
    for again in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert_array_equal(again.decision_function(X), expected)


def test_scikit_learn_before_1_6_is_told_to_slice_a_precomputed_kernel():
    assert svm.SVC(kernel="precomputed")._more_tags()["pairwise"]
    assert not svm.SVC()._more_tags()["pairwise"]


@pytest.mark.parametrize("wrap", [clone, make_pipeline, lambda model: GridSearchCV(model, {})])
def test_plot_rings_a_pipelines_support_vectors_in_the_original_units(wrap):
    Z, pipeline = 100 * X[:, :2] + 7, make_pipeline(StandardScaler(), svm.SVC())
    support, model = clone(pipeline).fit(Z, y)[-1].support_, wrap(pipeline).fit(Z, y)
    ax = svm.plot_decision_boundary(model, Z, y, ax=Figure().subplots())
    assert_array_equal(ax.collections[-1].get_offsets(), Z[support])


@pytest.mark.parametrize("category", [ConvergenceWarning, svm.ConvergenceWarning])
def test_a_filter_on_either_convergence_warning_catches_ours(category):
    with warnings.catch_warnings(), pytest.raises(svm.ConvergenceWarning):
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", category)
        svm.SVC(max_iter=1).fit(X, y)


def test_a_kernel_objects_parameters_can_be_searched_and_leave_a_fitted_model_alone():
    grid = {"kernel__length_scale": [0.1, 3]}
    ours, theirs = (GridSearchCV(m.SVC(kernel=RBF()), grid).fit(X, y) for m in (svm, sklearn.svm))
    assert ours.best_params_ == theirs.best_params_ == {"kernel__length_scale": 3}
    before = ours.decision_function(X)
    assert (
        ours.best_estimator_.set_params(kernel__length_scale=9).get_params()["kernel__length_scale"]
        == 9
    )
    assert_array_equal(ours.decision_function(X), before)


def test_probabilities_serve_soft_voting_and_log_loss():
    model = svm.SVC(probability=True)
    assert VotingClassifier([("svc", model)], voting="soft").fit(X, y).score(X, y) > 0.98
    assert cross_val_score(model, X, y, scoring="neg_log_loss", error_score="raise").mean() > -0.15
    assert cross_val_score(model, X, y == 1, scoring="neg_log_loss").mean() > -0.15


@pytest.mark.filterwarnings("ignore:The best")
@pytest.mark.parametrize(
    ("name", "scoring"),
    [("SVC", "f1"), ("SVC", "roc_auc"), ("SVR", "neg_mean_absolute_error"), ("SVR", None)],
)
@pytest.mark.parametrize("splitter", [TimeSeriesSplit(3), GroupKFold(3)])
@pytest.mark.parametrize("weight", [None, 1 + np.arange(len(y)) % 3])
def test_tune_gives_the_scores_of_a_grid_search(name, scoring, splitter, weight):
    order = np.random.default_rng(0).permutation(len(y))
    Z, target = X[order, :3], 1 * (y[order] == 1)
    groups = np.arange(len(y)) // 9 if isinstance(splitter, GroupKFold) else None
    pairs = list(splitter.split(Z, target, groups))
    grid = {"C": [0.1, 1, 10], "gamma": [0.1, 1]}
    model = getattr(svm, name)(tol=1e-8)
    ours = svm.tune(model, Z, target, grid, folds=pairs, scoring=scoring, sample_weight=weight)
    theirs = GridSearchCV(getattr(sklearn.svm, name)(tol=1e-8), grid, cv=pairs, scoring=scoring)
    theirs.fit(Z, target, **({} if weight is None else {"sample_weight": weight}))
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert_allclose(*(m.cv_results_["mean_test_score"] for m in (ours, theirs)), atol=1e-5)


@pytest.mark.filterwarnings("ignore:The best")
def test_tune_takes_scikit_learns_scorer_of_probabilities():
    options = {"grid": {"C": [1]}, "scoring": get_scorer("neg_log_loss")}
    tuned = svm.tune(svm.SVC(probability=True), X, y, **options)
    assert tuned.cv_results_["mean_test_score"] > -0.2
    with pytest.raises(ValueError, match="probability=True"):
        svm.tune(svm.SVC(), X, y, **options)


@pytest.mark.filterwarnings("ignore")
def test_a_metric_that_takes_no_weights_scores_without_them():
    scorer = make_scorer(lambda truth, guess: (truth == guess).mean())
    weight, grid = 1 + np.arange(len(y)) % 3, {"C": [0.02, 1]}
    pairs = list(GroupKFold(3).split(X, y, np.arange(len(y)) % 7))
    ours = svm.tune(svm.SVC(), X, y, grid, folds=pairs, scoring=scorer, sample_weight=weight)
    theirs = GridSearchCV(svm.SVC(), grid, cv=pairs, scoring=scorer).fit(X, y, sample_weight=weight)
    assert_allclose(*(m.cv_results_["mean_test_score"] for m in (ours, theirs)))


def test_the_warning_changes_no_class_and_can_cross_to_another_process():
    with pytest.warns(ConvergenceWarning) as caught:
        svm.SVC(max_iter=1).fit(X, y)
    again = pickle.loads(pickle.dumps(caught[0].message))
    assert isinstance(again, ConvergenceWarning) and isinstance(again, svm.ConvergenceWarning)
    assert svm.ConvergenceWarning.__bases__ == (UserWarning,)
