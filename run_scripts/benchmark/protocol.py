"""What a contestant is asked and what it answers. Both environments import this, so it needs only Python."""

import json
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

TRACE_FILE = "trace.json"
VOID_STATUS = 77


@dataclass(frozen=True)
class Job:
    """One training run. Settings carry Stable-Baselines3's names, which most peers share.

    For an algorithm that trains at every step, an update is a stretch of `n_steps`.
    """

    algorithm: str
    env_id: str
    num_envs: int
    settings: dict[str, Any]
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    updates: int = 0

    @property
    def steps_per_update(self) -> int:
        return self.num_envs * self.settings["n_steps"]

    @property
    def steps(self) -> int:
        return self.updates * self.steps_per_update

    def to_argument(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_argument(cls, argument: str) -> Self:
        return cls(**json.loads(argument))


@dataclass
class Trace:
    """The Unix time at which each update ended, and the steps taken by then over all environments and ranks."""

    times: list[float] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    peak_memory_mb: list[float] = field(default_factory=list)

    def mark(self, steps: int) -> None:
        self.times.append(time.time())
        self.steps.append(steps)

    def save(self) -> None:
        Path(TRACE_FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / TRACE_FILE).read_text()))


def declare_void(reason: str) -> None:
    """Ends a peer that would run, but too far below its best for the comparison to mean anything."""
    print(reason, file=sys.stderr)
    sys.exit(VOID_STATUS)
