"""The docstrings are a whole and true manual."""

import doctest
import importlib
import inspect
import pkgutil
from pathlib import Path

import numpy as np
import pytest

import svm
import svm_estimators
from svm import SVC
from test_svm import blobs
from tests.helpers import all_models

MODULES = [
    found.name for found in pkgutil.walk_packages(svm_estimators.__path__, "svm_estimators.")
]


@all_models
def test_help_gives_every_parameter_with_its_default_and_every_fitted_attribute(Model):
    manual = Model.__doc__
    assert ">>> " in manual
    for name, default in Model().get_params().items():
        assert f"{name}={default!r}".replace("'", '"') in manual
    model = Model(kernel="linear").fit(*blobs())
    fitted = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    assert "coef_" in fitted
    assert [name for name in fitted if name not in manual] == []


@pytest.mark.parametrize("name", svm.__all__)
def test_everything_public_has_a_docstring(name):
    public = getattr(svm, name)
    members = [member for key, member in inspect.getmembers(public) if not key.startswith("_")]
    described = [m for m in members if inspect.isfunction(m) or isinstance(m, property)]
    assert [each for each in [public, *described] if not each.__doc__] == []


@pytest.mark.parametrize("name", MODULES)
def test_each_file_says_its_job_and_its_examples_are_right(name):
    """The public names call svm their module, so doctest would not take them for this file's."""
    module = importlib.import_module(name)
    assert len(module.__doc__) > 20
    text = Path(module.__file__).read_text("utf-8").replace('"""', "\n")
    examples = doctest.DocTestParser().get_doctest(text, dict(vars(module)), name, None, 0)
    examples.globs |= {"SVC": SVC, "np": np}
    assert doctest.DocTestRunner().run(examples).failed == 0
