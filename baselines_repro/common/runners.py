"""The base of Baselines' rollout collectors."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import GivenRollout, Rollout, StepCollector
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.training.loop import EnvRunner, Loop

__all__ = ["AbstractEnvRunner"]

# What each runner returns.
_OF_PPO2 = ("obs", "returns", "masks", "actions", "values", "neglogpacs", "states", "ep_infos")
_OF_A2C = ("obs", "states", "returns", "masks", "actions", "values", "ep_infos")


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


def _given_rollout(parts: Sequence[Any], layouts: Sequence[Sequence[str]], loop: Loop) -> GivenRollout:
    """What a user's runner returned, in one of these layouts. The loop is told of its steps and episodes."""
    names = next((layout for layout in layouts if len(layout) == len(parts)), None)
    if names is None:
        raise UsageError("This runner's results are not those of PPO2's or A2C's. Write a learn of your own for it.")
    named, envs = dict(zip(names, parts, strict=True)), loop.env_runner.env.num_envs
    loop.env_runner.note_rollout(0 if loop.stopped else loop.batch_size, named["ep_infos"] or ())
    arrays: Any = map(named.get, ("obs", "masks", "actions", "returns", "values", "neglogpacs"))
    return GivenRollout(*arrays, np.zeros(envs), np.zeros(envs, bool), named["states"])  # type: ignore[call-arg]


def _runner_override(module: ModuleType, layout: Sequence[str], **arguments: Any) -> Override:
    """The way through an algorithm's `Runner`. Once that has taken a rollout, it takes all the later ones."""
    runner = functools.cache(lambda: module.Runner(**arguments))
    return Override(
        lambda loop: _given_rollout(runner().run(), [layout], loop),
        lambda: bool(runner.cache_info().currsize) or is_replaced(module.Runner, "__init__", "run"),
    )


class AbstractEnvRunner(ABC):
    """Resets the environments. `obs`, `dones` and `states` are where the next rollout starts."""

    def __init__(self, *, env: VecEnv, model: Any, nsteps: int) -> None:
        self.env = as_vec_env(env)
        self.model = model
        self.nsteps = nsteps
        self.nenv = self.env.num_envs
        self.batch_ob_shape = (self.nenv * nsteps, *(self.env.observation_space.shape or ()))
        self._env_runner = self._start()
        self.obs = map_nest(np.array, self._env_runner.observations)
        self.dones = self._env_runner.starts
        self.states = model.initial_state
        self._uncounted: Nest | None = None

    def _start(self) -> EnvRunner:
        return EnvRunner(self.env)

    @abstractmethod
    def run(self) -> Any: ...

    def _roll_out(self) -> Rollout:
        if self._uncounted is not None and hasattr(self.model, "actor_critic"):  # It has been learnt from by now.
            self.model.actor_critic.count_observations(self._uncounted, getattr(self.model, "_ranks", Ranks()))
        env_runner, collector = (
            self._env_runner,
            StepCollector(_through(self.model, "step"), _through(self.model, "value"), None),
        )
        env_runner.observations, env_runner.starts, collector.state = self.obs, self.dones, self.states
        env_runner.run(collector, self.nsteps)
        self.obs, self.dones, self.states = env_runner.observations, env_runner.starts, collector.state
        rollout = collector.finish(self.obs, self.dones)
        self._uncounted = rollout.observations
        return rollout
