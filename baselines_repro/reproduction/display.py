"""One progress display for all jobs, read from their folders, so that it is the same whichever rank runs them."""

import contextlib
import sys
import time
from collections.abc import Sequence

from tqdm import tqdm

from baselines_repro.commands.progress import on_terminal
from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.logs import read_monitor
from baselines_repro.reproduction.jobs import Job

_SECONDS_BETWEEN_READINGS = 5


class Progress:
    """A line for each job that ends and, on a terminal, a bar that also counts the steps of those under way."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._waiting, self._total = [job for job in jobs if not job.is_settled], len(jobs)
        self._read_at = 0.0
        print(f"Jobs: {len(self._waiting)} to run, and {self._done} kept.", flush=True)
        self._bar = tqdm(
            total=sum(map(_weight, self._waiting)),
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}, about {remaining} left",
            file=sys.stdout,
            disable=not (self._waiting and on_terminal()),
            smoothing=0,
            leave=False,
        )

    @property
    def _done(self) -> int:
        return self._total - len(self._waiting)

    def update(self) -> None:
        for job in [job for job in self._waiting if job.is_settled]:
            self._waiting.remove(job)
            outcome = f"{result['score']:,.2f}" if (result := job.result) else f"failed: {job.failure}"
            self._bar.write(f"[{self._done}/{self._total}] {job}: {outcome}", sys.stdout)
            sys.stdout.flush()
            self._read_at = 0.0
        if not self._bar.disable and time.monotonic() - self._read_at > _SECONDS_BETWEEN_READINGS:
            self._read_at = time.monotonic()
            left = sum(_weight(job) * (1 - _share_done(job)) for job in self._waiting)
            self._bar.n = max(0.0, self._bar.total - left)
            self._bar.set_description_str(f"{self._done}/{self._total} jobs")

    def close(self) -> None:
        self._bar.close()


def _weight(job: Job) -> float:
    return job.row.minutes or 1.0


def _share_done(job: Job) -> float:
    with contextlib.suppress(UsageError, OSError, ZeroDivisionError):  # Its process is writing these files.
        return min(
            1.0, sum(read_monitor(path).lengths.sum() for path in job.folder.glob("*monitor.csv")) / job.timesteps
        )
    return 0.0
