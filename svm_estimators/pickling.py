"""Pickles name only svm, so that the package's layout is no part of a stored format."""

import sys
from typing import Any, SupportsIndex

from .lesson import svm


def is_stock(thing: object) -> bool:
    """Whether its class is one of ours, and not a user's subclass."""
    return getattr(sys.modules[__package__], type(thing).__name__, None) is type(thing)


def _blank(name: str) -> object:
    """An instance with no attributes. Pickles name this function, as svm._blank."""
    return object.__new__(getattr(sys.modules[__package__], name))


_blank.__module__ = svm.__name__


class PickledByName:
    """Pickles an instance by its class name alone, through svm._blank. Changing the class's
    __module__ would also hide the layout, but `inspect` and other tools need the true module."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if not is_stock(self):
            return super().__reduce_ex__(protocol)
        state = super().__reduce_ex__(2)[2]
        return _blank, (type(self).__name__,), state
