"""The modules that old code gets in TensorFlow's place. They are not in sys.modules, which has the real ones."""

import contextlib
import functools
import importlib
from collections.abc import Sequence
from typing import Any

from baselines_repro.legacy import finder

PACKAGES = frozenset({"tensorflow", "keras"})
# Imported from TensorFlow 2 as they are, but for what the table adds.
_INTERNALS = ("python", "core", "tools", "compiler", "lite", "security", "_api")
# They take effect by being imported, which only a program that imports stand-alone Keras needs.
_STAND_ALONE_KERAS = ("keras_alone", "keras_optimizers")


class View(finder.OldModule):
    def _child(self, name: str) -> Any:
        return view(f"{self.__name__}.{name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return view, (self.__name__,)


@functools.cache
def view(path: str) -> View:
    importlib.import_module("tensorflow")  # The first import asks for views itself, and adds names to them.
    return _only_view(path)


@functools.cache
def _only_view(path: str) -> View:
    module = View(path)
    module.__path__ = []
    return module


def imported(path: str, fromlist: Sequence[str]) -> Any:
    """What `__import__` gives old code."""
    top, *parts = path.split(".")
    if top == "keras":
        for module in _STAND_ALONE_KERAS:
            importlib.import_module(f"{__package__}.{module}")
        found = _walk(top, parts)
        return found if fromlist else view(top)
    found = _internal(path, fromlist) if parts and parts[0] in _INTERNALS else _walk(top, parts)
    return found if fromlist else importlib.import_module("tensorflow")


def _walk(top: str, parts: Sequence[str]) -> Any:
    try:
        return functools.reduce(getattr, parts, view(top))
    except AttributeError as error:
        raise ModuleNotFoundError(str(error), name=".".join([top, *parts])) from None


def _internal(path: str, fromlist: Sequence[str]) -> Any:
    with contextlib.suppress(ModuleNotFoundError):
        real = importlib.__import__(path, fromlist=fromlist or ["__name__"])
        if not finder.is_listed(path):
            return real
    if not finder.is_listed(path):
        raise ModuleNotFoundError(f"baselines-repro does not offer {path}, an internal of TensorFlow 1.", name=path)
    return view(path)
