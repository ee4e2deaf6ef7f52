"""Reading the logger's and the monitors' files as pandas frames, and the logger's earlier names."""

import contextlib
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
    from baselines_repro.plotting.frames import progress_frame

    return progress_frame(Path(fname))


def read_json(fname: _Path) -> "pd.DataFrame":
    from baselines_repro.plotting.frames import json_lines

    return _pandas().DataFrame(json_lines(Path(fname)))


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
    # macOS leaves a hidden ._ twin beside each file that it copies to another system.
    return sorted(str(path) for path in Path(dir).glob("*monitor.csv") if not path.name.startswith("._"))


def _read_monitor(path: Path, is_alone: bool) -> tuple[dict[str, Any], "pd.DataFrame"]:
    """The header, and the episodes at their times since the epoch. The earliest files were lines of JSON."""
    from baselines_repro.plotting.frames import json_lines, monitor_frame

    try:
        if path.suffix == ".csv":
            header, episodes = monitor_frame(path)
        else:
            header, *rows = json_lines(path) or [{}]
            episodes = _pandas().DataFrame(rows or {"r": [], "l": [], "t": []})
    except UsageError as error:
        raise LoadMonitorResultsError(str(error)) from error
    if not isinstance(header.get("t_start"), int | float):
        if len(episodes) and not is_alone:
            raise LoadMonitorResultsError(
                f"{path} has lost the t_start on its first line, which orders its episodes among the other files'. "
                "Use the file as it was written, or give it a folder of its own."
            )
        header["t_start"] = 0.0
    if "t" not in episodes:
        raise LoadMonitorResultsError(f"{path} is not a monitor file: its episodes have no t. Move it away.")
    return header, episodes.assign(t=episodes["t"] + header["t_start"])


def load_results(dir: _Path) -> "pd.DataFrame":
    """The episodes of all a folder's monitors, in the order that they ended: `r`, `l`, and `t` from the first start."""
    files = [*sorted(Path(dir).glob("*monitor.json")), *map(Path, get_monitor_files(dir))]
    if not files:
        raise LoadMonitorResultsError(f"{dir} has no file named *monitor.csv. Give the folder that a Monitor wrote to.")
    headers, frames = zip(*(_read_monitor(file, len(files) == 1) for file in files), strict=True)
    # An empty frame's columns have no type, and would turn the others' numbers into objects.
    episodes = _pandas().concat([frame for frame in frames if len(frame)] or frames).sort_values("t").reset_index()
    episodes["t"] -= min((header["t_start"] for header in headers if header["t_start"]), default=0)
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
