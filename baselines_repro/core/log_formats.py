"""The logger's outputs: the table on the screen, JSON lines, CSV and TensorBoard."""

import csv
import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import IO, Any

import numpy as np

from baselines_repro.core import destinations
from baselines_repro.core.errors import UsageError, suggestion

_TABLE_CELL_WIDTH = 30
GREETING = "Logging to"  # How a text log begins, here and in the originals.


class KVWriter:
    """An output that takes a row of named values."""

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass

    def state_dict(self) -> dict[str, Any]:
        """What it has written, for a resumed run."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


def contents_of(file: IO[str]) -> np.ndarray:
    """Through the open file, whose name may no longer be its own."""
    file.flush()
    with open(file.fileno(), "rb", buffering=0, closefd=False) as raw:
        raw.seek(0)
        return np.frombuffer(raw.readall(), np.uint8)


def deleted_files(files: Iterable[IO[str] | None]) -> dict[str, bytes]:
    """The names and contents of those of these open logs that have been deleted."""
    logs = [file for file in files if file and "+" in str(getattr(file, "mode", "")) and not file.closed]
    return {Path(log.name).name: contents_of(log).tobytes() for log in logs if not os.fstat(log.fileno()).st_nlink}


def refill(file: IO[str], contents: np.ndarray) -> None:
    """Put `contents_of` an earlier file in the place of all that this one has."""
    file.seek(0)
    file.truncate()
    with open(file.fileno(), "wb", closefd=False) as raw:
        raw.write(contents.tobytes())
    file.seek(0, os.SEEK_END)


class _FileWriter(KVWriter):
    file: IO[str]
    own_file = True

    def close(self) -> None:
        if self.own_file:
            self.file.close()

    def state_dict(self) -> dict[str, Any]:
        return {"contents": contents_of(self.file)} if self.own_file else {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if self.own_file:
            refill(self.file, state["contents"])


class SeqWriter:
    """An output that takes a line of text."""

    def writeseq(self, seq: Iterable[str]) -> None:
        raise NotImplementedError


class HumanOutputFormat(_FileWriter, SeqWriter):
    def __init__(self, filename_or_file: str | os.PathLike[str] | IO[str]) -> None:
        self.own_file = isinstance(filename_or_file, str | os.PathLike)
        self.file: IO[str] = (
            Path(filename_or_file).open("w+", encoding="utf-8")  # noqa: SIM115
            if isinstance(filename_or_file, str | os.PathLike)
            else filename_or_file
        )

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        rows = [(_cell(str(key)), _cell(kvs[key])) for key in sorted(kvs, key=lambda key: str(key).lower())]
        if not rows:
            return
        key_width, value_width = (max(map(len, column)) for column in zip(*rows, strict=True))
        rule = "-" * (key_width + value_width + 7)
        lines = [f"| {key:<{key_width}} | {value:<{value_width}} |" for key, value in rows]
        self.writeseq(["\n".join([rule, *lines, rule])])

    def writeseq(self, seq: Iterable[str]) -> None:
        print(*seq, file=self.file, flush=True)


class StandardOutput(HumanOutputFormat):
    """Follows `sys.stdout` when it is replaced, as progress bars, notebooks and test runners do."""

    def __init__(self) -> None:
        super().__init__(sys.stdout)

    def writeseq(self, seq: Iterable[str]) -> None:
        print(*seq, flush=True)


def _cell(value: Any) -> str:
    text = f"{float(value):<8.3g}" if _is_number(value) else str(value)
    return text if len(text) <= _TABLE_CELL_WIDTH else text[: _TABLE_CELL_WIDTH - 3] + "..."


def _is_number(value: object) -> bool:
    return isinstance(value, Real) or (isinstance(value, np.ndarray) and value.ndim == 0)


class JSONOutputFormat(_FileWriter):
    def __init__(self, filename: str | os.PathLike[str]) -> None:
        self.file = Path(filename).open("w+", encoding="utf-8")  # noqa: SIM115

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        line = json.dumps(dict(kvs), default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
        print(line, file=self.file, flush=True)


def spreadsheet_safe(value: object) -> object:
    """Keep text that a spreadsheet would run as a formula as text."""
    is_formula = isinstance(value, str) and value.lstrip(" \n").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


class CSVOutputFormat(_FileWriter):
    def __init__(self, filename: str | os.PathLike[str]) -> None:
        self.file = Path(filename).open("w+", encoding="utf-8", newline="")  # noqa: SIM115
        self.keys: list[str] = []
        self._writer = csv.writer(self.file, lineterminator="\n")

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        if new_keys := sorted(kvs.keys() - self.keys):
            self._add_columns(new_keys)
        self._writer.writerow([spreadsheet_safe(kvs.get(key)) for key in self.keys])
        self.file.flush()

    def _add_columns(self, new_keys: list[str]) -> None:
        self.keys += new_keys
        self.file.seek(0)
        rows = list(csv.reader(self.file))[1:]
        self.file.seek(0)
        self._writer.writerow(map(spreadsheet_safe, self.keys))
        self._writer.writerows(row + [""] * len(new_keys) for row in rows)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"keys": list(self.keys)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.keys = list(state["keys"])


class TensorBoardOutputFormat(KVWriter):
    """Numbers as TensorBoard scalars, against the run's steps where a row gives them, else against its number."""

    def __init__(self, dir: str | os.PathLike[str]) -> None:
        import tensorflow as tf

        self.step = 0
        self._summary = tf.compat.v1.Summary
        with tf.Graph().as_default():  # The writer refuses to be made in eager mode.
            # Its file is named by the second, so without a suffix it could replace one that has just been closed.
            self.writer = tf.compat.v1.summary.FileWriter(os.fspath(dir), filename_suffix=f".{time.time_ns()}")
        # The originals' writer had these names, by which scripts add pictures and layouts to the log.
        self.writer.WriteEvent, self.writer.Flush = self.writer.add_event, self.writer.flush

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        self.step = int(kvs.get("misc/total_timesteps", kvs.get("total_timesteps", self.step + 1)))
        self.write_scalars(kvs, self.step)

    def write_scalars(self, scalars: Mapping[str, Any], step: int) -> None:
        values = [{"tag": tag, "simple_value": float(value)} for tag, value in scalars.items() if _is_number(value)]
        self.writer.add_summary(self._summary(value=values), step)
        self.writer.flush()

    def close(self) -> None:
        self.writer.close()

    def state_dict(self) -> dict[str, Any]:
        return {"step": self.step}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The earlier file stays. This event has TensorBoard drop what it has from later steps."""
        self.step = state["step"]
        self.writer.add_session_log({"status": "START"}, self.step + 1)


def _cleared(path: Path) -> Path:
    """An earlier log at the path is renamed, unless a run that resumes is about to fill it again."""
    if path.is_file() and path.stat().st_size and not destinations.is_own(path):
        path.rename(destinations.backup_name(path))
    return path


def _text_log(path: Path) -> Path:
    """A file of this name that no logger wrote is the user's, and stays as it is."""
    return _cleared(next(name for name in destinations.numbered(path) if not name.exists() or _is_text_log(name)))


def _is_text_log(path: Path) -> bool:
    if not path.is_file():
        return path.is_char_device()
    with path.open("rb") as file:
        return file.read(len(GREETING)) == GREETING.encode()


def make_output_format(format: str, ev_dir: str | os.PathLike[str], log_suffix: str = "") -> KVWriter:
    folder = Path(ev_dir)
    makers = {
        "stdout": StandardOutput,
        "log": lambda: HumanOutputFormat(_text_log(folder / f"log{log_suffix}.txt")),
        "json": lambda: JSONOutputFormat(_cleared(folder / f"progress{log_suffix}.json")),
        "csv": lambda: CSVOutputFormat(_cleared(folder / f"progress{log_suffix}.csv")),
        "tensorboard": lambda: TensorBoardOutputFormat(folder / f"tb{log_suffix}"),
    }
    name = format.strip().lower()
    if name not in makers:
        raise UsageError(f"There is no log format called {format!r}. {suggestion(name, makers)}")
    folder.mkdir(parents=True, exist_ok=True)
    return makers[name]()
