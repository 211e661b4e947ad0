"""Which predictor a model's attributes call for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..data.reading import read_items
from ..data.scaling import Scaling, standardised
from ..data.sparse import Data, Sparse, to_dense
from ..data.spreads import linear_centre
from ..lesson import svm
from .pairs import Coefficients
from .planes import usable_centre, w_is_small
from .predictors import ByFormula, ByGivenValues, ByLinearFormula, ByPlane, Predictor
from .training import has_formula


def predictor_for(state: Mapping[str, Any]) -> Predictor:
    """The user may have assigned any of what this reads, and compiled code will trust it."""
    kernel, vectors = state["_kernel"][0], _vectors(state)
    coefficients = _coefficients(state, len(vectors))
    if not has_formula(kernel):
        return ByGivenValues(kernel if callable(kernel) else None, to_dense(vectors), coefficients)
    formula, scaling = svm.Formula(*state["_kernel"]), _scaling(state)
    if kernel != "linear":
        return ByFormula(formula, vectors, scaling, coefficients)
    centre, has_centred_b = state.get("_centre"), "_centred_b" in state
    w = state.get("_w")
    if w is None:
        if centre is None and len(vectors):  # formats 1 and 2 did not keep the solver's
            centre = linear_centre(standardised(vectors, scaling))
        centre = centre if has_centred_b else usable_centre(centre, coefficients)
        by_vectors = ByLinearFormula(vectors, scaling, coefficients, centre, has_centred_b)
        if not w_is_small(vectors, coefficients):
            return by_vectors
        w = by_vectors.w()
    return ByPlane(w, scaling, centre) if has_centred_b else ByPlane(w)


def _vectors(state: Mapping[str, Any]) -> Data:
    """The support vectors, or their numbers if the kernel is precomputed."""
    if state["_kernel"][0] == "precomputed":
        return np.asarray(state["support_"], np.intp)
    vectors: Data = state["support_vectors_"]
    if len(state["shape_fit_"]) == 1:
        return read_items(vectors) if len(vectors) else vectors
    shape = len(vectors), state["shape_fit_"][1]
    if isinstance(vectors, Sparse):
        svm.require(vectors.shape == shape, f"support_vectors_ must have {shape[1]} columns.")
        return vectors
    return svm.checked_floats("support_vectors_", vectors, finite=False).reshape(shape)


def _coefficients(state: Mapping[str, Any], count: int) -> Coefficients:
    counts = np.asarray(state["n_support_"], np.intp)
    coef = svm.checked_floats("dual_coef_", state["dual_coef_"], finite=False)
    if counts.min() < 0 or counts.sum() != count or coef.shape != (max(len(counts) - 1, 1), count):
        raise ValueError(
            f"The fitted attributes disagree: {count} support vectors, n_support_={counts}, "
            f"and dual_coef_ of shape {coef.shape}."
        )
    return Coefficients(coef, counts)


def _scaling(state: Mapping[str, Any]) -> Scaling | None:
    return Scaling(*state["_scaling"]) if "_scaling" in state else None
