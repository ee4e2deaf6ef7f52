"""One rollout at a time, for users' own `learn`, and for their own runners under ours."""

import copy
from typing import Any

from baselines_repro.common import runners
from baselines_repro.core.agents import on_policy
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Rollout, StepCollector
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.training.loop import EnvRunner, Loop
from baselines_repro.stable_api.common.callbacks import BaseCallback, _goes_on

__all__ = ["A2CRunner", "AbstractEnvRunner", "Runner"]

_OF_PPO2, _OF_A2C = ((*layout, "true_reward") for layout in (runners._OF_PPO2, runners._OF_A2C))


class AbstractEnvRunner(runners.AbstractEnvRunner):
    """A subclass writes `_run`, which finds the callback in `callback`, or as before release 2.10 `run` itself."""

    def __init__(self, env: VecEnv, model: Any, n_steps: int) -> None:
        super().__init__(env=env, model=model, nsteps=n_steps)
        self.n_steps, self.n_envs = n_steps, self.nenv
        self.callback: Any = None
        self.continue_training = True

    def _start(self) -> EnvRunner:
        """A model's `runner` goes on from where its `learn` left the environments."""
        latest = getattr(self.model, "_handed_to_runner", None)
        if latest is None or latest.env is not self.env:
            return super()._start()
        own = copy.copy(latest)
        own.episodes = copy.copy(latest.episodes)  # The model's loop is told of new ones with each rollout.
        return own

    def run(self, callback: BaseCallback | None = None) -> Any:
        self.callback, self.continue_training = callback, True
        return self._run()

    def _run(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method _run.")

    def _collect(self, names: tuple[str, ...], gamma: float, lam: float) -> tuple:
        """The named parts of a rollout, or None for each if the callback stops it."""
        env_runner, collector = self._env_runner, StepCollector(self.model.step, self.model.value, self.states)
        bootstrap = getattr(self.model, "bootstrap_time_limits", False)
        config = on_policy.Config(nsteps=self.n_steps, gamma=gamma, clip_actions=True, bootstrap_time_limits=bootstrap)
        stepper = on_policy.RolloutAgent(config, self.env, collector)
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

    def __init__(self, *, env: VecEnv, model: Any, n_steps: int, gamma: float, lam: float) -> None:
        super().__init__(env=env, model=model, n_steps=n_steps)
        self.gamma, self.lam = gamma, lam

    def _run(self) -> tuple:
        return self._collect(_OF_PPO2, self.gamma, self.lam)


class A2CRunner(AbstractEnvRunner):
    """It gives `(obs, states, returns, masks, actions, values, ep_infos, true_reward)`."""

    def __init__(self, env: VecEnv, model: Any, n_steps: int = 5, gamma: float = 0.99) -> None:
        super().__init__(env=env, model=model, n_steps=n_steps)
        self.gamma = gamma

    def _run(self) -> tuple:
        return self._collect(_OF_A2C, self.gamma, lam=1.0)


def by_runner(model: Any, callback: BaseCallback) -> Override:
    """Internal: the way through the model's `runner`, which counts the steps and calls the callback for each."""

    def collect(loop: Loop) -> Rollout:
        runner, steps_before = model.runner, model.num_timesteps
        if model.bootstrap_time_limits and not isinstance(runner, Runner | A2CRunner):
            raise UsageError(
                "bootstrap_time_limits cannot reach a runner of your own. Bootstrap there, and leave it out."
            )
        callback.update_locals({"runner": runner})
        parts = runner.run(callback)
        if not runner.continue_training:
            loop.stop()
            loop.env_runner.steps += model.num_timesteps - steps_before
        rollout = runners._given_rollout(parts, (_OF_PPO2, _OF_A2C), loop)
        callback.update_locals(dict(zip(_OF_PPO2 if len(parts) == len(_OF_PPO2) else _OF_A2C, parts, strict=True)))
        return rollout

    def is_needed() -> bool:
        is_patched = any(is_replaced(kind, "__init__", "run", "_run") for kind in (Runner, A2CRunner))
        return model._runner is not None or is_replaced(model, "_make_runner") or is_patched

    return Override(collect, is_needed)
