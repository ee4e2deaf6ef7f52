"""The project that the program belongs to, and the packages that its README would have had installed.

Its `setup.py` asks for libraries that no longer install, so `pip install -e .` cannot be counted on.
"""

import functools
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from baselines_repro.legacy.callers import OUR_HOME, is_users

_SIGNS = (".git", "setup.py", "requirements.txt", "README*", "[Rr]eadme*")
# Below a project's folder, where the folder with a package's setup.py may be.
_SETUPS = ("setup.py", "*/setup.py", "*/*/setup.py")

_PARENTS_FOLDER = "BASELINES_REPRO_PROGRAM_FOLDER"  # An environment variable, for workers.

_folder: Path | None = None


def set_folder(folder: Path) -> None:
    global _folder
    _folder = folder.resolve()
    os.environ[_PARENTS_FOLDER] = str(_folder)


def program_folder() -> Path:
    """The script's folder, or the working folder for a module or a notebook. A spawned worker has its parent's."""
    if _folder is None and _PARENTS_FOLDER in os.environ and "from multiprocessing." in " ".join(sys.orig_argv):
        set_folder(Path(os.environ[_PARENTS_FOLDER]))
    elif _folder is None:
        script = Path(sys.argv[0] if sys.argv else "")
        set_folder(script.parent if script.is_file() and is_users(str(script.resolve())) else Path.cwd())
    return _folder or Path.cwd()


def _enclosing(folder: Path) -> Iterator[Path]:
    """The folder and its parents, up to the top of the repository. The home folder holds more than one project."""
    for each in (folder, *folder.parents):
        if each in (Path.home(), each.parent):
            return
        yield each
        if (each / ".git").exists():
            return


def _is_project(folder: Path) -> bool:
    return any(any(folder.glob(sign)) for sign in _SIGNS)


def top_folder(folder: Path) -> Path:
    return [folder, *(each for each in _enclosing(folder) if _is_project(each) or (each / "__init__.py").exists())][-1]


@functools.cache
def _homes(folder: Path) -> list[Path]:
    """The folders that may hold the project's packages, nearest first."""
    homes = []
    for each in _enclosing(folder):
        if (each / "__init__.py").exists() and not (each.parent / "__init__.py").exists():
            homes.append(each.parent)
        if _is_project(each):
            setups = (setup.parent for pattern in _SETUPS for setup in sorted(each.glob(pattern)))
            homes += [each, *(home for setup in setups for home in (setup, setup / "src"))]
    return [home for home in dict.fromkeys(homes) if is_users(str(home))]


def homes_of(package: str, folder: Path | None = None) -> list[Path]:
    """The project's folders that hold a package of this name, nearest first."""
    return [home for home in _homes(folder or program_folder()) if (home / package / "__init__.py").is_file()]


def empty_submodule(package: str) -> Path | None:
    """A git submodule that has not been fetched, and is named after the package, as `openai-baselines` is."""
    for folder in _enclosing(program_folder()):
        if (listing := folder / ".gitmodules").is_file():
            for path in re.findall(r"^\s*path *= *(.*\S)", listing.read_text(errors="replace"), re.MULTILINE):
                name = re.sub(r"\W", "_", Path(path).name.lower())
                is_named = re.fullmatch(rf"(openai_)?{package}(_fork)?", name)
                if is_named and not any((folder / path).glob("*")):
                    return folder / path
    return None


def install(home: Path) -> None:
    """Do for this process and its children what `pip install -e` would."""
    sys.path.append(str(home))
    os.environ["PYTHONPATH"] = os.pathsep.join([*filter(None, [os.getenv("PYTHONPATH")]), str(home)])


def users_entries(path: list[str] | None = None) -> list[str]:
    """Without the folder that we are installed in, which may be a checkout."""
    folders = {entry: Path(entry).absolute() for entry in path or sys.path}
    return [entry for entry, folder in folders.items() if is_users(str(folder)) and folder != OUR_HOME]


def uninstalled_home(name: str, folder: Path) -> Path | None:
    """`pip install -e` also reached a single module beside a setup.py, and a folder of them with no `__init__.py`."""
    installable = (home for home in _homes(folder) if (home / "setup.py").is_file())
    loose = (home for home in installable if (home / f"{name}.py").is_file() or any((home / name).rglob("*.py")))
    return next(iter(homes_of(name, folder) or loose), None)


class Finder:
    """Comes last among the finders, for a package of the project's that nobody has installed."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if "." in fullname or not (home := uninstalled_home(fullname, program_folder())):
            return None
        install(home)
        return PathFinder.find_spec(fullname, [str(home)])
