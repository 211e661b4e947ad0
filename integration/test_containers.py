"""pandas and SciPy input gives the result of plain arrays, or a clear error."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import svm

X = np.random.default_rng(0).integers(0, 2, (40, 3)) * [1, 3, 0.5]
y = np.array(["no", "yes"])[np.arange(40) % 2]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(40)[::-1])


def decisions(X, y):
    return svm.SVC().fit(X, y).decision_function(X)


@pytest.mark.parametrize("types", [{}, {"a": bool, "b": int}, {"a": "boolean", "b": "Int64"}])
@pytest.mark.parametrize("labels", [object, "string", "category"])
def test_frames_and_series(types, labels):
    assert_array_equal(decisions(FRAME.astype(types), pd.Series(y, dtype=labels)), decisions(X, y))


def test_column_names_are_kept_saved_and_checked(tmp_path):
    svm.SVC().fit(FRAME, pd.Series(y)).save(tmp_path / "m.npz")
    model = svm.load(tmp_path / "m.npz")
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match=r"feature names .* got \['c', 'b', 'a'\]"):
        model.predict(FRAME[["c", "b", "a"]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize(
    ("frame", "labels", "message"),
    [
        (FRAME.assign(a=pd.array([None] + [1] * 39, "Int64")), y, "missing"),
        (FRAME.assign(a="red"), y, "text or dates .*'red'"),
        (FRAME.assign(a=pd.Timestamp("2020-01-01")), y, "text or dates"),
        (FRAME, pd.Series([None, *y[1:]], dtype="string"), "y has missing"),
        (FRAME, pd.Series([None, *y[1:]], dtype="category"), "y has missing"),
    ],
)
def test_untidy_frames_are_refused(frame, labels, message):
    with pytest.raises(ValueError, match=message):
        svm.SVC().fit(frame, labels)


def test_plot_uses_the_column_names():
    frame = FRAME[["a", "b"]].rename(columns={"a": "$ per $"})
    ax = svm.plot_decision_boundary(svm.SVC().fit(frame, y), frame, y, ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$ per $", "b")


@pytest.mark.parametrize("form", ["csr_matrix", "csc_array", "coo_array", "lil_matrix"])
def test_sparse_input(form):
    assert_array_equal(decisions(getattr(scipy.sparse, form)(X), y), decisions(X, y))


def test_sparse_input_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="320,000,000,000 bytes"):
        svm.SVC().fit(scipy.sparse.csr_array((40, 10**9)), y)
