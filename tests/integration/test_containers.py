"""pandas, polars, pyarrow and SciPy input gives the result of plain arrays, or a clear error."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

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


def test_sparse_input_that_must_be_made_dense_is_refused_past_the_limit():
    with pytest.raises(ValueError, match="320,000,000,000 bytes"):
        svm.SVC(kernel=np.inner).fit(scipy.sparse.csr_array((40, 10**9)), y)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("form", ["csr_array", "csr_matrix", "csc_array", "coo_array", "dok_array"])
def test_untidy_wide_input_gives_the_tidy_model_and_is_not_changed(form, index):
    """Each row lists its columns backwards and twice, with its zeros stored."""
    columns = np.tile([5000, 70, 0], 80).astype(index)
    halves = np.tile(X[:, ::-1] / 2, 2).ravel()
    wide = scipy.sparse.csr_array((halves, columns, np.arange(0, 241, 6, dtype=index)), (40, 9999))
    wide = getattr(scipy.sparse, form)(wide)
    before = wide.copy().tocoo()
    f = [svm.SVC(gamma=1, tol=1e-9).fit(A, y).decision_function(A) for A in (wide, X)]
    assert_allclose(*f, atol=1e-7)
    for part in "row", "col", "data":
        assert_array_equal(getattr(wide.tocoo(), part), getattr(before, part))


@pytest.mark.parametrize("name", ["toarray", "tocoo", "_mask", "shape", "features"])
def test_a_column_may_have_any_name(name):
    assert_array_equal(decisions(FRAME.rename(columns={"a": name}), y), decisions(X, y))


@pytest.mark.parametrize(("fit", "then"), [(["a", "b", 0], [0, "b", "a"]), ("abc", ["b", "a", 0])])
def test_mixed_column_labels_are_checked_too(fit, then):
    model = svm.SVC().fit(FRAME.set_axis(list(fit), axis=1), y)
    assert_array_equal(model.decision_function(FRAME.set_axis(list(fit), axis=1)), decisions(X, y))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(FRAME.set_axis(then, axis=1))


def test_a_tool_may_blank_the_feature_names(tmp_path):
    """SHAP's KernelExplainer does."""
    model = svm.SVC().fit(FRAME, y)
    model.feature_names_in_ = None
    model.save(tmp_path / "m.npz")
    for each in model, svm.load(tmp_path / "m.npz"):
        assert_array_equal(each.decision_function(FRAME), decisions(X, y))


def test_a_series_of_strings_reaches_a_callable_by_position():
    def kernel(A, B):
        return [[a == b for b in B] for a in A]

    texts = pd.Series(y, index=FRAME.index)
    assert_array_equal(svm.SVC(kernel=kernel).fit(texts, y).predict(texts), y)


def test_a_list_of_series_reaches_a_callable_as_a_table():
    rows = [row for _, row in FRAME.iterrows()]
    f = [svm.SVC(kernel=lambda A, B: A @ B.T).fit(A, y).decision_function(A) for A in (rows, X)]
    assert_array_equal(*f)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_each_librarys_table_has_names_and_predicts_other_rows(table):
    def named(rows, names="abc"):
        return table(dict(zip(names, rows.T, strict=True)))

    model = svm.SVC().fit(named(X), y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert_array_equal(model.decision_function(named(X[:20])), decisions(X, y)[:20])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(named(X, "cba"))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "cell",
    ["red", datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1), datetime.timedelta(1)],
)
def test_a_column_of_text_or_dates_is_refused_by_name(table, cell):
    with pytest.raises(ValueError, match="column 'when' .*text or dates"):
        svm.SVC().fit(table({"size": X[:, 0], "when": [cell] * 40}), y)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_repeated_entries_mean_what_they_do_in_scipy(dtype):
    entries = np.full(3, 100, dtype), ([0, 0, 1], [2, 2, 0])
    matrix = scipy.sparse.coo_array(entries, (2, 3))
    assert_array_equal(*(svm.gram(A, kernel="linear") for A in (matrix, matrix.toarray())))


@pytest.mark.parametrize("hold", [lambda a: a, lambda a: pa.chunked_array([a])])
def test_a_missing_category_of_pyarrow_is_not_filled_in(hold):
    labels = hold(pa.array([None, *y[1:]]).dictionary_encode())
    numbers = hold(pa.array([None, *X[1:, 1]]).dictionary_encode())
    with pytest.raises(ValueError, match="y has missing"):
        svm.SVC().fit(X, labels)
    with pytest.raises(ValueError, match="y has missing"):
        svm.SVC().fit(X, pa.table({"y": labels}))
    with pytest.raises(ValueError, match="sample_weight has missing"):
        svm.SVC().fit(X, y, numbers)
    with pytest.raises(ValueError, match="column 'b' .*missing"):
        svm.SVC().fit(pa.table({"a": X[:, 0], "b": numbers}), y)
    whole = pa.table({"a": X[:, 0], "b": hold(pa.array(X[:, 1]).dictionary_encode())})
    labels = hold(pa.array(y).dictionary_encode())
    assert_array_equal(decisions(whole, labels), decisions(X[:, :2], y))


@pytest.mark.parametrize(
    "column",
    [
        pd.period_range("2020", periods=40),
        pd.interval_range(0, 40),
        pd.cut(range(40), 3),
        [[1]] * 40,
    ],
)
def test_a_column_of_periods_intervals_or_lists_is_refused_by_name(column):
    with pytest.raises(ValueError, match="column 'when' "):
        svm.SVC().fit(pd.DataFrame({"size": X[:, 0], "when": column}), y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [svm.SVC(), svm.SimpleSVC()])
@pytest.mark.parametrize("values", [[0, 1], [False, True]])
def test_a_missing_category_of_pandas_is_not_made_a_number(model, values):
    column = pd.Categorical([None, values[1], *19 * values])
    frame = pd.DataFrame({"a": np.resize(values, 40), "b": column})
    with pytest.raises(ValueError, match=r"X\[0, 1\] is missing"):
        model.fit(frame, y)
    with pytest.raises(ValueError, match="y has missing"):
        model.fit(X, frame[["b"]])


def test_a_pyarrow_column_of_periods_is_refused_as_dates_are():
    frame = pd.DataFrame({"size": X[:, 0], "when": pd.period_range("2020", periods=40)})
    with pytest.raises(ValueError, match="column 'when' .*text or dates"):
        svm.SVC().fit(pa.table(frame), y)
