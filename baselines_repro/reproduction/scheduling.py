"""Running jobs, each in a process of its own.

A job is claimed by a lock in its folder, which its process holds until it ends. So ranks need not talk to share the
work, and a job whose process died is free for the taking.
"""

import contextlib
import dataclasses
import fcntl
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from baselines_repro.commands.signals import Requests
from baselines_repro.core import destinations
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import clear_mpi_env_vars, cores_per_rank
from baselines_repro.core.mpi import Ranks
from baselines_repro.reproduction.display import Progress
from baselines_repro.reproduction.jobs import FAILURE, OUTPUT, PLAN, Job, write_text

_SECONDS_BETWEEN_LOOKS = 0.25
_WORKER = (sys.executable, "-m", "baselines_repro.reproduction.worker")


def run_on_ranks(jobs: Sequence[Job], out: Path, at_once: int | None, ranks: Ranks) -> tuple[list[Job], Path, int]:
    """Every rank must call this. Returns the jobs and their folder, wherever that has moved, and any signal to stop."""
    with contextlib.ExitStack() as stack:
        stack.enter_context((requests := Requests()).to_stop())
        stack.enter_context(destinations.following(out))
        watch = None
        if ranks.rank == 0 and jobs:
            for job in jobs:  # So that they are tried again.
                (job.folder / FAILURE).unlink(missing_ok=True)
            watch = stack.enter_context(contextlib.closing(Progress(jobs))).update
        check_shared(out, ranks)
        run_jobs(jobs, at_once or cores_per_rank(), requests, watch)
        stop = max(ranks.gather(requests.stop))
        return [dataclasses.replace(job, given_folder=job.folder) for job in jobs], destinations.followed(out), stop


def check_shared(out: Path, ranks: Ranks) -> None:
    """Every rank must call this, and none gets past it before rank 0 arrives."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=out, prefix=".") as own:
        is_seen = (out / ranks.broadcast(Path(own.name).name)).exists()
        if not all(ranks.gather(is_seen)):
            raise UsageError(f"The ranks do not all see one {out}. Give --out a folder that their hosts share.")


def run_jobs(jobs: Sequence[Job], at_once: int, requests: Requests, watch: Callable[[], object] | None) -> None:
    """Until each has a score or has failed, here or elsewhere. On a request to stop, they checkpoint and end."""
    running: list[tuple[Job, subprocess.Popen, int]] = []
    try:
        while not requests.stop and ((jobs := [job for job in jobs if not job.is_settled]) or running):
            for job in jobs:
                is_running = any(job is entry[0] for entry in running)  # Its lock may have been deleted.
                if len(running) < at_once and not is_running and (started := _start(job)):
                    running.append((job, *started))
            if watch:
                watch()
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            for entry in [entry for entry in running if entry[1].poll() is not None and not requests.stop]:
                running.remove(entry)
                _settle(*entry)
    finally:
        for _, process, _ in running:
            process.terminate()
        for _, process, lock in running:
            process.wait()
            os.close(lock)
    if watch:
        watch()


def _start(job: Job) -> tuple[subprocess.Popen, int] | None:
    """Its process and its lock, unless another has taken it."""
    job.folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(job.folder / ".lock", os.O_WRONLY | os.O_CREAT, 0o666)
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not job.is_settled:
            job.refuse_another()
            write_text(job.folder / PLAN, json.dumps(job.plan, indent=2))
            with (job.folder / OUTPUT).open("ab") as output, clear_mpi_env_vars():
                streams: dict = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
                return subprocess.Popen([*_WORKER, str(job.folder.resolve())], pass_fds=[lock], **streams), lock
    os.close(lock)
    return None


def _settle(job: Job, process: subprocess.Popen, lock: int) -> None:
    if not job.is_settled and (output := job.folder / OUTPUT).exists():  # Or else it is taken up again.
        lines = output.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        said = lines[-1].removeprefix("error: ") if lines and process.returncode in (1, 2) else None
        write_text(job.folder / FAILURE, f"{said or f'Its process ended with status {process.returncode}.'}\n")
    os.close(lock)
