"""Baselines' logger: collect named values with `logkv`, and write them as one row with `dumpkvs`."""

import contextlib
import functools
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from baselines_repro.core.launch import launched_rank as get_rank_without_mpi_import
from baselines_repro.core.log_formats import (
    GREETING,
    CSVOutputFormat,
    HumanOutputFormat,
    JSONOutputFormat,
    KVWriter,
    SeqWriter,
    TensorBoardOutputFormat,
    make_output_format,
)
from baselines_repro.core.mpi import Communicator, mean_by_name

__all__ = [
    "DEBUG",
    "DISABLED",
    "ERROR",
    "INFO",
    "WARN",
    "CSVOutputFormat",
    "HumanOutputFormat",
    "JSONOutputFormat",
    "KVWriter",
    "Logger",
    "SeqWriter",
    "TensorBoardOutputFormat",
    "configure",
    "debug",
    "dump_tabular",
    "dumpkvs",
    "error",
    "get_current",
    "get_dir",
    "get_level",
    "get_rank_without_mpi_import",
    "getkvs",
    "info",
    "log",
    "logkv",
    "logkv_mean",
    "logkvs",
    "make_output_format",
    "profile",
    "profile_kv",
    "record_tabular",
    "reset",
    "scoped_configure",
    "set_comm",
    "set_level",
    "warn",
]

DEBUG, INFO, WARN, ERROR, DISABLED = 10, 20, 30, 40, 50

_Folder = str | os.PathLike[str] | None


class Logger:
    """The row being collected, and where it goes. With `comm`, rows are averaged over ranks and rank 0 has them."""

    DEFAULT: ClassVar["Logger | None"] = None
    CURRENT: ClassVar["Logger | None"] = None

    def __init__(self, dir: str | None, output_formats: Sequence[KVWriter], comm: Communicator | None = None) -> None:
        self.dir = dir
        self.output_formats = list(output_formats)
        self.comm = comm
        self.level = INFO
        self.name2val: dict[str, Any] = defaultdict(float)
        self.name2cnt: dict[str, int] = defaultdict(int)

    def logkv(self, key: str, val: object) -> None:
        self.name2val[key] = val

    def logkv_mean(self, key: str, val: float) -> None:
        count = self.name2cnt[key] = self.name2cnt[key] + 1
        self.name2val[key] += (val - self.name2val[key]) / count

    def dumpkvs(self) -> dict[str, Any]:
        row = dict(self.name2val)
        if self.comm is not None:
            row = mean_by_name(self.comm, {key: (value, self.name2cnt.get(key, 1)) for key, value in row.items()})
        if row and self.level != DISABLED:
            for output in self.output_formats:
                if isinstance(output, KVWriter):
                    output.writekvs(row)
        self.name2val.clear()
        self.name2cnt.clear()
        return row

    def log(self, *args: object, level: int = INFO) -> None:
        if level >= self.level:
            for output in self.output_formats:
                if isinstance(output, SeqWriter):
                    output.writeseq([str(arg) for arg in args])

    def set_level(self, level: int) -> None:
        self.level = level

    def set_comm(self, comm: Communicator | None) -> None:
        self.comm = comm

    def get_dir(self) -> str | None:
        return self.dir

    def close(self) -> None:
        for output in self.output_formats:
            output.close()

    def state_dict(self) -> dict[str, Any]:
        outputs = {type(output).__name__: output.state_dict() for output in self.output_formats}
        return {"row": dict(self.name2val), "counts": dict(self.name2cnt), "outputs": outputs}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.name2val, self.name2cnt = defaultdict(float, state["row"]), defaultdict(int, state["counts"])
        for output in self.output_formats:
            if saved := state["outputs"].get(type(output).__name__):
                output.load_state_dict(saved)


def configure(
    dir: _Folder = None,
    format_strs: Sequence[str] | None = None,
    comm: Communicator | None = None,
    log_suffix: str = "",
) -> None:
    """Log to `dir`, else to `$OPENAI_LOGDIR`, else to a new temporary folder.

    The formats are stdout, log, csv, json and tensorboard. They default to `$OPENAI_LOG_FORMAT` or "stdout,log,csv"
    on rank 0, and to `$OPENAI_LOG_FORMAT_MPI` or "log" on the others. Earlier logs there are kept, as progress.csv.1
    and so on.
    """
    dir = dir or os.getenv("OPENAI_LOGDIR") or tempfile.mkdtemp(prefix=time.strftime("openai-%Y-%m-%d-%H-%M-%S-"))
    folder = Path(dir).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    if rank := get_rank_without_mpi_import():
        log_suffix += f"-rank{rank:03d}"
    if format_strs is None:
        variable, default = ("OPENAI_LOG_FORMAT_MPI", "log") if rank else ("OPENAI_LOG_FORMAT", "stdout,log,csv")
        format_strs = os.getenv(variable, default).split(",")
    outputs = [make_output_format(name, folder, log_suffix) for name in format_strs if name.strip()]
    Logger.CURRENT = Logger(str(folder), outputs, comm)
    log(f"{GREETING} {folder}")


def get_current() -> Logger:
    if Logger.CURRENT is None:
        configure()
        Logger.DEFAULT = Logger.CURRENT
    assert Logger.CURRENT is not None
    return Logger.CURRENT


def reset() -> None:
    """Close the configured logger and go back to the default one."""
    if Logger.CURRENT is not None and Logger.CURRENT is not Logger.DEFAULT:
        Logger.CURRENT.close()
        Logger.CURRENT = Logger.DEFAULT


@contextlib.contextmanager
def scoped_configure(
    dir: _Folder = None, format_strs: Sequence[str] | None = None, comm: Communicator | None = None
) -> Iterator[None]:
    previous = Logger.CURRENT
    configure(dir, format_strs, comm)
    try:
        yield
    finally:
        get_current().close()
        Logger.CURRENT = previous


def logkv(key: str, val: object) -> None:
    """Set a value in the current row."""
    get_current().logkv(key, val)


def logkv_mean(key: str, val: float) -> None:
    """Like `logkv`, but several values for one key in one row are averaged."""
    get_current().logkv_mean(key, val)


def logkvs(d: Mapping[str, object]) -> None:
    for key, value in d.items():
        logkv(key, value)


def dumpkvs() -> dict[str, Any]:
    """Write the current row, return it, and start another."""
    return get_current().dumpkvs()


def getkvs() -> dict[str, Any]:
    return get_current().name2val


record_tabular = logkv
dump_tabular = dumpkvs


def log(*args: object, level: int = INFO) -> None:
    """Write a line of text to the screen and the text log."""
    get_current().log(*args, level=level)


debug = functools.partial(log, level=DEBUG)
info = functools.partial(log, level=INFO)
warn = functools.partial(log, level=WARN)
error = functools.partial(log, level=ERROR)


def set_level(level: int) -> None:
    get_current().set_level(level)


def get_level() -> int:
    return get_current().level


def set_comm(comm: Communicator | None) -> None:
    get_current().set_comm(comm)


def get_dir() -> str | None:
    return get_current().get_dir()


@contextlib.contextmanager
def profile_kv(scopename: str) -> Iterator[None]:
    """Add the seconds spent inside to the row's `wait_<scopename>`."""
    started = time.perf_counter()
    try:
        yield
    finally:
        getkvs()[f"wait_{scopename}"] += time.perf_counter() - started


def profile(n: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`profile_kv` as a decorator."""
    return profile_kv(n)
