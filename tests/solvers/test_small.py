"""Many pairs of classes are each solved and proved."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svm
from svm import SVC
from test_svm import all_kernels, blobs, datasets, examples, kernel_parameters, penalties, seeds
from tests.helpers import assert_every_pair_is_optimal, small_blocks

few_and_many_pairs = pytest.mark.parametrize("k", [3, 5])  # which take different routes


@all_kernels
@pytest.mark.parametrize(("n", "classes"), [(4, 4), (41, 20), (150, 4), (700, 40)])
def test_many_small_pairs_of_classes_are_each_optimal(kernel, n, classes):
    X, y = blobs(n, 20, classes)
    assert_every_pair_is_optimal(SVC(kernel=kernel).fit(X / 20, y), X / 20, y, np.ones(n))


def test_small_pairs_of_classes_that_are_ill_conditioned_are_finished_too():
    X, y = blobs(60, 4, 4)
    X *= [1, 10, 100, 1000]
    assert_every_pair_is_optimal(SVC(kernel="linear").fit(X, y), X, y, np.ones(60))


@few_and_many_pairs
def test_max_iter_may_be_any_size(k):
    assert SVC(max_iter=10**20).fit(*blobs(classes=k)).fit_status_ == 0


@all_kernels
@examples(20)
@given(data=st.data(), rows=datasets(), C=penalties, seed=seeds)
def test_every_pair_of_classes_has_a_true_certificate(kernel, data, rows, C, seed):
    X = np.vstack([rows[0], -rows[0]])
    rng = np.random.default_rng(seed)
    k = data.draw(st.integers(3, min(len(X), 18)))
    weight = rng.choice([0, 0.3, 1, 2], len(X))
    y = rng.geometric(0.3, len(X)) % k
    y[:k] = rng.permutation(k)
    weight[:k] = 1
    with small_blocks(data.draw(st.sampled_from([16, 2048]))):
        model = SVC(C=C, **data.draw(kernel_parameters(kernel))).fit(X, y, weight)
    assert_every_pair_is_optimal(model, X, y, C * weight)


@few_and_many_pairs
def test_one_unfinished_pair_of_classes_is_reported(k):
    X, y = blobs(90, classes=k)
    limit = np.sort(SVC().fit(X, y).n_iter_)[-2]
    with pytest.warns(svm.ConvergenceWarning, match=f"after {limit:.0f} steps"):
        model = SVC(max_iter=limit).fit(X, y)
    assert model.fit_status_ == 1 and (model.kkt_violation_ > model.tol).sum() == 1


@few_and_many_pairs
@pytest.mark.parametrize("C", [1e12, 1e17, 1e30])
def test_a_huge_c_cannot_round_a_violation_away(C, k):
    model = SVC(C=C, gamma=1.0, max_iter=100)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svm.ConvergenceWarning)
        model.fit(np.arange(k).clip(0, k - 2)[:, None], range(k))
    unfinished = abs(model.dual_coef_).max() < C  # the twins are optimal only at their bound
    assert model.kkt_violation_[-1] == 2 * unfinished == 2 * model.fit_status_


@few_and_many_pairs
def test_one_inseparable_pair_of_classes_is_reported(k):
    with pytest.raises(ValueError, match="not separable"):
        SVC(C=np.inf).fit(np.append(range(k), k - 2)[:, None], [*range(k), k - 1])
