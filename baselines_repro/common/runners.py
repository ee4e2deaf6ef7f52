"""The base of Baselines' rollout collectors."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.experience.rollout import Rollout, StepCollector
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.training.loop import EnvRunner

__all__ = ["AbstractEnvRunner"]


def _in_order(method: Callable[..., Any]) -> Callable[..., Any]:
    """A model's method as a function of observations, state and starts. Earlier models had other names for those."""
    parameters = inspect.signature(method).parameters
    if "S" in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return lambda obs, state, starts: method(obs, S=state, M=starts)
    return method


def _through(model: Any, name: str) -> Callable[..., Any]:
    """`_in_order` for whatever the model's method is at the time of each call."""
    latest: list[Any] = [None, None]

    def call(*inputs: Any) -> Any:
        if (method := getattr(model, name)) != latest[0]:
            latest[:] = method, _in_order(method)
        return latest[1](*inputs)

    return call


def _stepping(model: Any) -> StepCollector:
    """Collects through the model's own `step` and `value`."""
    return StepCollector(_through(model, "step"), _through(model, "value"), model.initial_state)


class AbstractEnvRunner(ABC):
    """Resets the environments. `obs`, `dones` and `states` are where the next rollout starts."""

    def __init__(self, *, env: Any, model: Any, nsteps: int) -> None:
        self.env = as_vec_env(env)
        self.model = model
        self.nsteps = nsteps
        self.nenv = self.env.num_envs
        self.batch_ob_shape = (self.nenv * nsteps, *(self.env.observation_space.shape or ()))
        self._env_runner = EnvRunner(self.env)
        self.obs = map_nest(np.array, self._env_runner.observations)
        self.dones = self._env_runner.starts
        self.states = model.initial_state
        self._uncounted: Nest = None

    @abstractmethod
    def run(self) -> Any: ...

    def _roll_out(self) -> Rollout:
        if self._uncounted is not None and hasattr(self.model, "_core"):  # The last rollout has been learnt from.
            self.model._core.count_observations(self._uncounted, getattr(self.model, "_ranks", Ranks()))
        env_runner, collector = self._env_runner, _stepping(self.model)
        env_runner.observations, env_runner.starts, collector.state = self.obs, self.dones, self.states
        env_runner.run(collector, self.nsteps)
        self.obs, self.dones, self.states = env_runner.observations, env_runner.starts, collector.state
        rollout = collector.finish(self.obs, self.dones)
        self._uncounted = rollout.observations
        return rollout
