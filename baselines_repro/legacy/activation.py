"""Everything that is patched. It imports nothing heavy, because scripts set NumPy's and TensorFlow's options first."""

import builtins
import importlib
import importlib.machinery
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from baselines_repro.core import originals
from baselines_repro.core.launch import prepare_tensorflow
from baselines_repro.legacy import finder, removed_names
from baselines_repro.legacy.callers import caller, expects_tensorflow_1
from baselines_repro.legacy.tensorflow1 import views

_STARTUP = str(Path(__file__).with_name("startup"))
_plain_import = builtins.__import__


def _end_job_on_error(mpi: Any) -> None:
    if mpi.Is_initialized() and mpi.COMM_WORLD.Get_size() > 1:
        importlib.import_module("baselines_repro.core.aborting").abort_on_error()


# What is done to a module once somebody has imported it.
_PATCHES: dict[str, Callable[[Any], None]] = {
    **removed_names.PATCHES,
    "tensorflow": lambda module: importlib.import_module("baselines_repro.legacy.tensorflow1.mode").enter(module),
    "mpi4py.MPI": _end_job_on_error,
}


def activate() -> None:
    if any(isinstance(entry, finder.Finder) for entry in sys.meta_path):
        return
    originals.apply()
    # A notebook may have imported the real gym already.
    for name in [name for name in sys.modules if finder.serves(name)]:
        del sys.modules[name]
    sys.meta_path[:0] = [finder.Finder(), _Patcher()]
    builtins.__import__ = _import
    for name, patch in _PATCHES.items():
        if name in sys.modules:
            patch(sys.modules[name])
    prepare_tensorflow()
    # Python imports the `sitecustomize` in that folder as it starts, whoever starts it.
    others = [entry for entry in os.getenv("PYTHONPATH", "").split(os.pathsep) if entry and entry != _STARTUP]
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *others])


class _Patcher:
    """Finds a module as the other finders would, and has it patched as soon as it has run."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if fullname not in _PATCHES:
            return None
        specs = (other.find_spec(fullname, path) for other in sys.meta_path[sys.meta_path.index(self) + 1 :])
        spec: Any = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == fullname:  # A loader may serve many modules.
                _PATCHES[fullname](module)

        spec.loader.exec_module = execute_and_patch
        return spec


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> Any:
    __tracebackhide__ = True
    if level == 0 and name.partition(".")[0] in views.PACKAGES and expects_tensorflow_1(caller()):
        module = views.imported(name, fromlist or ())
    else:
        module = _plain_import(name, globals, locals, fromlist, level)
    if fromlist and isinstance(module, finder.OldModule):
        module._require(fromlist)
    return module
