"""Reading a saved model of any format. Each size is checked before anything is allocated by it."""

import io
import json
import math
import os
import zipfile
from typing import IO, Any

import numpy as np

from ..arrays import Values
from ..data.sparse import Sparse, from_entries
from ..lesson import svm
from .one_class import OneClassSVM
from .saving import FORMAT, HEADER
from .state import expected_shapes, require_whole, upgraded
from .svc import SVC
from .svr import SVR

_MODELS: dict[str, type[SVC | SVR | OneClassSVM]] = {
    "SVC": SVC,
    "SVR": SVR,
    "OneClassSVM": OneClassSVM,
}


def load(path: str | os.PathLike[str] | IO[bytes]) -> SVC | SVR | OneClassSVM:
    """Read a model that its `save` method wrote, in this release or an earlier one.

    `path` may be an open binary file. No code in it is run, and it opens whatever svm.py has been
    renamed to.
    """
    if isinstance(path, str | bytes | os.PathLike):
        with open(path, "rb") as file:
            return _read(file, str(path))
    is_binary = hasattr(path, "read") and not isinstance(path, io.TextIOBase)
    svm.require(is_binary, f"load needs a path, or a file opened with 'rb'; got {path!r}.")
    return _read(io.BytesIO(path.read()), "The file")  # a zip is read from its end


def _read(file: IO[bytes], name: str) -> SVC | SVR | OneClassSVM:
    try:
        arrays = _arrays(file)
        header = json.loads(arrays.pop(HEADER).item(), object_hook=_decoded)
        svm.require(
            header["format"] in range(1, FORMAT + 1),
            f"it has format {header['format']}, not 1 to {FORMAT}; a newer svm.py may read it",
        )
        model = _MODELS[header["model"]](**header["params"])
        fitted = {name: _restored(name, value) for name, value in header["fitted"].items()}
        model._record(_state(header["model"], upgraded(arrays | fitted, header["params"])))
        return model
    except Exception as error:  # zipfile, NumPy and JSON each have their own
        raise ValueError(f"{name} is not a whole svm.py model: {error}.") from error


def _arrays(file: IO[bytes]) -> dict[str, Values]:
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        svm.require(f"{HEADER}.npy" in archive.namelist(), "it has no svm.py header")
        entries = archive.infolist()
        unpacked = sum(entry.file_size for entry in entries)
        svm.require(  # `save` does not compress, but a tool may have done so since
            unpacked <= 20 * size + 2**20,
            f"its {size:,} bytes would unpack to {unpacked:,}; store it without compression",
        )
        return {entry.filename.removesuffix(".npy"): _array(archive, entry) for entry in entries}


def _array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Values:
    with archive.open(entry) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        is_there = math.prod(shape) * max(dtype.itemsize, 1) <= entry.file_size
        svm.require(is_there, f"{entry.filename} is cut short")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _decoded(params: dict[str, Any]) -> dict[str, Any]:
    weights = params.get("class_weight")
    return params | {"class_weight": dict(weights)} if isinstance(weights, list) else params


def _restored(name: str, value: Any) -> object:
    """Undo what JSON did to a fitted attribute."""
    if name == "cv_results_":
        return {key: v if key == "params" else np.array(v) for key, v in value.items()}
    if isinstance(value, list):
        return tuple(value) if name in ("shape_fit_", "_kernel") else np.array(value, object)
    return value


def _state(model: str, state: dict[str, Any]) -> dict[str, Any]:
    """With its sparse tables built, and all of it checked."""
    shapes = expected_shapes(model, state)
    for name in state.keys() & {"support_vectors_", "_w", "_centre"}:
        if (entries := state[name]).dtype.names:
            values = svm.checked_floats(name, entries["value"])
            state[name] = from_entries(shapes[name], entries["row"], entries["feature"], values)
    svm.require(isinstance(state.get("_centre"), Sparse | None), "_centre is invalid")
    require_whole(model, state)
    return state
