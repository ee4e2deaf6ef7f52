"""What the two kinds of log mean: a monitor file has a row per episode, and progress.csv a row per update."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.core.training.scores import LOG_FILE
from baselines_repro.plotting.sheets import NoHeaderError, bad_line, column_names, read_table

_MEAN_RETURN = ("eprewmean", "ep_reward_mean", "ep_rewmean", "mean 100 episode reward", "rollout/return_history")
_STEPS_OF_ONE_RANK = ("misc/total_timesteps", "total_timesteps", "total timesteps", "total/steps", "steps")
_STEPS_OF_ALL_RANKS = ("timestepssofar",)
TOTAL_STEPS, OPTIMISER_STEPS = "Total steps", "Optimiser steps"
# What a column can be drawn against, in order of preference. Cloning takes no steps in the task, and HER logs none.
_UNITS = {
    TOTAL_STEPS: _STEPS_OF_ONE_RANK + _STEPS_OF_ALL_RANKS,
    OPTIMISER_STEPS: ("cloning_steps",),
    "Epochs": ("epoch",),
}
# A pattern, because a spreadsheet splits the line of JSON into cells and doubles its quotes.
_ENV_ID = re.compile(r'env_id"*\s*:\s*"+((?:[^"\\]|\\u[0-9a-f]{4})+)"', re.IGNORECASE)

Series = tuple[np.ndarray, np.ndarray]  # total steps, and a value at each


@dataclass(frozen=True)
class Monitor:
    """The finished episodes of one environment."""

    task: str | None
    returns: np.ndarray
    lengths: np.ndarray


@dataclass(frozen=True)
class Column:
    """The finite values of one logged quantity."""

    name: str
    steps: np.ndarray
    values: np.ndarray
    unit: str = TOTAL_STEPS  # What the steps count.
    of_episodes: bool = False  # Whether each value is one episode's, and so is to be smoothed.


def is_monitor(path: Path) -> bool:
    return path.name.lower().endswith("monitor.csv")


def is_progress(path: Path) -> bool:
    return path.name.lower() == "progress.csv"


def is_evaluation(path: Path) -> bool:
    return path.name.lower() == LOG_FILE


def is_log(path: Path) -> bool:
    return is_monitor(path) or is_progress(path) or is_evaluation(path)


def read_monitor(path: Path) -> Monitor:
    table = read_table(path, ["r"], ["l"])
    returns, lengths = table.columns
    if (bad := ~(np.isfinite(lengths) & (lengths >= 1) & (lengths == lengths.round()))).any():
        raise bad_line(path, table.lines[bad][0], "the episode's length, l, is not a positive whole number")
    env_id = _ENV_ID.search(table.preamble)
    return Monitor(json.loads(f'"{env_id[1]}"', strict=False) if env_id else None, returns, lengths)


def read_evaluation(path: Path, warn: Callable[[str], object] | None = None) -> Series:
    return read_progress(path, 1, ("mean_return",), warn)


def logged_names(path: Path) -> list[str]:
    """The columns of a log, in lower case."""
    known = ["l"] if is_monitor(path) else [name for names in _UNITS.values() for name in names]
    try:
        return [name for name in column_names(path, known) if name]
    except NoHeaderError:
        return []


def read_columns(path: Path, ranks: int, titles: Mapping[str, str]) -> list[Column]:
    """Columns of progress.csv or evaluation.csv that have a value. `titles` has what to call each, by its name."""
    header, columns = set(logged_names(path)), []
    for name, title in titles.items():
        for unit in (unit for unit, counters in _UNITS.items() if header.intersection(counters)):
            steps, values = read_progress(path, ranks, (name,), counters=_UNITS[unit], truth_values=True)
            if steps.size:
                columns.append(Column(title, steps, values, unit))
                break
    return columns


def read_episode_values(path: Path, name: str) -> np.ndarray:
    """A column of a monitor file, with an entry for each of `read_monitor`'s episodes."""
    episodes, table = read_table(path, ["r"], ["l"]), read_table(path, ["l"], [name], truth_values=True)
    values = np.full(episodes.lines.size, np.nan)
    values[np.isin(episodes.lines, table.lines)] = table.columns[1][np.isin(table.lines, episodes.lines)]
    return values


def read_progress(
    path: Path,
    ranks: int,
    names: Sequence[str] = _MEAN_RETURN,
    warn: Callable[[str], object] | None = None,
    counters: Sequence[str] = _UNITS[TOTAL_STEPS],
    truth_values: bool = False,
) -> Series:
    """The column that goes by these names: by default, the mean return that the algorithm logged."""
    table = read_table(path, counters, names, truth_values=truth_values)
    # Until the first episode ends, the mean is logged as nan or not at all.
    logged = np.isfinite(table.columns).all(axis=0)
    (steps, returns), lines = table.columns[:, logged], table.lines[logged]
    falls = lines[1:][np.diff(steps) < 0]
    if falls.size and falls[0] != table.lines[-1]:
        raise UsageError(
            f"{path}, line {falls[0]}: {table.names[0]} goes down, so the file is out of order or holds several runs. "
            "Sort it, or give each run a folder."
        )
    if falls.size:  # PPO logs its steps last, so a last line that was cut still has every cell.
        steps, returns = steps[:-1], returns[:-1]
        if warn:
            warn(f"Line {falls[0]} of {path.name} is left out: its steps go down, so it seems to be cut short.")
    return steps * (ranks if table.names[0] in _STEPS_OF_ONE_RANK else 1), returns
