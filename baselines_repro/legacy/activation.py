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
from baselines_repro.core.quiet import quieten_tensorflow
from baselines_repro.legacy import finder, project, shadowing
from baselines_repro.legacy.callers import caller, expects_tensorflow_1, is_users
from baselines_repro.legacy.libraries import moved_modules, patches
from baselines_repro.legacy.tensorflow1 import views

_STARTUP = str(Path(__file__).with_name("startup"))
_plain_import, _plain_import_module = builtins.__import__, importlib.import_module


def _end_job_on_error(mpi: Any) -> None:
    if mpi.Is_initialized() and mpi.COMM_WORLD.Get_size() > 1:
        importlib.import_module("baselines_repro.core.aborting").abort_on_error()


# What is done to a module once somebody has imported it.
_PATCHES: dict[str, Callable[[Any], object]] = {
    **patches.PATCHES,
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
    sys.meta_path += [project.Finder(), moved_modules.Finder()]
    builtins.__import__, importlib.import_module = _import, _import_module
    for name, patch in _PATCHES.items():
        if name in sys.modules:
            patch(sys.modules[name])
    quieten_tensorflow()
    # Python imports the `sitecustomize` in that folder as it starts, whoever starts it.
    others = [entry for entry in os.getenv("PYTHONPATH", "").split(os.pathsep) if entry and entry != _STARTUP]
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *others])


class _Patcher:
    """Finds a module as the other finders would, and has it patched as soon as it has run."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        spec: Any = shadowing.find_spec(fullname)
        if fullname not in _PATCHES:
            return spec
        specs = (other.find_spec(fullname, path) for other in sys.meta_path[sys.meta_path.index(self) + 1 :])
        spec = spec or next(filter(None, specs), None)
        if spec is None or spec.loader is None or is_users(spec.origin or ""):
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
    frame = caller()
    by_user = is_users(frame.f_code.co_filename)
    path = (globals or {}).get("__package__") or "" if level else name
    top = path.partition(".")[0]
    if not level and top in views.PACKAGES and expects_tensorflow_1(frame) and not shadowing.own_spec(top):
        module = views.imported(name, fromlist or ())
    elif finder.serves(top):
        module = _plain_import(name, globals, locals, fromlist, level)
    else:
        with shadowing.importing(path, by_user):
            module = _plain_import(name, globals, locals, fromlist, level)
    if fromlist and isinstance(module, finder.OldModule):
        module._require(fromlist)
    return module


def _import_module(name: str, package: str | None = None) -> ModuleType:
    path = package or "" if name.startswith(".") else name
    if finder.serves(path):
        return _plain_import_module(name, package)
    with shadowing.importing(path, is_users(caller().f_code.co_filename)):
        return _plain_import_module(name, package)
