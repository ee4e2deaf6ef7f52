"""Lets a project's module have the name of a library that it never knew of, such as `mujoco`, `gail` or `statistics`.

The project's code imports the project's module, and libraries import the library. Each has its true name, so
`sys.modules` holds the one that was last asked for, with its submodules, and the other waits here.
"""

import contextlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from baselines_repro.legacy import project
from baselines_repro.legacy.callers import OUR_HOME, is_users

# Nobody had these installed, so a project's module was found even at the end of sys.path.
_NEW = frozenset({"deepq_branching", "gail", "gymnasium", "mujoco"})


@dataclass
class _Side:
    spec: ModuleSpec
    modules: dict[str, ModuleType] = field(default_factory=dict)

    def has(self, submodule: str) -> bool:
        return bool(PathFinder.find_spec(submodule, list(self.spec.submodule_search_locations or ())))


@dataclass
class _Clash:
    name: str
    own: _Side
    library: _Side
    current: _Side
    is_importing: bool = False

    def side_for(self, path: str, by_user: bool) -> _Side:
        """A submodule that only one side has is that side's whoever asks, as `pickle` and `gym.make` do for users."""
        wanted, other = (self.own, self.library) if by_user else (self.library, self.own)
        _, *below = path.split(".")
        return other if below and other.has(below[0]) and not wanted.has(below[0]) else wanted

    def switch_to(self, side: _Side) -> None:
        if side is not self.current:
            names = [name for name in sys.modules if name.partition(".")[0] == self.name]
            self.current.modules = {name: sys.modules.pop(name) for name in names}
            sys.modules.update(side.modules)
            self.current = side

    @contextlib.contextmanager
    def importing(self, path: str, by_user: bool) -> Iterator[None]:
        """An import that is still under way gets its own side back."""
        before, was_importing = self.current, self.is_importing
        self.switch_to(self.side_for(path, by_user))
        self.is_importing = True
        try:
            yield
        finally:
            self.is_importing = was_importing
            if was_importing:
                self.switch_to(before)


_clashes: dict[str, _Clash] = {}
_settled: set[str] = set()  # The names that the project has imported. As in Python, they keep their meaning.


def importing(path: str, by_user: bool) -> contextlib.AbstractContextManager[None]:
    """Inside, `path` is imported from the side that the importer means."""
    name = path.partition(".")[0]
    if name not in _clashes and name not in _settled and (by_user or name not in sys.modules):
        _look_for_clash(name)
        if by_user:
            _settled.add(name)
    return _clashes[name].importing(path, by_user) if name in _clashes else contextlib.nullcontext()


def find_spec(name: str) -> ModuleSpec | None:
    return _clashes[name].current.spec if name in _clashes else None


def own_spec(name: str, folder: Path | None = None) -> ModuleSpec | None:
    """The project's module of this name, if the project's code, or a script in `folder`, would have got it."""
    if name in sys.builtin_module_names or importlib.machinery.FrozenImporter.find_spec(name):
        return None
    if folder:
        entries = [str(folder)]
    elif name in sys.stdlib_module_names:  # It may have been loaded before the project added other folders.
        entries = [entry for entry in sys.path if Path(entry).resolve() == project.program_folder()]
    else:
        entries = project.users_entries()
    spec = PathFinder.find_spec(name, entries)
    if spec and not folder and name not in _NEW and name not in sys.stdlib_module_names:
        spec = PathFinder.find_spec(name)
    return spec if spec and _is_code(spec) else None


def _is_code(spec: ModuleSpec) -> bool:
    """A folder with no `__init__.py` lost to an installed package, and `tensorboard/` or `mujoco/` may be only data."""
    if spec.origin:
        return is_users(spec.origin)
    folders = spec.submodule_search_locations or ()
    return spec.name in _NEW and any(any(Path(folder).rglob("*.py")) for folder in folders)


def _look_for_clash(name: str) -> None:
    if not (own := own_spec(name)):
        return
    users = project.users_entries()
    libraries = [entry for entry in sys.path if entry not in users and Path(entry).absolute() != OUR_HOME]
    library = PathFinder.find_spec(name, [*libraries, str(OUR_HOME)] if name in _NEW else libraries)
    if library and library.origin:
        sides = _Side(own), _Side(library)
        is_own_loaded = getattr(sys.modules.get(name), "__file__", library.origin) == own.origin
        _clashes[name] = _Clash(name, *sides, current=sides[not is_own_loaded])
