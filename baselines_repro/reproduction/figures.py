"""A report's pictures: each row's learning curve against the published line, and all rows on one scale."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from baselines_repro.reproduction import estimates, verdict, wording
from baselines_repro.reproduction.report import Report, share_of_gain

_INK, _GREY, _PALE, _BLUE = "#1c2430", "#667085", "#e4e8ee", "#1f62c4"
_COLOURS = {verdict.ABOVE: _BLUE, verdict.MATCHES: "#17794a", verdict.INCONCLUSIVE: "#a86f08", verdict.BELOW: "#c2321f"}
_LINES_IN_A_COLUMN = 30
T = TypeVar("T")
_STYLE: Any = {
    "text.parse_math": False,  # Names come from users' suites, so a $ in one is a dollar sign.
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "",
    "font.size": 9,
    "axes.edgecolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": _PALE,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), _GREY),
}


def render(draw: Callable[[T], Figure], data: T, kind: str = "svg") -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The page's table has the name in full.
        draw(data).savefig(picture := io.BytesIO(), format=kind, dpi=150, metadata={"Date": None})
    return picture.getvalue()


def learning_curve(row: Mapping[str, Any]) -> Figure:
    """The mean over seeds, in its 95% interval, and to its right their scores."""
    figure = Figure(figsize=(4.6, 2.6), layout="constrained")
    axes, scores = figure.subplots(1, 2, sharey=True, width_ratios=[7, 1])
    if curves := [curve for curve in row["curves"] if curve]:
        returns = np.array(curves, float)
        steps = (np.arange(returns.shape[1]) + 0.5) * row["timesteps"] / returns.shape[1]
        if len(returns) > 1:
            low, high = np.transpose([estimates.mean_interval(column) or [] for column in returns.T.tolist()])
            axes.fill_between(steps, low, high, color=_BLUE, alpha=0.16, linewidth=0)
        axes.plot(steps, returns.mean(axis=0), color=_BLUE, linewidth=1.6)
        axes.xaxis.set(
            major_locator=MaxNLocator(5, steps=[1, 2, 5], integer=True), major_formatter=EngFormatter(sep="")
        )
        axes.set(xlim=(0, row["timesteps"]), xlabel="Steps")
    else:
        axes.text(0.5, 0.3, "No episodes in training", color=_GREY, ha="center", transform=axes.transAxes)
        axes.set_xticks([])
    measure = "Evaluation return" if row["metric"] == "eval_return_last20" else "Episode return"
    axes.set_ylabel(measure if row["published"]["expert"] is None else "% of the expert's gain")
    if row["matching_range"]:
        scores.axhspan(*row["matching_range"], color=_PALE, linewidth=0)
    across = np.linspace(-0.5, 0.5, len(row["scores"]) + 2)[1:-1]
    scores.plot(across, row["scores"], "o", color=_BLUE, markersize=4, alpha=0.8)
    scores.set(xlim=(-0.5, 0.5), xticks=[0], xticklabels=["Scores"])
    scores.spines["left"].set_visible(False)
    scores.tick_params(length=0, pad=7)
    for panel in (axes, scores):
        panel.axhline(row["published"]["mean"], color=_INK, linestyle=(0, (4, 2)), linewidth=1.1)
        panel.axhline(row["random"], color=_GREY, linestyle=":", linewidth=1)
    axes.grid(axis="y")
    return figure


def overview(reports: Sequence[Report]) -> Figure:
    """A line for each row that has a score. With several suites, each begins with its title."""
    lines: list[Any] = []
    for report in reports:
        rows = [row for row in report["rows"] if row["scores"]]
        lines += [report["title"], *rows] if rows and len(reports) > 1 else rows
    titles = [place for place, line in enumerate(lines) if place and isinstance(line, str)]
    columns = [lines]
    if titles and len(lines) > _LINES_IN_A_COLUMN:
        cut = min(titles, key=lambda place: abs(2 * place - len(lines)))
        columns = [lines[:cut], lines[cut:]]
    height = max(map(len, columns))
    figure = Figure(figsize=(6 + 3 * len(columns), 1.1 + 0.24 * height), layout="constrained")
    for axes, column in zip(figure.subplots(1, len(columns), sharex=True, squeeze=False)[0], columns, strict=True):
        _draw_column(axes, column, height)
    axes.set_xlim(_span([row for row in lines if not isinstance(row, str)]))
    key = {
        "one seed": Line2D([], [], color=_GREY, marker="|", markersize=8, linestyle=""),
        "mean, with its 95% interval": Line2D([], [], color=_GREY, marker="o", markersize=5),
        "published": Line2D([], [], color=_INK, linestyle=(0, (4, 2)), linewidth=1.1),
        "range that matches": Patch(color=_PALE),
    }
    figure.legend(key.values(), key, loc="outside upper center", ncols=len(key), frameon=False)
    return figure


def _span(rows: Sequence[Mapping[str, Any]]) -> tuple[float, float]:
    """Every seed is in view. The interval of a few seeds can be so wide that it would squeeze all other rows."""
    shares = [0.0, 1.25, *(share_of_gain(row, score) for row in rows for score in row["scores"])]
    margin = 0.05 * (max(shares) - min(shares))
    return min(shares) - margin, max(shares) + margin


def _draw_column(axes: Axes, lines: Sequence[Any], height: int) -> None:
    for place, row in enumerate(lines):
        if isinstance(row, str):
            beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center", "in_layout": False}
            axes.text(0, place + 0.1, row, weight="bold", color=_INK, bbox={"color": "white", "pad": 1.5}, **beside)
        else:
            _draw_row(axes, place, row)
    named = {place: row["name"] for place, row in enumerate(lines) if not isinstance(row, str)}
    axes.set_yticks(list(named), [textwrap.fill(name, 36, max_lines=1, placeholder="…") for name in named.values()])
    axes.tick_params(axis="y", length=0, labelcolor=_INK)
    axes.set(ylim=(height - 0.4, -0.6), xlabel="Share of the published gain over random play")
    axes.axvline(0, color=_PALE, linewidth=1, zorder=0)
    axes.axvline(1, color=_INK, linestyle=(0, (4, 2)), linewidth=1.1, zorder=1.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="x", nbins=5)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y", linewidth=0.5)


def _draw_row(axes: Axes, place: int, row: Mapping[str, Any]) -> None:
    def shares(scores: Sequence[float] | None) -> tuple[list[float], list[int]]:
        return [share_of_gain(row, score) for score in scores or ()], [place] * len(scores or ())

    colour = _COLOURS.get(row["verdict"], _GREY)
    axes.plot(*shares(row["matching_range"]), color=_PALE, linewidth=11, solid_capstyle="butt", zorder=1)
    axes.plot(*shares(row["interval"]), color=colour, linewidth=1.5)
    axes.plot(*shares(row["scores"]), "|", color=colour, markersize=8, alpha=0.7)
    axes.plot(*shares([row["mean"]]), "o", color=colour, markersize=5)
    axes.text(1.02, place, wording.standing(row), color=colour, va="center", transform=axes.get_yaxis_transform())
