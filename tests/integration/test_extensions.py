"""A copy of svm.py takes a new kernel, and a new model that only states its dual."""

import inspect
import re
import textwrap

import svm
from tests.integration.test_lesson import LAPLACIAN, edit

USE_LAPLACIAN = """
import numpy as np, scipy.sparse, svm
from scipy.spatial.distance import cdist
rng = np.random.default_rng(0)
for n in 40, 6200:
    X = rng.normal(size=(n, 3)) + 50
    y, K = np.digitize(X[:, 0], [49.5, 50.5]), np.exp(-0.5 * cdist(X, X, "cityblock"))
    assert np.allclose(svm.gram(X[:40], X, kernel="laplacian", gamma=0.5), K[:40])
    for Model, options in (svm.SVC, {}), (svm.SVR, {}), (svm.OneClassSVM, {"nu": 0.05}):
        for solver in ["smo", "pgd"][: 1 + (n < 100)]:
            model = Model(kernel="laplacian", gamma=0.5, tol=1e-6, solver=solver, **options)
            model.fit(scipy.sparse.csr_array(X) if n < 100 else X, y).save("model.npz")
            given = Model(kernel="precomputed", tol=1e-6, **options).fit(K, y)
            for each in model, given:
                each.decision_function_shape = "ovo"
            pairs = (model, X[:99]), (given, K[:99])
            f = [getattr(m, "decision_function", m.predict)(Z) for m, Z in pairs]
            assert np.allclose(*f, atol=1e-4), (n, Model, solver)
            assert (svm.load("model.npz").predict(X[:9]) == model.predict(X[:9])).all()
X, y = X[:300] - 50, y[:300]
dots = X @ X.T / 4
rbf = np.exp(-cdist(X, X, "sqeuclidean") / 4)
for name, K in dict(linear=4 * dots, poly=dots**3, sigmoid=np.tanh(dots), rbf=rbf).items():
    model = svm.SVR(kernel=name, gamma=0.25).fit(X, y)
    f = K[:, model.support_] @ model.dual_coef_[0] + model.intercept_
    assert np.allclose(model.predict(X), f)
tried = svm.tune(svm.SVC(kernel="laplacian"), X[:60], y[:60]).cv_results_["params"]
assert len({params["gamma"] for params in tried}) > 1
"""


def test_a_kernel_added_to_the_lesson_gives_right_models(vendored, python):
    edit(vendored, *LAPLACIAN)
    python("-c", USE_LAPLACIAN)


MODELS = """
from dataclasses import dataclass
import numpy as np, svm
from svm_estimators.models.base import SVM
from svm_estimators.models.fitted import only_problem
from svm_estimators.solvers.many import Problems, single_layout

{quantile}


@dataclass(kw_only=True, eq=False, repr=False)
class SVDD(SVM):
    nu: float = 0.1
    sign: float = 1.0  # with −1 it is the same problem in −β, so Δ < 0

    def _problems(self, training):
        C = training.weight / (self.nu * training.weight.sum())
        y = np.full(len(C), self.sign)
        dual = svm.dual_of(y, C, p=-training.kernel.diagonal / 2, delta=self.sign)
        return Problems(dual, single_layout(len(C)))

    def f(self, X):
        return self.sign * self._evaluate(X, only_problem)
"""
USE = """
import warnings, numpy as np, svm
warnings.simplefilter("error")
rng = np.random.default_rng(0)
for n in 200, 4000:
    X = rng.normal(size=(n, 3)) + 5
    y = X[:, 0] + rng.normal(size=n)
    for kernel in "linear", "rbf", "poly":
        for scale, unit in (True, 1e4), (False, 1e-4):
            model = QuantileSVR(kernel=kernel, tau=0.9, scale=scale).fit(X, unit * y)
            assert abs((unit * y < model.predict(X)).mean() - 0.9) < 0.04, (n, kernel)
        for sign in 1, -1:
            ball = SVDD(kernel=kernel, gamma=0.02, sign=sign, tol=1e-6).fit(X)
            own = np.diag(svm.gram(X, kernel=kernel, gamma=0.02))
            beyond = own / 2 - ball.f(X)  # half of the squared distance less the squared radius
            assert (beyond > 1e-5).sum() <= 0.1 * n <= (beyond > -1e-5).sum(), (n, kernel, sign)
"""


def test_a_model_that_only_states_its_dual_is_solved_by_its_own_rules(root, python):
    """The quantile regression is the one that the docstring of SVR._terms gives."""
    manual = inspect.getdoc(svm.SVR._terms)
    quantile = textwrap.dedent(re.search(r"    @dataclass.*return terms", manual, re.DOTALL)[0])
    python("-c", MODELS.format(quantile=quantile) + USE, cwd=root)
