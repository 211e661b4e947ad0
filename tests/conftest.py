"""A warning that a test does not expect is a failure."""

import pytest

from svm import SVC
from test_svm import blobs

pytest.register_assert_rewrite("tests.helpers")


def pytest_collection_modifyitems(items):
    strict = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
    for item in items:
        if "integration" not in item.path.parts:  # other libraries have warnings of their own
            item.add_marker(strict, append=False)


@pytest.fixture
def saved(tmp_path):
    SVC().fit(*blobs()).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"
