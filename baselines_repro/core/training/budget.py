"""How long a run may be, and how far it has come over all ranks."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselines_repro.core import run_context
from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.episode_stats import EpisodeCounter, mean_or_nan
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.settings import BaseConfig, setting

_ROLLOUT = "--nsteps x --num_env"
_COUNTS = ("steps", "finished_steps", "episodes", "iterations", "seconds")


class Progress:
    """The totals of all ranks, each of which has one environment. `recent` holds an EpisodeCounter's rows."""

    def __init__(self, ranks: Ranks, window: int, reward_kinds: int) -> None:
        self._ranks, self.counter = ranks, EpisodeCounter(1, reward_kinds)
        self.recent: deque[list[float]] = deque(maxlen=window)
        self.steps = self.finished_steps = self.episodes = self.iterations = 0
        self.seconds = 0.0

    def record(self, dones: np.ndarray, rewards: list[np.ndarray], seconds: float) -> list[list[float]]:
        """Every rank must call this for each rollout. Returns the episodes that ended on this rank."""
        ended = self.counter.add_rollout(rewards, dones)
        by_rank = self._ranks.gather((ended, len(dones), seconds))
        episodes = [episode for own, _, _ in by_rank for episode in own]
        self.recent.extend(episodes)
        self.episodes += len(episodes)
        self.finished_steps += sum(round(episode[0]) for episode in episodes)
        self.steps += sum(steps for _, steps, _ in by_rank)
        self.seconds += by_rank[0][2]
        return ended

    def recent_mean(self, column: int) -> float:
        return mean_or_nan([episode[column] for episode in self.recent])

    def state_dict(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in _COUNTS}
        return {"counts": counts | {"_under_way": self.counter.under_way[0].copy()}, "recent": list(self.recent)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state["counts"][name] for name in _COUNTS})
        self.counter.under_way[:] = state["counts"]["_under_way"]
        self.recent = deque(state["recent"], self.recent.maxlen)


@dataclass(frozen=True)
class Budget(BaseConfig):
    """A run ends when any of these that is not 0 is reached, over all ranks together."""

    max_timesteps: float = setting(check.nonnegative, "End after so many steps over all ranks, unless it is 0.", 0)
    max_episodes: float = setting(check.nonnegative, "End after so many episodes over all ranks, unless it is 0.", 0)
    max_iters: float = setting(check.nonnegative, "End after so many iterations, unless it is 0.", 0)
    max_seconds: float = setting(check.nonnegative, "End after so many seconds, unless it is 0.", 0)
    count_every_step: bool = setting(
        check.switch, "Count all steps towards the budget, not only those of finished episodes.", True
    )

    def __bool__(self) -> bool:
        return bool(self.max_timesteps or self.max_episodes or self.max_iters or self.max_seconds)

    def steps_counted(self, progress: Progress) -> int:
        # Episodes that outlast the whole budget count as they go, or a task that never ends would train for ever.
        endless = progress.steps - progress.finished_steps >= self.max_timesteps > 0
        return progress.steps if self.count_every_step or endless else progress.finished_steps

    def remaining(self, progress: Progress) -> float:
        """The share of the budget that is left."""
        used = (self.steps_counted(progress), progress.episodes, progress.iterations, progress.seconds)
        limits = (self.max_timesteps, self.max_episodes, self.max_iters, self.max_seconds)
        return max(0.0, min((1 - own / limit for own, limit in zip(used, limits, strict=True) if limit), default=0.0))


def check_long_enough(steps: float, steps_in_one: int, made_of: str = _ROLLOUT) -> None:
    """`run` refuses too few steps for an update, while `learn` just builds the model. `made_of` names the flags."""
    if 0 < steps < steps_in_one and run_context.current().must_learn:
        raise UsageError(
            f"--num_timesteps {steps:.0f} is less than one update, which takes {steps_in_one} steps ({made_of}). "
            "Give at least that many, or 0 to save the policy untrained."
        )


def whole_updates(steps: float, steps_in_one: int, made_of: str = _ROLLOUT) -> int:
    check_long_enough(steps, steps_in_one, made_of)
    return int(steps) // steps_in_one
