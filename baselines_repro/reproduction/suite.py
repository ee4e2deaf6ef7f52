"""What a suite is. The fields of these classes are the keys of its file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from baselines_repro.core.errors import UsageError, suggestion

TYPED = "argv"  # The one setting of an experiment of `compare`: the flags for `run`, as the user typed them.
METRICS = {
    "train_return": "the mean return of the training episodes that end in the last tenth of the budget",
    "eval_return": "the mean return of the final policy, played afterwards",
    "eval_return_last20": "the mean of the last 20 greedy evaluations during training",
}


@dataclass(frozen=True, kw_only=True)
class Published:
    mean: float
    source: str
    seeds: int = 1
    env: str | None = None  # the source's version of the task, if that is not ours
    std: float | None = None  # as the source prints it, whatever it is over
    run_std: float | None = None  # between training runs, which is the spread that the verdict needs
    run_std_source: str | None = None
    expert: float | None = None  # the return of the source's expert, if the row is to be scaled by the experts


@dataclass(frozen=True, kw_only=True)
class Expert:
    """How a job that imitates makes its demonstrations."""

    alg: str
    timesteps: int
    episodes: int
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None  # of one expert that all jobs share; without it, each trains its own
    cloning: bool = False  # whether the job also clones the demonstrations, for comparison


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """What is run once for each seed."""

    name: str
    env: str
    alg: str  # one of `run`'s, or in capitals one of Stable Baselines' classes
    timesteps: int
    metric: str = "train_return"
    episodes: int = 50  # that `eval_return` plays
    stochastic: bool = False  # whether it explores in them
    settings: dict[str, Any] = field(default_factory=dict)
    expert: Expert | None = None
    minutes: float | None = None  # of one core, for one seed


@dataclass(frozen=True, kw_only=True)
class Row(Experiment):
    published: Published
    random: float  # the mean return of random actions
    difference: str = ""  # between our task or method and the source's


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    title: str
    rows: list[Row]
    description: str = ""
    seeds: int = 3  # Verdicts are on seeds 0 to this less one, so that none is added because of a result.

    def choose(self, patterns: Sequence[str]) -> list[Row]:
        """The rows whose name, task or algorithm fits any of the patterns; all of them if there is none."""
        for pattern in patterns:
            if not any(_fits(row, pattern) for row in self.rows):
                hint = suggestion(pattern, [row.name for row in self.rows])
                raise UsageError(f"{self.name} has no row called {pattern!r}. {hint}")
        return [row for row in self.rows if not patterns or any(_fits(row, pattern) for pattern in patterns)]


def _fits(row: Row, pattern: str) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in (row.name, row.env, row.alg))
