"""A table of a few thousand rows is drafted by svm.py's SMO, which has no say in the proof."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svm
from svm import SVC, SVR
from svm_estimators import thresholds
from test_svm import blobs, examples, in_rounds, quietly
from tests.helpers import assert_tells_the_truth, awkward_tables, progress_of


@pytest.mark.parametrize("Model", [SVC, SVR])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@examples(10)
@given(
    table=awkward_tables(),
    C=st.sampled_from([0.1, 10, 1e5]),
    max_iter=st.sampled_from([0, 5, 50_000]),
)
def test_the_certificate_is_true_whether_it_finishes_or_hands_over(
    Model, kernel, table, C, max_iter
):
    X, y, gamma = table
    model = Model(kernel=kernel, C=C, gamma=gamma, coef0=1, degree=2, max_iter=max_iter)
    with mock.patch.object(thresholds, "SMALL_TABLE", 0), in_rounds(4):
        quietly(model.fit, X, y)
    assert model.n_iter_ <= max_iter
    assert_tells_the_truth(model, X, y)


@pytest.mark.parametrize(("cache_size", "is_drafted"), [(200, True), (1, False)])
def test_it_takes_simple_svcs_steps_if_its_rows_fit_in_the_cache(cache_size, is_drafted):
    X, y = blobs(1000)
    X, y = X[y.argsort()], np.sort(y)  # as SVC orders them
    model, simple = SVC(cache_size=cache_size).fit(X, y), svm.SimpleSVC().fit(X, y)
    assert np.array_equal(np.sort(model.dual_coef_[0]), np.sort(simple.beta)) == is_drafted


def test_a_problem_that_needs_many_steps_is_handed_over():
    X, y = blobs(700, 5)
    lines = progress_of(SVC(C=1e5, gamma=0.05, verbose=True).fit, X, y)
    steps = [int(line.split()[4]) for line in lines]
    drafted = [n for n, line in zip(steps, lines, strict=True) if "drafting" in line]
    assert max(drafted) == 7000 < steps[-1]
