"""Rerun a published result, and say whether it holds: `python -m baselines_repro.reproduce ppo2-classic`."""

from collections.abc import Sequence
from pathlib import Path

from baselines_repro.commands.console import Parser, run_command
from baselines_repro.commands.signals import Requests
from baselines_repro.core.mpi import cores_per_rank
from baselines_repro.reproduction import jobs, scheduling
from baselines_repro.reproduction.suite_files import load_suite


def main(argv: Sequence[str]) -> None:
    parser = Parser("reproduce", "Rerun a published result, and say whether it holds.")
    add = parser.add_argument
    add("suite")
    add("--seeds", type=int)
    add("--out", type=Path)
    add("--jobs", type=int)
    add("--rows", nargs="+", default=[])
    add("--num_timesteps", type=float)
    args = parser.parse_args(argv)
    suite = load_suite(args.suite)
    out = args.out or Path("runs", "reproduce", suite.name)
    most = args.num_timesteps and int(args.num_timesteps)
    planned = jobs.plan_jobs(suite.choose(args.rows), args.seeds or suite.seeds, out, most)
    for job in planned:
        job.refuse_another()
    scheduling.forget_failures(planned)
    with (requests := Requests()).to_stop():
        scheduling.run_jobs(planned, args.jobs or cores_per_rank(), requests, lambda: None)
    for job in planned:
        print(job, (job.result or {}).get("score", job.failure))
    if requests.stop:
        raise SystemExit(128 + requests.stop)


if __name__ == "__main__":
    run_command(main)
