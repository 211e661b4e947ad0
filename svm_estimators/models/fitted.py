"""A fitted model.

Its state is flat attributes, under the names that saved and pickled models have. The user may
assign to the support vectors, their coefficients or b, so each prediction reads those anew.
"""

import math
import weakref
from collections.abc import Callable, Sequence, Set, Sized
from dataclasses import dataclass, replace
from functools import partial
from typing import (
    Any,
    TypedDict,
    cast,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import thresholds
from ..arrays import Array, Scalar, Values, edges_of, slices
from ..data.reading import in_pieces, read_items, read_rows
from ..data.scaling import Scaling, divided, standardised
from ..data.sparse import Data, Sparse, Table, to_dense
from ..exceptions import sklearn_or
from ..lesson import svm
from ..threads import ALONE, Team
from .prediction import LaidOut, Predictor, normals_of
from .protocols import Estimator
from .training import KernelChoice, has_formula


class Results(TypedDict):
    params: list[dict[str, Any]]
    mean_test_score: Array


@dataclass
class _Memo:
    """A model's vectors as its last predictions laid them out, for the next ones to use.

    That is safe only while nobody else holds the table, as we would not see a change to it.
    """

    watcher: "weakref.ref[object]"  # of the model. It drops this memo when that goes
    vectors: object  # it holds for this very table
    laid_out: LaidOut | None  # None once the user has been given the table, or gave it


_MEMOS: dict[int, _Memo] = {}  # by the model's id, so that they stay out of its copies and pickles


def _memo(model: object, vectors: object) -> _Memo:
    memo = _MEMOS.get(id(model))
    if memo is None or memo.vectors is not vectors:
        watcher = weakref.ref(model, partial(_MEMOS.pop, id(model)))  # calls pop(id, watcher)
        memo = _MEMOS[id(model)] = _Memo(watcher, vectors, {})
    return memo


class Fitted(Estimator):
    """The attributes that a fit leaves, and all that reads them. SVM describes the public ones."""

    support_: NDArray[np.int32]
    n_support_: NDArray[np.int32]
    dual_coef_: Array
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
    _kernel: tuple[KernelChoice, float, int, float]  # as fitted, with γ, degree and coef0
    _C: float  # as fitted, in the units of dual_coef_
    _w: Table  # a row for each problem, in the user's units. It has none unless w is kept
    _scaling: Array | None = None  # a Scaling, stacked

    # What only some fits leave.
    _OPTIONAL = ("_scaling", "_sigmoids", "cv_results_", "feature_names_in_", "n_features_in_")

    def __setattr__(self, name: str, value: object) -> None:
        """w is a sum over the support vectors, so it is dropped when the user assigns to those."""
        if name in ("support_vectors_", "dual_coef_", "n_support_") and "_w" in vars(self):
            vars(self)["_w"] = np.empty((0, self.shape_fit_[-1]))
        super().__setattr__(name, value)

    @property
    def support_vectors_(self) -> Array:
        """The support vectors' rows of X. A wide model keeps them sparse, and builds this."""
        if "support_vectors_" not in vars(self):
            raise AttributeError("support_vectors_ exists only after a fit.")
        vectors = vars(self)["support_vectors_"]
        if isinstance(vectors, Sparse):
            return to_dense(vectors, "Use X[model.support_], which stays sparse.")
        _memo(self, vectors).laid_out = None
        return cast(Array, vectors)

    @support_vectors_.setter
    def support_vectors_(self, vectors: ArrayLike) -> None:
        table = read_rows("support_vectors_", vectors) if svm.is_scipy(vectors) else vectors
        vars(self)["support_vectors_"] = table
        _memo(self, table).laid_out = None

    @property
    def coef_(self) -> Array:
        """A copy of w = Σ βᵢxᵢ, with a row for each problem. Only the linear kernel has it."""
        if "_kernel" not in vars(self) or self._fitted_kernel != "linear":
            raise AttributeError("coef_ exists only after a fit with kernel='linear'.")
        advice = "Use dual_coef_ with the sparse X[model.support_]."
        svm.require_room("coef_", len(self.intercept_) * self.shape_fit_[1], advice)
        return to_dense(self._all_w()).copy()

    def _require_fitted(self, attribute: str = "support_", how: str = "yet") -> None:
        if not hasattr(self, attribute):
            error = sklearn_or(ValueError, "NotFittedError")
            raise error(f"This {type(self).__name__} is not fitted {how}; call fit first.")

    @property
    def _fitted_kernel(self) -> KernelChoice:
        kernel, _, _, _ = self._kernel
        return kernel

    def _fitted_scaling(self) -> Scaling | None:
        return None if self._scaling is None else Scaling(*self._scaling)

    def _expansion(self) -> Predictor:
        """The predictor by support vectors. The user may have assigned any of what it reads."""
        kernel, gamma, degree, coef0 = self._kernel
        vectors = vars(self)["support_vectors_"]
        if kernel == "precomputed":
            vectors = np.asarray(self.support_, np.intp)
        elif not isinstance(vectors, Sparse) and len(self.shape_fit_) == 2:
            vectors = svm.checked_floats("support_vectors_", vectors, finite=False)
            vectors = vectors.reshape(len(vectors), self.shape_fit_[1])
        elif isinstance(vectors, list):
            vectors = read_items(vectors)
        counts = np.asarray(self.n_support_, np.intp)
        coef = svm.checked_floats("dual_coef_", self.dual_coef_, finite=False)
        intercept = np.array(self.intercept_, float, ndmin=1)
        k, count = len(counts), len(vectors)
        is_whole = (
            counts.min() >= 0 and counts.sum() == count and coef.shape == (max(k - 1, 1), count)
        )
        if not is_whole or intercept.shape != (max(math.comb(k, 2), 1),):
            raise ValueError(
                f"The fitted attributes disagree: {count} support vectors, n_support_={counts}, "
                f"dual_coef_ of shape {coef.shape}, and intercept_ of shape {intercept.shape}."
            )
        choice = svm.Formula(str(kernel), gamma, degree, coef0) if has_formula(kernel) else kernel
        return Predictor(choice, vectors, coef, edges_of(counts), intercept, self._fitted_scaling())

    def _all_w(self) -> Table:
        if len(self._w):
            return self._w
        parts = self._expansion()
        assert parts.coef is not None
        vectors = standardised(parts.vectors, parts.scaling)
        return divided(normals_of(vectors, parts.coef, np.diff(parts.edges)), parts.scaling)

    def _predictor(self) -> Predictor:
        """A linear model needs only w, unless that is too large to keep."""
        source = vars(self)["support_vectors_"]
        if self._fitted_kernel == "linear" and (len(self._w) or not isinstance(source, Sparse)):
            source = w = self._all_w()
            predictor = Predictor(
                svm.Formula("linear"), w, None, edges_of([len(w)]), self.intercept_, None
            )
        else:
            predictor = self._expansion()
        is_small = (
            isinstance(source, Sparse)
            or math.prod(predictor.vectors.shape) <= thresholds.PIECE_CELLS
        )
        if is_small and isinstance(predictor.choice, svm.Formula):
            return replace(predictor, laid_out=_memo(self, source).laid_out)
        return predictor

    def _read_like_training(self, name: str, X: object) -> Data:
        if len(self.shape_fit_) == 1:
            return read_items(X)
        table = read_rows(name, X)
        if table.shape[1] != self.shape_fit_[1]:
            raise ValueError(f"X has {table.shape[1]} features, but {self._expecting()}")
        return table

    def _expecting(self) -> str:
        return f"{type(self).__name__} is expecting {self.shape_fit_[1]} features as input."

    def _has_other_lengths(self, X: object) -> bool:
        """Whether a callable kernel's items were lists, which only happened to make a table."""
        if not (callable(self._fitted_kernel) and len(self.shape_fit_) == 2):
            return False
        if not isinstance(X, Sequence) and str(getattr(X, "dtype", "")) != "object":
            return False
        return any(
            isinstance(item, Set) or (isinstance(item, Sized) and len(item) != self.shape_fit_[1])
            for item in read_items(X)
        )

    def _evaluate(self, X: object, finish: Callable[[Array], NDArray[Scalar]]) -> NDArray[Scalar]:
        """finish(f), where f has a row for each point and a column for each problem."""
        self._require_fitted()
        names, known = svm.column_names(X), getattr(self, "feature_names_in_", None)
        if names and known is not None and len(known) and names != list(known):  # SHAP blanks them
            raise ValueError(f"The feature names must be those of fit, {list(known)}; got {names}.")
        predictor = self._predictor()
        if len(self.shape_fit_) == 1 or self._has_other_lengths(X):
            return self._evaluate_items(predictor, read_items(X), finish)
        rows = predictor.rows_at_once(self.shape_fit_[1], svm.is_scipy(X) or isinstance(X, Sparse))
        with np.errstate(all="ignore"), self._team() as team:
            pieces = (self._read_like_training(*piece) for piece in in_pieces(X, rows))
            return np.concatenate([finish(predictor.f(Z, team)) for Z in pieces])

    def _evaluate_items(
        self, predictor: Predictor, items: Values, finish: Callable[[Array], NDArray[Scalar]]
    ) -> NDArray[Scalar]:
        pieces = slices(len(items), predictor.rows_at_once(1, is_sparse=False))
        try:
            return np.concatenate([finish(predictor.f(items[i], ALONE)) for i in pieces])
        except Exception as error:
            if len(self.shape_fit_) == 1:
                raise
            raise ValueError(
                f"The kernel failed on rows of another length: {self._expecting()}"
            ) from error

    def _team(self) -> Team:
        """The threads to use, which SVM finds from its parameters."""
        raise NotImplementedError
