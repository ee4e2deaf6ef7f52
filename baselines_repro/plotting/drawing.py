"""Curves as a picture: a panel per task and quantity, a line per algorithm and a band over seeds."""

import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator
from matplotlib.transforms import offset_copy

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.bands import BANDS, DEFAULT_BAND, check_band
from baselines_repro.plotting.curves import Curve
from baselines_repro.plotting.runs import EVALUATION

MAX_PANELS = 64
MAX_POINTS = 2000  # More than a panel has pixels; further points only swell an SVG.
_MOST_DOTS = 50
_STYLES = [{"color": f"C{colour}", "linestyle": dashes} for dashes in ("-", "--", ":", "-.") for colour in range(10)]
_PANEL_WIDTH, _PANEL_HEIGHT = 5, 3.6  # In inches, unless a size is given.
_SMALL_FONT, _LETTERS_PER_INCH = 8, 10  # The second is for type of 10 points, with room to spare.
# Matplotlib's own choice for a PDF is Type 3 fonts, which conferences' checkers reject. Type 42 is TrueType.
TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "pdf.use14corefonts": False}
# Names come from users' folders and files, so a $ in one is a dollar sign.
_TEXT_STAYS_TEXT: Any = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", **TRUETYPE}


def render(
    curves: Sequence[Curve],
    kind: str,
    band: str = DEFAULT_BAND,
    title: str | None = None,
    size: Sequence[float] | None = None,
) -> bytes:
    """The contents of a "png", "svg" or "pdf" file."""
    style, picture = _TEXT_STAYS_TEXT, io.BytesIO()
    if size:
        style = style | {"savefig.bbox": "standard"}  # A user's matplotlibrc might crop it to another size.
        columns, places = _places(_panels(curves))
        if size[0] / columns < 4 or size[1] / (places[-1] // columns + 1) < 3:
            style |= {"font.size": _SMALL_FONT, "axes.titlesize": "medium", "lines.linewidth": 1.2}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        if size:
            warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            draw(curves, band, title, size).savefig(picture, format=kind, dpi=300 if size else 150)
        except UserWarning as error:
            if not size or "constrained_layout" not in str(error):
                raise
            raise UsageError(
                f"The panels and their legends do not fit in {size[0]:g} by {size[1]:g} inches. "
                "Give a larger --size, shorter --labels or fewer folders."
            ) from None
    return picture.getvalue()


def draw(
    curves: Sequence[Curve], band: str = DEFAULT_BAND, title: str | None = None, size: Sequence[float] | None = None
) -> Figure:
    """A figure in which a label has the same colour in every panel. Panels with the same lines share a legend."""
    panels, labels = _panels(curves), list(dict.fromkeys(curve.label for curve in curves))
    if len(panels) > MAX_PANELS or len(labels) > len(_STYLES):
        raise UsageError(
            f"A picture holds up to {MAX_PANELS} panels and {len(_STYLES)} algorithms, but these runs have "
            f"{len(panels)} and {len(labels)}. Give fewer folders, or use --out curves.csv."
        )
    styles = dict(zip(labels, _STYLES, strict=False))
    columns, places = _places(panels)
    rows = places[-1] // columns + 1
    width = size[0] if size else _PANEL_WIDTH * columns
    letters = max(int(width * _LETTERS_PER_INCH * 10 / matplotlib.rcParams["font.size"]), 12 * columns)
    is_shared = len({tuple((curve.label, curve.runs) for curve in panel) for panel in panels}) == 1
    captions = [[_caption(curve, letters // (1 if is_shared else columns)) for curve in panel] for panel in panels]
    legend_lines = max(sum(caption.count("\n") + 1 for caption in own) for own in captions)
    height = size[1] if size else _PANEL_HEIGHT * rows + 0.2 * (legend_lines * (1 if is_shared else rows) + 1)
    figure = Figure(figsize=(width, height), layout="constrained")
    # With a single panel, the title takes the place of the task's name.
    if title and len(panels) > 1:
        figure.suptitle(_wrap(title, letters))
    for place, panel, own in zip(places, panels, captions, strict=True):
        axes = figure.add_subplot(rows, columns, place + 1)
        lines = _draw_panel(axes, panel, styles, band)
        heading = panel[0].task if title is None or len(panels) > 1 else title
        axes.set(title=_wrap(heading, letters // columns), ylabel=_wrap(panel[0].quantity))
        if not is_shared:  # Below the panel it hides no curve.
            legend = _legend(axes, lines, own, loc="upper left")
            below = offset_copy(axes.transAxes, figure, y=-0.055 * matplotlib.rcParams["font.size"])
            legend.set_bbox_to_anchor((0, 0), below)

    has_seeds = any(curve.seeds.max() > 1 for curve in curves)
    note = _wrap(BANDS[check_band(band)], letters * 6 // 5) if has_seeds else None
    if is_shared:
        across = max(1, letters * 6 // 5 // (max(map(len, captions[0])) + 6))
        _legend(figure, lines, captions[0], loc="outside lower center", ncols=across, title=note)
    elif note:
        figure.supxlabel(note, fontsize="small")
    return figure


def _legend(parent: Axes | Figure, lines: Sequence[Line2D], captions: Sequence[str], **placing: Any) -> Legend:
    """Its texts are set afterwards, as `legend` may skip "_name"."""
    legend = parent.legend(
        lines, ["-"] * len(lines), frameon=False, fontsize="small", title_fontsize="small", borderaxespad=0, **placing
    )
    for text, caption in zip(legend.get_texts(), captions, strict=True):
        text.set_text(caption)
    return legend


def _panels(curves: Sequence[Curve]) -> list[list[Curve]]:
    panels: dict[tuple[str, str, str], list[Curve]] = {}
    for curve in sorted(curves, key=lambda curve: curve.task):
        panels.setdefault((curve.task, curve.quantity, curve.unit), []).append(curve)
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


def _draw_panel(axes: Axes, panel: Sequence[Curve], styles: dict[str, dict[str, str]], band: str) -> list[Line2D]:
    lines = [_draw_curve(axes, curve, styles[curve.label], band) for curve in panel]
    axes.set(xlabel=panel[0].unit, xlim=(0, None))
    axes.xaxis.set(major_locator=MaxNLocator(6, steps=[1, 2, 5], integer=True), major_formatter=EngFormatter(sep=""))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    # The interval of two seeds is about 13 times as wide as they are apart, and would press every line flat.
    edges = np.concatenate([edge for curve in panel for edge in curve.extremes or (curve.mean,)])
    if room := np.ptp(edges) / 4:
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, edges.min() - room), min(top, edges.max() + room))
    return lines


def _draw_curve(axes: Axes, curve: Curve, style: dict[str, Any], band: str) -> Line2D:
    """The line is pale where some seeds are missing, since the mean jumps when one of them ends."""
    shown = np.linspace(0, curve.steps.size - 1, min(curve.steps.size, MAX_POINTS)).round().astype(int)
    steps, mean, seeds, low, high = (each[shown] for each in (curve.steps, curve.mean, curve.seeds, *curve.band(band)))
    complete, banded = seeds == seeds.max(), np.isfinite(low).sum()
    if banded == 1:
        axes.vlines(steps, low, high, color=style["color"], alpha=0.3, linewidth=4)
    elif banded:
        axes.fill_between(steps, low, high, color=style["color"], alpha=0.18, linewidth=0)
    axes.plot(steps, mean, alpha=0.4, linewidth=1, **style)
    # A line through one point is invisible.
    marker = "o" if complete.sum() == 1 else "." if curve.quantity == EVALUATION and steps.size <= _MOST_DOTS else ""
    return axes.plot(steps, np.where(complete, mean, np.nan), marker=marker, **style)[0]


def _caption(curve: Curve, letters: int) -> str:
    return _wrap(curve.label, max(letters - 6, 12)) + (f", {curve.runs} seeds" if curve.runs > 1 else "")


def _wrap(name: str, letters: int = 44) -> str:
    """A name that fits a panel, without the control characters that SVG cannot hold."""
    return textwrap.fill("".join(letter if letter.isprintable() else " " for letter in name), letters, max_lines=4)
