"""One rollout at a time, for scripts that write their own training loop."""

from typing import Any

import numpy as np

from baselines_repro.common.runners import AbstractEnvRunner
from baselines_repro.core.experience.rollout import StepCollector

__all__ = ["Runner", "sf01"]


def _stepping(model: Any) -> StepCollector:
    """Collects through the model's own `step` and `value`."""
    return StepCollector(
        lambda obs, state, starts: model.step(obs, S=state, M=starts),
        lambda obs, state, starts: model.value(obs, S=state, M=starts),
        model.initial_state,
    )


class Runner(AbstractEnvRunner):
    def __init__(self, *, env: Any, model: Any, nsteps: int, gamma: float, lam: float) -> None:
        super().__init__(env=env, model=model, nsteps=nsteps)
        self.gamma, self.lam = gamma, lam

    def run(self) -> tuple[Any, ...]:
        """`(obs, returns, masks, actions, values, neglogpacs, states, epinfos)`, environment by environment."""
        stream, collector = self._stream, _stepping(self.model)
        stream.observations, stream.starts, collector.state = self.obs, self.dones, self.states
        stream.run(collector, self.nsteps)
        self.obs, self.dones, self.states = stream.observations, stream.starts, collector.state
        return *collector.finish(self.obs, self.dones).as_tuple(self.gamma, self.lam), stream.new_episodes


def sf01(arr: np.ndarray) -> np.ndarray:
    """[T, N, ...] -> [N * T, ...]."""
    return arr.swapaxes(0, 1).reshape(-1, *arr.shape[2:])
