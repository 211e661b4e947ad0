"""Warnings and errors that scikit-learn's users can catch by its own classes."""

import sys
from functools import cache
from typing import TypeVar

from .lesson import svm

_Error = TypeVar("_Error", bound=Exception)


def sklearn_or(default: type[_Error], name: str) -> type[_Error]:
    """scikit-learn's class of that name, if the caller has loaded it, and so may catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, default)


@cache
def _with_sklearns_base() -> type[Warning]:
    """A subclass of both warnings. Pickle cannot find it by name, so it is told how to make one."""

    def __reduce__(self: Warning) -> tuple[object, ...]:
        return convergence_warning, self.args

    bases = svm.ConvergenceWarning, sklearn_or(UserWarning, "ConvergenceWarning")
    return type("ConvergenceWarning", bases, {"__module__": svm.__name__, "__reduce__": __reduce__})


def convergence_warning(message: str) -> Warning:
    if "sklearn.exceptions" in sys.modules:
        return _with_sklearns_base()(message)
    return svm.ConvergenceWarning(message)
