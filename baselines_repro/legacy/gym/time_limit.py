"""The wrapper that `gym.make` puts around a task."""

import time
from typing import Any

from baselines_repro.legacy.gym.core import OldStep, Wrapper


class TimeLimit(Wrapper):
    """Ends an episode after `_max_episode_steps`, which scripts read and assign."""

    _is_old_time_limit = True  # MaxAndSkipEnv counts undrawn frames for this class, though not for a subclass.

    def __init__(
        self, env: Any, max_episode_steps: int | None = None, max_episode_seconds: float | None = None
    ) -> None:
        super().__init__(env)
        if max_episode_steps is None and max_episode_seconds is None:
            max_episode_steps = getattr(self.spec, "max_episode_steps", None)
        elif self.spec is not None:
            self.spec.max_episode_steps = max_episode_steps
        self._max_episode_steps, self._max_episode_seconds = max_episode_steps, max_episode_seconds
        self._elapsed_steps, self._episode_started_at = 0, time.time()

    def step(self, action: Any) -> OldStep:
        result = self.env.step(action)
        self._elapsed_steps += 1
        steps, seconds = self._max_episode_steps, self._max_episode_seconds
        if (steps is None or self._elapsed_steps < steps) and (
            seconds is None or time.time() - self._episode_started_at < seconds
        ):
            return result
        observation, reward, done, info = result
        if isinstance(info, dict):
            info = {**info, "TimeLimit.truncated": not done}
        return observation, reward, True, info

    def reset(self, **kwargs: Any) -> Any:
        self._elapsed_steps, self._episode_started_at = 0, time.time()
        return self.env.reset(**kwargs)
