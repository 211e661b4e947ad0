"""Models that earlier releases saved or pickled must open. Never rewrite the files in fixtures/."""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import svm

FOLDER = Path(__file__).parent / "fixtures"
EXPECTED = json.loads((FOLDER / "v1.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("suffix", ["npz", "pickle"])
def test_version_1_opens_whole(name, suffix):
    path, expected = FOLDER / f"v1-{name}.{suffix}", EXPECTED[name]
    model = svm.load(path) if suffix == "npz" else pickle.loads(path.read_bytes())
    for key, value in expected["parameters"].items():
        assert repr(model.get_params()[key]) == value
    for key, value in expected["attributes"].items():
        assert np.asarray(getattr(model, key)).tolist() == value, key
    method = getattr(model, "decision_function", model.predict)
    assert_allclose(method(expected["X"]), expected["output"], rtol=1e-10)


def test_joblib_with_read_only_memory_maps(tmp_path):
    model, X = svm.load(FOLDER / "v1-classes.npz"), EXPECTED["classes"]["X"]
    joblib.dump(model, tmp_path / "model")
    again = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(again.decision_function(X), model.decision_function(X))
