"""One rollout at a time, for scripts that write their own training loop."""

from typing import Any

import numpy as np

from baselines_repro.common.runners import AbstractEnvRunner
from baselines_repro.core.envs.vector.base import VecEnv

__all__ = ["Runner", "sf01"]


class Runner(AbstractEnvRunner):
    def __init__(self, *, env: VecEnv, model: Any, nsteps: int, gamma: float, lam: float) -> None:
        super().__init__(env=env, model=model, nsteps=nsteps)
        self.gamma, self.lam = gamma, lam

    def run(self) -> tuple[Any, ...]:
        """`(obs, returns, masks, actions, values, neglogpacs, states, epinfos)`, environment by environment."""
        return *self._roll_out().as_tuple(self.gamma, self.lam), self._env_runner.new_episodes


def sf01(arr: np.ndarray) -> np.ndarray:
    """[T, N, ...] -> [N * T, ...]."""
    return arr.swapaxes(0, 1).reshape(-1, *arr.shape[2:])
