"""Baselines' `plot_util`: finding runs, and drawing them in panels."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.openai import logs
from baselines_repro.legacy.openai.smoothing import one_sided_ema, smooth, symmetric_ema

__all__ = [
    "COLORS",
    "Result",
    "default_split_fn",
    "default_xy_fn",
    "load_results",
    "one_sided_ema",
    "plot_results",
    "smooth",
    "symmetric_ema",
]

COLORS = [
    *("blue", "green", "red", "cyan", "magenta", "yellow", "black", "purple", "pink", "brown", "orange", "teal"),
    *("lightblue", "lime", "lavender", "turquoise", "darkgreen", "tan", "salmon", "gold", "darkred", "darkblue"),
]
_PANEL_INCHES = 6
_AVERAGED_POINTS = 512

_Curve = tuple[np.ndarray, np.ndarray]


class Result(NamedTuple):
    monitor: Any = None
    progress: Any = None
    dirname: Any = None
    metadata: Any = None


def load_results(
    root_dir_or_dirs: Any, enable_progress: bool = True, enable_monitor: bool = True, verbose: bool = False
) -> list[Result]:
    """A Result for each folder, at any depth, that has a progress file or monitors."""
    roots = [root_dir_or_dirs] if isinstance(root_dir_or_dirs, str | os.PathLike) else root_dir_or_dirs
    results = []
    for root in (Path(root).expanduser() for root in roots):
        if not root.is_dir():
            raise UsageError(f"There is no folder called {root}. Give one that runs were logged in.")
        for folder, subfolders, _ in os.walk(root):
            subfolders[:] = sorted(name for name in subfolders if "-proc" not in name)  # Those are other ranks'.
            result = _read_run(Path(folder), enable_progress, enable_monitor)
            if result.monitor is not None or result.progress is not None:
                results.append(result)
            elif verbose:
                print(f"{folder} has no log.")
    return results


def _read_run(folder: Path, with_progress: bool, with_monitor: bool) -> Result:
    readers = {folder / "progress.json": logs.read_json, folder / "progress.csv": logs.read_csv}
    written = (read(file) for file, read in readers.items() if with_progress and file.is_file() and file.stat().st_size)
    monitor = None
    if with_monitor and any(folder.glob("*monitor.*")):
        try:
            monitor = pd.DataFrame(logs.load_results(folder))
        except logs.LoadMonitorResultsError as error:
            print(f"Skipping the monitors: {error}")
    metadata = json.loads(file.read_bytes()) if (file := folder / "metadata.json").is_file() else None
    return Result(monitor, next(written, None), str(folder), metadata)


def default_xy_fn(r: Result) -> _Curve:
    return np.cumsum(r.monitor.l), smooth(r.monitor.r, radius=10)


def default_split_fn(r: Result) -> str | None:
    """The last word of the folder's name, before any number such as a seed."""
    found = re.search(r"([^/-]+?)(-\d+)?/?$", r.dirname)
    return found[1] if found else None


def plot_results(
    allresults: Sequence[Result],
    *,
    xy_fn: Callable[[Result], Any] = default_xy_fn,
    split_fn: Callable[[Result], Any] | None = default_split_fn,
    group_fn: Callable[[Result], Any] | None = default_split_fn,
    average_group: bool = False,
    shaded_std: bool = True,
    shaded_err: bool = True,
    figsize: tuple[float, float] | None = None,
    legend_outside: bool = False,
    resample: int = 0,
    smooth_step: float = 1.0,
    tiling: str = "vertical",
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> tuple[Any, np.ndarray]:
    """A panel for each value of `split_fn`, and a colour for each of `group_fn`. Returns the figure and its axes.

    average_group: draw each group's mean, shaded by the runs' standard deviation and by the mean's standard error.
    resample, smooth_step: smooth onto so many even steps, as `symmetric_ema` does. Averages take 512 by default.
    """
    panels: dict[Any, dict[Any, list[_Curve]]] = defaultdict(lambda: defaultdict(list))
    for result in allresults:
        x, y = xy_fn(result)
        curve = np.arange(len(y)) if x is None else np.asarray(x), np.asarray(y)
        panels[split_fn(result) if split_fn else ""][group_fn(result) if group_fn else ""].append(curve)
    if not panels:
        raise UsageError("There are no results to plot. Check the folder that load_results was given.")
    rows, columns = _grid(len(panels), tiling)
    size = figsize or (_PANEL_INCHES * columns, _PANEL_INCHES * rows)
    figure, axes = plt.subplots(rows, columns, squeeze=False, figsize=size)
    every_group = sorted({group for groups in panels.values() for group in groups}, key=str)
    for panel, title in zip(axes.flat, sorted(panels), strict=True):
        lines = {}
        for group, curves in sorted(panels[title].items(), key=lambda item: str(item[0])):
            color = COLORS[every_group.index(group) % len(COLORS)]
            if average_group:
                even = _resampled(curves, resample or _AVERAGED_POINTS, smooth_step)
                lines[f"{group} ({len(curves)})"] = _draw_mean(panel, even, color, shaded_std, shaded_err)
                continue
            for curve in curves:
                drawn = _resampled([curve], resample, smooth_step)[0] if resample else curve
                lines[str(group or "")] = panel.plot(*drawn, color=color)[0]
        if any(panels[title]):
            place = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if legend_outside else {}
            panel.legend(lines.values(), lines.keys(), **place)
        panel.set_title(title)
    plt.setp(list(axes[-1]), xlabel=xlabel)
    plt.setp(list(axes[:, 0]), ylabel=ylabel)
    figure.tight_layout()
    return figure, axes


def _grid(panels: int, tiling: str) -> tuple[int, int]:
    squarest = max(columns for columns in range(1, math.isqrt(panels) + 1) if panels % columns == 0)
    shapes = {"vertical": (panels, 1), "horizontal": (1, panels), "symmetric": (panels // squarest, squarest)}
    return shapes[check.one_of("tiling", tiling, shapes)]


def _resampled(curves: Sequence[_Curve], points: int, decay_steps: float) -> list[_Curve]:
    """Over the stretch that they all cover."""
    low, high = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
    return [symmetric_ema(x, y, low, high, points, decay_steps)[:2] for x, y in curves]


def _draw_mean(panel: Any, curves: Iterable[_Curve], color: str, with_std: bool, with_error: bool) -> Any:
    xs, ys = zip(*curves, strict=True)
    mean, std = np.mean(ys, axis=0), np.std(ys, axis=0)
    for wanted, spread, alpha in ((with_error, std / math.sqrt(len(ys)), 0.4), (with_std, std, 0.2)):
        if wanted:
            panel.fill_between(xs[0], mean - spread, mean + spread, color=color, alpha=alpha)
    return panel.plot(xs[0], mean, color=color)[0]
