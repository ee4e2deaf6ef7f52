"""Serves the old packages' module paths from tables, without loading any of our modules a second time.

A table maps an old path to its sources, which are looked at in order, and imported only when a name needs them:

    "package.module"              every name of that module
    "package.module:one,two=own"  only `one`, and `own` under the name `two`

A path that is the start of another is a package, and needs no entry of its own. Where the project has its own copy
of a package, that runs instead.
"""

import functools
import importlib
import importlib.abc
import importlib.util
import os
import sys
import textwrap
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from baselines_repro.core.errors import suggestion
from baselines_repro.core.launch import rank_in_job
from baselines_repro.legacy import imported_names, project
from baselines_repro.legacy.callers import PicklableModule, is_users

_LONGEST_ADVICE = 400
_COMPILED = ("atari_py", "mujoco_py")  # A project's copy of these is only source, so ours always run.
# Environment variables, so that child processes choose as their parent does, and do not say it again.
USE_OURS, _ANNOUNCED = "BASELINES_REPRO_OURS", "BASELINES_REPRO_ANNOUNCED"

# An old top-level package -> the module that has its table as PATHS. Its LACKING, if it has one, maps the paths and
# dotted names that are left out on purpose to the reason. Its FILES gives some paths an installed `__file__`.
TABLES = {
    "baselines": "baselines_repro.legacy.openai.paths",
    "bdq": "baselines_repro.legacy.openai.paths",
    "gailtf": "baselines_repro.legacy.openai.paths",
    "stable_baselines": "baselines_repro.legacy.stable.paths",
    "gym": "baselines_repro.legacy.gym.paths",
    "atari_py": "baselines_repro.legacy.gym.paths",
    "mujoco_py": "baselines_repro.legacy.mujoco_py.paths",
    "tensorflow": "baselines_repro.legacy.tensorflow1.paths",
    "keras": "baselines_repro.legacy.tensorflow1.paths",
}


def serves(path: str) -> bool:
    """TensorFlow's and Keras' table is served by `tensorflow1.views` instead, to old code alone."""
    return path.partition(".")[0] in TABLES.keys() - {"tensorflow", "keras"}


def _tables(path: str) -> Any:
    return importlib.import_module(TABLES[path.partition(".")[0]])


@functools.cache
def _children(path: str) -> set[str]:
    below = (known.removeprefix(f"{path}.") for known in _tables(path).PATHS if known.startswith(f"{path}."))
    return {rest.partition(".")[0] for rest in below}


@functools.cache
def _sources(path: str) -> list[tuple[str, dict[str, str] | None]]:
    """Each source's module, with the names that are taken from it, or None for all."""
    sources = []
    for source in _tables(path).PATHS.get(path, ()):
        module, _, names = source.partition(":")
        pairs = (pair.strip().partition("=") for pair in names.split(","))
        sources.append((module, {name: own or name for name, _, own in pairs} if names else None))
    return sources


def is_listed(path: str) -> bool:
    return path in _tables(path).PATHS or bool(_children(path))


def _has_listed_module(spec: ModuleSpec) -> bool:
    """Tells a copy from a folder that only has its name."""
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
    paths = [path for path in _tables(spec.name).PATHS if path.startswith(f"{spec.name}.")]
    if spec.name in ("gym", "stable_baselines"):  # A `utils.py` or `ppo2.py` is no sign: there, those are packages.
        paths = [path for path in paths if not _children(path)]
    files = [Path(*path.split(".")[1:]) for path in paths]
    return any((folder / f"{file}.py").is_file() for folder in folders for file in files)


def _is_installed_fork(package: str) -> bool:
    """pip records the folder or repository that a package came from, unless it is a release from an index.

    conda's releases have that record too, of the folder that they were built in.
    """
    distributions = importlib.import_module("importlib.metadata").distributions(name=package)
    return any(
        found.read_text("direct_url.json") and "conda" not in str(found.read_text("INSTALLER"))
        for found in distributions
    )


def find_copy(package: str, folder: Path | None = None, path: list[str] | None = None) -> ModuleSpec | None:
    """The project's own copy of an old package: on `sys.path`, elsewhere in the project, or installed from its fork."""
    if package in _COMPILED:
        return None
    on_path = PathFinder.find_spec(package, project.users_entries(path))
    if on_path and (on_path.origin or _has_listed_module(on_path)):
        return on_path
    in_project = (PathFinder.find_spec(package, [str(home)]) for home in project.homes_of(package, folder))
    if copy := next((spec for spec in in_project if spec and _has_listed_module(spec)), None):
        return copy
    installed = (other.find_spec(package, None) for other in sys.meta_path if not _is_launchers(other))
    spec = next((spec for spec in installed if spec and spec.origin), None)
    return spec if spec and (is_users(str(spec.origin)) or _is_installed_fork(package)) else None


def _is_launchers(finder: object) -> bool:
    return type(finder).__module__.startswith(__name__.rpartition(".")[0])


def _choose(package: str) -> ModuleSpec | None:
    """Decides whose package is used, and says so. None stands for ours."""
    if not (copy := find_copy(package)):
        if package not in _COMPILED and not os.getenv(USE_OURS) and (empty := project.empty_submodule(package)):
            way_out = "For the project's own, run: git submodule update --init"
            _announce(package, f"Running baselines-repro's {package}, since the submodule {empty} is empty. {way_out}")
        return None
    if copy.submodule_search_locations is None:
        return copy  # Not the old package at all, but a module that happens to have its name.
    folder = Path(next(iter(copy.submodule_search_locations))).absolute()
    if os.getenv(USE_OURS):
        _announce(package, f"Running baselines-repro's {package}, and not the project's own in {folder}.")
        return None
    _announce(package, f"Running the project's own {package} in {folder}. For baselines-repro's, give --ours.")
    if folder.parent.resolve() not in (Path(entry).resolve() for entry in sys.path):
        project.install(folder.parent)
    return copy


def _announce(path: str, line: str) -> None:
    said = os.getenv(_ANNOUNCED, "").split()
    if path not in said and rank_in_job() == 0:
        os.environ[_ANNOUNCED] = " ".join([*said, path])
        print(line, file=sys.stderr)


def runs_copy(path: str) -> bool:
    """Whether the package of this path has been imported from the project's copy."""
    package = sys.modules.get(path.partition(".")[0])
    return package is not None and not isinstance(package, OldModule)


def _source(path: str) -> ModuleType:
    """A source may be an old path, which means ours even while the project's copy runs."""
    return OldModule(path) if serves(path) and runs_copy(path) else importlib.import_module(path)


def _users_folders(path: str) -> list[str]:
    """A project may have a folder of an old package's name, with modules of its own in it."""
    folders = (Path(entry, *path.split(".")).absolute() for entry in sys.path)
    return [str(folder) for folder in folders if is_users(str(folder)) and folder.is_dir()]


def _candidates(module: ModuleType, name: str) -> list[str]:
    """Of `box` and `Box` the later is suggested, which should be the one that begins as `name` does."""
    public = [known for known in dir(module) if known[0] != "_"]
    return sorted(public, key=lambda known: known[0] == name[:1])


def not_offered(parent: ModuleType, name: str, known_as: str | None = None) -> str:
    """What to say of a module or a name that is not there: why, or else the nearest thing."""
    path = f"{known_as or parent.__name__}.{name}"
    lacking = getattr(_tables(path), "LACKING", {}) if path.partition(".")[0] in TABLES else {}
    reasons = (why for known, why in lacking.items() if f"{path}.".startswith(f"{known}."))
    nearest = next(reasons, None) or suggestion(name, _candidates(parent, name))
    return f"baselines-repro does not offer {path}. {textwrap.shorten(nearest, _LONGEST_ADVICE, placeholder=' ...')}"


def _exports(module: ModuleType) -> list[str]:
    return getattr(module, "__all__", None) or [name for name in dir(module) if name[0] != "_"]


def _file_of(path: str) -> Path:
    package, _, file = getattr(_tables(path), "FILES", {}).get(path, "").partition("/")
    spec = importlib.util.find_spec(package) if package else None
    return Path(spec.origin).parent / file if spec and spec.origin else Path(_tables(path).__file__)


class OldModule(PicklableModule):
    """Looks each name up in its sources every time, and assigns there too, so that patching one takes effect."""

    def _home_of(self, name: str) -> tuple[ModuleType, str] | None:
        for source, names in _sources(self.__name__):
            if names and name in names:
                return _source(source), names[name]
        if name not in _children(self.__name__):
            for source, names in _sources(self.__name__):
                if names is None and hasattr(module := _source(source), name):
                    return module, name
        return None

    def _public_names(self) -> list[str]:
        found: list[str] = []
        for source, names in _sources(self.__name__):
            found += names or _exports(_source(source))
        return list(dict.fromkeys(found))

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return self._public_names()
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        if home := self._home_of(name):
            return getattr(*home)
        if name in _children(self.__name__):
            return self._child(name)
        if not _children(self.__name__) and (imported := imported_names.imported_by(self.__name__, name)):
            return imported
        raise AttributeError(not_offered(self, name))

    def _child(self, name: str) -> Any:
        return importlib.import_module(f"{self.__name__}.{name}")

    def __setattr__(self, name: str, value: Any) -> None:
        is_own = name.startswith("__") or isinstance(value, OldModule)
        if not is_own and (home := self._home_of(name)):
            vars(self).setdefault("_replaced", {}).setdefault(name, getattr(*home))
            setattr(*home, value)
        elif not (isinstance(value, OldModule) and any(name in (names or ()) for _, names in _sources(self.__name__))):
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        """`mock.patch` undoes itself by deleting a name that it did not find in the module's own dictionary."""
        if name in vars(self).get("_replaced", ()) and (home := self._home_of(name)):
            setattr(*home, self._replaced.pop(name))
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        return [*self._public_names(), *_children(self.__name__)]

    def _require(self, names: Sequence[str]) -> None:
        """`from ... import` would drop the message of an AttributeError."""
        for name in names:
            if name != "*" and not hasattr(self, name):
                raise ImportError(not_offered(self, name), name=self.__name__)


class Finder(importlib.abc.MetaPathFinder, importlib.abc.InspectLoader):
    uses_copies = True  # `--check` runs none of the project's code.

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not serves(fullname):
            return None
        parent, _, name = fullname.rpartition(".")
        if not parent and self.uses_copies and (copy := _choose(fullname)):
            return copy
        is_in_copy = bool(parent) and not isinstance(sys.modules[parent], OldModule)
        if is_in_copy and (own := PathFinder.find_spec(fullname, path)):
            return own
        if is_listed(fullname):
            if is_in_copy:
                _announce(fullname, f"The project's {parent} has no {name}, so baselines-repro's is used.")
            return importlib.util.spec_from_loader(fullname, self, is_package=self.is_package(fullname))
        if (spec := PathFinder.find_spec(fullname, _users_folders(parent))) or is_in_copy:
            return spec
        raise ModuleNotFoundError(not_offered(sys.modules[parent], name), name=fullname)

    def is_package(self, fullname: str) -> bool:
        return bool(_children(fullname) or _users_folders(fullname))

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """It passes for the project's copy, if there is one: pytest checks that a file is the module of its name."""
        parent, _, name = module.__name__.rpartition(".")
        copies = (Path(folder, f"{name}.py") for folder in (_users_folders(parent) if parent else ()))
        module.__file__ = str(next(filter(Path.is_file, copies), _file_of(module.__name__)))
        if hasattr(module, "__path__"):
            module.__path__ = _users_folders(module.__name__)

    def get_source(self, fullname: str) -> str:
        """What `python -m` runs: the `main` that the first source names, or else that source as a command."""
        first, names = _sources(fullname)[0]
        if main := (names or {}).get("main"):
            call = f"import sys; sys.argv[0] = {fullname!r}; import {first}; {first}.{main}()"
            return f"if __name__ == '__main__': {call}"  # A spawned worker runs this too, and needs none of it.
        return f"import runpy; runpy.run_module({first!r}, run_name=__name__, alter_sys=True)"
