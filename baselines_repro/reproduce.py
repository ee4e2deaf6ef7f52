"""Rerun a published result, and say whether it holds: `python -m baselines_repro.reproduce ppo2-classic`.

Each function imports what it needs, so that `--help` answers at once.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baselines_repro.commands.console import Parser, run_command
from baselines_repro.core.errors import UsageError

__all__ = ["main"]


def _parser() -> Parser:
    parser = Parser(
        "baselines_repro.reproduce",
        "Rerun a published result, and say whether it holds. Put mpirun -np N in front to spread the jobs over ranks.",
        "Run again, it keeps finished jobs, resumes broken ones and tries failed ones once more.",
    )
    add = parser.add_argument
    add("suite", metavar="SUITE", nargs="?", help="a name from --list, or a .toml file of your own")
    add("--list", action="store_true", help="show the suites and their cost; with a SUITE, its rows")
    add("--seeds", type=int, metavar="N", help="run seeds 0 to N-1 (default: the suite's); none added later counts")
    add("--out", type=Path, metavar="DIR", help="for the jobs and the report (default: runs/reproduce/SUITE)")
    add("--jobs", type=int, metavar="J", help="how many at once on each rank (default: one for each of its cores)")
    add(
        "--rows",
        nargs="+",
        default=[],
        metavar="NAME",
        help="only those of this name, task or algorithm; * is anything",
    )
    add("--num_timesteps", type=float, metavar="STEPS", help="shorten longer budgets to this; they get no verdict")
    add("--report_only", action="store_true", help="train nothing, and report on what --out has")
    add("--allow", action="append", default=[], metavar="MODULE", help="let the suite name module:Name in this module")
    return parser


def main(argv: Sequence[str]) -> dict[str, Any] | None:
    """Returns the report, on rank 0. Exits with status 1 if a job failed."""
    args = _parser().parse_args(argv)
    from baselines_repro.core import settings as check
    from baselines_repro.core.launch import launched_rank

    for name in ("seeds", "jobs", "num_timesteps"):
        if (value := getattr(args, name)) is not None:
            setattr(args, name, check.count(f"--{name}", value))
    if args.list:
        _refuse_with("--list", args, "out", "jobs", "num_timesteps", "report_only")
        if launched_rank() == 0:
            print(_listing(args))
        return None
    if args.suite is None:
        raise UsageError("Name a suite. To see them, pass --list.")
    if args.report_only:
        _refuse_with("--report_only", args, "seeds", "jobs", "rows")
    return _reproduce(args)


def _refuse_with(flag: str, args: argparse.Namespace, *names: str) -> None:
    for name in filter(vars(args).get, names):
        raise UsageError(f"--{name} has no effect with {flag}. Leave one out.")


def _listing(args: argparse.Namespace) -> str:
    from baselines_repro.reproduction import listing
    from baselines_repro.reproduction.suite_files import SHIPPED, load_suite

    if args.suite is None:
        _refuse_with("--list and no suite", args, "rows", "allow")
        return listing.of_suites([load_suite(name) for name in SHIPPED], args.seeds)
    suite = load_suite(args.suite, args.allow)
    return listing.of_rows(suite.choose(args.rows), args.seeds or suite.seeds)


def _reproduce(args: argparse.Namespace) -> dict[str, Any] | None:
    from baselines_repro.core.mpi import Ranks
    from baselines_repro.reproduction import jobs, out_folder, scheduling, tables
    from baselines_repro.reproduction.suite_files import load_suite

    suite, steps = load_suite(args.suite, args.allow), args.num_timesteps
    out = (args.out or jobs.default_folder(suite.name, steps)).expanduser()
    in_file, suite = suite.seeds, out_folder.with_planned_seeds(suite, out, args.seeds)
    seeds = args.seeds or max(in_file, suite.seeds)
    planned = [] if args.report_only else jobs.plan_jobs(suite.choose(args.rows), seeds, out, steps)
    if not out_folder.all_jobs(suite, out, planned, steps):
        raise UsageError(f"{out} holds no job of {suite.name}. Give --out the folder that it ran in.")
    ranks = Ranks.join()
    if ranks.rank == 0 and planned:
        out_folder.record_planned_seeds(suite, out)
    planned, out, stop = scheduling.run_on_ranks(planned, out, args.jobs, ranks)
    if ranks.rank:
        return None
    report = out_folder.write_report(suite, out_folder.all_jobs(suite, out, planned, steps), out)
    print(f"\n{tables.as_text(report)}\nThe report is {out / out_folder.PAGE}", flush=True)
    if stop:
        print("Stopped. The same command goes on from here.")
        raise SystemExit(128 + stop)
    if any(row["failures"] for row in report["rows"]):
        raise SystemExit(1)
    return report


if __name__ == "__main__":
    run_command(main)
