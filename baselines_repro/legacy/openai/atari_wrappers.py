"""The wrappers of DQN's first release, later called `atari_wrappers_deprecated`."""

import time
from typing import Any

import numpy as np

from baselines_repro.core.envs.adapter import Reset, Step, Wrapper
from baselines_repro.core.envs.wrappers import atari

__all__ = ["ProcessFrame84", "wrap_dqn"]


class ProcessFrame84(atari.WarpFrame):
    """Grey frames of 110 by 84, without the score at the top and the border at the bottom."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._size, self.settings = (84, 110), {}

    def observation(self, obs: Any) -> np.ndarray:
        return super().observation(obs)[18:102]


def wrap_dqn(env: Any) -> Any:
    """All of the preprocessing, for a game that skips no frames."""
    env = atari.MaxAndSkipEnv(atari.NoopResetEnv(atari.EpisodicLifeEnv(env)))
    if "FIRE" in env.unwrapped.get_action_meanings():
        env = atari.FireResetEnv(env)
    return atari.ClipRewardEnv(atari.FrameStack(ProcessFrame84(env), 4))


class SimpleMonitor(Wrapper):
    """Puts the number of `steps` so far, and the episodes' `rewards`, in each `info`. An episode counts when reset."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._rewards: list[float] = []
        self.set_state({"episode_data": {"episode_rewards": [], "episode_lengths": [], "episode_end_times": []}})

    def _reset(self, **kwargs: Any) -> Reset:
        if self._rewards:
            self._episodes["episode_rewards"].append(sum(self._rewards))
            self._episodes["episode_lengths"].append(len(self._rewards))
            self._episodes["episode_end_times"].append(time.time() - self._started)
        self._rewards = []
        return super()._reset(**kwargs)

    def _step(self, action: Any) -> Step:
        result = super()._step(action)
        self._rewards.append(result[1])
        self._total_steps += 1
        result[4].update(steps=self._total_steps, rewards=self._episodes["episode_rewards"])
        return result

    def get_state(self) -> dict[str, Any]:
        return {"env_id": getattr(self.spec, "id", None), "episode_data": self._episodes}

    def set_state(self, state: dict[str, Any]) -> None:
        self._episodes = state["episode_data"]
        self._total_steps = sum(self._episodes["episode_lengths"])
        self._started = time.time() - max(self._episodes["episode_end_times"], default=0)
