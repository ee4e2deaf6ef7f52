"""Draw returns, or anything else that was logged, with a line per algorithm and a band over seeds."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from baselines_repro.commands.console import Parser, run_command
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.plotting.bands import BANDS
from baselines_repro.plotting.curves import labelled_curves, learning_curves
from baselines_repro.plotting.labels import groups_by_label
from baselines_repro.plotting.output import check_output, write_curves
from baselines_repro.plotting.runs import RETURNS, column_titles, find_runs, is_called, read_run

__all__ = ["main"]

_LEAST_INCHES, _MOST_INCHES = 1, 30


def _parser() -> Parser:
    parser = Parser("baselines_repro.plot", __doc__)
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path, help="a run's log folder, or any above it")
    parser.add_argument(
        "--smooth",
        metavar="EPISODES",
        type=int,
        default=100,
        help="average this many of the latest episodes; 1 turns smoothing off (default: %(default)s)",
    )
    parser.add_argument("--losses", action="store_true", help="also draw each loss that progress.csv has")
    parser.add_argument(
        "--column",
        metavar="NAME",
        action="append",
        default=[],
        help="draw this logged column, such as success_rate, in place of the returns; may be repeated",
    )
    parser.add_argument(
        "--labels", metavar="LABEL", nargs="+", action="extend", help="one for each folder, or else for each line"
    )
    parser.add_argument("--title", help="above the picture (default: each panel has its task's name)")
    parser.add_argument(
        "--size", metavar="WxH", type=_size, help="in inches, such as 3.3x2.5 (default: 5 a panel wide)"
    )
    parser.add_argument(
        "--band",
        type=str.lower,
        choices=BANDS,
        help="over seeds: the mean's 95%% confidence interval, its standard error, the standard deviation, "
        "from the lowest to the highest, or none (default: ci)",
    )
    parser.add_argument(
        "-o",
        "--out",
        "--output",
        metavar="FILE",
        type=Path,
        help="a .png, .svg or .pdf picture, or .csv for the numbers (default: curves.png in the first folder)",
    )
    return parser


def _size(text: str) -> list[float]:
    match = re.fullmatch(r"(\d*\.?\d+)\s*[x, ]\s*(\d*\.?\d+)", text.strip().lower())
    if not match or not all(_LEAST_INCHES <= float(side) <= _MOST_INCHES for side in match.groups()):
        raise argparse.ArgumentTypeError(
            f"{text} is not a width and a height of {_LEAST_INCHES} to {_MOST_INCHES} inches, such as 3.3x2.5"
        )
    return [float(side) for side in match.groups()]


def _check_columns(columns: Sequence[str], logs: Sequence[Path]) -> None:
    titles = sorted({title for log in logs for title in column_titles(log).values()}) if columns else []
    for wanted in columns:
        if not any(is_called(title, wanted) for title in titles):
            raise UsageError(f"No run has logged a column called {wanted!r}. {suggestion(wanted, titles)}")


def main(argv: Sequence[str]) -> None:
    args = _parser().parse_intermixed_args(argv)
    if args.smooth < 1:
        raise UsageError(f"--smooth counts episodes, so it cannot be {args.smooth}. Use 1 for no smoothing.")
    folders = [folder.expanduser() for folder in args.folders]
    found = find_runs(folders)
    out = (args.out or folders[0] / "curves.png").expanduser()
    every_log = [log for logs in found.values() for log in logs]
    check_output(out, every_log)
    if out.suffix.lower() == ".csv" and (args.title is not None or args.size):
        raise UsageError("--title and --size are for a picture. Leave them out, or give --out a .png, .svg or .pdf.")
    _check_columns(args.column, every_log)

    runs = {folder: read_run(folder, logs, args.losses, args.column) for folder, logs in found.items()}
    for folder, run in runs.items():
        for warning in run.warnings:
            print(f"warning: {folder}: {warning}", file=sys.stderr)
    if not any(run.has_points() for run in runs.values()):
        awaited = f"logged a number for {' or '.join(args.column)}" if args.column else "finished an episode"
        raise UsageError(f"There is nothing to plot. Try again when a run has {awaited}.")
    if args.labels:
        curves = labelled_curves(groups_by_label(args.labels, folders, runs, print), args.smooth)
    else:
        curves = learning_curves(runs.values(), args.smooth)

    with warnings.catch_warnings(record=True) as caught:  # Such as of a letter that the font lacks.
        write_curves(curves, out, args.band, args.title, args.size)
    for message in dict.fromkeys(str(each.message) for each in caught):
        print(f"warning: {message}", file=sys.stderr)
    for curve in curves:
        seeds = f"{curve.runs} seed{'s' if curve.runs > 1 else ''}"
        quantity = "" if curve.quantity == RETURNS else f", {curve.quantity.lower()}"
        unit = curve.unit.lower().removeprefix("total ")
        print(f"{curve.task}, {curve.label}{quantity}: {seeds}, up to {curve.steps[-1]:,.0f} {unit}")
    print(f"Wrote {out}")


if __name__ == "__main__":
    run_command(main)
