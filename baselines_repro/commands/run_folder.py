"""A run's log folder, and the records that go in it beside the logs."""

import argparse
import contextlib
import itertools
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from baselines_repro import logger
from baselines_repro.commands import run_state
from baselines_repro.core import destinations
from baselines_repro.core.checkpoints.archive import DRAFTS, check_writable, replacing
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.training import scores

_LOGS = ("progress.csv", "progress.json")
_RESULTS = ("result.json", run_state.FILE, *_LOGS, scores.LOG_FILE, scores.BEST_POLICY, "policy.zip")
_BEFORE_TRAINING = ("config.json", "log.txt", "log-rank*.txt", *_LOGS, "*.monitor.csv")
_FOLDERS = ("tb", "videos", "rank[0-9][0-9][0-9]")


class Job(NamedTuple):
    """Where a run's outputs go."""

    given_folder: Path
    is_new: bool
    given_save_path: Path | None
    on_screen: bool
    ranks: int  # in the whole job
    resume: bool
    checkpoint_seconds: float | None
    keep: int
    tensorboard: bool

    @classmethod
    def claim(cls, args: argparse.Namespace, ranks: Ranks) -> "Job":
        """Every rank must call this."""
        claimed = None
        if ranks.rank == 0:
            chosen = chosen_folder(args.log_path)
            claimed = (chosen, _claim(chosen, args.resume)) if chosen else (_new_folder(args.alg, args.env), True)
        (folder, is_new), path = ranks.broadcast(claimed), Path(args.save_path).expanduser() if args.save_path else None
        as_given = args.resume, args.checkpoint_seconds, args.keep, args.tensorboard
        return cls(folder, is_new, path, ranks.rank == 0, ranks.size, *as_given)

    def of_rank(self, rank: int) -> "Job":
        """For a rank that is a run of its own."""
        if rank == 0:
            return self
        folder, given = self.folder / f"rank{rank:03d}", self.given_save_path
        path = given and given.with_stem(f"{given.stem}-{folder.name}")
        return self._replace(given_folder=folder, is_new=_claim(folder, self.resume), given_save_path=path)

    @property
    def folder(self) -> Path:
        return destinations.followed(self.given_folder)

    @property
    def save_path(self) -> Path:
        return destinations.followed(self.given_save_path or self.given_folder / "policy.zip")

    def guarded(self, ranks: Ranks) -> contextlib.AbstractContextManager[None]:
        """Inside, the run follows its folder, and replaces no file but its own."""
        resumes = self.resume and (self.folder / "config.json").is_file()
        return destinations.guarding(self.folder, resumes, remakes=ranks.rank == 0)

    def begin(self, config: Mapping[str, Any], own_policies: Collection[Path]) -> None:
        """`own_policies` are the files that this run may have saved before, and so may replace."""
        record = self.folder / "config.json"
        if record.is_file() and b'"versions"' not in record.read_bytes():
            raise UsageError(f"{record} is not from a run, and would be overwritten. Give --log_path another folder.")
        self._check_save_path(own_policies)
        drafts = [draft for inside in ("", "policies", "checkpoints") for draft in (self.folder / inside).glob(DRAFTS)]
        for stale in (self.folder / "result.json", *drafts):
            stale.unlink(missing_ok=True)
        destinations.adopt(record, self.save_path)
        write_json(record, config)

    def keep_record(self, config: Mapping[str, Any]) -> None:
        """Write config.json again if it has been deleted, since the run cannot be resumed without it."""
        if not (record := self.folder / "config.json").exists():
            write_json(record, config)

    def remove(self) -> None:
        """What a run writes before it trains, and the folder unless something else has been put there."""
        folder = self.folder
        for pattern in _FOLDERS:
            for inside in folder.glob(pattern):
                shutil.rmtree(inside, ignore_errors=True)
        with contextlib.suppress(OSError):
            for file in [file for pattern in _BEFORE_TRAINING for file in folder.glob(pattern)]:
                file.unlink()
            folder.rmdir()

    def open_logs(self, ranks: Ranks) -> None:
        """A resumed run's are emptied."""
        formats = os.getenv("OPENAI_LOG_FORMAT", "stdout,log,csv").split(",") + ["tensorboard"] * self.tensorboard
        formats = [name for name in dict.fromkeys(formats) if self.on_screen or name != "stdout"]
        logger.configure(self.folder, formats if ranks.rank == 0 else None)

    def _check_save_path(self, own_policies: Collection[Path]) -> None:
        check_writable(self.save_path, "--save_path")
        path = self.save_path.resolve()
        if path in [(self.folder / name).resolve() for name in ("config.json", "log.txt", *_RESULTS[:-1])]:
            raise UsageError(f"The run itself writes {self.save_path}. Give --save_path another name.")
        if path.exists() and path.stat().st_size and path not in [own.resolve() for own in own_policies]:
            raise UsageError(f"{self.save_path} is there already. Give --save_path another name, or remove it.")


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


def _as_text(value: object) -> str:
    """Schedules and activations as the command line writes them."""
    return getattr(value, "__name__", None) or str(value)
