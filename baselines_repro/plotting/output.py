"""Writing curves to a file, as a picture or as numbers."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from baselines_repro.core.errors import UsageError
from baselines_repro.core.log_formats import spreadsheet_safe
from baselines_repro.plotting.bands import DEFAULT_BAND
from baselines_repro.plotting.curves import Curve
from baselines_repro.plotting.logs import is_log
from baselines_repro.plotting.runs import RETURNS

SUFFIXES = (".png", ".svg", ".pdf", ".csv")


def check_output(path: Path, logs: Iterable[Path]) -> None:
    """Refuse a file that we cannot write, or must not."""
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise UsageError(f"Cannot write {path}. Give --out a file name that ends in one of {', '.join(SUFFIXES)}.")
    # A new file under a log's name would be read as a log next time.
    if is_log(path) or (path.exists() and any(map(path.samefile, logs))):
        raise UsageError(f"{path} is the name of a run's log. Give --out another name, such as curves.csv.")


def write_curves(
    curves: Sequence[Curve],
    path: Path,
    band: str | None = None,
    title: str | None = None,
    size: Sequence[float] | None = None,
) -> None:
    """Write `curves` in the format that the suffix of `path` names.

    `band` is one of `bands.BANDS`; a CSV has its edges only if it is given. `size` is a picture's, in inches.
    """
    if path.suffix.lower() == ".csv":
        path.parent.mkdir(parents=True, exist_ok=True)
        _write_csv(curves, path, None if band == "none" else band)
    else:
        from baselines_repro.plotting.drawing import render  # matplotlib takes a second to import.

        picture = render(curves, path.suffix[1:].lower(), band or DEFAULT_BAND, title, size)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture)


def _write_csv(curves: Sequence[Curve], path: Path, band: str | None) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        is_mixed = any(curve.quantity != RETURNS for curve in curves)
        middle = (
            ["quantity", "total_steps", "mean", "std"] if is_mixed else ["total_steps", "mean_return", "std_return"]
        )
        writer.writerow(["task", "algorithm", *middle, "seeds", *([f"{band}_low", f"{band}_high"] if band else [])])
        for curve in curves:
            names = [spreadsheet_safe(name) for name in (curve.task, curve.label, *[curve.quantity] * is_mixed)]
            columns = (curve.steps, curve.mean, curve.std, curve.seeds, *(curve.band(band) if band else ()))
            for steps, mean, std, seeds, *edges in zip(*columns, strict=True):
                cells = ["" if math.isnan(edge) else f"{edge:.10g}" for edge in edges]
                writer.writerow([*names, f"{steps:.0f}", f"{mean:.10g}", f"{std:.10g}", seeds, *cells])
