"""Input as people hold it gives the result of clean arrays, or an error that names the cause."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import svm
from svm import SVC, SVR, OneClassSVM
from test_svm import blobs
from tests.helpers import Sparse


def compilations():
    modules = [module for name, module in sys.modules.items() if name.startswith("svm")]
    return sum(len(getattr(v, "signatures", ())) for m in modules for v in vars(m).values())


def memory_mapped(A, folder):
    np.save(folder / "A.npy", A)
    return np.load(folder / "A.npy", mmap_mode="r")


FORMS = {
    "list": lambda A, _: A.tolist(),
    "int": lambda A, _: A.astype(np.int8),
    "bool": lambda A, _: A.astype(bool),
    "float32": lambda A, _: A.astype(np.float32),
    "big-endian": lambda A, _: A.astype(">f8"),
    "object": lambda A, _: A.astype(object),
    "Fortran": lambda A, _: np.asfortranarray(A),
    "strided": lambda A, _: A.repeat(2, axis=1)[:, ::2],
    "read-only": lambda A, _: np.broadcast_to(A, A.shape),
    "nothing masked": lambda A, _: np.ma.array(A),
    "memory-mapped": memory_mapped,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_array_gives_the_float64_result_without_compiling_or_changing(form, tmp_path):
    def results(X):
        decisions = [SVC(kernel=k).fit(X, y).decision_function(X) for k in ("linear", "rbf")]
        return np.vstack([*decisions, svm.gram(X), svm.solve_smo(svm.gram(X), 2 * y - 1).alpha])

    X, y = blobs(30, 6)
    X = 1.0 * (X > 0)
    expected = results(X)
    compiled = compilations()
    held = FORMS[form](X.copy(), tmp_path)
    assert_array_equal(results(held), expected)
    assert_array_equal(held, X)
    assert compilations() == compiled and X.flags.writeable


@pytest.mark.parametrize(
    "labels", [("no", "yes"), (False, True), (-7, 3), (0.25, 0.5), (b"a", b"b")]
)
@pytest.mark.parametrize("container", [list, np.array, lambda y: np.array(y, object)])
def test_any_two_labels_will_do(labels, container):
    X, y = blobs()
    model = SVC().fit(X, container([labels[c] for c in y]))
    assert model.predict(X).tolist() == [labels[c] for c in SVC().fit(X, y).predict(X)]


X4 = np.arange(8.0).reshape(4, 2)
Y4 = [1, 1, -1, -1]
K4 = np.eye(4)
HUGE = np.zeros((100_000, 1))
MISTAKES = {
    r"X\[1, 0\] is missing, NaN": lambda: SVC().fit([[0], [np.nan]], [0, 1]),
    r"X\[0, 0\] is missing": lambda: SVC().fit([[None], [1]], [0, 1]),
    "infinity": lambda: SVC().fit(X4, Y4).predict([[0, np.inf]]),
    "X has masked": lambda: SVC().fit(np.ma.masked_equal(X4, 3), Y4),
    "text or dates .*'red'": lambda: SVC().fit(np.array([[1, "red"]] * 4, object), Y4),
    "text or dates": lambda: SVC().fit(X4.astype("datetime64[D]"), Y4),
    "holds text or dates": lambda: SVC().fit(np.full((4, 1), "NaT", "timedelta64[D]"), Y4),
    "Complex": lambda: SVC().fit(X4 * 1j, Y4),
    "same length": lambda: SVC().fit([[0, 1], [2]], [0, 1]),
    "2-D": lambda: SVC().fit([0, 1], [0, 1]),
    "empty: 0 sample": lambda: SVC().fit(X4[:0], []),
    "empty: 0 feature": lambda: SVC().fit(X4[:, :0], Y4),
    "two classes": lambda: SVC().fit(X4, [1] * 4),
    "y must have length 4": lambda: SVC().fit(X4, [0, 1]),
    "20,000 classes.*SVR": lambda: SVC().fit(HUGE[:20_000], range(20_000)),
    "y is None": lambda: SVR().fit(X4),
    "y has missing": lambda: SVC().fit(X4, ["a", "b", np.nan, "a"]),
    r"y has missing values \(NaN": lambda: SVC().fit(X4, [0, 1, np.nan, 1]),
    "y holds infinity": lambda: SVC().fit(X4, [0, 0, np.inf, np.inf]),
    "y mixes": lambda: SVC().fit(X4, [1, "1", 2, 2]),
    "continuous": lambda: SVC().fit(X4, [0.1, 0.2, 0.3, 0.4]),
    "y holds text": lambda: SVR().fit(X4, list("abab")),
    "y holds labels like": lambda: SVC().fit(X4, Y4).score(X4, list("abab")),
    "X has 1 features, but SVC is expecting 2": lambda: SVC().fit(X4, Y4).predict([[0]]),
    "not fitted": lambda: SVC().predict(X4),
    "sample_weight must not be negative": lambda: SVC().fit(X4, Y4, [1, -1, 1, 1]),
    r"sample_weight\[1\] is missing": lambda: SVC().fit(X4, Y4, [1, np.nan, 1, 1]),
    "sample_weight is zero": lambda: SVR().fit(X4, Y4, [0] * 4),
    "class_weight names {'1'}": lambda: SVC(class_weight={"1": 2}).fit(X4, Y4),
    "scale=True needs a built-in": lambda: SVC(kernel="precomputed", scale=True).fit(K4, Y4),
    "needs a built-in kernel": lambda: SVR(kernel=np.inner, scale=True).fit(X4, Y4),
    "not fitted with probability": lambda: (
        SVC().fit(X4, Y4).set_params(probability=True).predict_proba(X4)
    ),
    "tune needs an SVC": lambda: svm.tune(OneClassSVM(), X4, Y4),
    r"folds must be a whole number in \[2, 4\]": lambda: svm.tune(SVC(), X4, Y4),
    "two folds or more": lambda: svm.tune(SVC(), X4, Y4, folds=[1] * 4),
    "grid must be a dict of lists": lambda: svm.tune(SVC(), X4, Y4, {"C": 1}, folds=2),
    "Invalid parameter 'D'": lambda: svm.tune(SVC(), X4, Y4, {"D": [1]}, folds=2),
    "square Gram": lambda: svm.tune(SVC(), X4, Y4, {"kernel": ["rbf", "precomputed"]}, folds=2),
    "two different targets in each fold": lambda: svm.tune(SVR(), X4, range(4), folds=4),
    "folds has missing": lambda: svm.tune(SVC(), X4, Y4, folds=[0, 1, np.nan, 1]),
    "class 7 has no row left": lambda: svm.tune(SVC(), X4, [1, 1, 1, 7], folds=2),
    "column 1 .*text or dates": lambda: SVC().fit([[1, "red"]] * 4, Y4),
    "folds must be a number": lambda: svm.tune(SVC(), X4, Y4, folds=[0, 1]),
    "Each test in folds must be": lambda: svm.tune(SVC(), X4, Y4, folds=[([0, 2], [1, 4])]),
    "scoring must be a function": lambda: svm.tune(SVC(), X4, Y4, folds=2, scoring=1),
    "X must be a sequence": lambda: SVC(kernel=np.inner).fit("abcd", Y4),
    "Complex data not supported, but X": lambda: SVC().fit(Sparse(X4 * 1j), Y4),
    "X.data.* is missing": lambda: SVC().fit(Sparse(X4 * np.nan), Y4),
    "y must have two classes": lambda: svm.plot_decision_boundary(np.sum, X4, range(4)),
    "Invalid parameter 'c'": lambda: SVC().set_params(c=1),
    "X must be a square": lambda: SVC(kernel="precomputed").fit(X4, Y4),
    r"kernel\(X, Z\) must have shape": lambda: SVC(kernel=lambda A, B: A).fit(X4, Y4),
    "80,000,000,000 bytes.*solver='smo'": lambda: OneClassSVM(solver="pgd").fit(HUGE),
    "2 features; got 1": lambda: svm.plot_decision_boundary(SVC(), X4[:, :1]),
    "no decision boundary": lambda: svm.plot_decision_boundary(SVR().fit(X4, Y4), X4),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_an_error_that_names_it(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()


OUT_OF_RANGE = {
    "C": [0, -1, np.nan, "1"],
    "gamma": [-1, 1e308, np.inf, "big", None],
    "degree": [-1, 2.5],
    "coef0": [np.nan],
    "kernel": ["RBF", None],
    "tol": [0, np.inf],
    "max_iter": [-2, 1.5],
    "solver": ["newton"],
    "n_jobs": [0, 1.5],
    "cache_size": [-1],
    "class_weight": ["even", {1: -1}],
    "decision_function_shape": ["ova"],
    "epsilon": [-0.1],
    "nu": [0, 1.1],
    "scale": ["no", 2],
    "probability": ["yes", 2],
    "warm_start": ["no", 2],
    "verbose": ["no", 0.5],
    "break_ties": ["no", 2],
    "shrinking": ["no", 2],
}


@pytest.mark.parametrize(
    ("Model", "name"),
    [(M, name) for M in (SVC, SVR, OneClassSVM) for name in OUT_OF_RANGE if hasattr(M, name)],
)
def test_a_parameter_out_of_range_is_named(Model, name):
    for value in OUT_OF_RANGE[name]:
        model = Model(**{name: value})
        with pytest.raises(ValueError, match=f"^{name} must"):
            model.fit(X4, Y4)
