"""Hindsight with Stable Baselines' names."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.hindsight import HindsightCopies
from baselines_repro.core.settings import BaseConfig, described_by, setting

__all__ = ["KEY_TO_GOAL_STRATEGY", "GoalSelectionStrategy", "HindsightExperienceReplayWrapper"]


class GoalSelectionStrategy(Enum):
    """Where a step's new goal was achieved."""

    FUTURE = 0  # later in its episode
    FINAL = 1  # at the last step of its episode
    EPISODE = 2  # anywhere in its episode
    RANDOM = 3  # anywhere in the replay buffer


KEY_TO_GOAL_STRATEGY = {strategy.name.lower(): strategy for strategy in GoalSelectionStrategy}


def _as_strategy(name: str, strategy: object) -> GoalSelectionStrategy:
    key = strategy.name if isinstance(strategy, GoalSelectionStrategy) else strategy
    return KEY_TO_GOAL_STRATEGY[check.one_of(name, key, KEY_TO_GOAL_STRATEGY)]


@dataclass(frozen=True, kw_only=True)
class _Config(BaseConfig):
    n_sampled_goal: int = setting(check.at_least(0), "Each step is stored with this many relabelled copies.")
    goal_selection_strategy: GoalSelectionStrategy = setting(
        _as_strategy, 'New goals are chosen by "future", "final", "episode" or "random".'
    )
    use_last_observation: bool = setting(
        check.switch, "Let an episode's last observation be a goal, which Stable Baselines left out."
    )


def _unwrapped(buffer: Any) -> Any:
    """The buffer behind one that an earlier `learn` wrapped, with the steps of the episode that it left unfinished."""
    if not isinstance(buffer, HindsightCopies):
        return buffer
    buffer.end_episode()
    return buffer.replay_buffer


@described_by(_Config)
class HindsightExperienceReplayWrapper(HindsightCopies):
    """When an episode ends, stores each of its steps in `replay_buffer` with `n_sampled_goal` relabelled copies.

    `wrapped_env` is the task in a HERGoalEnvWrapper. Everything but `add` is passed on to the buffer.
    """

    @originals.switches
    def __init__(
        self,
        replay_buffer: Any,
        n_sampled_goal: int,
        goal_selection_strategy: GoalSelectionStrategy | str,
        wrapped_env: Any,
        *,
        use_last_observation: bool = True,
    ) -> None:
        if not hasattr(wrapped_env, "layout"):
            raise UsageError("wrapped_env must be a goal task in its wrapper: HERGoalEnvWrapper(env).")
        self.n_sampled_goal = check.count("n_sampled_goal", n_sampled_goal, least=0)
        self.goal_selection_strategy, self.env = (
            _as_strategy("goal_selection_strategy", goal_selection_strategy),
            wrapped_env,
        )
        super().__init__(
            _unwrapped(replay_buffer),
            self.goal_selection_strategy.name,
            self.n_sampled_goal,
            wrapped_env.layout,
            wrapped_env.compute_reward,
            use_last_observation,
        )

    def sample(self, *args: Any, **kwargs: Any) -> tuple:
        return self.replay_buffer.sample(*args, **kwargs)

    def can_sample(self, n_samples: int) -> bool:
        return len(self) >= n_samples

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "replay_buffer":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.replay_buffer, name)
