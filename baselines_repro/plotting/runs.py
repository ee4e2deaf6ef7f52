"""Finding runs, and reading each as one sequence of returns against total steps."""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.logs import (
    OPTIMISER_STEPS,
    Column,
    Monitor,
    Series,
    is_evaluation,
    is_log,
    is_monitor,
    is_progress,
    logged_names,
    read_columns,
    read_episode_values,
    read_evaluation,
    read_monitor,
    read_progress,
)
from baselines_repro.plotting.sheets import NoHeaderError, bad_line, read_text

RETURNS, EVALUATION = "Episode return", "Evaluation return"
# name-0, name_seed0, seed0 and 0, but not the exponent of lr-1e-4.
_SEED_SUFFIX = re.compile(r"((?<!\de)-|^|[-_]?seed[-_=]?)\d+$", re.IGNORECASE)
# What is in a config and does not tell experiments apart. All else does, so that a new flag needs no mention here.
_NOT_COMPARED = re.compile(
    r"alg|env|settings|versions|seed|device|lean_step|compile_updates|eval_(interval|episodes)|(total|num)_timesteps"
    r"|verbose|print_freq|(log|save)_interval|save_per_iter|task_name|(save|log|checkpoint)_path|.*_dir"
)
_LOSS = re.compile(r".*loss.*|surrgain")  # TRPO logs its objective as a gain.
_SEED_IN_PATH = re.compile(r"(?<=seed)[-_=]?\d+", re.IGNORECASE)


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
    columns: list[Column] = field(default_factory=list)  # Losses, and whatever else was asked for.

    def has_points(self) -> bool:
        return bool(self.steps.size or (self.evaluation and self.evaluation[0].size) or self.columns)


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


def read_run(folder: Path, logs: Sequence[Path], with_losses: bool = False, columns: Collection[str] = ()) -> Run:
    """Read a run's returns from its monitor files or, if it has none, from progress.csv.

    With `columns`, those are read in place of the returns and evaluations. A run that only cloned gives its losses.
    """
    config = _read_config(folder / "config.json") if logs else {}
    monitors = [read_monitor(path) for path in logs if is_monitor(path)]
    steps, returns = np.empty(0), np.empty(0)
    warnings: list[str] = []
    progress, scores = (next(filter(is_kind, logs), None) for is_kind in (is_progress, is_evaluation))
    ranks = config.get("ranks") or 1 + len(list(folder.glob("log-rank[0-9][0-9][0-9].txt")))
    evaluation, environments = None, _environments(config, logs)
    if monitors:
        steps, returns, warnings = _merge(monitors, environments)
    elif progress and not columns:  # Not every algorithm logs returns, and some only after an episode.
        with _warning_of_no_header(warnings):
            steps, returns = read_progress(progress, ranks, warn=warnings.append)
    if scores and not columns:
        with _warning_of_no_header(warnings):
            evaluation = read_evaluation(scores, warnings.append)

    only_cloned = not (steps.size or columns) and progress is not None and "cloning_steps" in logged_names(progress)
    found = _logged(progress, ranks, _LOSS.fullmatch) if progress and (with_losses or only_cloned) else []
    if with_losses and not found:
        warnings.append("It has logged no loss against its steps.")
    if only_cloned:
        found, warnings = found + ([Column(EVALUATION, *evaluation, OPTIMISER_STEPS)] if evaluation else []), []
        evaluation = None
    for wanted in columns:
        if not (own := _columns_called(wanted, logs, ranks, monitors, environments)):
            warnings.append(f"It has logged no {wanted}.")
        found += own
    if columns:
        steps, returns = np.empty(0), np.empty(0)
    elif not steps.size and not (only_cloned and found):
        left_out = "Its returns are left out" if evaluation or found else "Left out"
        warnings.append(f"{left_out}, as it has logged no finished episode.")

    tasks = sorted({monitor.task for monitor in monitors if monitor.task})
    if len(tasks) > 1:
        raise UsageError(f"{folder} has monitor files of {' and '.join(tasks)}. Give each run a folder.")
    task = config.get("env") or (tasks[0] if tasks else "unknown task")
    algorithm, place = (str(config["alg"]), None) if config else _name_and_place(folder)
    algorithm = "bc" if (config.get("settings") or {}).get("generator") == "bc" else algorithm
    return Run(
        str(task), algorithm, steps, returns, not monitors, _settings(config), place, warnings, evaluation, found
    )


def column_titles(log: Path) -> dict[str, str]:
    """What each column of a log is called in a picture. Stable Baselines writes spaces where Baselines has "_"."""
    prefix = "evaluation/" if is_evaluation(log) else ""  # As in TensorBoard.
    return {name: prefix + name.replace(" ", "_") for name in logged_names(log)}


def is_called(title: str, wanted: str) -> bool:
    """Whether `wanted` is a column's whole title, or what follows a slash in it."""
    return f"/{title}".endswith("/" + wanted.strip().lower().replace(" ", "_"))


def _logged(log: Path, ranks: int, is_wanted: Callable[[str], object]) -> list[Column]:
    return read_columns(log, ranks, {name: title for name, title in column_titles(log).items() if is_wanted(title)})


def _columns_called(
    wanted: str, logs: Sequence[Path], ranks: int, monitors: Sequence[Monitor], environments: int
) -> list[Column]:
    found, episodes = [], defaultdict(list)
    for log in logs:
        if not is_monitor(log):
            found += _logged(log, 1 if is_evaluation(log) else ranks, lambda title: is_called(title, wanted))
    for log, monitor in zip(filter(is_monitor, logs), monitors, strict=True):
        for name, title in column_titles(log).items():
            if is_called(title, wanted):
                episodes[title].append(replace(monitor, returns=read_episode_values(log, name)))
    for title, own in episodes.items():
        found.append(Column(title, *_merge(own, max(environments, len(monitors)))[:2], of_episodes=True))
    return [column for column in found if column.steps.size]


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
    flags = {key: value for key, value in config.items() if value not in (None, [], {})}
    if "versions" in config:  # Version 1 had them always on, and did not record it.
        flags.setdefault("original_values", True)
    own = config.get("settings") or {}
    settings = flags | {f"settings.{key}" if key in flags else key: value for key, value in own.items()}
    compared = {key: _as_text(key, value) for key, value in settings.items() if not _NOT_COMPARED.fullmatch(key)}
    if any(_follows_budget(key, value) for key, value in own.items()):
        compared["num_timesteps"] = str(config.get("num_timesteps"))
    return compared


def _as_text(key: str, value: object) -> str:
    """Equal values read alike, and so do files that each seed has one of."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_as_text(name, value[name])}" for name in sorted(value)) + "}"
    if key.endswith("_path") and isinstance(value, str):
        return _SEED_IN_PATH.sub("N", os.path.normpath(value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _follows_budget(key: str, value: object) -> bool:
    """Whether this is a schedule, with which a short run is not the beginning of a long one."""
    is_named = key.endswith("schedule") and value not in (None, "constant")
    return is_named or key == "exploration_fraction" or str(value).startswith("lin_")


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
