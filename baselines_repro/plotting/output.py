"""Writing curves to a file, as a picture or as numbers."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from baselines_repro.core.errors import UsageError
from baselines_repro.core.log_formats import spreadsheet_safe
from baselines_repro.plotting.curves import RETURNS, Curve
from baselines_repro.plotting.logs import is_log

SUFFIXES = (".png", ".svg", ".pdf", ".csv")


def check_output(path: Path, logs: Iterable[Path]) -> None:
    """Refuse a file that we cannot write, or must not."""
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise UsageError(f"Cannot write {path}. Give --out a file name that ends in one of {', '.join(SUFFIXES)}.")
    # A new file under a log's name would be read as a log next time.
    if is_log(path) or (path.exists() and any(map(path.samefile, logs))):
        raise UsageError(f"{path} is the name of a run's log. Give --out another name, such as curves.csv.")


def write_curves(curves: Sequence[Curve], path: Path) -> None:
    """Write `curves` in the format that the suffix of `path` names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".csv":
        _write_csv(curves, path)
    else:
        from baselines_repro.plotting.drawing import write_picture  # matplotlib takes a second to import.

        write_picture(curves, path)


def _write_csv(curves: Sequence[Curve], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        is_mixed = any(curve.quantity != RETURNS for curve in curves)
        middle = (
            ["quantity", "total_steps", "mean", "std"] if is_mixed else ["total_steps", "mean_return", "std_return"]
        )
        writer.writerow(["task", "algorithm", *middle, "seeds"])
        for curve in curves:
            names = [spreadsheet_safe(name) for name in (curve.task, curve.label, *[curve.quantity] * is_mixed)]
            for steps, mean, std, seeds in zip(curve.steps, curve.mean, curve.std, curve.seeds, strict=True):
                writer.writerow([*names, f"{steps:.0f}", f"{mean:.10g}", f"{std:.10g}", seeds])
