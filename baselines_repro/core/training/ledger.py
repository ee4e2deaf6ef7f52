"""Counting episodes over all ranks, and the budgets that are given in them."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.mpi import Ranks


class Ledger:
    """Episodes of one environment on each rank. Each is its length, then its sum of each kind of reward."""

    def __init__(self, ranks: Ranks, window: int) -> None:
        self._ranks = ranks
        self.recent: deque[list[float]] = deque(maxlen=window)
        self.steps = self.finished_steps = self.episodes = self.iterations = 0
        self.seconds = 0.0
        self._under_way: Any = 0.0

    def record(self, dones: np.ndarray, rewards: list[np.ndarray], seconds: float) -> list[list[float]]:
        """Every rank must call this for each rollout. Returns the episodes that ended on this one."""
        totals = self._under_way + np.column_stack([np.ones(len(dones)), *rewards]).cumsum(axis=0)
        at_ends = np.vstack([np.zeros(totals.shape[1]), totals[dones]])
        self._under_way = totals[-1] - at_ends[-1]
        everyones = self._ranks.gather((np.diff(at_ends, axis=0).tolist(), len(dones), seconds))
        episodes = [episode for own, _, _ in everyones for episode in own]
        self.recent.extend(episodes)
        self.episodes += len(episodes)
        self.finished_steps += sum(round(episode[0]) for episode in episodes)
        self.steps += sum(steps for _, steps, _ in everyones)
        self.seconds += everyones[0][2]
        return everyones[self._ranks.rank][0]

    def abandon_episode(self) -> None:
        self._under_way = 0.0

    def recent_mean(self, column: int) -> float:
        return float(np.mean([episode[column] for episode in self.recent])) if self.recent else math.nan

    def state_dict(self) -> dict[str, Any]:
        counts = {name: value for name, value in vars(self).items() if name not in ("_ranks", "recent")}
        return {"counts": counts, "recent": list(self.recent)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state["counts"])
        self.recent.clear()
        self.recent.extend(state["recent"])


@dataclass(frozen=True)
class Budget:
    """A run ends when any of these that is not 0 is reached, over all ranks together."""

    max_timesteps: float = 0
    max_episodes: float = 0
    max_iters: float = 0
    max_seconds: float = 0
    count_every_step: bool = True  # Off, as in Baselines, it counts only the steps of episodes that have ended.

    def __post_init__(self) -> None:
        for name in ("max_timesteps", "max_episodes", "max_iters", "max_seconds"):
            check.number(name, getattr(self, name), 0)
        check.switch("count_every_step", self.count_every_step)

    def __bool__(self) -> bool:
        return bool(self.max_timesteps or self.max_episodes or self.max_iters or self.max_seconds)

    def steps_counted(self, ledger: Ledger) -> int:
        # Episodes that outlast the whole budget count as they go, or a task that never ends would train for ever.
        endless = ledger.steps - ledger.finished_steps >= self.max_timesteps > 0
        return ledger.steps if self.count_every_step or endless else ledger.finished_steps

    def remaining(self, ledger: Ledger) -> float:
        """The share of it."""
        used = (self.steps_counted(ledger), ledger.episodes, ledger.iterations, ledger.seconds)
        limits = (self.max_timesteps, self.max_episodes, self.max_iters, self.max_seconds)
        return max(0.0, min((1 - own / limit for own, limit in zip(used, limits, strict=True) if limit), default=0.0))
