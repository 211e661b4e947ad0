"""Each guarantee of docs/limits.md, as a property of what the user gets."""

import io
import itertools
import pickle
import warnings
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import svm
from svm import SVC, SVR, OneClassSVM
from svm_estimators.models import choosing
from test_svm import KERNELS, Dual, blobs, convex_kernels, examples, kernel_matrix, quietly, seeds
from tests.helpers import Sparse, all_models, coefficients, output, small_blocks

pytestmark = pytest.mark.filterwarnings("ignore:epsilon=.* is so wide")

COLUMNS = {
    "plain": lambda x: x,
    "offset": lambda x: x + 1e12,
    "times": lambda x: 1.7e12 + (2e4 * x).round(),
    "huge": lambda x: 1e7 * x,
    "tiny": lambda x: 1e-9 * x,
    "wild": lambda x: np.append(x[:-1], 1e4),
}


@st.composite
def raw_tables(draw, classes=2):
    """Three columns as people hold them, and classes that overlap."""
    X, y = blobs(40, 3, classes, draw(seeds))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=3, max_size=3))
    return np.column_stack([COLUMNS[kind](x) for kind, x in zip(kinds, X.T, strict=True)]), y


def saved_and_pickled(model):
    model.save(file := io.BytesIO())
    return svm.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model))


def problems_of(model, X, y, f):
    """For each problem, its variables' rows, signs, p, α and f."""
    n, rows = len(y), np.arange(len(y))
    if isinstance(model, OneClassSVM):
        yield rows, np.ones(n), 0.0, coefficients(model, n), f
    elif isinstance(model, SVR):
        rows, sign = np.tile(rows, 2), np.repeat([1, -1], n)
        alpha = np.maximum(sign * coefficients(model, n)[rows], 0)
        yield rows, sign, model.epsilon_ - sign * y[rows], alpha, f[rows]
    else:
        coef = np.zeros((y.max(), n))
        coef[:, model.support_] = model.dual_coef_
        f = f if y.max() > 1 else -f[:, None]
        for k, (a, b) in enumerate(itertools.combinations(range(y.max() + 1), 2)):
            own = rows[(y == a) | (y == b)]
            alpha = abs(np.where(y == a, coef[b - 1], coef[a]))[own]
            yield own, np.where(y[own] == a, 1, -1), -1.0, alpha, f[own, k]


def assert_predictions_bear_out_the_certificate(model, X, y, f):
    """The KKT conditions and the primal value, from f alone. A linear model's ‖w‖ is coef_'s."""
    is_one_class = isinstance(model, OneClassSVM)
    C = 1.0 if is_one_class else getattr(model, "C_", model.C)
    K = kernel_matrix(X, X, model.kernel, model.gamma_, model.degree, model.coef0)
    for k, (rows, sign, p, alpha, own_f) in enumerate(problems_of(model, X, y, f)):
        dual = Dual(K[np.ix_(rows, rows)], sign, C, p, model.nu * len(y) if is_one_class else 0.0)
        dual.assert_feasible(alpha)
        b, noise = model.intercept_[k], dual.rounding(alpha)
        w_squared = (sign * alpha) @ dual.K @ (sign * alpha)
        is_centred = model.kernel == "linear" and not is_one_class
        if is_centred:  # so the size of K is no excuse
            w_squared, noise = (model.coef_[k] ** 2).sum(), np.full(len(rows), 1e-5)
        if is_one_class:  # b leaves room for the rounding of the least exact row on the boundary
            noise += 2 * noise.max()
        margin = sign * own_f + p
        assert (margin >= -model.tol - noise)[alpha < C].all()
        assert (margin <= model.tol + noise)[alpha > 0].all()
        primal = w_squared / 2 + C * np.maximum(-margin, 0).sum() + dual.delta * b
        gap, allowed = primal + model.objective_[k], 2 * C * noise.sum()
        assert gap <= model.duality_gap_[k] + allowed
        assert gap >= -allowed or is_centred  # where objective_ may be that of divided columns


@pytest.mark.parametrize(("Model", "classes"), [(SVC, 2), (SVC, 4), (SVR, 3), (OneClassSVM, 2)])
@convex_kernels
@examples(15)
@given(data=st.data(), C=st.sampled_from([0.1, 1, 100]), keeps_w=st.booleans())
def test_a_certificate_holds_for_the_predictions_before_and_after_save(
    Model, classes, kernel, data, C, keeps_w
):
    X, y = data.draw(raw_tables(classes))
    hold = data.draw(st.sampled_from([np.array, Sparse]))
    model = Model(kernel=kernel, degree=2, max_iter=20_000)
    model.decision_function_shape = "ovo"
    if Model is not OneClassSVM:
        model.C = C
    with mock.patch.object(choosing, "w_is_small", return_value=keeps_w or classes < 4):
        quietly(model.fit, hold(X), y)
        copies = saved_and_pickled(model)
        f = output(model, hold(X))
        for again in copies:
            assert_array_equal(output(again, hold(X)), f)
    if kernel == "rbf" or kernel == "linear" and Model is not OneClassSVM:
        assert model.kkt_violation_.max() <= model.tol
    if model.fit_status_ == 0:
        assert_predictions_bear_out_the_certificate(model, X, y, f)


@all_models
@examples(20)
@given(
    table=raw_tables(3),
    kernel=st.sampled_from(KERNELS),
    tol=st.sampled_from([1e-300, 1e-3]),
    max_iter=st.sampled_from([0, 3, 3000]),
)
def test_every_fit_ends_with_a_finite_model_and_warns_if_it_stopped_short(
    Model, table, kernel, tol, max_iter
):
    X, y = table
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = Model(kernel=kernel, tol=tol, max_iter=max_iter).fit(X, y)
    assert np.max(model.n_iter_) <= max_iter
    assert sum(issubclass(w.category, svm.ConvergenceWarning) for w in caught) == model.fit_status_
    assert model.fit_status_ == 1 or model.kkt_violation_.max() <= tol
    for values in model.dual_coef_, model.intercept_, output(model, X):
        assert np.isfinite(values).all()


@all_models
@examples(15)
@given(
    table=raw_tables(),
    place=st.tuples(st.integers(0, 39), st.integers(0, 2)),
    bad=st.sampled_from([np.nan, np.inf, -np.inf, None, "7"]),
    scale=st.booleans(),
)
def test_a_bad_cell_is_refused_and_neither_the_input_nor_the_earlier_model_is_lost(
    Model, table, place, bad, scale
):
    X, y = table
    weight = 1.0 + np.arange(40) % 3
    given_ones = X.copy(), y.copy(), weight.copy()
    model = Model(scale=scale).fit(X, y, weight)
    before = output(model, X)
    spoilt = X.astype(object)
    spoilt[place] = bad
    for use in lambda: model.fit(spoilt, y), lambda: model.predict(spoilt):
        with pytest.raises(ValueError, match="missing"):
            use()
    assert_array_equal(output(model, X), before)
    for now, then in zip((X, y, weight), given_ones, strict=True):
        assert_array_equal(now, then)


@all_models
@examples(15)
@given(table=raw_tables(4), kernel=st.sampled_from(["linear", "rbf"]), scale=st.booleans())
def test_neither_threads_nor_the_layout_of_x_change_the_answer(Model, table, kernel, scale):
    X, y = table
    options = {"kernel": kernel, "scale": scale, "max_iter": 20_000}
    with small_blocks(16), mock.patch("svm_estimators.thresholds.SHARED_WORK", 0):
        one = quietly(Model(n_jobs=1, **options).fit, X, y)
        other = quietly(Model(n_jobs=3, **options).fit, np.asfortranarray(X), y.tolist())
        assert_array_equal(output(one, X), output(other, X.tolist()))


@pytest.mark.parametrize("Model", [SVC, SVR])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@examples(15)
@given(
    seed=seeds,
    shifts=st.lists(st.sampled_from([0, 100, -1.7e9, 1.7e12]), min_size=3, max_size=3),
    unit=st.sampled_from([1, 2e4]),
)
def test_adding_a_constant_to_a_column_changes_no_decision(Model, kernel, seed, shifts, unit):
    X, y = blobs(40, 3, seed=seed)
    X = (X * [1024 * unit, 1024, 1024]).round() / 1024  # so that adding rounds nothing
    centred = X - X.mean(axis=0)
    assert Model().fit(X + shifts, y).gamma_ >= Model().fit(centred, y).gamma_ / 10
    model = Model(kernel=kernel, gamma=0.3, tol=1e-6)
    expected = output(model.fit(X, y), X)
    assert_allclose(output(model.fit(X + shifts, y), X + shifts), expected, 0, 1e-4)
