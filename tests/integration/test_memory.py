"""What a job allocates does not grow with the batch, or with the number of pairs of classes."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import svm


def peak_megabytes(job, *data):
    tracemalloc.start()
    try:
        job(*data)
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def table(n, filled):
    rng = np.random.default_rng(n)
    return rng.random((n, 1000)) * (rng.random((n, 1000)) < filled)


BATCHES = {
    "full": lambda: table(15_000, 1),
    "thin": lambda: table(15_000, 0.1),
    "float32": lambda: table(15_000, 1).astype(np.float32),
    "frame": lambda: pd.DataFrame(table(15_000, 1)),
    "sparse": lambda: scipy.sparse.csr_array(table(15_000, 0.02)),
    "sparse but full": lambda: scipy.sparse.csr_array(table(15_000, 0.6)),
}


@pytest.fixture(scope="module", params=BATCHES)
def batch(request):
    return BATCHES[request.param]()


@pytest.mark.parametrize(
    "options", [{}, {"scale": True}, {"kernel": "linear"}, {"kernel": np.inner}]
)
@pytest.mark.parametrize(
    ("filled", "hold"), [(1, np.array), (0.1, np.array), (0.01, scipy.sparse.csr_array)]
)
def test_prediction_adds_under_100_megabytes(batch, options, filled, hold):
    model = svm.SVC(**options).fit(hold(table(200, filled)), np.arange(200) % 2)
    model.predict(batch[:700])  # which compiles
    assert peak_megabytes(model.predict, batch) < 100


@pytest.mark.parametrize("classes", [40, 200])
def test_a_linear_model_of_many_classes_stays_near_the_size_of_sparse_data(classes):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((2000, 50_000), density=0.002, format="csr", rng=rng)
    y = np.arange(2000) % classes
    model = svm.SVC(kernel="linear", decision_function_shape="ovo")
    model.fit(X[:700], y[:700])  # which compiles
    assert peak_megabytes(model.fit, X, y) < 150
    first = svm.SVC(kernel="linear").fit(X[y < 2], y[y < 2] == 0)
    assert_allclose(model.decision_function(X[:9])[:, 0], first.decision_function(X[:9]), atol=2e-3)


def test_a_linear_model_of_many_classes_and_two_common_words_is_as_small():
    """Those words put the texts far from the origin, so the model has a centre."""
    rng = np.random.default_rng(0)
    rare = scipy.sparse.random_array((3000, 50_000), density=0.001, rng=rng) / 10
    X, y = scipy.sparse.hstack([np.ones((3000, 2)), rare], format="csr"), np.arange(3000) % 100
    model = svm.SVC(kernel="linear").fit(X[:700], y[:700])  # which compiles
    assert peak_megabytes(model.fit, X, y) < 100
    assert peak_megabytes(model.predict, X[:1]) < 30
    assert peak_megabytes(model.save, io.BytesIO()) < 30


def test_dense_rows_far_from_a_wide_models_centre_are_measured_again_in_little_memory():
    X = scipy.sparse.random_array((300, 10_000), density=0.001, format="lil", rng=0)
    X[:, [0]] = np.repeat([[1e3], [5e4]], 150, axis=0)
    model = svm.SVC(gamma=1.0).fit(X, np.arange(300) % 2)
    assert peak_megabytes(model.predict, X[:20].toarray()) < 30


@pytest.mark.parametrize("density", [0.05, 0.1])
def test_a_few_rows_meet_a_large_sparse_model_in_little_memory(density):
    X = scipy.sparse.random_array((1500, 10_000), density=density, format="csr", rng=0)
    model = svm.SVC().fit(X, np.arange(1500) % 2)
    assert_allclose(model.decision_function(X[:32]), model.decision_function(X)[:32], atol=1e-10)
    assert peak_megabytes(model.predict, X[:32]) < 30
