"""Everything that is patched. It imports nothing heavy, because scripts set NumPy's and TensorFlow's options first."""

import builtins
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baselines_repro.legacy import finder

_STARTUP = str(Path(__file__).with_name("startup"))
_plain_import = builtins.__import__


def activate() -> None:
    sys.meta_path.insert(0, finder.Finder())
    builtins.__import__ = _import  # type: ignore[assignment]
    # Python imports the `sitecustomize` in that folder as it starts, whoever starts it.
    others = [entry for entry in os.getenv("PYTHONPATH", "").split(os.pathsep) if entry and entry != _STARTUP]
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *others])


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> Any:
    module = _plain_import(name, globals, locals, fromlist, level)
    if fromlist and isinstance(module, finder.OldModule):
        module._require(fromlist)
    return module
