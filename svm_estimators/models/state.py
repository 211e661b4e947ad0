"""What a fitted model is: flat attributes, in one table.

Fitted._record replaces these, `save` writes these and no others, and `load` checks them.
Saved and pickled models have these names, so none can change without a step in `upgraded`.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..lesson import svm
from .training import has_formula


class Attribute(NamedTuple):
    name: str
    shape: tuple[int | str, ...]  # each is a number, or a key of _sizes_of
    kind: str = ""  # of an array's dtype: "f" for finite floats, or "i" for counts and row numbers
    models: tuple[str, ...] = ("SVC", "SVR", "OneClassSVM")  # that can have it
    is_optional: bool = False


STATE = (
    Attribute("shape_fit_", (2,)),
    Attribute("n_features_in_", ()),
    Attribute("feature_names_in_", ("features",), is_optional=True),
    Attribute("support_", ("vectors",), "i"),
    Attribute("n_support_", ("classes",), "i"),
    Attribute("support_vectors_", ("kept vectors", "kept features"), "f"),
    Attribute("dual_coef_", ("opponents", "vectors"), "f"),
    Attribute("intercept_", ("problems",), "f"),
    Attribute("objective_", ("problems",)),
    Attribute("kkt_violation_", ("problems",)),
    Attribute("duality_gap_", ("problems",)),
    Attribute("n_iter_", ("problems",), models=("SVC",)),
    Attribute("n_iter_", (), models=("SVR", "OneClassSVM")),
    Attribute("fit_status_", ()),
    Attribute("gamma_", ()),
    Attribute("classes_", ("classes",), models=("SVC",)),
    Attribute("class_weight_", ("classes",), models=("SVC",)),
    Attribute("C_", (), models=("SVR",)),
    Attribute("epsilon_", (), models=("SVR",)),
    Attribute("cv_results_", (), is_optional=True),
    Attribute("_kernel", (4,)),  # as fitted, with γ, degree and coef0
    Attribute("_C", ()),  # as fitted, in the units of dual_coef_
    Attribute("_w", ("problems", "features"), "f", is_optional=True),
    Attribute("_centre", (1, "features"), "f", is_optional=True),  # of a linear kernel
    # Two rows: intercept_ as fitted, and the solver's own b, which is f at the solver's origin.
    Attribute("_centred_b", (2, "problems"), "f", is_optional=True),
    Attribute("_scaling", (3, "scaled features"), "f", is_optional=True),
    Attribute("_sigmoids", ("problems", 2), "f", models=("SVC",), is_optional=True),
)


def _sizes_of(state: Mapping[str, Any]) -> dict[str, int]:
    """The sizes that STATE names. Each is checked against an array that is there, so that a damaged
    file cannot have us allocate by it."""
    _, d = state["shape_fit_"]
    k, count = len(state["n_support_"]), len(state["support_"])
    problems = max(math.comb(k, 2), 1)
    svm.require(np.sum(state["n_support_"]) == count, "n_support_ does not add up to support_")
    svm.require(np.size(state["intercept_"]) == problems, "n_support_ and intercept_ disagree")
    is_kept = state["_kernel"][0] != "precomputed"
    _, offset, _ = state.get("_scaling", np.zeros((3, 0)))
    return {
        "features": d,
        "classes": k,
        "opponents": max(k - 1, 1),
        "problems": problems,
        "vectors": count,
        "kept vectors": count if is_kept else 0,
        "kept features": d if is_kept else 0,
        "scaled features": d if offset.any() else len(offset),
    }


def expected_shapes(model: str, state: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    """Of each attribute that this state must have, or may have and does."""
    rows = [row for row in STATE if model in row.models]
    missing = [row.name for row in rows if not row.is_optional and row.name not in state]
    svm.require(not missing, f"these are missing: {missing}")
    sizes = _sizes_of(state)
    return {
        row.name: tuple(sizes[size] if isinstance(size, str) else size for size in row.shape)
        for row in rows
        if row.name in state
    }


def require_whole(model: str, state: Mapping[str, Any]) -> None:
    """Raise a ValueError unless this is a state that the named model could have been left in."""
    expected = expected_shapes(model, state)
    wrong = [name for name, value in state.items() if np.shape(value) != expected.get(name)]
    svm.require(not wrong, f"these are unknown or of the wrong shape: {wrong}")
    for row in STATE:
        if row.kind and isinstance(value := state.get(row.name), np.ndarray):
            if row.kind == "f":
                is_valid = value.dtype == float and np.isfinite(value).all()
            else:
                is_valid = value.dtype.kind in "iu" and (value >= 0).all()
            svm.require(is_valid, f"{row.name} is invalid")
    (n, d), kernel = state["shape_fit_"], state["_kernel"][0]
    is_square = n == d or kernel != "precomputed"
    agree = is_square and d == state["n_features_in_"] and np.all(state["support_"] < n)
    has_its_classes = (len(state["n_support_"]) > 1) == (model == "SVC")
    svm.require(agree and has_its_classes, "its indices and sizes disagree")
    if has_formula(kernel):
        svm.checked_formula(*state["_kernel"])


def upgraded(state: Mapping[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """A state of any release, as this one holds it."""
    state = dict(state)
    # Only formats 1 and 2 need upgrading. They always have _w, and never _centre.
    if "_w" not in state or "_centre" in state:
        return state
    state.pop("_format", None)
    if not len(state["_w"]):
        del state["_w"]
    if "epsilon" in params:  # their SVR had only numbers for these, and kept C in y's units
        state.setdefault("C_", params.get("C", 1.0) if "_scaling" in state else state["_C"])
        state.setdefault("epsilon_", params["epsilon"])
    return state
