"""Tells old code from today's, so that one name can mean to each what it expects."""

import functools
import importlib
import site
import sys
import sysconfig
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

OUR_HOME = Path(__file__).parents[2]
_OURS = [OUR_HOME / package for package in ("baselines_repro", "deepq_branching", "gail")]
_INSTALLED = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
# Another environment's libraries, which a .pth file or PYTHONPATH adds, are known only by their folder's name.
_LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages"})
_NEED_TENSORFLOW_2 = frozenset(
    {"tensorflow", "keras", "tf_keras", "tensorboard", "tensorflow_probability", "tensorflow_datasets", "torch", "jax"}
)
# These only ever ask on behalf of their caller.
_GO_BETWEENS = frozenset({"importlib", "numpy"})


@functools.cache
def _is_ours(file: str) -> bool:
    """By its place, since a user's own module may well be called gail."""
    return any(Path(file).is_relative_to(folder) for folder in _OURS)


@functools.cache
def is_users(file: str) -> bool:
    """Whether a file or folder is neither ours, Python's nor an installed library's."""
    is_installed = file.startswith("<frozen ") or any(Path(file).is_relative_to(folder) for folder in _INSTALLED)
    return not is_installed and _LIBRARY_FOLDERS.isdisjoint(Path(file).parts) and not _is_ours(file)


def expects_tensorflow_1(frame: FrameType) -> bool:
    """Libraries do too, unless known not to: one that an old script needs is as old as the script."""
    while (package := frame.f_globals.get("__name__", "").partition(".")[0]) in _GO_BETWEENS and frame.f_back:
        frame = frame.f_back
    return package not in _NEED_TENSORFLOW_2 and not _is_ours(frame.f_code.co_filename)


class PicklableModule(ModuleType):
    """A function that is sent to a worker takes its modules along, and cloudpickle knows only plain ones."""

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


def supply(module: ModuleType, **names: object) -> None:
    """Give a module the names that it lacks."""
    for name, value in names.items():
        vars(module).setdefault(name, value)


def caller() -> FrameType:
    """The frame that called the function that calls this; or that function's own, if Python itself called it."""
    frame = sys._getframe(1)
    return frame.f_back or frame
