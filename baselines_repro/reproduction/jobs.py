"""A job is one seed of one row. All that is known of it is in its folder, so any process can ask or take it up."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baselines_repro.commands.run_folder import first_result
from baselines_repro.core import destinations
from baselines_repro.core.checkpoints.archive import replacing
from baselines_repro.core.errors import UsageError
from baselines_repro.reproduction.suite import Experiment

PLAN, SCORE, FAILURE, OUTPUT = "job.json", "score.json", "failure.txt", "output.txt"
# The parts of a row that decide its score. The published figure can be corrected without running anything again.
_DECIDING = ("env", "alg", "timesteps", "metric", "episodes", "stochastic", "settings", "expert")


@dataclasses.dataclass(frozen=True)
class Job:
    row: Experiment
    seed: int
    timesteps: int
    given_folder: Path

    @property
    def folder(self) -> Path:
        return destinations.followed(self.given_folder)

    def __str__(self) -> str:
        return f"{self.row.name}, seed {self.seed}"

    @property
    def plan(self) -> dict[str, Any]:
        row = dataclasses.asdict(self.row)
        if row["expert"]:  # Keys that are not in use are left out, as they are in plans of format version 1.
            row["expert"] = {key: own for key, own in row["expert"].items() if own is not None and own is not False}
        return {**{key: row[key] for key in _DECIDING}, "timesteps": self.timesteps, "seed": self.seed}

    @property
    def fingerprint(self) -> str:
        """Of the plan, for a score that is kept apart from its folder."""
        return fingerprint_of(self.plan)

    @property
    def result(self) -> dict[str, Any] | None:
        return read_json(self.folder / SCORE)

    @property
    def failure(self) -> str | None:
        path = self.folder / FAILURE
        return path.read_text(encoding="utf-8", errors="replace").strip() if path.is_file() else None

    @property
    def record(self) -> dict[str, Any]:
        """What a report needs of it: with its result, or its "failure", or neither if it is unfinished."""
        outcome = self.result or ({} if self.failure is None else {"failure": self.failure})
        return {"row": self.row.name, "seed": self.seed, "timesteps": self.timesteps, **outcome}

    @property
    def is_settled(self) -> bool:
        return (self.folder / SCORE).is_file() or (self.folder / FAILURE).is_file()

    def refuse_another(self) -> None:
        """Its folder may hold a job with another budget or other settings. One that left no logs is no loss."""
        earlier, plan = read_json(self.folder / PLAN), self.plan
        if earlier not in (None, plan) and (self.result or first_result(self.folder)):
            changes = "; ".join(
                f"{key} was {value} and is {plan.get(key)}" for key, value in earlier.items() if value != plan.get(key)
            )
            raise UsageError(f"{self.folder} holds another job: {changes}. Give --out another folder, or remove that.")


def fingerprint_of(plan: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(plan, sort_keys=True).encode()).hexdigest()[:8]


def shared_folder(job_folder: Path, plan: Mapping[str, Any]) -> Path:
    """Where the jobs of a suite keep the one expert that this plan trains."""
    return job_folder.parent.parent / "experts" / f"{_folder_name(plan['env'])}-{fingerprint_of(plan)}"


def default_folder(suite_name: str, most_timesteps: int | None) -> Path:
    return Path("runs", "reproduce", _folder_name(suite_name) + (f"-{most_timesteps}-steps" if most_timesteps else ""))


def plan_jobs(rows: Sequence[Experiment], seeds: int, out: Path, most_timesteps: int | None = None) -> list[Job]:
    """Seed by seed, so that a run which is stopped early has something of every row."""
    return [_job(row, seed, out, most_timesteps) for seed in range(seeds) for row in rows]


def begun_jobs(row: Experiment, out: Path, most_timesteps: int | None = None) -> list[Job]:
    """Every seed of this row that the folder has, however many were asked for this time."""
    names = (path.parent.name for path in (out / _folder_name(row.name)).glob(f"seed*/{PLAN}"))
    seeds = sorted(int(name[4:]) for name in names if re.fullmatch(r"seed(0|[1-9]\d*)", name))
    return [_job(row, seed, out, most_timesteps) for seed in seeds]


def _job(row: Experiment, seed: int, out: Path, most_timesteps: int | None) -> Job:
    timesteps = row.timesteps if most_timesteps is None else min(row.timesteps, most_timesteps)
    return Job(row, seed, timesteps, out / _folder_name(row.name) / f"seed{seed}")


def _folder_name(name: str) -> str:
    plain = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:80]
    return name if plain == name != "" else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def read_json(path: Path) -> Any:
    """None if there is no such file."""
    try:
        return json.loads(path.read_bytes()) if path.is_file() else None
    except ValueError as error:
        raise UsageError(f"{path} is not JSON ({error}). Remove it, and it is made again.") from None


def write_text(path: Path, text: str) -> None:
    """Whole or not at all, since other processes are looking."""
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))
