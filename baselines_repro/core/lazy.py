"""Names that a package offers without importing their modules, which may load TensorFlow."""

import importlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from baselines_repro.core.quiet import importing_tensorflow


def lazy_exports(package: str, modules: Mapping[str, str], submodules: Collection[str] = ()) -> Callable[[str], Any]:
    """A package's `__getattr__`. `modules` maps each name to the module that defines it, which may be relative.

    The package also imports the names under `TYPE_CHECKING`, so that type checkers and editors know them.
    """

    def export(name: str) -> Any:
        if name in submodules:
            with importing_tensorflow():
                return importlib.import_module(f"{package}.{name}")
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with importing_tensorflow():
            return getattr(importlib.import_module(modules[name], package), name)

    return export
