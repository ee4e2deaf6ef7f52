"""`--check`: looks up each old name that a program uses, as the launcher would when it ran."""

import functools
import importlib
import importlib.util
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from baselines_repro.legacy import finder
from baselines_repro.legacy.tensorflow1 import views
from baselines_repro.legacy.uses import Reader, pieces

_CHECKED = {*finder.TABLES, *views.PACKAGES, "numpy"}
_RETIRED = {
    "mujoco_py": "Gymnasium's tasks use the package mujoco.",
    "roboschool": "Use the MuJoCo task of the same name.",
}


def report(paths: Sequence[Path]) -> int:
    """Print what is lacking, and give the exit status."""
    files = [file for path in paths for file in _files(path)]
    if not files:
        print(f"There are no scripts or notebooks in {', '.join(map(str, paths))}.")
        return 2
    own = {path for file in files for path in _old_paths(file) if not finder.is_listed(path)}
    with warnings.catch_warnings(action="ignore"):
        found = [line for file in files for line in _findings(file, own)]
    print(*found, f"Files read: {len(files)}. Problems: {len(found) or 'none'}.", sep="\n")
    return 1 if found else 0


def _files(path: Path) -> Iterator[Path]:
    """A copy of a module that we serve is left out, since it will not run."""
    if not path.is_dir():
        yield path
    for file in sorted(file for pattern in ("*.py", "*.ipynb") for file in path.rglob(pattern)):
        is_aside = any(part.startswith(".") or part == "site-packages" for part in file.relative_to(path).parts)
        if file.is_file() and not is_aside and not any(map(finder.is_listed, _old_paths(file))):
            yield file


def _old_paths(file: Path) -> list[str]:
    """The file's names as a module, if it is in a folder that has an old package's name."""
    parts = [part for part in file.absolute().with_suffix("").parts if part != "__init__"]
    return [".".join(parts[start:]) for start, part in enumerate(parts) if finder.serves(part) and part != file.stem]


def _findings(file: Path, own: set[str]) -> Iterator[str]:
    """Each missing name is given once, where the file first uses it."""
    reader, seen = Reader(), set()
    try:
        sources = list(pieces(file))
    except (OSError, ValueError, KeyError, TypeError) as error:
        yield f"{file}: cannot be read as a script or a notebook ({error!r})."
        return
    for place, source in sources:
        try:
            uses = reader.read(source)
        except (SyntaxError, ValueError, RecursionError) as error:
            where, why = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            yield f"{place}:{where}: not Python 3, so not checked ({why}). Convert Python 2 with 2to3."
            continue
        for use in uses:
            if (problem := _problem(use.path, own)) and problem not in seen:
                seen.add(problem)
                if not use.optional:
                    yield f"{place}:{use.line}: {problem}"


def _problem(path: str, own: set[str]) -> str | None:
    top = path.partition(".")[0]
    if top in _RETIRED and not importlib.util.find_spec(top):
        return f"baselines-repro does not offer {top}. {_RETIRED[top]}"
    is_own = any(f"{path}.".startswith(f"{module}.") or module.startswith(f"{path}.") for module in own)
    return _lacking(path) if top in _CHECKED and not is_own else None


@functools.cache
def _lacking(path: str) -> str | None:
    top, *names = path.split(".")
    found = views.imported(top, ["*"]) if top in views.PACKAGES else importlib.import_module(top)
    for depth, name in enumerate(names):
        if not isinstance(found, ModuleType):
            break
        try:
            found = _member(found, name)
        except AttributeError:
            return finder.not_offered(found, name, ".".join([top, *names[:depth]]))
        except ImportError as error:  # An extra is not installed.
            return f"{path} cannot be imported. {error}"
    return None


def _member(module: ModuleType, name: str) -> Any:
    """An installed library's submodule may need importing first. An old package's could be the user's own code."""
    if not hasattr(module, name) and module.__name__ in sys.modules and not finder.serves(module.__name__):
        importlib.__import__(module.__name__, fromlist=[name])
    return getattr(module, name)
