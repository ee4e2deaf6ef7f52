"""One rollout at a time, for users' own `learn`, and for their own runners under ours."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from baselines_repro.common import runners
from baselines_repro.core.agents.on_policy import RolloutAgent
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector, GivenRollout, Rollout, StepCollector
from baselines_repro.core.nests import Nest
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.stable_api.common.callbacks import BaseCallback, _goes_on

__all__ = ["A2CRunner", "AbstractEnvRunner", "Runner"]

_OF_PPO2 = ("obs", "returns", "masks", "actions", "values", "neglogpacs", "states", "ep_infos", "true_reward")
_OF_A2C = ("obs", "states", "returns", "masks", "actions", "values", "ep_infos", "true_reward")


@dataclass
class _Stepper(RolloutAgent):
    config: Any
    env: Any
    collector: Collector


class AbstractEnvRunner(runners.AbstractEnvRunner):
    """A subclass writes `_run`, which finds the callback in `callback`, or as before release 2.10 `run` itself."""

    def __init__(self, env: Any, model: Any, n_steps: int) -> None:
        super().__init__(env=env, model=model, nsteps=n_steps)
        self.n_steps, self.n_envs = n_steps, self.nenv
        self.callback: Any = None
        self.continue_training = True

    def run(self, callback: BaseCallback | None = None) -> Any:
        self.callback, self.continue_training = callback, True
        return self._run()

    def _run(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method _run.")

    def _collect(self, names: tuple[str, ...], gamma: float, lam: float) -> tuple:
        """The named parts of a rollout, or None for each if the callback stops it."""
        env_runner, collector = self._env_runner, StepCollector(self.model.step, self.model.value, self.states)
        bootstrap = getattr(self.model, "bootstrap_time_limits", False)
        config = SimpleNamespace(clip_actions=True, bootstrap_time_limits=bootstrap, gamma=gamma)
        stepper = _Stepper(config, self.env, collector)
        env_runner.observations, env_runner.starts = self.obs, self.dones
        env_runner.begin(stepper, self.n_steps)
        for clipped_actions, step in env_runner.advance(stepper, self.n_steps):
            self.obs, self.dones, self.states = env_runner.observations, env_runner.starts, collector.state
            self.model.num_timesteps = getattr(self.model, "num_timesteps", 0) + self.n_envs
            if self.callback is not None:
                seen = ("obs", "rewards", "dones", "infos", "actions", "values", "neglogpacs", "clipped_actions")
                self.callback.update_locals(dict(zip(seen, (*step, *collector.latest(), clipped_actions), strict=True)))
                self.continue_training = _goes_on(self.callback.on_step())
            if not self.continue_training:
                return (None,) * len(names)
        parts = (
            *collector.finish(self.obs, self.dones).as_tuple(gamma, lam),
            env_runner.new_episodes,
            collector.earned,
        )
        return tuple(parts[_OF_PPO2.index(name)] for name in names)


class Runner(AbstractEnvRunner):
    """PPO2's. It gives `(obs, returns, masks, actions, values, neglogpacs, states, ep_infos, true_reward)`."""

    def __init__(self, *, env: Any, model: Any, n_steps: int, gamma: float, lam: float) -> None:
        super().__init__(env=env, model=model, n_steps=n_steps)
        self.gamma, self.lam = gamma, lam

    def _run(self) -> tuple:
        return self._collect(_OF_PPO2, self.gamma, self.lam)


class A2CRunner(AbstractEnvRunner):
    """It gives `(obs, states, returns, masks, actions, values, ep_infos, true_reward)`."""

    def __init__(self, env: Any, model: Any, n_steps: int = 5, gamma: float = 0.99) -> None:
        super().__init__(env=env, model=model, n_steps=n_steps)
        self.gamma = gamma

    def _run(self) -> tuple:
        return self._collect(_OF_A2C, self.gamma, lam=1.0)


class ByOwnRunner(Hook):
    """Internal: an agent whose rollouts come from a user's runner, which also counts the steps and tells the callback.

    It is the loop's agent and one of its hooks, and the collector of the agent that learns.
    """

    def __init__(self, agent: Any, runner: Any, callback: BaseCallback, seen: Mapping[str, Any]) -> None:
        if agent.config.bootstrap_time_limits and not isinstance(runner, Runner | A2CRunner):
            raise UsageError(
                "bootstrap_time_limits cannot reach a runner of your own. Bootstrap there, and leave it out."
            )
        self._agent, self._runner, self._callback, self._locals = agent, runner, callback, dict(seen)
        self.ranks, self.steps_per_update, self.update = agent.ranks, agent.steps_per_update, agent.update
        agent.collector = self

    def on_start(self, loop: Loop) -> None:
        self._loop = loop
        self._locals.update(runner=self._runner, n_updates=loop.total_updates, ep_info_buf=loop.env_runner.episodes)
        self._callback.on_training_start(self._locals, {})

    def begin(self, steps: int, num_envs: int) -> None:
        self._locals["update"] = self._loop.updates + 1
        self._callback.on_rollout_start()

    def collect_fast(self, env_runner: EnvRunner, steps: int) -> int:
        """Takes all the steps, which leaves the loop none."""
        parts = self._runner.run(self._callback)
        names = next((known for known in (_OF_PPO2, _OF_A2C) if len(known) == len(parts)), None)
        if names is None:
            raise UsageError("This runner's results are not those of PPO2's or A2C's. Give the class its own learn.")
        self._parts = dict(zip(names, parts, strict=True))
        self._locals |= self._parts
        self._callback.on_rollout_end()
        for episode in self._parts["ep_infos"] or ():
            env_runner.note_episode(episode)
        if not self._runner.continue_training:
            self._loop.stop()
        return self.steps_per_update

    def finish(self, observations: Nest, starts: np.ndarray) -> Rollout:
        arrays: Any = map(self._parts.get, ("obs", "masks", "actions", "returns", "values", "neglogpacs"))
        return GivenRollout(*arrays, np.zeros(len(starts)), starts, self._parts["states"])  # type: ignore[call-arg]

    def on_end(self, loop: Loop) -> None:
        self._callback.on_training_end()
