"""Curves as a picture: a panel per task, a line per algorithm and a band over seeds."""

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
from baselines_repro.experiments.curves import Curve

MAX_PANELS = 64
MAX_POINTS = 2000  # More than a panel has pixels; further points only swell an SVG.
_STYLES = [{"color": f"C{colour}", "linestyle": dashes} for dashes in ("-", "--", ":", "-.") for colour in range(10)]
# Names come from users' folders and files, so a $ in one is a dollar sign.
_TEXT_STAYS_TEXT: Any = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}


def write_picture(curves: Sequence[Curve], path: Path) -> None:
    """Draw `curves` in the format that the suffix of `path` names."""
    with matplotlib.rc_context(_TEXT_STAYS_TEXT):
        draw(curves).savefig(path, dpi=150)


def draw(curves: Sequence[Curve]) -> Figure:
    """A figure in which a label has the same colour in every panel."""
    tasks, labels = sorted({curve.task for curve in curves}), sorted({curve.label for curve in curves})
    if len(tasks) > MAX_PANELS or len(labels) > len(_STYLES):
        raise UsageError(
            f"A picture holds up to {MAX_PANELS} tasks and {len(_STYLES)} algorithms, but these runs have "
            f"{len(tasks)} and {len(labels)}. Give fewer folders, or use --out curves.csv."
        )
    styles = dict(zip(labels, _STYLES, strict=False))
    panels = [[curve for curve in curves if curve.task == task] for task in tasks]
    columns = len(tasks) if len(tasks) <= 3 else math.ceil(math.sqrt(len(tasks)))
    rows = math.ceil(len(tasks) / columns)
    legend_lines = max(sum(len(_caption(curve).split("\n")) for curve in panel) for panel in panels)
    figure = Figure(figsize=(5 * columns, (3.6 + 0.2 * legend_lines) * rows), layout="constrained")
    for index, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, index)
        lines = [_draw_curve(axes, curve, styles[curve.label]) for curve in panel]
        axes.set(title=_wrap(panel[0].task), xlabel="Total steps", ylabel="Episode return", xlim=(0, None))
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


def _draw_curve(axes: Axes, curve: Curve, style: dict[str, Any]) -> Line2D:
    """The line is pale where some seeds are missing, since the mean jumps when one of them ends."""
    shown = np.linspace(0, curve.steps.size - 1, min(curve.steps.size, MAX_POINTS)).round().astype(int)
    steps, mean, std, seeds = (values[shown] for values in (curve.steps, curve.mean, curve.std, curve.seeds))
    complete = seeds == seeds.max()
    axes.fill_between(steps, mean - std, mean + std, color=style["color"], alpha=0.18, linewidth=0)
    axes.plot(steps, mean, alpha=0.4, linewidth=1, **style)
    # A line through one point is invisible.
    return axes.plot(steps, np.where(complete, mean, np.nan), marker="o" if complete.sum() == 1 else "", **style)[0]


def _caption(curve: Curve) -> str:
    return _wrap(curve.label) + (f", {curve.runs} seeds" if curve.runs > 1 else "")


def _wrap(name: str) -> str:
    """A name that fits a panel, without the control characters that SVG cannot hold."""
    return textwrap.fill("".join(letter if letter.isprintable() else " " for letter in name), 44, max_lines=4)
