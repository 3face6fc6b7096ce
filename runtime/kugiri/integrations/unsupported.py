"""The error for the parts of a replaced library that its drop-in module does not provide."""

import sys
from collections.abc import Mapping
from functools import partial
from types import ModuleType
from typing import NoReturn

from kugiri_formats.errors import KugiriError


class UnsupportedError(KugiriError, NotImplementedError):
    """The replaced library has this feature, but its drop-in module does not."""


def reject_feature(name: str, alternative: str, *_: object) -> NoReturn:
    raise UnsupportedError(f"{name} is not supported by Kugiri's drop-in module; {alternative}")


def reject_attributes(owner: type, alternative: str, *names: str) -> None:
    """Make reading or setting the attributes `names` of an instance raise UnsupportedError."""
    for name in names:
        reject = partial(reject_feature, f"{owner.__name__}.{name}", alternative)
        setattr(owner, name, property(reject, reject, doc="Not supported."))


def reject_module_attributes(module_name: str, alternatives: Mapping[str, str]) -> None:
    """Do the same for a module. Programs assign to some names, which must not pass unnoticed."""
    module = sys.modules[module_name]

    class DropInModule(ModuleType):
        def __getattr__(self, name: str) -> NoReturn:
            self._check_name(name)
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")

        def __setattr__(self, name: str, value: object) -> None:
            self._check_name(name)
            super().__setattr__(name, value)

        def _check_name(self, name: str) -> None:
            if name in alternatives:
                reject_feature(name, alternatives[name])

    module.__class__ = DropInModule
