"""`stable_baselines.common.identity_env`: tasks that reward repeating the observation."""

from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.gym import spaces
from baselines_repro.legacy.gym.core import Env, OldStep

__all__ = ["IdentityEnv", "IdentityEnvBox", "IdentityEnvMultiBinary", "IdentityEnvMultiDiscrete"]


class IdentityEnv(Env):
    """Observations are drawn from `space`, or from Discrete(`dim`)."""

    def __init__(self, dim: int | None = None, space: Any = None, ep_length: int = 100) -> None:
        if dim is not None and space is not None:
            raise UsageError("IdentityEnv takes either dim or space, not both.")
        self.action_space = self.observation_space = spaces.Discrete(dim or 1) if space is None else space
        self.ep_length, self.num_resets = ep_length, -1
        self.reset()

    def reset(self) -> Any:
        self.current_step, self.num_resets = 0, self.num_resets + 1
        self._choose_next_state()
        return self.state

    def step(self, action: Any) -> OldStep:
        reward = self._get_reward(action)
        self._choose_next_state()
        self.current_step += 1
        return self.state, reward, self.current_step >= self.ep_length, {}

    def _choose_next_state(self) -> None:
        self.state = self.action_space.sample()

    def _get_reward(self, action: Any) -> int:
        return int(np.all(self.state == action))

    def render(self, mode: str = "human", close: bool = False) -> None:
        """There is nothing to show."""


class IdentityEnvBox(IdentityEnv):
    """An action within `eps` of the observation counts."""

    def __init__(self, low: float = -1, high: float = 1, eps: float = 0.05, ep_length: int = 100) -> None:
        super().__init__(space=spaces.Box(low, high, (1,)), ep_length=ep_length)
        self.eps = eps

    def _get_reward(self, action: Any) -> int:
        return int(np.all(np.abs(action - self.state) <= self.eps))


class IdentityEnvMultiDiscrete(IdentityEnv):
    def __init__(self, dim: int = 1, ep_length: int = 100) -> None:
        super().__init__(space=spaces.MultiDiscrete([dim, dim]), ep_length=ep_length)


class IdentityEnvMultiBinary(IdentityEnv):
    def __init__(self, dim: int = 1, ep_length: int = 100) -> None:
        super().__init__(space=spaces.MultiBinary(dim), ep_length=ep_length)
