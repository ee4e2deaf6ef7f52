"""Finding runs, and reading each as one sequence of returns against total steps."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.experiments.logs import (
    Monitor,
    Series,
    is_evaluation,
    is_log,
    is_monitor,
    is_progress,
    read_evaluation,
    read_losses,
    read_monitor,
    read_progress,
)
from baselines_repro.experiments.sheets import bad_line, read_text
from baselines_repro.experiments.tables import NoHeaderError

# name-0, name_seed0, seed0 and 0, but not the exponent of lr-1e-4.
_SEED_SUFFIX = re.compile(r"((?<!\de)-|^|[-_]?seed[-_=]?)\d+$", re.IGNORECASE)
_LEARNING_FLAGS = re.compile(r"ranks|num_env|frame_stack|normalize\w*")
_BOOKKEEPING = re.compile(r"seed|verbose|(total|num)_timesteps|print_freq|.*_(path|dir)|(log|save)_interval")


@dataclass(frozen=True)
class Run:
    """One seed of one algorithm on one task."""

    task: str
    algorithm: str
    steps: np.ndarray  # Summed over ranks and environments; never falls.
    returns: np.ndarray
    averaged: bool = False  # The returns are progress.csv's means, not single episodes.
    settings: dict[str, str] = field(default_factory=dict)  # Runs that differ here are not seeds of each other.
    place: Path | None = None  # Nor are runs that only a folder names, if those folders lie in different places.
    warnings: list[str] = field(default_factory=list)
    evaluation: Series | None = None
    losses: dict[str, Series] = field(default_factory=dict)


def find_runs(folders: Iterable[Path]) -> dict[Path, list[Path]]:
    """Every run at or below `folders`, once however often it is reached, with its logs."""
    runs: dict[Path, tuple[Path, list[Path]]] = {}
    for top in folders:
        if not top.is_dir():
            raise UsageError(f"{top} is not a folder. Give the folder that a run logged to, or one above it.")
        if not (found := list(_search(top))):
            raise UsageError(f"{top} holds no monitor.csv or progress.csv. Give a folder that a run logged to.")
        for folder, logs in found:
            runs.setdefault(folder.resolve(), (folder, logs))
    return dict(runs.values())


def _search(top: Path) -> Iterator[tuple[Path, list[Path]]]:
    visited = set()
    for name, children, files in os.walk(top, onerror=_raise, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited:  # Links may form a loop.
            children.clear()
            continue
        visited.add(folder.resolve())
        # A link such as "latest" comes last, so that the run keeps its own name.
        children.sort(key=lambda child: (Path(name, child).is_symlink(), child))
        # macOS leaves a hidden ._ twin beside each file that it copies to another system.
        paths = [folder / file for file in sorted(files) if not file.startswith("._")]
        logs = [path for path in paths if is_log(path)]
        if logs or "config.json" in files:
            yield folder, logs


def _raise(error: OSError) -> None:
    raise error


def read_run(folder: Path, logs: Sequence[Path], with_losses: bool = False) -> Run:
    """Read a run's returns from its monitor files or, if it has none, from progress.csv."""
    config = _read_config(folder / "config.json") if logs else {}
    monitors = [read_monitor(path) for path in logs if is_monitor(path)]
    steps, returns = np.empty(0), np.empty(0)
    warnings: list[str] = []
    progress, scores = (next(filter(is_kind, logs), None) for is_kind in (is_progress, is_evaluation))
    ranks = config.get("ranks") or 1 + len(list(folder.glob("log-rank*.txt")))
    evaluation, losses = None, {}
    if monitors:
        steps, returns, warnings = _merge(monitors, _environments(config, logs))
    elif progress:  # Not every algorithm logs returns, and some only after an episode.
        with _warning_of_no_header(warnings):
            steps, returns = read_progress(progress, ranks)
    if scores:
        with _warning_of_no_header(warnings):
            evaluation = read_evaluation(scores)
    if with_losses and progress:
        with contextlib.suppress(NoHeaderError):
            losses = read_losses(progress, ranks)
    if with_losses and not losses:
        warnings.append("It has logged no loss against its steps.")
    if not steps.size:
        left_out = "Its returns are left out" if evaluation or losses else "Left out"
        warnings.append(f"{left_out}, as it has logged no finished episode.")

    tasks = sorted({monitor.task for monitor in monitors if monitor.task})
    if len(tasks) > 1:
        raise UsageError(f"{folder} has monitor files of {' and '.join(tasks)}. Give each run a folder.")
    task = config.get("env") or (tasks[0] if tasks else "unknown task")
    algorithm, place = (str(config["alg"]), None) if config else _name_and_place(folder)
    return Run(
        str(task), algorithm, steps, returns, not monitors, _settings(config), place, warnings, evaluation, losses
    )


@contextlib.contextmanager
def _warning_of_no_header(warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except NoHeaderError as error:
        warnings.append(str(error))


def _read_config(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        config = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise bad_line(path, error.lineno, f"it is not JSON ({error.msg})") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply for a run's config. Move it away.") from None
    if not isinstance(config, dict) or "alg" not in config:  # Some other program's file.
        return {}
    for key, kind in (("ranks", int), ("num_env", int), ("settings", dict)):
        if not isinstance(config.get(key) or kind(), kind):
            raise UsageError(f"{path}: {key} must be of type {kind.__name__}, not {config[key]!r}. Correct it.")
    return config


def _settings(config: dict[str, Any]) -> dict[str, str]:
    """The settings that bear on learning."""
    flags = {key: value for key, value in config.items() if _LEARNING_FLAGS.fullmatch(key) and value is not None}
    settings = flags | (config.get("settings") or {})
    return {key: str(value) for key, value in settings.items() if not _BOOKKEEPING.fullmatch(key)}


def _name_and_place(folder: Path) -> tuple[str, Path]:
    """What a folder calls its experiment, without the seed, and the folder that this name is in."""
    folder = Path(os.path.normpath(folder.absolute()))  # Resolving would lose the name that a link gives a run.
    name = _SEED_SUFFIX.sub("", folder.name)
    return (name, folder.parent) if name else (folder.parent.name, folder.parent.parent)


def _environments(config: dict[str, Any], logs: Sequence[Path]) -> int:
    """How many monitor files the run wrote by its own account; other hosts may have kept theirs."""
    numbered = any(re.fullmatch(r"\d+\.\d+\.monitor\.csv", path.name) for path in logs)
    return (config.get("ranks") or 1) * (config.get("num_env") or 1) if numbered else 1


def _merge(monitors: Sequence[Monitor], expected: int) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """All episodes in the order they ended, each at the run's total steps, and anything doubtful about them.

    Environments advance in lockstep, so when one has taken n steps, all have. That needs no clock.
    """
    steps = np.concatenate([monitor.lengths.cumsum() for monitor in monitors]) * max(expected, len(monitors))
    returns = np.concatenate([monitor.returns for monitor in monitors])
    totals = [monitor.lengths.sum() for monitor in monitors]
    longest = max(monitor.lengths.max(initial=0) for monitor in monitors)
    finite = np.isfinite(returns)

    warnings = []
    if len(monitors) < expected:
        warnings.append(f"Found {len(monitors)} of {expected} monitor files; steps are counted for all {expected}.")
    if max(totals) - min(totals) > max(2 * longest, 0.1 * max(totals)):
        warnings.append(
            f"Its monitor files cover from {min(totals):.0f} to {max(totals):.0f} steps, but are merged as if in "
            "lockstep. Move those of evaluation or of other runs to a folder of their own."
        )
    if not finite.all():
        warnings.append(f"Skipped {(~finite).sum()} of {finite.size} episodes, whose return is empty, nan or inf.")
    order = np.argsort(steps[finite], kind="stable")
    return steps[finite][order], returns[finite][order], warnings
