"""Small wrappers for actions, rewards and time limits."""

from typing import Any

import numpy as np
from gymnasium import Env
from numpy.typing import ArrayLike

from baselines_repro.core.envs.adapter import FlattenObservation as FlattenObservation  # Pickles name it here.
from baselines_repro.core.envs.adapter import Reset, RewardWrapper, Step, Wrapper


class ClipActionsWrapper(Wrapper):
    """Clips Box actions to their bounds."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        space: Any = self.action_space
        self._low, self._high = space.low, space.high

    def _step(self, action: ArrayLike) -> Step:
        return super()._step(np.minimum(np.maximum(action, self._low), self._high))


class RewardScaler(RewardWrapper):
    def __init__(self, env: Env, scale: float = 0.01) -> None:
        super().__init__(env, scale=scale)
        self.scale = scale

    def reward(self, reward: float) -> float:
        return reward * self.scale

    def compute_reward(self, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: object) -> Any:
        """A goal task's, so that hindsight's rewards are on the same scale."""
        return self.reward(self.__getattr__("compute_reward")(achieved_goal, desired_goal, info))


class TimeLimit(Wrapper):
    saved_attributes = ("_elapsed_steps",)

    def __init__(self, env: Env, max_episode_steps: int | None = None) -> None:
        super().__init__(env, max_episode_steps=max_episode_steps)
        self._max_episode_steps = max_episode_steps
        self._elapsed_steps = 0

    def _step(self, action: ArrayLike) -> Step:
        observation, reward, terminated, truncated, info = super()._step(action)
        self._elapsed_steps += 1
        if self._max_episode_steps is not None and self._elapsed_steps >= self._max_episode_steps:
            truncated, info["TimeLimit.truncated"] = True, not terminated
        return observation, reward, terminated, truncated, info

    def _reset(self, **kwargs: Any) -> Reset:
        self._elapsed_steps = 0
        return super()._reset(**kwargs)
