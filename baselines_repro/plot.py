"""Draw returns, evaluations and losses against total steps, with a line per algorithm and a band over seeds."""

import sys
from collections.abc import Sequence
from pathlib import Path

from baselines_repro.commands.console import Parser, run_command
from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.curves import RETURNS, learning_curves
from baselines_repro.plotting.output import check_output, write_curves
from baselines_repro.plotting.runs import find_runs, read_run

__all__ = ["main"]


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
        "-o",
        "--out",
        "--output",
        metavar="FILE",
        type=Path,
        help="a .png, .svg or .pdf picture, or .csv for the numbers (default: curves.png in the first folder)",
    )
    return parser


def main(argv: Sequence[str]) -> None:
    args = _parser().parse_intermixed_args(argv)
    if args.smooth < 1:
        raise UsageError(f"--smooth counts episodes, so it cannot be {args.smooth}. Use 1 for no smoothing.")
    found = find_runs(folder.expanduser() for folder in args.folders)
    out = (args.out or args.folders[0] / "curves.png").expanduser()
    check_output(out, (log for logs in found.values() for log in logs))

    runs = {folder: read_run(folder, logs, args.losses) for folder, logs in found.items()}
    for folder, run in runs.items():
        for warning in run.warnings:
            print(f"warning: {folder}: {warning}", file=sys.stderr)
    if not (curves := learning_curves(runs.values(), args.smooth)):
        raise UsageError("There is nothing to plot. Try again when a run has finished an episode.")

    write_curves(curves, out)
    for curve in curves:
        seeds = f"{curve.runs} seed{'s' if curve.runs > 1 else ''}"
        quantity = "" if curve.quantity == RETURNS else f", {curve.quantity.lower()}"
        print(f"{curve.task}, {curve.label}{quantity}: {seeds}, up to {curve.steps[-1]:,.0f} steps")
    print(f"Wrote {out}")


if __name__ == "__main__":
    run_command(main)
