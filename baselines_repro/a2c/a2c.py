"""Baselines' `a2c.learn` and its Model: their arguments and log keys, translated for the core."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Env, Space

from baselines_repro import logger
from baselines_repro.a2c.runner import Runner
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.policies import build_policy
from baselines_repro.common.policy_model import PolicyModel, attach, overrides_of, prepare, train
from baselines_repro.common.runners import _OF_A2C, _runner_override
from baselines_repro.core import settings as check
from baselines_repro.core.agents.extras import Extras, with_extras
from baselines_repro.core.agents.on_policy import ROLLOUT_STATS
from baselines_repro.core.algorithms import a2c
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.session import building
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.hooks import Every
from baselines_repro.core.training.loop import Hook, Loop

__all__ = ["Model", "Runner", "learn"]

_Shape = str | Callable[[float], float]


class _AdvantageModel(PolicyModel):
    """A2C's model, whatever its optimiser."""

    _logged: Sequence[str] = ("policy_entropy", "value_loss", *ROLLOUT_STATS)

    def __init__(
        self,
        algorithm: str,
        kind: type[a2c.Model],
        policy: Callable[..., Any],
        spaces: tuple[Space, Space],
        envs: int,
        config: a2c.Config,
    ) -> None:
        rows = (envs + config.extras.num_virtual_goals) * config.nsteps
        super().__init__(algorithm, policy, *spaces, envs, rows, config.nsteps, config.extras.normalize_values)
        with building(self.sess):
            self._model = kind(self.actor_critic.graph, config)
        self.actor_critic.add_variables(self._model.slots)

    def train(
        self,
        obs: Nest,
        states: np.ndarray | None,
        rewards: np.ndarray,
        masks: np.ndarray,
        actions: np.ndarray,
        values: np.ndarray,
    ) -> tuple[float, ...]:
        """One step towards the returns in `rewards`. Gives the policy loss, value loss and entropy from before it."""
        return tuple(self._model.train(obs, states, rewards, masks, actions, values).values())

    def _train_override(self) -> Override:
        def train_batch(*batch: Any) -> dict[str, float]:
            return dict(zip(self._model.stats, map(float, self.train(*batch) or ()), strict=False))

        return Override(train_batch, lambda: is_replaced(self, "train"))

    def _learn(self, env: VecEnv, log_interval: int, hooks: Sequence[Hook] = ()) -> None:
        config, log = self._model.config, Every(check.interval("log_interval", log_interval), self._log)
        arguments = {"env": env, "model": self, "nsteps": config.nsteps, "gamma": config.gamma}
        overrides = overrides_of(
            self, self._train_override(), _runner_override(sys.modules[__name__], _OF_A2C, **arguments)
        )
        if updates := whole_updates(config.total_timesteps, env.num_envs * config.nsteps):
            train(self, a2c.Agent(self.actor_critic, self._model, env, overrides), updates, [log, *hooks])

    def _log(self, loop: Loop, stats: Mapping[str, float]) -> None:
        self._log_row(loop, loop.updates, stats)

    def _log_row(self, loop: Loop, updates: int, stats: Mapping[str, float]) -> None:
        env_runner, steps = loop.env_runner, loop.env_runner.steps
        logger.logkvs({"nupdates": updates, "total_timesteps": steps, "fps": int(steps / loop.elapsed)})
        logger.logkvs({name: stats[name] for name in self._logged if name in stats})
        logger.logkvs({"eprewmean": env_runner.recent_mean("r"), "eplenmean": env_runner.recent_mean("l")})
        logger.dumpkvs()


class Model(_AdvantageModel):
    def __init__(
        self,
        policy: Callable[..., Any],
        env: VecEnv,
        nsteps: int,
        ent_coef: float = 0.01,
        vf_coef: float = 0.5,
        max_grad_norm: float | None = 0.5,
        lr: Schedule = 7e-4,
        alpha: float = 0.99,
        epsilon: float = 1e-5,
        total_timesteps: float = 80_000_000,
        lrschedule: _Shape = "linear",
        *,
        gamma: float = 0.99,
        **more: Any,
    ) -> None:
        config = a2c.Config(
            nsteps=nsteps,
            gamma=gamma,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
            lr=lr,
            lrschedule=lrschedule,
            total_timesteps=total_timesteps,
            rms_decay=alpha,
            rms_epsilon=epsilon,
            **more,
        )
        super().__init__("a2c", a2c.Model, policy, (env.observation_space, env.action_space), env.num_envs, config)


@with_saved_network
@described_by(a2c.Config, Extras, alpha="rms_decay", epsilon="rms_epsilon")
@with_extras
def learn(
    network: str | Callable[..., Any],
    env: Env | VecEnv,
    seed: int | None = None,
    nsteps: int = 5,
    total_timesteps: float = 80_000_000,
    vf_coef: float = 0.5,
    ent_coef: float = 0.01,
    max_grad_norm: float | None = 0.5,
    lr: Schedule = 7e-4,
    lrschedule: _Shape = "linear",
    epsilon: float = 1e-5,
    alpha: float = 0.99,
    gamma: float = 0.99,
    log_interval: int = 100,
    load_path: Location | None = None,
    *,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    **network_kwargs: Any,
) -> Model:
    """Train with A2C in the default graph and session, and return the Model. Ranks share nothing.

    total_timesteps: rounded down to whole updates.
    The others are as in `ppo2.learn`.
    """
    extras = Extras.take(network_kwargs)
    env = prepare("a2c", learn, network, network_kwargs, env, seed)
    model = Model(
        build_policy(env, network, **network_kwargs),
        env,
        *(nsteps, ent_coef, vf_coef, max_grad_norm, lr, alpha, epsilon, total_timesteps, lrschedule),
        gamma=gamma,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
        extras=extras,
    )
    attach(model, env, load_path)
    model._learn(env, log_interval)
    return model
