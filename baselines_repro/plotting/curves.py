"""Runs into learning curves: smoothed over episodes, then averaged over seeds."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from baselines_repro.plotting.bands import check_band, half_width
from baselines_repro.plotting.logs import TOTAL_STEPS, Column, Series
from baselines_repro.plotting.runs import EVALUATION, RETURNS, Run

# Seeds with one budget finish their last episodes a little apart. Dropping each at once would end the mean in a spike.
_GRACE = 1.02


@dataclass(frozen=True)
class Curve:
    """One algorithm on one task. The arrays have an entry for each step at which any seed has a point."""

    task: str
    label: str
    runs: int
    steps: np.ndarray
    mean: np.ndarray
    std: np.ndarray  # The population standard deviation.
    seeds: np.ndarray  # How many of the runs cover this step.
    quantity: str = RETURNS  # Or EVALUATION, or the title of a logged column.
    unit: str = TOTAL_STEPS
    extremes: tuple[np.ndarray, np.ndarray] | None = None  # The lowest seed's value, and the highest's.

    def band(self, kind: str) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper edge of one of `bands.BANDS`, which are NaN where there is only one seed."""
        if check_band(kind) == "range" and self.extremes:
            low, high = (np.where(self.seeds > 1, edge, np.nan) for edge in self.extremes)
            return low, high
        width = np.nan if kind in ("none", "range") else half_width(kind, self.std, self.seeds)
        return self.mean - width, self.mean + width


def learning_curves(runs: Iterable[Run], window: int) -> list[Curve]:
    """A curve for each task, quantity and label, in that order, from the runs that have a point of it."""
    return labelled_curves(dict(sorted(group_runs(runs).items())), window)


def group_runs(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """The runs that have anything to draw, by their labels, in the order in which those first occur."""
    drawn = [run for run in runs if run.has_points()]
    peers = defaultdict(list)
    for run in drawn:
        peers[run.task, run.algorithm].append(run)
    labels = {id(run): label for group in peers.values() for run, label in zip(group, labels_of(group), strict=True)}
    groups = defaultdict(list)
    for run in drawn:
        groups[labels[id(run)]].append(run)
    return dict(groups)


def labelled_curves(groups: Mapping[str, Iterable[Run]], window: int = 100) -> list[Curve]:
    """A curve for each task, quantity and group. A group's runs on one task are its seeds, whatever their settings."""
    seeds = defaultdict(list)
    for label, runs in groups.items():
        for run in runs:
            for own in {(column.name, column.unit): column for column in _columns(run) if column.steps.size}.values():
                series = trailing_mean(own.steps, own.values, window if own.of_episodes else 1)
                seeds[run.task, own.name, own.unit, label].append(series)
    in_order = sorted(seeds, key=lambda key: (key[0], key[1] != RETURNS, key[1] != EVALUATION, key[1:3]))
    return [_over_seeds(*key, seeds[key]) for key in in_order]


def _columns(run: Run) -> list[Column]:
    evaluation = [Column(EVALUATION, *run.evaluation)] if run.evaluation else []
    return [Column(RETURNS, run.steps, run.returns, of_episodes=not run.averaged), *evaluation, *run.columns]


def trailing_mean(steps: np.ndarray, returns: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct step, and the mean of the last `window` returns up to it (fewer at the start)."""
    distinct, first, count = np.unique(steps, return_index=True, return_counts=True)
    stop = first + count
    # Episodes that end on the same step have no order, so the window grows to take them all.
    start = np.clip(stop - min(window, len(returns)), 0, first)
    # Unlike a difference of cumulative sums, this keeps one diverged return from spoiling all later means.
    sums = np.add.reduceat(np.append(returns, 0.0), np.column_stack([start, stop]).ravel())[::2]
    return distinct, sums / (stop - start)


def labels_of(runs: Sequence[Run]) -> list[str]:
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


def _over_seeds(task: str, quantity: str, unit: str, label: str, seeds: Sequence[Series]) -> Curve:
    """A seed counts from its first point to its last, and holds its latest value in between."""
    grid = np.unique(np.concatenate([steps for steps, _ in seeds]))
    count, mean, squares = np.zeros(grid.size, int), np.zeros(grid.size), np.zeros(grid.size)
    low, high = np.full(grid.size, np.inf), np.full(grid.size, -np.inf)
    for steps, returns in seeds:  # Welford's update, which spares a [seeds, steps] matrix.
        span = (steps[0] <= grid) & (grid <= steps[-1] * _GRACE)
        values = returns[np.searchsorted(steps, grid[span], side="right") - 1]
        deviation = values - mean[span]
        count[span] += 1
        mean[span] += deviation / count[span]
        squares[span] += deviation * (values - mean[span])
        low[span], high[span] = np.minimum(low[span], values), np.maximum(high[span], values)
    return Curve(task, label, len(seeds), grid, mean, np.sqrt(squares / count), count, quantity, unit, (low, high))
