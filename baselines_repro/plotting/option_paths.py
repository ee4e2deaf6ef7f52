"""A picture of MOAC's paths, coloured by option, over the regions of its modes."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from baselines_repro.core.checkpoints.archive import replacing
from baselines_repro.core.hybrid.model import HybridModel
from baselines_repro.core.hybrid.rollouts import Rollouts
from baselines_repro.plotting.drawing import _TEXT_STAYS_TEXT, _wrap

_PIXELS, _MARGIN, _TICKS = 300, 0.08, 5


def write_paths(model: HybridModel, rollouts: Rollouts, options: np.ndarray, title: str, path: Path) -> None:
    """In the format that the suffix of `path` names."""
    with matplotlib.rc_context(_TEXT_STAYS_TEXT), replacing(path) as file:
        draw_paths(model, rollouts, options, title).savefig(file, format=path.suffix[1:].lower(), dpi=120)


def draw_paths(model: HybridModel, rollouts: Rollouts, options: np.ndarray, title: str) -> Figure:
    """Of the first two entries of the position, with any others at their medians. One alone is drawn against time.

    The second panel spreads the states evenly along each axis, which shows what happens within microns of a wall.
    """
    positions, steps = rollouts.observations[:, model.position], np.arange(len(options))
    ages = steps - np.maximum.accumulate(steps * rollouts.episode_starts)
    points, names = np.column_stack([positions, ages]), [*(f"Observation {own}" for own in model.position), "Step"]
    colours = _colour(options)
    figure = Figure(figsize=(11.5, 5), layout="constrained")
    figure.suptitle(_wrap(title))
    for axes, is_spread in zip(figure.subplots(1, 2), (False, True), strict=True):
        scales = [_scale(points[:, axis], is_spread) for axis in (0, 1)]
        _draw_regions(axes, model, np.median(rollouts.observations, axis=0), scales)
        shown = np.column_stack([np.interp(points[:, axis], *scales[axis]) for axis in (0, 1)])
        if is_spread:  # Lines would hide the regions.
            axes.scatter(*shown.T, s=7, c=colours, linewidths=0)
        else:
            goes_on = ~rollouts.episode_starts[1:]
            strokes: Any = np.stack([shown[:-1], shown[1:]], axis=1)[goes_on]
            axes.add_collection(LineCollection(strokes, colors=colours[:-1][goes_on], linewidths=1.2))
        axes.plot(*shown[rollouts.episode_starts].T, "ko", markersize=4)
        axes.set(title="Stretched where the states are dense" if is_spread else "To scale")
        axes.set(xlabel=names[0], ylabel=names[1])
        if is_spread:
            for axis, (values, places) in zip((axes.xaxis, axes.yaxis), scales, strict=True):
                ticks = np.linspace(0, 1, _TICKS)
                axis.set_ticks(ticks, [f"{value:.5g}" for value in np.interp(ticks, places, values)])
    regions = [Patch(facecolor=_shade(mode), edgecolor="grey", label=f"Mode {mode}") for mode in model.modes]
    shares, edges = np.bincount(options) / len(options), model.option_names()
    lines = [
        Line2D([], [], color=_colour(option), linewidth=2, label=f"Option {edges[option]}: {shares[option]:.1%}")
        for option in np.flatnonzero(shares)
    ]
    start = Line2D([], [], color="k", marker="o", markersize=4, linestyle="", label="Start")
    figure.legend(handles=[*regions, *lines, start], loc="outside right center", frameon=False)
    return figure


def _scale(values: np.ndarray, is_spread: bool) -> tuple[np.ndarray, np.ndarray]:
    """Some values along an axis, and where each is drawn."""
    margin = _MARGIN * (np.ptp(values) or 1)
    ends = np.array([values.min() - margin, values.max() + margin])
    knots = np.unique(np.quantile(values, np.linspace(0, 1, 65)))
    if not is_spread:
        return ends, ends
    knots = knots if len(knots) > 1 else ends
    return knots, np.linspace(0, 1, len(knots))


def _draw_regions(axes: Axes, model: HybridModel, middle: np.ndarray, scales: list[Any]) -> None:
    sides = [np.interp(np.linspace(places[0], places[-1], _PIXELS), places, values) for values, places in scales]
    grid = np.tile(middle, (_PIXELS**2, 1))
    for entry, values in zip(model.position, np.meshgrid(*sides), strict=False):
        grid[:, entry] = values.ravel()
    modes, count = model.mode_of(grid).reshape(_PIXELS, _PIXELS), len(model.switches)
    extent: Any = np.concatenate([places[[0, -1]] for _, places in scales])
    shades = ListedColormap([_shade(mode) for mode in range(count)])
    axes.imshow(
        modes, shades, vmin=-0.5, vmax=count - 0.5, origin="lower", extent=extent, aspect="auto", interpolation="none"
    )


def _shade(mode: int) -> Any:
    return matplotlib.colormaps["Pastel1"]((mode - 1) % 9)


def _colour(option: Any) -> Any:
    return matplotlib.colormaps["tab10"](option % 10)
