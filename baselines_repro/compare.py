"""Say whether one setting is better than another: train a grid of them over seeds, or compare runs that exist.

Each function imports what it needs, so that `--help` answers at once.
"""

import argparse
import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselines_repro.commands.console import Parser, run_command
from baselines_repro.core.errors import UsageError

if TYPE_CHECKING:
    from baselines_repro.reproduction.comparison import Arm

__all__ = ["main"]

_SEEDS, _DEFAULT_OUT = 5, Path("runs", "compare")
_FOR_TRAINING = ("env", "seeds", "jobs", "metric")


def _parser() -> Parser:
    parser = Parser(
        "baselines_repro.compare",
        "Compare settings over seeds. With --vary it trains every combination, and mpirun -np N in front spreads the "
        "jobs over ranks. Run again, it keeps finished jobs and resumes broken ones. Given folders, it trains nothing.",
        "Any other flag is run's, and applies to every arm: --alg ppo2 --num_timesteps 1e5 --gamma=0.9",
    )
    parser.usage = "%(prog)s (FOLDER... | --env TASK... --vary NAME VALUE... [run's flags]) [flags]"
    add = parser.add_argument
    add(
        "--vary",
        nargs="+",
        action="append",
        metavar=("NAME", "VALUE"),
        help="a flag or setting of run and its values, as in --vary lr 3e-4 1e-3; may be repeated",
    )
    add("--env", nargs="+", action="extend", metavar="TASK", help="the tasks to train on")
    add("--seeds", type=int, metavar="N", help=f"train with seeds 0 to N-1 (default: {_SEEDS})")
    add("--jobs", type=int, metavar="J", help="how many at once on each rank (default: one for each of its cores)")
    add(
        "--metric",
        choices=("train_return", "eval_return"),
        help="score the last tenth of training, or 50 deterministic episodes after it (default: train_return)",
    )
    add("--baseline", metavar="ARM", help="the arm that others are compared with, such as lr=3e-4 (default: the first)")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help=f"for the jobs and results (default: {_DEFAULT_OUT}, or the first FOLDER)",
    )
    return parser


def main(argv: Sequence[str]) -> list[dict[str, Any]] | None:
    """Returns the table's rows, on rank 0. Exits with status 1 if a job failed."""
    args, others = _parser().parse_known_args(argv)
    if args.vary:
        return _train_and_compare(args, others)
    unused = [f"--{name}" for name in _FOR_TRAINING if getattr(args, name) is not None]
    if unused := unused + [word for word in others if word.startswith("--")]:
        raise UsageError(f"{unused[0]} is for training, which needs --vary NAME VALUE... Add that, or leave it out.")
    if not others:
        raise UsageError("Give folders of runs, or settings to train with --vary. See --help.")
    from baselines_repro.core.launch import launched_rank
    from baselines_repro.reproduction import arms

    if launched_rank():
        return None
    folders = [Path(word).expanduser() for word in others]
    found = arms.in_folders(folders, lambda warning: print(f"warning: {warning}", file=sys.stderr))
    return _report(found, args.baseline, (args.out or folders[0]).expanduser())


def _train_and_compare(args: argparse.Namespace, typed: list[str]) -> list[dict[str, Any]] | None:
    from baselines_repro.core import settings as check
    from baselines_repro.core.mpi import Ranks
    from baselines_repro.reproduction import arms, comparison, jobs, scheduling

    if strays := list(itertools.takewhile(lambda word: not word.startswith("-"), typed)):
        raise UsageError(f"{strays[0]} would be a folder to compare, but --vary trains afresh. Leave one out.")
    seeds = check.count("--seeds", _SEEDS if args.seeds is None else args.seeds, least=2)
    grid = arms.Grid(args.env, args.vary, typed, args.metric or "train_return", seeds)
    comparison.choose_baseline(grid.labels, args.baseline)
    out = (args.out or _DEFAULT_OUT).expanduser()
    comparison.check_folder(out)
    planned = jobs.plan_jobs(list(grid.experiments.values()), seeds, out)
    for job in planned:
        job.refuse_another()
    at_once, ranks = None if args.jobs is None else check.count("--jobs", args.jobs), Ranks.join()
    planned, out, stop = scheduling.run_on_ranks(planned, out, at_once, ranks)
    if ranks.rank:
        return None
    if stop:
        print("Stopped. The same command goes on from here.")
        raise SystemExit(128 + stop)
    failed = [job for job in planned if not job.result]
    if len(failed) == len(planned):
        raise UsageError(f"Every job failed. The first said: {failed[0].failure}")
    rows = _report(grid.arms(planned), args.baseline, out)
    if failed:
        print(f"The table lacks {len(failed)} jobs that failed, so it may flatter their arms. Run again to retry them.")
        raise SystemExit(1)
    return rows


def _report(arms: list["Arm"], baseline: str | None, out: Path) -> list[dict[str, Any]]:
    from baselines_repro.reproduction import comparison

    rows = comparison.compare(arms, baseline)
    comparison.check_folder(out)
    print(f"\n{comparison.as_text(rows)}\n")
    print(f"Wrote {', '.join(map(str, comparison.write(rows, arms, out)))}")
    return rows


if __name__ == "__main__":
    run_command(main)
