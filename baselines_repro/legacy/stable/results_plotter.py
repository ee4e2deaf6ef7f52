"""A quick look at monitors, with a curve for each folder."""

import os
from collections.abc import Sequence

from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.openai import results_plotter
from baselines_repro.legacy.openai.logs import load_results
from baselines_repro.legacy.stable.renaming import renamed

__all__ = ["plot_curves", "plot_results", "rolling_window", "ts2xy", "window_func"]

rolling_window = renamed(results_plotter.rolling_window, "array")
window_func = renamed(results_plotter.window_func, "var_1 var_2")
ts2xy = renamed(results_plotter.ts2xy, "timesteps")


def plot_curves(xy_list: Sequence[tuple], xaxis: str, title: str) -> None:
    results_plotter.plot_curves(xy_list, xaxis, "Episode Rewards", title)


def plot_results(
    dirs: Sequence[str] | os.PathLike[str], num_timesteps: float | None, xaxis: str, task_name: str
) -> None:
    """The episodes that ended within `num_timesteps`, or all if that is None."""
    folders = [dirs] if isinstance(dirs, str | os.PathLike) else list(dirs)
    runs = (load_results(folder) for folder in folders)
    within = [run if num_timesteps is None else run[run.l.cumsum() <= num_timesteps] for run in runs]
    if not any(map(len, within)):
        raise UsageError(f"No episode in {folders} has ended in time to be drawn. Train longer, or draw more steps.")
    plot_curves([ts2xy(run, xaxis) for run in within if len(run)], xaxis, task_name)


if __name__ == "__main__":
    results_plotter.main()
