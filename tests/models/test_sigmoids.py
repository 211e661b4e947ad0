"""The sigmoids of many pairs, which are fitted at once."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from svm_estimators.models.sigmoids import HeldOut, best_sigmoids


@given(
    st.lists(
        st.tuples(st.integers(0, 300), st.floats(0, 1), st.floats(-3, 30), st.sampled_from([0, 1])),
        min_size=1,
        max_size=6,
    ),
    st.integers(0, 2**32 - 1),
)
def test_each_pair_has_the_least_log_loss_of_any_rising_sigmoid(cases, seed):
    """The loss is convex, so its slopes must vanish, unless A is 0 and would rather fall."""
    rng = np.random.default_rng(seed)
    sizes, shares, gaps, noises = map(np.array, zip(*cases, strict=True))
    pair = rng.permutation(np.arange(len(cases)).repeat(sizes))
    is_positive = rng.random(len(pair)) < shares[pair]
    f = gaps[pair] * is_positive + noises[pair] * rng.normal(size=len(pair))
    weight = 10 ** rng.uniform(-2, 2, len(pair))
    with np.errstate(all="ignore"):
        sigmoids = best_sigmoids(HeldOut(f, is_positive, weight, pair, len(cases)))
    assert np.isfinite(sigmoids).all()
    for k in np.flatnonzero(sizes):
        (A, B), x, y, w = sigmoids[k], f[pair == k], is_positive[pair == k], weight[pair == k]
        target = np.where(y, 1 - 1 / (y.sum() + 2), 1 / ((~y).sum() + 2))
        error = np.exp(-np.logaddexp(0, -(A * x + B))) - target
        slope = np.average(error * (x - np.average(x, weights=w)), weights=w)
        assert A >= 0 and abs(np.average(error, weights=w)) < 1e-6
        assert (abs(slope) if A else -slope) < 1e-6 * (1 + x.std())
