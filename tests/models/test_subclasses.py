"""A user's subclass is copied, pickled and tuned by its own rules."""

import copy
import pickle
from dataclasses import replace

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC, SVR
from svm_estimators.solvers.problem import KernelProblem
from test_svm import blobs


class Narrow(SVR):
    def __init__(self, epsilon=0.1):
        self.epsilon = epsilon


class Shifted(SVR):
    def _attributes(self, fit):
        attributes, complaint = super()._attributes(fit)
        return attributes | {"shift_": 0.1}, complaint

    def _settled(self, spread, size):
        return 1e3, 0.4 / self.C

    def predict(self, X):
        return super().predict(X) + self.shift_


@pytest.mark.parametrize("again", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_one_with_few_parameters_is_copied_and_tuned(again):
    X, y = blobs()
    model = svm.tune(Narrow(), X, y, {"epsilon": [0.2]})
    assert_array_equal(again(model).predict(X), SVR(epsilon=0.2).fit(X, y).predict(X))


@pytest.mark.filterwarnings("ignore:The best")
def test_tune_keeps_to_its_attributes_and_its_meaning_of_c():
    X, _ = blobs()
    y, train, test = X[:, 0], list(range(40)), list(range(40, 60))
    tuned = svm.tune(Shifted(tol=1e-9), X, y, {"C": [1, 10]}, folds=[(train, test)])
    alone = [Shifted(C=C, tol=1e-9).fit(X[:40], y[:40]).score(X[40:], y[40:]) for C in (1, 10)]
    assert_allclose(tuned.cv_results_["mean_test_score"], alone, atol=1e-6)


class Lopsided(SVC):
    _sums_to_zero = False

    def _problems(self, training):
        problems = super()._problems(training)
        return replace(problems, dual=replace(problems.dual, delta=0.5))


class _BIsSeven(KernelProblem):
    def intercept(self, g, beta):
        return 7.0


class OwnB(SVC):
    def _problems(self, training):
        return replace(super()._problems(training), kind=_BIsSeven)


@pytest.mark.parametrize("k", [3, 4, 12])
def test_every_pair_of_classes_keeps_to_its_own_delta_and_rules(k):
    X, y = blobs(60, classes=k)
    model = Lopsided().fit(X, y)
    assert model.dual_coef_.sum() == pytest.approx(0.5 * len(model.intercept_))
    assert (OwnB().fit(X, y).intercept_ == 7).all()
