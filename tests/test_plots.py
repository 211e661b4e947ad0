"""svm.py's plots draw the estimators too."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC, OneClassSVM
from test_svm import blobs, legend_of


def test_plot_draws_the_boundary_the_margins_and_the_support_vectors():
    X, y = blobs()
    ax = Figure().subplots()
    labels = np.array(["$a^^$", "_b"])[y]
    model = SVC().fit(X, labels)
    assert svm.plot_decision_boundary(model, X, labels, ax=ax) is ax
    assert legend_of(ax) == ["$a^^$", "_b", "f = 0", "f = ±1", "support vectors"]
    assert_array_equal(ax.collections[-1].get_offsets(), model.support_vectors_)
    for lines, level in (ax.collections[-3], 0), (ax.collections[-2], 1):
        points = np.vstack([path.vertices for path in lines.get_paths()])
        assert_allclose(abs(model.decision_function(points)), level, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "legend"),
    [
        (SVC(), ["0", "1", "2", "support vectors"]),
        (OneClassSVM(), ["1", "-1", "f = 0", "support vectors"]),
    ],
)
def test_plot_draws_several_classes_or_one(model, legend):
    X, y = blobs(classes=3)
    assert (
        legend_of(svm.plot_decision_boundary(model.fit(X, y), X, ax=Figure().subplots())) == legend
    )
