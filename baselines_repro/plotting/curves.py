"""Runs into learning curves: smoothed over episodes, then averaged over seeds."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from baselines_repro.plotting.logs import Series
from baselines_repro.plotting.runs import Run

# Seeds with one budget finish their last episodes a little apart. Dropping each at once would end the mean in a spike.
_GRACE = 1.02
RETURNS, EVALUATION = "Episode return", "Evaluation return"


@dataclass(frozen=True)
class Curve:
    """One algorithm on one task. The arrays have an entry for each step at which any seed has a point."""

    task: str
    label: str
    runs: int
    steps: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    seeds: np.ndarray  # How many of the runs cover this step.
    quantity: str = RETURNS  # Or EVALUATION, or the name of a loss.


def learning_curves(runs: Iterable[Run], window: int) -> list[Curve]:
    """A curve for each task, quantity and label, in that order, from the runs that have a point of it."""
    peers = defaultdict(list)
    for run in runs:
        if quantities := _quantities(run, window):
            peers[run.task, run.algorithm].append((run, quantities))
    seeds = defaultdict(list)
    for group in peers.values():
        for (run, quantities), label in zip(group, _labels([run for run, _ in group]), strict=True):
            for quantity, series in quantities.items():
                seeds[run.task, quantity, label].append(series)
    in_order = sorted(seeds, key=lambda key: (key[0], key[1] != RETURNS, key[1] != EVALUATION, key))
    return [_over_seeds(*key, seeds[key]) for key in in_order]


def _quantities(run: Run, window: int) -> dict[str, Series]:
    found = {RETURNS: (run.steps, run.returns), EVALUATION: run.evaluation, **run.losses}
    return {
        name: trailing_mean(*series, window if name == RETURNS and not run.averaged else 1)
        for name, series in found.items()
        if series and series[0].size
    }


def trailing_mean(steps: np.ndarray, returns: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct step, and the mean of the last `window` returns up to it (fewer at the start)."""
    distinct, first, count = np.unique(steps, return_index=True, return_counts=True)
    stop = first + count
    # Episodes that end on the same step have no order, so the window grows to take them all.
    start = np.clip(stop - min(window, len(returns)), 0, first)
    # Unlike a difference of cumulative sums, this keeps one diverged return from spoiling all later means.
    sums = np.add.reduceat(np.append(returns, 0.0), np.column_stack([start, stop]).ravel())[::2]
    return distinct, sums / (stop - start)


def _labels(runs: Sequence[Run]) -> list[str]:
    """Each run's algorithm, followed by whatever sets it apart from the others."""
    keys = sorted({key for run in runs for key in run.settings})
    varied = [key for key in keys if len({run.settings.get(key) for run in runs}) > 1]
    places = {run.place for run in runs if run.place}
    labels = []
    for run in runs:
        details = [f"{key}={run.settings[key]}" for key in varied if key in run.settings]
        if run.place and len(places) > 1:
            shared = os.path.commonpath([place.parent for place in places])
            details.append(f"in {run.place.relative_to(shared)}")
        labels.append(f"{run.algorithm} ({', '.join(details)})" if details else run.algorithm)
    return labels


def _over_seeds(task: str, quantity: str, label: str, seeds: Sequence[Series]) -> Curve:
    """A seed counts from its first point to its last, and holds its latest value in between."""
    grid = np.unique(np.concatenate([steps for steps, _ in seeds]))
    count, mean, squares = np.zeros(grid.size, int), np.zeros(grid.size), np.zeros(grid.size)
    for steps, returns in seeds:  # Welford's update, which spares a [seeds, steps] matrix.
        span = (steps[0] <= grid) & (grid <= steps[-1] * _GRACE)
        values = returns[np.searchsorted(steps, grid[span], side="right") - 1]
        deviation = values - mean[span]
        count[span] += 1
        mean[span] += deviation / count[span]
        squares[span] += deviation * (values - mean[span])
    return Curve(task, label, len(seeds), grid, mean, np.sqrt(squares / count), count, quantity)
