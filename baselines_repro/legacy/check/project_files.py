"""For `--check`: which of a project's files a dotted name leads to, found without importing anything."""

import functools
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from baselines_repro.legacy import finder, project, shadowing
from baselines_repro.legacy.callers import is_users


def sources_in(folder: Path) -> Iterator[Path]:
    """Its scripts and notebooks, but not those of hidden folders and virtual environments."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "site-packages")
        yield from (Path(parent, name) for name in sorted(names) if name.endswith((".py", ".ipynb")))


def _exists(stem: Path) -> bool:
    """Whether it is a module, a package, or what one is compiled from."""
    return stem.is_dir() or any(file.suffix in (".py", ".pyx", ".so") for file in stem.parent.glob(f"{stem.name}.*"))


def files_along(home: Path, names: list[str]) -> tuple[list[Path], int]:
    """The files that importing these names from a folder runs, and how many of the names are modules."""
    files: list[Path] = []
    for depth in range(len(names) + 1):
        stem = home.joinpath(*names[:depth])
        if depth and not _exists(stem):
            return files, depth - 1
        if depth and not (stem / "__init__.py").is_file() and (module := Path(f"{stem}.py")).is_file():
            return [*files, module], depth
        if depth and (stem / "__init__.py").is_file():
            files.append(stem / "__init__.py")
    return files, len(names)


class Project:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    @functools.cached_property
    def _holders(self) -> dict[str, list[Path]]:
        """A top-level name -> the folders that have it. A script may put any of them on `sys.path`."""
        root, holders = project.top_folder(self._folder), dict[str, dict[Path, None]]()
        for file in sources_in(root):
            for path in (file.with_suffix(""), *file.parents[: len(file.parts) - len(root.parts)]):
                holders.setdefault(path.name, {})[path.parent] = None
        return {name: list(folders) for name, folders in holders.items()}

    def home_of(self, path: str, importer: Path) -> Path | None:
        """The folder from which the project's own module of this path would be imported, if there is one."""
        top, *_ = names = path.split(".")
        beside = [self._folder, *([] if (importer.parent / "__init__.py").exists() else [importer.resolve().parent])]
        if finder.serves(top):
            return self._home_of_old(names, beside)
        for folder in beside:
            if (own := shadowing.own_spec(top, folder)) and own.origin != str(importer.resolve()):
                return folder
        installed = None if top == "__main__" else importlib.util.find_spec(top)
        if installed and not (installed.has_location and is_users(str(installed.origin))) and installed.origin:
            return None
        homes = [*self._holders.get(top, ()), *map(Path, project.users_entries())]
        if installed and installed.origin:
            homes.append(Path(installed.origin).parents[1 if installed.submodule_search_locations else 0])
        homes = [home for home in [*beside, importer.resolve().parent, *homes] if _exists(home / top)]
        return max(homes, key=lambda home: files_along(home, names)[1], default=None)

    def _home_of_old(self, names: list[str], beside: list[Path]) -> Path | None:
        """The project's copy, except where ours stands in for it or for a module that it lacks."""
        copy = finder.find_copy(names[0], beside[-1], [*map(str, beside), *sys.path])
        folders = (
            [Path(folder).parent for folder in copy.submodule_search_locations or [str(copy.origin)]] if copy else []
        )
        for home in [*folders, *beside]:
            depth = files_along(home, names)[1]
            runs_copy = home in folders and not os.getenv(finder.USE_OURS)
            if runs_copy and (depth == len(names) or not finder.is_listed(".".join(names[: depth + 1]))):
                return home
            if depth and not finder.is_listed(".".join(names[:depth])):
                return home
        return None
