"""Curves as a picture: a panel per task and quantity, a line per algorithm and a band over seeds."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator
from matplotlib.transforms import offset_copy

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.curves import EVALUATION, Curve

MAX_PANELS = 64
MAX_POINTS = 2000  # More than a panel has pixels; further points only swell an SVG.
_MOST_DOTS = 50
_STYLES = [{"color": f"C{colour}", "linestyle": dashes} for dashes in ("-", "--", ":", "-.") for colour in range(10)]
# Names come from users' folders and files, so a $ in one is a dollar sign.
_TEXT_STAYS_TEXT: Any = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}


def write_picture(curves: Sequence[Curve], path: Path) -> None:
    """Draw `curves` in the format that the suffix of `path` names."""
    with matplotlib.rc_context(_TEXT_STAYS_TEXT):
        draw(curves).savefig(path, dpi=150)


def draw(curves: Sequence[Curve]) -> Figure:
    """A figure in which a label has the same colour in every panel."""
    panels, labels = _panels(curves), sorted({curve.label for curve in curves})
    if len(panels) > MAX_PANELS or len(labels) > len(_STYLES):
        raise UsageError(
            f"A picture holds up to {MAX_PANELS} panels and {len(_STYLES)} algorithms, but these runs have "
            f"{len(panels)} and {len(labels)}. Give fewer folders, or use --out curves.csv."
        )
    styles = dict(zip(labels, _STYLES, strict=False))
    columns, places = _places(panels)
    rows = places[-1] // columns + 1
    legend_lines = max(sum(len(_caption(curve).split("\n")) for curve in panel) for panel in panels)
    figure = Figure(figsize=(5 * columns, (3.6 + 0.2 * legend_lines) * rows), layout="constrained")
    for place, panel in zip(places, panels, strict=True):
        axes = figure.add_subplot(rows, columns, place + 1)
        lines = [_draw_curve(axes, curve, styles[curve.label]) for curve in panel]
        axes.set(title=_wrap(panel[0].task), xlabel="Total steps", ylabel=_wrap(panel[0].quantity), xlim=(0, None))
        axes.xaxis.set(
            major_locator=MaxNLocator(6, steps=[1, 2, 5], integer=True), major_formatter=EngFormatter(sep="")
        )
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        # Below the panel it hides no curve. Its texts are set afterwards, as legend() may skip "_name".
        legend = axes.legend(
            lines,
            ["-"] * len(lines),
            loc="upper left",
            frameon=False,
            fontsize="small",
        )
        legend.set_bbox_to_anchor((0, 0), offset_copy(axes.transAxes, figure, y=-0.55))
        for text, curve in zip(legend.get_texts(), panel, strict=True):
            text.set_text(_caption(curve))
    return figure


def _panels(curves: Sequence[Curve]) -> list[list[Curve]]:
    panels: dict[tuple[str, str], list[Curve]] = {}
    for curve in sorted(curves, key=lambda curve: curve.task):
        panels.setdefault((curve.task, curve.quantity), []).append(curve)
    return list(panels.values())


def _places(panels: Sequence[Sequence[Curve]]) -> tuple[int, list[int]]:
    """The number of columns, and each panel's cell. If any task has several panels, each task begins a row."""
    counts = [len(list(own)) for _, own in itertools.groupby(panels, lambda panel: panel[0].task)]
    widest = max(counts) if max(counts) > 1 else len(counts)
    columns = widest if widest <= 3 else math.ceil(math.sqrt(widest))
    if max(counts) == 1:
        return columns, list(range(len(panels)))
    firsts = np.cumsum([0, *(math.ceil(count / columns) * columns for count in counts)]).tolist()
    return columns, [first + index for first, count in zip(firsts, counts, strict=False) for index in range(count)]


def _draw_curve(axes: Axes, curve: Curve, style: dict[str, Any]) -> Line2D:
    """The line is pale where some seeds are missing, since the mean jumps when one of them ends."""
    shown = np.linspace(0, curve.steps.size - 1, min(curve.steps.size, MAX_POINTS)).round().astype(int)
    steps, mean, std, seeds = (values[shown] for values in (curve.steps, curve.mean, curve.std, curve.seeds))
    complete = seeds == seeds.max()
    axes.fill_between(steps, mean - std, mean + std, color=style["color"], alpha=0.18, linewidth=0)
    axes.plot(steps, mean, alpha=0.4, linewidth=1, **style)
    # A line through one point is invisible.
    marker = "o" if complete.sum() == 1 else "." if curve.quantity == EVALUATION and steps.size <= _MOST_DOTS else ""
    return axes.plot(steps, np.where(complete, mean, np.nan), marker=marker, **style)[0]


def _caption(curve: Curve) -> str:
    return _wrap(curve.label) + (f", {curve.runs} seeds" if curve.runs > 1 else "")


def _wrap(name: str) -> str:
    """A name that fits a panel, without the control characters that SVG cannot hold."""
    return textwrap.fill("".join(letter if letter.isprintable() else " " for letter in name), 44, max_lines=4)
