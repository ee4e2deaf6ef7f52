"""Small wrappers for actions, rewards, time limits and Dict observations."""

from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core.envs.adapter import ObservationWrapper, Reset, RewardWrapper, Step, Wrapper
from baselines_repro.core.envs.outputs import check_observation, check_whole


class ClipActionsWrapper(Wrapper):
    """Clips Box actions to their bounds."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        space: Any = self.action_space
        self._low, self._high = space.low, space.high

    def _step(self, action: Any) -> Step:
        return super()._step(np.minimum(np.maximum(action, self._low), self._high))


class RewardScaler(RewardWrapper):
    def __init__(self, env: Any, scale: float = 0.01) -> None:
        super().__init__(env, scale=scale)
        self.scale = scale

    def reward(self, reward: float) -> float:
        return reward * self.scale

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """A goal task's, so that hindsight's rewards are on the same scale."""
        return self.reward(self.__getattr__("compute_reward")(achieved_goal, desired_goal, info))


class TimeLimit(Wrapper):
    saved_attributes = ("_elapsed_steps",)

    def __init__(self, env: Any, max_episode_steps: int | None = None) -> None:
        super().__init__(env, max_episode_steps=max_episode_steps)
        self._max_episode_steps = max_episode_steps
        self._elapsed_steps = 0

    def _step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = super()._step(action)
        self._elapsed_steps += 1
        if self._max_episode_steps is not None and self._elapsed_steps >= self._max_episode_steps:
            truncated, info["TimeLimit.truncated"] = True, not terminated
        return observation, reward, terminated, truncated, info

    def _reset(self, **kwargs: Any) -> Reset:
        self._elapsed_steps = 0
        return super()._reset(**kwargs)


class FlattenObservation(ObservationWrapper):
    """Joins the parts of a Dict or Tuple observation into one vector."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._nested_space = self.observation_space
        self.observation_space = spaces.flatten_space(self._nested_space)

    def observation(self, observation: Any) -> Any:
        try:
            check_whole(self._nested_space, observation)
            return spaces.flatten(self._nested_space, observation)
        except (ValueError, TypeError, LookupError):
            check_observation(self._nested_space, observation, "step or reset")
            raise
