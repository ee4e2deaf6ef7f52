"""Disks that fill up, that two runs share, or that two hosts do not."""

import contextlib
import errno
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from baselines_repro.core import destinations
from baselines_repro.core.checkpoints.archive import find_file
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks


@contextlib.contextmanager
def explaining_when_full(folder: Path) -> Iterator[None]:
    """The error from writing to an open file, such as a log, does not say where that is."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or error.filename:
            raise
        raise OSError(
            f"Cannot write the logs in {folder}, or other output: {error.strerror}. Make room, and add --resume."
        ) from error


@contextlib.contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder, until this one ends or is killed."""
    with contextlib.ExitStack() as undo:
        with contextlib.suppress(PermissionError):  # Windows opens no folders.
            undo.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            if not destinations.lock(descriptor):
                message = f"Another run is still writing to {folder}. Stop it first, or give --log_path another folder."
                raise UsageError(message)
        yield


@contextlib.contextmanager
def as_on_rank_0(path: str, ranks: Ranks) -> Iterator[str]:
    """The path of rank 0's file, or of a copy where this rank sees none or another. Every rank must call this."""
    file = find_file(path)
    own = file.read_bytes() if ranks.size > 1 and file.is_file() else None
    first = ranks.broadcast(own)
    if first in (None, own):
        yield path
    else:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, file.name).write_bytes(first)
            yield str(Path(folder, file.name))
