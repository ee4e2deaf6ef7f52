"""Reading the logger's and the monitors' files as pandas frames, and the logger's earlier names."""

import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselines_repro import logger
from baselines_repro.core.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

_Path = str | os.PathLike[str]


class LoadMonitorResultsError(UsageError):
    pass


def _pandas() -> Any:
    import pandas  # Late, because scripts that only write logs need not wait for it.

    return pandas


def read_csv(fname: _Path) -> "pd.DataFrame":
    return _pandas().read_csv(fname, index_col=None, comment="#")


def read_json(fname: _Path) -> "pd.DataFrame":
    return _pandas().DataFrame([json.loads(line) for line in Path(fname).read_text().splitlines()])


def read_tb(path: _Path) -> "pd.DataFrame":
    """The scalars of a TensorBoard file, or of a folder of them: a column for each tag and a row for each step."""
    import tensorflow.compat.v1 as tf

    columns: dict[str, dict[int, float]] = defaultdict(dict)
    for file in sorted(Path(path).glob("events.*")) if Path(path).is_dir() else [path]:
        for event in tf.train.summary_iterator(os.fspath(file)):
            for value in event.summary.value:
                columns[value.tag][event.step] = value.simple_value
    return _pandas().DataFrame(columns).sort_index().sort_index(axis=1).reset_index(drop=True)


def get_monitor_files(dir: _Path) -> list[str]:
    return sorted(map(str, Path(dir).glob("*monitor.csv")))


def _read_monitor(path: _Path) -> tuple[dict[str, Any], "pd.DataFrame"]:
    """The header, and the episodes at their times since the epoch. The earliest files were lines of JSON."""
    with Path(path).open(encoding="utf-8") as file:
        try:
            header = json.loads(file.readline().removeprefix("#"))
            if os.fspath(path).endswith(".csv"):
                episodes = _pandas().read_csv(file, index_col=None)
            else:
                episodes = _pandas().DataFrame(list(map(json.loads, file)) or {"r": [], "l": [], "t": []})
            return header, episodes.assign(t=episodes["t"] + header["t_start"])
        except (ValueError, KeyError, TypeError) as error:
            raise LoadMonitorResultsError(f"{path} is not a whole monitor file ({error!r}). Move it away.") from error


def load_results(dir: _Path) -> "pd.DataFrame":
    """The episodes of all a folder's monitors, in the order that they ended: `r`, `l`, and `t` from the first start."""
    files: list[_Path] = [*sorted(Path(dir).glob("*monitor.json")), *get_monitor_files(dir)]
    if not files:
        raise LoadMonitorResultsError(f"{dir} has no file named *monitor.csv. Give the folder that a Monitor wrote to.")
    headers, frames = zip(*map(_read_monitor, files), strict=True)
    # An empty frame's columns have no type, and would turn the others' numbers into objects.
    episodes = _pandas().concat([frame for frame in frames if len(frame)] or frames).sort_values("t").reset_index()
    episodes["t"] -= min(header["t_start"] for header in headers)
    object.__setattr__(episodes, "headers", list(headers))  # pandas would take it for a misspelt column.
    return episodes


@contextlib.contextmanager
def session(dir: _Path | None = None, format_strs: Sequence[str] | None = None) -> Iterator[None]:
    """`scoped_configure` as it was in 2017, when scripts entered it by hand and dropped it."""
    previous = logger.Logger.CURRENT
    logger.configure(dir, format_strs)
    yield  # With no `finally`, being collected does not end it.
    logger.get_current().close()
    logger.Logger.CURRENT = previous
