"""How a run went, for its `result.json`."""

import contextlib
import math
import sys
import time
from collections.abc import Iterator
from typing import Any

from baselines_repro.commands.run_folder import Job
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.training.loop import Hook, Loop


class Outcome(Hook):
    def __init__(self) -> None:
        self._loop: Loop | None = None
        self._started: float | None = None
        self._seconds = 0.0

    def on_start(self, loop: Loop) -> None:
        self._loop, self._started = loop, time.time() - loop.elapsed

    def on_end(self, loop: Loop) -> None:
        self._seconds = loop.elapsed

    @contextlib.contextmanager
    def removing_if_refused(self, job: Job) -> Iterator[None]:
        """A run that fails before its first update leaves no new folder behind."""
        try:
            yield
        except Exception:
            if job.is_new and not (self._loop and self._loop.updates):
                job.remove()
            raise

    def summary(self, ranks: Ranks) -> dict[str, Any]:
        """Every rank must call this."""
        loop = self._loop
        returns = [episode["r"] for episode in loop.env_runner.episodes] if loop else []
        steps, all_returns, memory = zip(
            *ranks.gather((loop.env_runner.steps if loop else 0, returns, _peak_mb())), strict=True
        )
        recent = [score for own in all_returns for score in own if math.isfinite(score)]
        return {
            "total_timesteps": sum(steps),
            "mean_return": sum(recent) / len(recent) if recent else None,
            "episodes_in_mean": len(recent),
            "training_started": self._started,
            "training_seconds": self._seconds,
            "steps_per_second": sum(steps) / self._seconds if loop else None,
            "peak_memory_mb": list(memory),
        }


def _peak_mb() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
