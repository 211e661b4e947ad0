"""Saving and loading.

A saved model is a .npz of the fitted arrays, and a JSON header with all the rest.
"""

import contextlib
import json
import math
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Values
from ..data.sparse import Sparse, from_entries
from ..lesson import svm
from ..tuning.grids import Params
from .base import SVM
from .one_class import OneClassSVM
from .svc import SVC
from .svr import SVR
from .training import has_formula

_MODELS: dict[str, type[SVC | SVR | OneClassSVM]] = {
    "SVC": SVC,
    "SVR": SVR,
    "OneClassSVM": OneClassSVM,
}
_FORMAT_2 = ("_scaling", "_sigmoids", "cv_results_")  # which the first format does not know


def _shapes(model: SVM) -> dict[str, tuple[int, ...]]:
    """The fitted attributes of this model, and the shapes that they must have."""
    kernel = model._fitted_kernel
    k = len(model.n_support_)
    count = int(np.sum(model.n_support_))
    d = model.shape_fit_[-1]
    problems = max(math.comb(k, 2), 1)
    shapes: dict[str, tuple[int, ...]] = {
        "gamma_": (),
        "n_iter_": (),
        "fit_status_": (),
        "n_features_in_": (),
        "_C": (),
        "intercept_": (problems,),
        "objective_": (problems,),
        "kkt_violation_": (problems,),
        "duality_gap_": (problems,),
        "shape_fit_": (2,),
        "support_": (count,),
        "n_support_": (1,),
        "support_vectors_": (0, 0) if kernel == "precomputed" else (count, d),
        "dual_coef_": (max(k - 1, 1), count),
        "_w": (problems if kernel == "linear" else 0, d),
        "_kernel": (4,),
    }
    if isinstance(model, SVC):
        shapes.update(
            classes_=(max(k, 2),), class_weight_=(k,), n_support_=(k,), n_iter_=(problems,)
        )
    if (scaling := model._fitted_scaling()) is not None:
        shapes["_scaling"] = (3, d if scaling.offset.any() else len(scaling.used))
    optional = {"feature_names_in_": (d,), "_sigmoids": (problems, 2), "cv_results_": ()}
    return shapes | {name: v for name, v in optional.items() if vars(model).get(name) is not None}


def _plain(value: object) -> object:
    """What JSON should write for a value that it does not know."""
    if isinstance(value, np.random.RandomState):  # it is unused
        return None
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise ValueError(f"Cannot save {value!r}: a callable kernel or other object needs pickle.")


def _encoded(params: Params) -> Params:
    """A class_weight dict goes as pairs, since JSON would make its keys text."""
    weights = params.get("class_weight")
    return (
        params | {"class_weight": list(weights.items())} if isinstance(weights, Mapping) else params
    )


def _decoded(params: Params) -> Params:
    weights = params.get("class_weight")
    return params | {"class_weight": dict(weights)} if isinstance(weights, list) else params


def _state(model: SVM) -> dict[str, Any]:
    """The fitted attributes. Any that the user assigned must be fit to load again."""
    checked = model._expansion()
    state = {name: vars(model)[name] for name in _shapes(model)}
    state.update(dual_coef_=checked.coef, intercept_=checked.intercept)
    state.update(support_=np.asarray(model.support_), n_support_=np.asarray(model.n_support_))
    if model._fitted_kernel != "precomputed":
        state["support_vectors_"] = checked.vectors
    if model._fitted_kernel == "linear":
        state["_w"] = model._all_w()
    try:
        _require_whole(model, state)
    except ValueError as error:
        raise ValueError(f"Cannot save a model that is not whole: {error}.") from error
    return state


def _contents(model: SVM) -> dict[str, Values]:
    """The arrays of the file. It has format 1 unless it needs something of format 2."""
    state = _state(model)
    params = _encoded(model.get_params(deep=False))
    is_format_2 = bool(model.scale or state.keys() & _FORMAT_2)
    arrays: dict[str, Values] = {}
    rest = {}
    for name, value in state.items():
        if isinstance(value, Sparse):
            entries = np.empty(
                len(value.values), [("row", "i8"), ("feature", "i8"), ("value", "f8")]
            )
            entries["row"], entries["feature"], entries["value"] = (
                value.rows,
                value.features,
                value.values,
            )
            arrays[name] = entries
            is_format_2 = True
        elif name == "cv_results_":
            rest[name] = value | {"params": [_encoded(each) for each in value["params"]]}
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            arrays[name] = value
        else:
            rest[name] = value
    if not is_format_2:
        del params["scale"]
    rest["_format"] = version = 2 if is_format_2 else 1
    header = {"format": version, "model": type(model).__name__, "params": params, "fitted": rest}
    return arrays | {"svm.py": np.array(json.dumps(header, default=_plain))}


def save_model(model: SVM, path: str) -> None:
    """Through a file beside the target, which gets the access that a new file there would."""
    svm.require(type(model) in _MODELS.values(), "A subclass cannot be saved; pickle it instead.")
    svm.require(
        not callable(model._fitted_kernel), "A callable kernel cannot be saved; use pickle."
    )
    contents = _contents(model)
    draft = Path(path).with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            np.savez(file, **contents)  # type: ignore[arg-type]  # NumPy's stub, for allow_pickle
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _restore(model: SVM, state: dict[str, Any]) -> None:
    """Undo what _contents did to each fitted attribute."""
    del state["_format"]  # which only the first release's `load` needs
    for name, value in state.items():
        if name == "cv_results_":
            value["mean_test_score"] = np.array(value["mean_test_score"])
        elif isinstance(value, list):
            value = tuple(value) if name in ("shape_fit_", "_kernel") else np.array(value, object)
        vars(model)[name] = value
    for name in "support_vectors_", "_w":
        entries = state[name]
        if entries.dtype.names:
            values = svm.checked_floats(name, entries["value"])
            table = from_entries(_shapes(model)[name], entries["row"], entries["feature"], values)
            vars(model)[name] = state[name] = table
    _require_whole(model, state)


def _require_whole(model: SVM, state: dict[str, Any]) -> None:
    """Compiled code will trust these shapes and indices."""
    shapes = {name: np.shape(value) for name, value in state.items()}
    wrong = sorted({name for name, _ in shapes.items() ^ _shapes(model).items()})
    svm.require(not wrong, f"these are missing, unknown or of the wrong shape: {wrong}")
    for name in "support_vectors_", "dual_coef_", "intercept_", "_w", "_scaling", "_sigmoids":
        if isinstance(value := state.get(name), np.ndarray):
            svm.require(value.dtype == float and np.isfinite(value).all(), f"{name} is invalid")
    kernel = model._fitted_kernel
    n, d = model.shape_fit_
    indices = np.append(model.support_, model.n_support_)
    in_range = (
        indices.dtype.kind == "i" and indices.min() >= 0 and np.all(np.less(model.support_, n))
    )
    is_square = n == d or kernel != "precomputed"
    svm.require(
        in_range and is_square and d == model.n_features_in_, "its indices and sizes disagree"
    )
    if has_formula(kernel):
        svm.checked_formula(*model._kernel)


def load(path: str | os.PathLike[str]) -> SVC | SVR | OneClassSVM:
    """Read a model that its `save` method wrote, in this release or an earlier one.

    No code in the file is run, and it opens whatever svm.py has been renamed to.
    """
    with open(path, "rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            svm.require("svm.py" in arrays, "it has no svm.py header")
            header = json.loads(arrays.pop("svm.py").item(), object_hook=_decoded)
            svm.require(
                header["format"] in (1, 2),
                f"it has format {header['format']}, not 1 or 2; a newer svm.py may read it",
            )
            model = _MODELS[header["model"]](**header["params"])
            _restore(model, arrays | header["fitted"])
            return model
        except Exception as error:  # zipfile, NumPy and JSON each have their own
            raise ValueError(f"{path} is not a whole svm.py model: {error}.") from error
