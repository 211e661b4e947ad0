"""Published and independently measured results on public data."""

from fractions import Fraction

import numpy as np
import pytest
import sklearn.svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svm
from bench.cases import ill_conditioned, read, read_text
from bench.verify import linear_primal, objective_and_violation

pytestmark = pytest.mark.filterwarnings("error::svm.ConvergenceWarning")


def fit(case, **options):
    return getattr(svm, case.model)(**case.params, **options).fit(case.X, case.y)


@pytest.mark.parametrize("solver", ["smo", "pgd"])
def test_heart_scale_matches_libsvm(data, solver):
    model = fit(read(data, "heart_scale"), solver=solver, tol=1e-6)
    assert model.objective_[0] == pytest.approx(-100.877286, abs=2e-5)
    assert model.intercept_[0] == pytest.approx(-0.4246, abs=2e-4)
    assert len(model.support_) == 132 and (abs(model.dual_coef_) == 1).sum() == 107


def test_momentum_solves_heart_scale_in_200_iterations(data):
    case = read(data, "heart_scale")
    assert svm.solve_pgd(svm.gram(case.X), case.y, max_iter=200).converged


@pytest.mark.parametrize(
    ("name", "objective"),
    [
        ("magic04", -53711.43),
        ("a9a", -81728.63),
        ("ijcnn1", -33139.94),
        ("w8a", -15885.8455),
        ("cod-rna_std", -63599.52),
        ("fashion10k", -3203.245),
    ],
)
def test_objective_and_certificate(data, name, objective):
    case = read(data, name)
    model = fit(case)
    recomputed, violation = objective_and_violation(case, model)
    assert recomputed == pytest.approx(objective, rel=3e-6) and violation <= 1e-3
    assert model.objective_[0] == pytest.approx(recomputed, rel=1e-10)
    assert model.kkt_violation_[0] == pytest.approx(violation, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "percent"),
    [
        ("svmguide1", 96.875),
        ("svmguide3", 87.8049),
        ("a9a", 85.11),
        ("ijcnn1", 98.69),
        ("letter", 97.96),
        ("usps", 95.32),
    ],
)
def test_accuracy_with_libsvm_voting(data, name, percent):
    model, test = fit(read(data, name), break_ties=False), read(data, name, ".t")
    assert 100 * model.score(test.X, test.y) == pytest.approx(percent, abs=0.025)


@pytest.mark.parametrize(
    ("name", "r2"), [("abalone", 0.6056), ("cpusmall", 0.9837), ("calhousing", 0.7890)]
)
def test_regression(data, name, r2):
    case = read(data, name)
    assert fit(case).score(case.X, case.y) == pytest.approx(r2, abs=1e-4)


@pytest.mark.parametrize("with_files", [False, True])
def test_ill_conditioned_problems_reach_their_optima(request, with_files):
    for case, optimum in ill_conditioned(request.getfixturevalue("data") if with_files else None):
        if optimum or not with_files:
            model = fit(case)
            optimum = optimum or -objective_and_violation(case, model)[0]
            assert linear_primal(case, model) == pytest.approx(optimum, rel=1e-4)


def test_iris_with_a_huge_polynomial_kernel_is_optimal_in_exact_arithmetic():
    X, y = load_iris(return_X_y=True)
    model = svm.SVC(kernel="poly", degree=7, gamma=4000, C=0.7).fit(X, y)
    exact, classes = np.vectorize(Fraction), y[model.support_]
    K = (4000 * exact(X) @ exact(model.support_vectors_).T) ** 7
    for (a, b), intercept in zip([(0, 1), (0, 2), (1, 2)], model.intercept_, strict=True):
        beta = (classes == a) * model.dual_coef_[b - 1] + (classes == b) * model.dual_coef_[a]
        margin = np.where(y == a, 1, -1) * ((K @ exact(beta)).astype(float) + intercept)
        assert margin[(y == a) | (y == b)].min() > 1 - 1e-3
        assert margin[model.support_[beta != 0]].max() < 1 + 1e-3


@pytest.mark.parametrize(("kernel", "percent"), [("rbf", 94.70), ("linear", 97.03)])
def test_r8(data, kernel, percent):
    model, test = (
        fit(read_text(data, "r8"), kernel=kernel, break_ties=False),
        read_text(data, "r8", ".t"),
    )
    assert 100 * model.score(test.X, test.y) == pytest.approx(percent, abs=0.005)


def test_polarity(data):
    model = fit(read_text(data, "polarity"), kernel="linear", tol=1e-5)
    assert model.objective_[0] == pytest.approx(-3914.677, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "rows"), [("svmguide1", 3089), ("a9a", 3000), ("usps", 1500), ("letter", 2000)]
)
def test_log_loss_is_as_good_as_calibrated_classifier_cv(data, name, rows):
    case, test = read(data, name), read(data, name, ".t")
    theirs = CalibratedClassifierCV(sklearn.svm.SVC(), ensemble=False)
    losses = [
        log_loss(
            test.y[:3000], model.fit(case.X[:rows], case.y[:rows]).predict_proba(test.X[:3000])
        )
        for model in (svm.SVC(probability=True), theirs)
    ]
    assert losses[0] < 1.03 * losses[1]


def test_three_lines_tune_raw_svmguide1_without_scipy(data, root, python, tmp_path):
    train, test = (read(data, "svmguide1", split, raw=True) for split in ("", ".t"))
    np.savez(tmp_path / "data.npz", train.X, train.y, test.X, test.y)
    code = f"""
import sys; sys.modules.update(scipy=None, sklearn=None); sys.path.append({str(root)!r})
import numpy as np, svm
X, y, X_new, y_new = np.load("data.npz").values()
svm.tune(svm.SVC(scale=True, probability=True), X, y).save("model.npz")
print((svm.load("model.npz").predict_proba(X_new).argmax(axis=1) == y_new).mean())
"""
    assert float(python("-c", code)) >= 0.965


def test_scale_matches_a_pipeline_on_raw_calhousing(data):
    case = read(data, "calhousing", raw=True)
    X, y, pipeline = case.X[::5], case.y[::5], make_pipeline(StandardScaler(), sklearn.svm.SVR())
    theirs = TransformedTargetRegressor(pipeline, transformer=StandardScaler()).fit(X, y)
    difference = svm.SVR(scale=True).fit(X, y).predict(case.X) - theirs.predict(case.X)
    assert abs(difference).max() < 0.005 * y.std()
