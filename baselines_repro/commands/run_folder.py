"""A run's log folder, and the records that go in it beside the logs."""

import contextlib
import itertools
import json
import math
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.training.loop import Hook, Loop


def claim_folder(log_path: str | None, alg: str, env_id: str) -> tuple[Path, bool]:
    """The log folder, and whether it is new. One that holds another run's results is refused."""
    chosen = log_path or os.getenv("OPENAI_LOGDIR")
    if not chosen:
        Path("runs").mkdir(exist_ok=True)
        name = re.sub(r"[^\w.-]", "_", f"{alg}-{env_id}-{time.strftime('%Y%m%d-%H%M%S')}-")
        folder = Path("runs", Path(tempfile.mkdtemp(prefix=name, dir="runs")).name)
        folder.chmod(folder.parent.stat().st_mode)
        return folder, True
    return claim(Path(chosen).expanduser())


def claim(folder: Path) -> tuple[Path, bool]:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give --log_path a folder.")
    for result in (folder / name for name in ("result.json", "progress.csv", "policy.zip")):
        if result.is_file() and result.stat().st_size:
            raise UsageError(f"{folder} holds an earlier run's {result.name}. Give --log_path another folder.")
    for monitor in folder.glob("*.monitor.csv"):
        with monitor.open("rb") as rows:
            if len(list(itertools.islice(rows, 3))) == 3:  # Two lines are its headings.
                raise UsageError(f"{folder} holds an earlier run's {monitor.name}. Give --log_path another folder.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    return folder, is_new


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(record, indent=2, default=_as_text) + "\n", encoding="utf-8")


def _as_text(value: Any) -> str:
    """Schedules and activations as the command line writes them."""
    return getattr(value, "__name__", None) or str(value)


class Outcome(Hook):
    """Watches a run, for `result.json`."""

    def __init__(self) -> None:
        self._loop: Loop | None = None
        self._started: float | None = None
        self._seconds = 0.0

    def on_start(self, loop: Loop) -> None:
        self._loop, self._started = loop, time.time() - loop.elapsed

    def on_end(self, loop: Loop) -> None:
        self._seconds = loop.elapsed

    @contextlib.contextmanager
    def removing_if_refused(self, folder: Path | None) -> Iterator[None]:
        """A run that is refused before it starts leaves no new folder behind."""
        try:
            yield
        except UsageError:
            if folder is not None and self._loop is None:
                shutil.rmtree(folder, ignore_errors=True)
            raise

    def summary(self, ranks: Ranks) -> dict[str, Any]:
        """Every rank must call this."""
        loop = self._loop
        returns = [episode["r"] for episode in loop.stream.episodes] if loop else []
        steps, all_returns, memory = zip(
            *ranks.gather((loop.stream.steps if loop else 0, returns, _peak_mb())), strict=True
        )
        recent = [score for own in all_returns for score in own if math.isfinite(score)]
        return {
            "finished": loop is None or not loop.stopped,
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
