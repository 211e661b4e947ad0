"""A fitted model: its attributes, and how a prediction reads them.

The rule: the arrays that a predictor is built from are read-only. Assigning to one of them takes a
copy and drops the predictor, and the next prediction builds another.
"""

import copy
from collections.abc import Callable, Mapping, Sequence, Set, Sized
from contextlib import nullcontext
from functools import cached_property
from typing import Any, Generic, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import thresholds
from ..arrays import Array, Index, Mask, Scalar
from ..data.reading import in_pieces, read_items, read_rows
from ..data.sparse import Data, Sparse, Table, to_dense
from ..exceptions import sklearn_or
from ..kernels.by_row import require_no_overflow
from ..lesson import svm
from ..pickling import PickledByName
from ..threads import ALONE, Team
from ..workloads import Workload, workload_of_prediction
from .choosing import predictor_for
from .predictors import ByLinearFormula, ByPlane, Predictor
from .protocols import Estimator
from .state import STATE, upgraded
from .training import KernelChoice


class Results(TypedDict):
    """What `tune` found."""

    params: list[dict[str, Any]]
    mean_test_score: Array
    n_folds: Index
    n_rows: Index
    dropped: Mask


def _is_same(new: Data, old: Data) -> bool:
    return not isinstance(new, Sparse) and not isinstance(old, Sparse) and np.array_equal(new, old)


class _Assignable(Generic[Scalar]):
    """An array that the user may replace, but not edit."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: "Fitted | None", owner: type | None = None) -> NDArray[Scalar]:
        if model is None or self.name not in vars(model):
            raise AttributeError(f"{self.name} exists only after a fit.")
        value = vars(model)[self.name]
        return svm.read_only(to_dense(value, "Use X[model.support_], which stays sparse."))

    def __set__(self, model: "Fitted", value: ArrayLike) -> None:
        own: Data
        if self.name == "support_vectors_" and len(getattr(model, "shape_fit_", ())) == 1:
            own = read_items(value)
        elif svm.is_scipy(value):
            own = copy.deepcopy(read_rows(self.name, value))
            own = own if self.name == "support_vectors_" else to_dense(own)
        else:
            own = svm.checked_array(self.name, value).copy()
        if "_centred_b" in vars(model) and _is_same(own, vars(model)[self.name]):
            # The value is unchanged, so keep _centred_b, which only a fit can compute.
            return
        vars(model)[self.name] = own
        for derived in "_w", "_centred_b", "_predictor":
            vars(model).pop(derived, None)


def only_problem(f: Array) -> Array:
    return f[:, 0]


class Fitted(Estimator, PickledByName):
    """The attributes of state.py, and all that reads them. SVM describes the public ones."""

    support_ = _Assignable[np.int32]()
    n_support_ = _Assignable[np.int32]()
    support_vectors_ = _Assignable[np.float64]()
    dual_coef_ = _Assignable[np.float64]()
    intercept_: Array
    objective_: Array
    kkt_violation_: Array
    duality_gap_: Array
    fit_status_: int
    gamma_: float
    shape_fit_: tuple[int, ...]
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    cv_results_: Results
    _kernel: tuple[KernelChoice, float, int, float]
    _C: float
    _in_search = False

    @cached_property
    def _predictor(self) -> Predictor:
        return predictor_for(vars(self))

    def _forget(self) -> None:
        for name in "_predictor", "_in_search", *(row.name for row in STATE):
            vars(self).pop(name, None)

    def _record(self, attributes: Mapping[str, object], in_search: bool = False) -> None:
        """Take these in place of any earlier fit."""
        predictor = predictor_for(attributes)  # now, so that predicting changes no attribute
        self._forget()
        vars(self).update(attributes, _predictor=predictor, _in_search=in_search)

    def __getstate__(self) -> dict[str, object]:
        passing = "_predictor", "_in_search"
        return {name: value for name, value in vars(self).items() if name not in passing}

    def __setstate__(self, state: Mapping[str, object]) -> None:
        vars(self).update(upgraded(state, params=state))

    @property
    def coef_(self) -> Array:
        """A copy of w = Σ βᵢxᵢ, with a row for each problem. Only the linear kernel has it."""
        state = vars(self)
        if "_kernel" not in state or self._fitted_kernel != "linear":
            raise AttributeError("coef_ exists only after a fit with kernel='linear'.")
        predictor = self._predictor
        advice = "Use dual_coef_ with the sparse X[model.support_]."
        svm.require_memory("coef_", predictor.problems * self.shape_fit_[1], advice)
        if isinstance(predictor, ByLinearFormula):
            return to_dense(predictor.w())
        assert isinstance(predictor, ByPlane)
        return to_dense(predictor.vectors).copy()

    def _require_fitted(self, attribute: str = "support_", how: str = "yet") -> None:
        if attribute not in vars(self):
            error = sklearn_or(ValueError, "NotFittedError")
            raise error(f"This {type(self).__name__} is not fitted {how}; call fit first.")

    @property
    def _fitted_kernel(self) -> KernelChoice:
        kernel, _, _, _ = self._kernel
        return kernel

    def _evaluate(self, X: object, finish: Callable[[Array], NDArray[Scalar]]) -> NDArray[Scalar]:
        """finish(f), where f has a row for each point and a column for each problem.

        X is read a piece at a time, so the memory that this takes does not grow with it.
        """
        self._require_fitted()
        known = getattr(self, "feature_names_in_", None)  # which SHAP sets to None
        svm.require_same_names(X, [] if known is None else list(known))
        if len(self.shape_fit_) == 1:
            return self._evaluate_pieces(read_items(X), lambda _, items: items, finish)
        if not self._has_other_lengths(X):
            return self._evaluate_pieces(X, self._read_like_training, finish)
        try:
            return self._evaluate_pieces(read_items(X), lambda _, items: items, finish)
        except Exception as error:
            message = f"The kernel failed on rows of another length: {self._expecting()}"
            raise ValueError(message) from error

    def _evaluate_pieces(
        self,
        X: object,
        read: Callable[[str, Any], Data],
        finish: Callable[[Array], NDArray[Scalar]],
    ) -> NDArray[Scalar]:
        predictor, intercept = self._predictor, np.asarray(self.intercept_, float)
        if intercept.size != predictor.problems or intercept.ndim > 1:
            raise ValueError(f"intercept_ must have shape ({predictor.problems},).")
        if "_centred_b" in vars(self):  # the user may have edited intercept_ since the fit
            as_fitted, centred = vars(self)["_centred_b"]
            intercept = centred + (intercept - as_fitted)
        X, n = svm.sliceable(X)
        by_numpy = workload_of_prediction(n, predictor.count, self._in_search) is Workload.SMALL
        is_sparse = svm.is_scipy(X) or isinstance(X, Sparse)
        f_cells = (4 if by_numpy else 2) * predictor.problems + 16  # f, and its sums by class
        cells = max(predictor.cells(self.shape_fit_[-1], is_sparse, by_numpy), f_cells)
        results = []
        with np.errstate(all="ignore"), nullcontext(ALONE) if by_numpy else self._team() as team:
            for name, piece in in_pieces(X, n, rows=thresholds.PIECE_CELLS // cells + 1):
                Z = read(name, piece)
                f = predictor.by_numpy(Z) if by_numpy else predictor.by_sweeps(Z, team)
                f += intercept
                require_no_overflow(f, getattr(predictor, "formula", None))
                results += team.map(finish, [f[rows] for rows in svm.strips(*f.shape)])
        return np.concatenate(results)

    def _read_like_training(self, name: str, X: object) -> Table:
        table = read_rows(name, X)
        if table.shape[1] != self.shape_fit_[1]:
            raise ValueError(f"X has {table.shape[1]} features, but {self._expecting()}")
        return table

    def _expecting(self) -> str:
        return f"{type(self).__name__} is expecting {self.shape_fit_[1]} features as input."

    def _has_other_lengths(self, X: object) -> bool:
        """Whether a callable kernel must get X as items, though its training data was read as a
        table. That is so if X holds sets, or rows whose length differs from the training rows'."""
        if not (callable(self._fitted_kernel) and len(self.shape_fit_) == 2):
            return False
        if not isinstance(X, Sequence) and str(getattr(X, "dtype", "")) != "object":
            return False
        return any(
            isinstance(item, Set) or (isinstance(item, Sized) and len(item) != self.shape_fit_[1])
            for item in read_items(X)
        )

    def _team(self) -> Team:
        """The threads to use, which SVM finds from its parameters."""
        raise NotImplementedError
