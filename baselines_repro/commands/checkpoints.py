"""When a run checkpoints, stops and goes on."""

import contextlib
import io
import math
import os
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from baselines_repro import logger
from baselines_repro.commands import run_state
from baselines_repro.commands.resuming import Earlier
from baselines_repro.commands.run_folder import Job
from baselines_repro.commands.signals import Requests
from baselines_repro.core import destinations
from baselines_repro.core.checkpoints.archive import read_archive, replacing
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.training.loop import Hook, Loop

_USUAL_SECONDS = 300
# By default, a checkpoint so large that it takes over five seconds puts the next one off by this many times as long.
_TRAINING_FOR_EACH_SECOND = 60


class CheckpointTimer:
    """Says when a checkpoint is due: after so many `seconds` (None for the default, 0 for never), or on request."""

    def __init__(self, seconds: float | None, requests: Requests) -> None:
        self._seconds, self._requests = seconds, requests
        self.restart()

    @property
    def is_due(self) -> bool:
        return self._requests.checkpoint or time.monotonic() >= self._deadline

    def restart(self, seconds_taken: float = 0.0) -> None:
        usual = max(_USUAL_SECONDS, _TRAINING_FOR_EACH_SECOND * seconds_taken)
        self._deadline = time.monotonic() + (usual if self._seconds is None else self._seconds or math.inf)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """A request that comes while this checkpoint is written asks for another."""
        self._requests.checkpoint, began = False, time.monotonic()
        yield
        self.restart(time.monotonic() - began)


class Checkpoints(Hook):
    """Comes after the algorithm's hooks and any evaluation, so it sees an update's logs and bookkeeping done."""

    def __init__(
        self, job: Job, ranks: Ranks, requests: Requests, config: Mapping[str, Any], earlier: Earlier, evaluation: Hook
    ) -> None:
        self._evaluation = evaluation
        self.stopped_by = 0  # the signal, if any did
        self.ranks_per_core = earlier.ranks_per_core or ranks.ranks_per_core
        self.state = earlier.state  # this rank's from a checkpoint, until it has been restored
        self._job, self._ranks, self._requests, self._notes = job, ranks, requests, earlier.notes
        self._config, self._cwd = config, Path.cwd()  # Which may be deleted.
        self._path = job.folder / run_state.FILE
        self._timer = CheckpointTimer(job.checkpoint_seconds if ranks.rank == 0 else 0, requests)
        self._listening = contextlib.ExitStack()

    def on_start(self, loop: Loop) -> None:
        if self.state is not None:
            self._job.open_logs(self._ranks)
            is_exact, self.state = run_state.restore(self._path, loop, self._evaluation, self.state), None
            logger.info(f"Resuming after {loop.env_runner.steps * self._ranks.size} steps, from {self._path}.")
            if not is_exact:
                logger.info("This task cannot be restored, so its episodes restart, and the run differs from here on.")
        for note in self._notes:
            logger.info(note)
        # Until now there was nothing to lose.
        self._listening.enter_context(self._requests.to_stop())
        self._timer.restart()

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if loop.stopped or loop.updates >= loop.total_updates:
            return
        stop, is_due = max(self._ranks.gather((self._requests.stop, self._timer.is_due)))
        if stop or is_due:
            with self._timer.writing():
                self._write(loop)
        if stop:
            self.stopped_by = stop
            loop.stop()

    def close(self) -> None:
        self._listening.close()

    def _write(self, loop: Loop) -> None:
        began, policy = time.monotonic(), io.BytesIO()
        about = {"config": self._config, "crowding": self.ranks_per_core}
        if is_first := self._ranks.rank == 0:
            assert loop.save_policy
            loop.save_policy(policy)
            self._job.keep_record(self._config)
            about["policy"] = os.path.normpath(self._cwd / destinations.destination(self._job.save_path))
        contents = read_archive(self._path, policy.getvalue()) if is_first else {}
        run_state.write(self._path, loop, self._evaluation, self._ranks, contents, about)
        if is_first:
            steps = loop.env_runner.steps * self._ranks.size
            save_policy(self._job, policy.getvalue(), steps)
            print(f"Checkpointed after {steps} steps, in {time.monotonic() - began:.2f} s.", flush=True)


def save_policy(job: Job, policy: bytes, steps: int) -> Path:
    """At its path, which is returned, and among the latest numbered ones."""
    path = save(job, policy, "policy.zip")
    if job.keep:
        _written(job.folder / "policies" / f"{steps:010d}.zip", policy)
        own = filter(destinations.is_own, job.folder.glob(f"policies/{'[0-9]' * 10}*.zip"))
        for old in sorted(own)[: -job.keep]:
            old.unlink(missing_ok=True)
    return path


def save(job: Job, contents: bytes, name: str) -> Path:
    """At --save_path or, if that can no longer be written, under this name in the run's folder."""
    try:
        return _written(job.save_path, contents)
    except OSError as error:
        if not job.given_save_path:
            raise
        print(f"--save_path cannot be used, so the file goes to {job.folder}. {error}", file=sys.stderr)
        return _written(job.folder / name, contents)


def _written(path: Path, contents: bytes) -> Path:
    with replacing(path) as file:
        file.write(contents)
    return destinations.destination(path)
