"""Where a long job's files go, when its folder may be moved or deleted and others may write at its paths."""

import contextlib
import contextvars
import itertools
import math
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

Stamp = tuple[int, int, int]  # A file's inode, time of writing and size, all of which renaming keeps.


def numbered(path: Path) -> Iterator[Path]:
    """policy.zip, policy-1.zip, policy-2.zip and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))


def backup_name(path: Path) -> Path:
    """A free name, such as progress.csv.1, that no reader takes for a log's."""
    return next(name for number in itertools.count(1) if not os.path.lexists(name := Path(f"{path}.{number}")))


def lock(descriptor: int) -> bool:
    """Hold an open file or folder until it is closed. False if another holds it."""
    with contextlib.suppress(ImportError, OSError):  # Windows and some clusters' disks have no such locks.
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


class _Folder:
    """Held open, so that it is known again under any name."""

    def __init__(self, path: Path, remakes: bool) -> None:
        self._remakes, self._cwd, self.opened = remakes, Path.cwd(), contextlib.ExitStack()
        path.mkdir(parents=True, exist_ok=True)
        self._names = [path.resolve(), self._absolute(path)]  # All that it has had, of which the last is its own.
        self._has_changed = False
        self._hold()

    def _absolute(self, path: Path) -> Path:
        return Path(os.path.normpath(self._cwd / path))

    def _hold(self) -> None:
        self._identity, self._descriptor = self._names[-1].stat(), -1
        with contextlib.suppress(PermissionError):  # Windows opens no folders.
            self._descriptor = os.open(self._names[-1], os.O_RDONLY)
            self.opened.callback(os.close, self._descriptor)

    def _is_at(self, path: Path) -> bool:
        return path.is_dir() and os.path.samestat(path.stat(), self._identity)

    def follow(self, path: Path) -> Path:
        if not self._is_at(self._names[-1]):
            self._has_changed = True
            self._find()
        absolute = self._absolute(path)
        former = next((name for name in reversed(self._names) if absolute.is_relative_to(name)), None)
        return self._names[-1] / absolute.relative_to(former) if former and self._has_changed else path

    def _find(self) -> None:
        former, found = self._names[-1], Path(f"/proc/self/fd/{self._descriptor}").resolve()
        if self._is_at(found):
            self._names.append(found)
            print(f"{former} has been moved, so its files go to {found}.", file=sys.stderr)
        elif self._remakes:
            self._names.append(made := next(name for name in numbered(former) if _make(name)))
            self._hold()
            lock(self._descriptor)
            print(f"{former} has gone, so its files go to a new folder, {made}.", file=sys.stderr)


def _make(folder: Path) -> bool:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        folder.mkdir()
        return True
    return False


class _Files:
    """Which files are the job's own, and which it has found to be another's."""

    def __init__(self, resumes: bool) -> None:
        self._own_before = time.time() if resumes else -math.inf
        self.own: set[Stamp] = set()
        self.spared: set[Stamp] = set()
        self._announced: set[Path] = set()

    def is_own(self, path: Path) -> bool:
        if not path.is_file() or (stamp := _stamp(path)) in self.spared:
            return False
        if stamp not in self.own and path.stat().st_ctime >= self._own_before:
            self.spared.add(stamp)
        return stamp not in self.spared

    def choose(self, path: Path) -> Path:
        chosen = next(name for name in numbered(path) if not name.exists() or self.is_own(name))
        if chosen != path and chosen not in self._announced:
            self._announced.add(chosen)
            print(f"{path} is not this run's, so it is left alone. This run's is {chosen}.", file=sys.stderr)
        return chosen


_folder = contextvars.ContextVar[_Folder | None]("folder", default=None)
_files = contextvars.ContextVar[_Files | None]("files", default=None)


@contextlib.contextmanager
def following(folder: Path, remakes: bool = False) -> Iterator[None]:
    """Inside, `followed` finds the folder if it is moved. With `remakes`, a new one stands in if it is deleted."""
    held = _Folder(folder, remakes)
    with held.opened:
        held.opened.callback(_folder.reset, _folder.set(held))
        yield


@contextlib.contextmanager
def guarding(folder: Path, resumes: bool = False, remakes: bool = True) -> Iterator[None]:
    """Inside, files go where the folder has gone, and replace only the job's own: if it `resumes`, older ones too.

    A job inside another is part of that one.
    """
    with contextlib.ExitStack() as stack:
        if _files.get() is None:
            stack.enter_context(following(folder, remakes))
            stack.callback(_files.reset, _files.set(_Files(resumes)))
        yield


def followed(path: Path) -> Path:
    """The path itself, unless it lies in a folder that is followed and has been moved."""
    folder = _folder.get()
    return folder.follow(path) if folder else path


def destination(path: Path) -> Path:
    """Where the file that is meant for this path is, or is to be written."""
    files = _files.get()
    return files.choose(followed(path)) if files else followed(path)


def is_own(path: Path) -> bool:
    files = _files.get()
    return files is not None and files.is_own(path)


def adopt(*paths: Path) -> None:
    """Let the job replace these files."""
    if files := _files.get():
        files.own.update(_stamp(path) for path in paths if path.is_file())


def spared() -> list[Stamp]:
    """The files that were found to be another's, for `spare` when the job resumes."""
    files = _files.get()
    return sorted(files.spared) if files else []


def spare(stamps: Iterable[Stamp]) -> None:
    if files := _files.get():
        files.spared.update(stamps)
