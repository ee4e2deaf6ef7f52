"""A run's log folder, and the records that go in it beside the logs."""

import argparse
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
from typing import Any, NamedTuple

from baselines_repro.commands import run_state
from baselines_repro.core.checkpoints.archive import DRAFTS, check_writable, replacing
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.training.loop import Hook, Loop

_RESULTS = ("result.json", run_state.FILE, "progress.csv", "progress.json", "policy.zip")


class Job(NamedTuple):
    """Where a run's outputs go."""

    folder: Path
    is_new: bool
    given_save_path: Path | None
    on_screen: bool
    ranks: int  # in the whole job
    resume: bool
    checkpoint_seconds: float | None
    keep: int

    @classmethod
    def claim(cls, args: argparse.Namespace, ranks: Ranks) -> "Job":
        """Every rank must call this."""
        claimed = None
        if ranks.rank == 0:
            chosen = chosen_folder(args.log_path)
            claimed = (chosen, _claim(chosen, args.resume)) if chosen else (_new_folder(args.alg, args.env), True)
        (folder, is_new), path = ranks.broadcast(claimed), Path(args.save_path).expanduser() if args.save_path else None
        return cls(folder, is_new, path, ranks.rank == 0, ranks.size, args.resume, args.checkpoint_seconds, args.keep)

    def of_rank(self, rank: int) -> "Job":
        """For a rank that is a run of its own."""
        if rank == 0:
            return self
        folder, given = self.folder / f"rank{rank:03d}", self.given_save_path
        path = given and given.with_stem(f"{given.stem}-{folder.name}")
        return self._replace(folder=folder, is_new=_claim(folder, self.resume), given_save_path=path)

    @property
    def save_path(self) -> Path:
        return self.given_save_path or self.folder / "policy.zip"

    def begin(self, config: Mapping[str, Any], is_again: bool) -> None:
        """`is_again` if the folder's files are this run's own."""
        check_writable(self.save_path, "--save_path")
        if self.save_path.resolve() in [(self.folder / name).resolve() for name in ("config.json", *_RESULTS[:-1])]:
            raise UsageError(f"The run itself writes {self.save_path}. Give --save_path another name.")
        if not is_again and self.save_path.exists() and self.save_path.stat().st_size:
            raise UsageError(f"{self.save_path} is there already. Give --save_path another name, or remove it.")
        if is_again:
            for stale in (self.folder / "result.json", *self.folder.glob(DRAFTS)):
                stale.unlink(missing_ok=True)
        write_json(self.folder / "config.json", config)


def chosen_folder(log_path: str | None) -> Path | None:
    chosen = log_path or os.getenv("OPENAI_LOGDIR")
    return Path(chosen).expanduser() if chosen else None


@contextlib.contextmanager
def leaving_nothing_empty(*folders: Path) -> Iterator[None]:
    """On a failure, remove those of the folders and their parents that were made inside and have stayed empty."""
    new = {path for folder in folders for path in (folder, *folder.parents) if not os.path.lexists(path)}
    try:
        yield
    except Exception:
        for path in sorted(new, reverse=True):
            with contextlib.suppress(OSError):
                path.rmdir()
        raise


def _new_folder(alg: str, env_id: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    name = re.sub(r"[^\w.-]", "_", f"{alg}-{env_id}-{time.strftime('%Y%m%d-%H%M%S')}-")
    folder = Path("runs", Path(tempfile.mkdtemp(prefix=name, dir="runs")).name)
    folder.chmod(folder.parent.stat().st_mode)
    return folder


def _claim(folder: Path, resume: bool) -> bool:
    """Make the folder, and say whether it is new. One with results is refused, unless it is to be resumed."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give --log_path a folder.")
    if not resume and (result := first_result(folder)):
        raise UsageError(
            f"{folder} holds an earlier run's {result.name}. Give --log_path another folder, or add --resume."
        )
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    return is_new


def first_result(folder: Path) -> Path | None:
    """A file that shows that a run has trained here."""
    for result in (folder / name for name in _RESULTS):
        if result.is_file() and result.stat().st_size:
            return result
    for monitor in folder.glob("*.monitor.csv"):
        with monitor.open("rb") as rows:
            if len(list(itertools.islice(rows, 3))) == 3:  # Two lines are its headings.
                return monitor
    return None


def as_json(record: Mapping[str, Any]) -> dict[str, Any]:
    """As it would be read back."""
    return json.loads(json.dumps(record, default=_as_text))


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        file.write(f"{json.dumps(record, indent=2)}\n".encode())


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
        """A run that fails before its first update leaves no new folder behind."""
        try:
            yield
        except Exception:
            if folder is not None and not (self._loop and self._loop.updates):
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
