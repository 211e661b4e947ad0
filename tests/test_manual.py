"""The docstrings are a whole and true manual."""

import doctest
import inspect

import pytest

import svm
from test_svm import blobs
from tests.helpers import all_models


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


def test_docstring_examples_are_right():
    failed, tried = doctest.testmod(svm)
    assert tried and not failed
