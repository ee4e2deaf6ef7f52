"""One rollout at a time, for scripts that write their own training loop."""

from typing import Any

from baselines_repro.common.runners import AbstractEnvRunner
from baselines_repro.core.envs.vector.base import VecEnv

__all__ = ["Runner"]


class Runner(AbstractEnvRunner):
    def __init__(self, env: VecEnv, model: Any, nsteps: int = 5, gamma: float = 0.99) -> None:
        super().__init__(env=env, model=model, nsteps=nsteps)
        self.gamma = gamma

    def run(self) -> tuple[Any, ...]:
        """`(obs, states, returns, masks, actions, values, epinfos)`, environment by environment."""
        obs, returns, masks, actions, values, _, states = self._roll_out().as_tuple(self.gamma, lam=1.0)
        return obs, states, returns, masks, actions, values, self._env_runner.new_episodes
