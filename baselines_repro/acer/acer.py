"""Baselines' `acer.learn` and its Model: their arguments, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env, Space

from baselines_repro.a2c.a2c import _Shape
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.policies import _network_of, build_policy
from baselines_repro.common.policy_model import PolicyModel, attach, overrides_of, prepare, train
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.algorithms import acer
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.network import Network
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.session import building
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import check_long_enough

__all__ = ["Model", "learn"]


class Model(PolicyModel):
    """`policy` is from `build_policy` with `estimate_q=True`, so the values that `step` gives are Q-values."""

    def __init__(
        self,
        policy: Callable[..., Any],
        ob_space: Space,
        ac_space: Space,
        nenvs: int,
        nsteps: int,
        ent_coef: float,
        q_coef: float,
        gamma: float,
        max_grad_norm: float | None,
        lr: Schedule,
        rprop_alpha: float,
        rprop_epsilon: float,
        total_timesteps: float,
        lrschedule: _Shape,
        c: float,
        trust_region: bool,
        alpha: float,
        delta: float,
        **more: Any,
    ) -> None:
        config = acer.Config(
            nsteps=nsteps,
            gamma=gamma,
            ent_coef=ent_coef,
            q_coef=q_coef,
            max_grad_norm=max_grad_norm,
            lr=lr,
            lrschedule=lrschedule,
            total_timesteps=total_timesteps,
            rms_decay=rprop_alpha,
            rms_epsilon=rprop_epsilon,
            c=c,
            trust_region=trust_region,
            average_decay=alpha,
            delta=delta,
            **more,
        )
        rows, steps = nenvs * (config.nsteps + 1), config.nsteps + 1

        def rebuild(getter: Callable[..., Any]) -> Network:
            with tf.variable_scope(self._scope, reuse=True, custom_getter=getter):
                return _network_of(policy(rows, steps, self.sess))

        super().__init__("acer", policy, ob_space, ac_space, nenvs, rows, steps)
        if not hasattr(self.train_model, "q"):
            raise UsageError("ACER needs Q-values. Make its policy with build_policy(..., estimate_q=True).")
        with building(self.sess):
            self._model = acer.Model(self.actor_critic.graph, self.train_model.q, config, rebuild)
        self.actor_critic.add_variables(self._model.slots)
        self._model.start_averages()

    def train(
        self,
        obs: Nest,
        actions: np.ndarray,
        rewards: np.ndarray,
        dones: np.ndarray,
        mus: np.ndarray,
        states: np.ndarray | None,
        masks: np.ndarray,
        steps: int,
    ) -> tuple[list[str], list[float]]:
        """One step. `obs` and `masks` have nsteps + 1 rows for each environment. Gives statistics' names and values."""
        stats = self._model.train(obs, actions, rewards, dones, mus, states, masks, steps)
        return list(stats), list(stats.values())

    def _set(self, variables: Mapping[str, np.ndarray], source: Location) -> None:
        super()._set(variables, source)
        if any("/ExponentialMovingAverage" in name and name not in variables for name in self._model.slots):
            self._model.start_averages()


@with_saved_network
@described_by(acer.Config, alpha="average_decay", rprop_alpha="rms_decay", rprop_epsilon="rms_epsilon")
@originals.switches
def learn(
    network: str | Callable[..., Any],
    env: Env | VecEnv,
    seed: int | None = None,
    nsteps: int = 20,
    total_timesteps: float = 80_000_000,
    q_coef: float = 0.5,
    ent_coef: float = 0.01,
    max_grad_norm: float | None = 10,
    lr: Schedule = 7e-4,
    lrschedule: _Shape = "linear",
    rprop_epsilon: float = 1e-5,
    rprop_alpha: float = 0.99,
    gamma: float = 0.99,
    log_interval: int = 100,
    buffer_size: int = 50_000,
    replay_ratio: float = 4,
    replay_start: int = 10_000,
    c: float = 10.0,
    trust_region: bool = True,
    alpha: float = 0.99,
    delta: float = 1,
    load_path: Location | None = None,
    *,
    true_states: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    **network_kwargs: Any,
) -> Model:
    """Train with ACER in the default graph and session, and return the Model. Ranks share nothing.

    total_timesteps: rounded up to whole rollouts.
    The others are as in `a2c.learn`.
    """
    env = prepare("acer", learn, network, network_kwargs, env, seed)
    log_interval = check.interval("log_interval", log_interval)
    model = Model(
        build_policy(env, network, estimate_q=True, **network_kwargs),
        *(env.observation_space, env.action_space, env.num_envs, nsteps, ent_coef, q_coef, gamma, max_grad_norm, lr),
        *(rprop_alpha, rprop_epsilon, total_timesteps, lrschedule, c, trust_region, alpha, delta),
        buffer_size=buffer_size,
        replay_ratio=replay_ratio,
        replay_start=replay_start,
        true_states=true_states,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
    )
    attach(model, env, load_path)
    config = model._model.config
    check_long_enough(total_timesteps, env.num_envs * config.nsteps)
    own = Override(lambda *batch: dict(zip(*model.train(*batch), strict=True)), lambda: is_replaced(model, "train"))
    agent = acer.Agent(model.actor_critic, model.act_model.q, model._model, env, overrides_of(model, own))
    train(model, agent, config.updates(total_timesteps, env.num_envs), [acer.Log(agent, log_interval)])
    return model
