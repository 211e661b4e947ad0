"""The lesson stands alone, and a kernel added where it says works in the whole library."""

END = "\n# End of the lesson"
LAPLACIAN = """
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


def test_the_lesson_runs_alone_and_passes_its_examples(root, python, tmp_path):
    lesson, _ = (root / "svm.py").read_text("utf-8").split(END)
    assert len(lesson.splitlines()) <= 700
    (tmp_path / "lesson.py").write_text(lesson, "utf-8")
    report = python("-m", "doctest", "-v", "lesson.py")
    assert "_accelerated_descent(K" in report and "_smo(K" in report and "Test passed" in report


def test_a_kernel_added_to_the_lesson_gives_right_models(vendored, python):
    source = vendored.read_text("utf-8")
    branch = "    if kind == _Kind.laplacian:\n"
    branch += "        return math.exp(-gamma * np.abs(x - z).sum())\n"
    for line, new in (
        ("    sigmoid = 3\n", "    laplacian = 4\n"),
        ("    return _dot(x, z)\n", branch),
    ):
        assert source.index(line) < source.index(END)
        source = source.replace(line, new + line, 1)
    vendored.write_text(source, "utf-8")
    python("-c", LAPLACIAN)
