"""What `tune` warns of."""

import warnings

import numpy as np
import pytest

import svm
from svm import SVC
from test_svm import blobs
from tests.helpers import Sparse


@pytest.mark.parametrize(("lead", "warns"), [(0.0004, False), (0.1, True)])
def test_tune_warns_of_the_grids_edge_only_if_it_leads_by_more_than_the_noise(lead, warns):
    def scoring(model, X, y):
        return 0.05 * X[:, 0].mean() + (lead if model.C == 100 else 0)  # it varies by about 0.01

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert svm.tune(SVC(), *blobs(), {"C": [1, 10, 100]}, scoring=scoring).C == 100
    found = [(w.filename, "C, 100, is on the edge" in str(w.message)) for w in caught]
    assert found == ([(__file__, True)] if warns else [])


@pytest.mark.parametrize(
    ("units", "hold", "scale", "remedy"),
    [
        ([1, 1, 1000], np.array, False, "try scale=True"),
        ([1, 1, 1000], np.array, True, "going beyond"),
        ([1, 1, 1000], Sparse, False, "going beyond"),
        ([1, 1, 5], np.array, False, "going beyond"),
    ],
)
def test_a_best_c_on_the_edge_suggests_scaling_only_for_uneven_columns(units, hold, scale, remedy):
    X, y = blobs(60, 3)
    with pytest.warns(UserWarning, match=f"best C, 10, is on the edge.*{remedy}"):
        svm.tune(SVC(scale=scale), hold(X * units), y, {"C": [1, 10]}, scoring=lambda m, *_: m.C)


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model.score(X, y)])
@pytest.mark.parametrize("gamma", [1e-3, 1e4])  # the second still fits its own rows perfectly
def test_a_choice_that_never_predicts_the_rare_class_is_named(scoring, gamma):
    X, y = blobs(200)[0], np.arange(200) < 10
    with pytest.warns(UserWarning, match="same class.*class_weight.*scoring") as caught:
        svm.tune(SVC(gamma=gamma), X, y, {"C": [10]}, scoring=scoring)
    assert [w.filename for w in caught] == [__file__]
    svm.tune(SVC(class_weight="balanced"), X, y, {"C": [10]}, scoring=scoring)
