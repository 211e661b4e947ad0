import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def data():
    folder = Path(os.environ.get("SVM_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no data sets in {folder}; set SVM_DATA to a folder of them")
    return folder


@pytest.fixture
def python(tmp_path):
    """Run Python in an empty folder, or in `cwd`, and return what it prints."""

    def run(*arguments, cwd=tmp_path, **environment):
        command, env = [sys.executable, *map(str, arguments)], os.environ | environment
        done = subprocess.run(
            command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def alone(tmp_path):
    """A copy of svm.py, with nothing beside it."""
    return Path(shutil.copy(ROOT / "svm.py", tmp_path))


@pytest.fixture
def vendored(alone, tmp_path):
    """And with a copy of the package."""
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "svm_estimators", tmp_path / "svm_estimators", ignore=no_caches)
    return alone
