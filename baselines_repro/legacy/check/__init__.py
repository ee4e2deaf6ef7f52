"""`--check`: looks up each module, name and task id that a program uses, as the launcher would when it ran."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from baselines_repro.legacy import finder
from baselines_repro.legacy.check import lookups
from baselines_repro.legacy.check.project_files import Project, files_along, sources_in
from baselines_repro.legacy.check.uses import Reader, Use, pieces

_Finding = tuple[str, str | None]  # What to say, and the `imported_in` of its use.


def report(paths: Sequence[Path]) -> int:
    """Print what is lacking, and give the exit status."""
    check = _Check(paths)
    with warnings.catch_warnings(action="ignore"):
        for path in paths:
            check.read(path)
        found = [*check.problems(), *check.missing_ids()]
    if not check.files:
        print(f"There are no scripts or notebooks in {', '.join(map(str, paths))}.")
        return 2
    print(*found, *check.notes(), f"Files read: {len(check.files)}. Problems: {len(found) or 'none'}.", sep="\n")
    return 1 if found else 0


def report_on_module(name: str) -> int:
    """As for the file that `-m` would run from the working folder."""
    if home := Project(Path.cwd()).home_of(name, Path("-m")):
        files, depth = files_along(home, [*name.split("."), "__main__"])
        if depth >= name.count(".") + 1:
            return report(files)
    problem = f"The project has no module {name}." if home else lookups.problem_with_name(name)
    print(problem or f"{name} is not the project's code, so there is nothing to read.")
    return 1 if problem else 0


def _is_replaced(file: Path) -> bool:
    """With `--ours`, a copy of a module that we serve will not run."""
    parts = [part for part in file.absolute().with_suffix("").parts if part != "__init__"]
    paths = [".".join(parts[start:]) for start, part in enumerate(parts) if finder.serves(part) and part != file.stem]
    return bool(os.getenv(finder.USE_OURS)) and any(map(finder.is_listed, paths))


class _Check:
    """Reads files, and the project's files that they import."""

    def __init__(self, programs: Sequence[Path]) -> None:
        self._programs = [path.resolve() for path in programs]  # Scripts, or folders of them.
        self.files: set[Path] = set()
        self._found: list[_Finding] = []
        self._called: set[str | None] = {None}
        self._ids: list[tuple[str, str]] = []  # Where each is used, and the id.
        self._registered: set[str] = set()  # Patterns of the ids that the project registers.

    def read(self, path: Path) -> None:
        self._project = Project(path if path.is_dir() else path.parent)
        self._waiting = [file for file in sources_in(path) if not _is_replaced(file)] if path.is_dir() else [path]
        self._optional: list[Path] = []  # The program can do without these, so only the ids that they register count.
        self._found += self._read_waiting()
        ids = list(self._ids)
        while self._optional:
            self._waiting, self._optional = self._optional, []
            self._read_waiting()
        self._ids = ids

    def _read_waiting(self) -> list[_Finding]:
        problems: list[_Finding] = []
        while self._waiting:
            if (file := self._waiting.pop(0)).resolve() not in self.files:
                self.files.add(file.resolve())
                problems += self._findings(file)
        return problems

    def problems(self) -> list[str]:
        return [text for text, imported_in in self._found if imported_in in self._called]

    def notes(self) -> list[str]:
        """Of what is imported only in a branch of a function, or in a function that only such branches call."""
        texts = (text for text, imported_in in self._found if imported_in not in self._called)
        return [f"Only if this line is reached: {text}" for text in texts]

    def missing_ids(self) -> Iterator[str]:
        for place, env_id in dict.fromkeys(self._ids):
            is_own = any(re.fullmatch(pattern, env_id) for pattern in self._registered)
            if not is_own and (problem := lookups.problem_with_id(env_id)):
                yield f"{place}: {problem}"

    def _findings(self, file: Path) -> Iterator[_Finding]:
        """Each missing name is given once, where the file first uses it, or where each function imports it."""
        reader, seen = Reader(any(map(file.resolve().is_relative_to, self._programs))), set[_Finding]()
        try:
            sources = list(pieces(file))
        except (OSError, ValueError, KeyError, TypeError) as error:
            yield f"{file}: cannot be read as a script or a notebook ({error!r}).", None
            return
        for place, source in sources:
            try:
                uses = reader.read(source)
            except (SyntaxError, ValueError, RecursionError) as error:
                where, why = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
                yield f"{place}:{where}: not Python 3, so not checked ({why}). Convert Python 2 with 2to3.", None
                continue
            self._ids += [(f"{place}:{line}", env_id) for line, env_id in reader.ids]
            self._registered |= reader.registered
            self._called |= reader.called
            for use in uses:
                if (problem := self._problem(use, file)) and not seen & {(problem, None), (problem, use.imported_in)}:
                    seen.add((problem, use.imported_in))
                    if not use.optional:
                        yield f"{place}:{use.line}: {problem}", use.imported_in

    def _problem(self, use: Use, file: Path) -> str | None:
        dots = len(use.path) - len(path := use.path.lstrip("."))
        home = file.resolve().joinpath(*[".."] * dots).resolve() if dots else self._project.home_of(path, file)
        if home is None:
            return lookups.problem_with_name(path)
        names = path.split(".") if path else []
        files, depth = files_along(home, names)
        to_read = self._optional if use.optional else self._waiting
        to_read += [Path(os.path.relpath(own)) for own in files if not _is_replaced(own)]
        is_in_package = not files or files[-1].name == "__init__.py"
        if use.is_module and depth < len(names) and is_in_package:
            return (
                f"The project has no module {'.' * dots}{'.'.join(names[: depth + 1])}. Fetch its submodules, if any."
            )
        return None
