"""Baselines' quick look at monitors: `python -m baselines.results_plotter --dirs LOGS`."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.legacy.openai import plot_util
from baselines_repro.legacy.openai.logs import load_results as load_results
from baselines_repro.legacy.openai.smoothing import rolling_window as rolling_window
from baselines_repro.legacy.openai.smoothing import window_func

X_TIMESTEPS, X_EPISODES, X_WALLTIME = POSSIBLE_X_AXES = ["timesteps", "episodes", "walltime_hrs"]
Y_REWARD, Y_TIMESTEPS = "reward", "timesteps"
EPISODES_WINDOW = 100
COLORS = [*plot_util.COLORS[:12], "coral", *plot_util.COLORS[12:]]


def ts2xy(ts: Any, xaxis: str, yaxis: str = Y_REWARD) -> tuple[np.ndarray, np.ndarray]:
    """A point for each episode in a frame from `load_results`."""
    xs = {X_TIMESTEPS: np.cumsum(ts.l.values), X_EPISODES: np.arange(len(ts)), X_WALLTIME: ts.t.values / 3600}
    ys = {Y_REWARD: ts.r.values, Y_TIMESTEPS: ts.l.values}
    return xs[check.one_of("xaxis", xaxis, xs)], ys[check.one_of("yaxis", yaxis, ys)]


def plot_curves(xy_list: Sequence[tuple[Any, Any]], xaxis: str, yaxis: str, title: str | None = None) -> None:
    """Each episode, and the mean of the latest 100. In 2017 the third and last argument was the title."""
    yaxis, title = ("Episode Rewards", yaxis) if title is None else (yaxis, title)
    figure, panel = plt.subplots(figsize=(8, 2))
    for index, (x, y) in enumerate(xy_list):
        panel.scatter(x, y, s=2)
        if len(x) >= EPISODES_WINDOW:
            panel.plot(*window_func(x, y, EPISODES_WINDOW, np.mean), color=COLORS[index % len(COLORS)])
    panel.set(xlim=(0, max(x[-1] for x, _ in xy_list)), title=title, xlabel=xaxis, ylabel=yaxis)
    panel.grid(True)
    figure.tight_layout()


def split_by_task(taskpath: plot_util.Result) -> str:
    return Path(taskpath.dirname).name.partition("-")[0]


def plot_results(
    dirs: Sequence[str],
    num_timesteps: float = 10e6,
    xaxis: str = X_TIMESTEPS,
    yaxis: str = Y_REWARD,
    title: str = "",
    split_fn: Callable[[plot_util.Result], str] = split_by_task,
) -> None:
    """The mean of each task's runs, up to `num_timesteps`. In 2017 the fourth and last argument was the title."""
    if not title and yaxis not in (Y_REWARD, Y_TIMESTEPS):
        yaxis, title = Y_REWARD, yaxis
    figure, _ = plot_util.plot_results(
        plot_util.load_results(dirs, enable_progress=False),
        xy_fn=lambda run: ts2xy(run.monitor[run.monitor.l.cumsum() <= num_timesteps], xaxis, yaxis),
        split_fn=split_fn,
        average_group=True,
        xlabel=xaxis,
        ylabel=yaxis,
    )
    figure.suptitle(title)
    figure.tight_layout()


def main() -> None:
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--dirs", nargs="*", default=["./log"], help="folders of logs")
    parser.add_argument("--num_timesteps", type=float, default=10e6, help="how much of each run to draw")
    parser.add_argument("--xaxis", choices=POSSIBLE_X_AXES, default=X_TIMESTEPS, help="what runs across")
    parser.add_argument("--yaxis", choices=(Y_REWARD, Y_TIMESTEPS), default=Y_REWARD, help="each episode's")
    parser.add_argument("--task_name", default="Breakout", help="the title")
    args = parser.parse_args()
    plot_results(args.dirs, args.num_timesteps, args.xaxis, args.yaxis, args.task_name)
    plt.show()


if __name__ == "__main__":
    main()
