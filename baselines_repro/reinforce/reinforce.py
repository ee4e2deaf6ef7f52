"""`reinforce.learn`: its arguments and log keys, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any

import tensorflow.compat.v1 as tf
from gymnasium import Env

from baselines_repro import logger
from baselines_repro.a2c.a2c import _AdvantageModel, _Shape
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.policies import build_policy
from baselines_repro.common.policy_model import attach, overrides_of, prepare
from baselines_repro.core import settings as check
from baselines_repro.core.algorithms import reinforce
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.registry import no_recurrence
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.hooks import Every
from baselines_repro.core.training.loop import EnvRunner, Loop

__all__ = ["Model", "learn"]


class Model(_AdvantageModel):
    _logged = ("policy_loss", "value_loss", "policy_entropy")

    def __init__(self, policy: Callable[..., Any], env: VecEnv, config: reinforce.Config) -> None:
        def any_rows(nbatch: int, nsteps: int, sess: tf.Session) -> Any:
            built = policy(None, None, sess)
            if built.initial_state is not None:
                raise no_recurrence("reinforce")
            return built

        super().__init__("reinforce", reinforce.Model, any_rows, (env.observation_space, env.action_space), 1, config)


@with_saved_network
@described_by(reinforce.Config)
def learn(
    *,
    network: str | Callable[..., Any],
    env: Env | VecEnv,
    total_timesteps: float,
    seed: int | None = None,
    episodes_per_update: int = 4,
    gamma: float = 0.99,
    lr: Schedule = 3e-3,
    lrschedule: _Shape = "linear",
    baseline: bool = True,
    standardize: bool = True,
    vf_coef: float = 0.5,
    ent_coef: float = 0.0,
    max_grad_norm: float | None = None,
    log_interval: int = 10,
    load_path: Location | None = None,
    bootstrap_time_limits: bool = False,
    **network_kwargs: Any,
) -> Model:
    """Train with REINFORCE and Adam in the default graph and session, and return the Model. Ranks share nothing.

    total_timesteps: the steps after the last whole batch of `episodes_per_update` are not learnt from.
    The others are as in `a2c.learn`.
    """
    config = reinforce.Config(
        nsteps=1,
        episodes_per_update=episodes_per_update,
        gamma=gamma,
        lr=lr,
        lrschedule=lrschedule,
        total_timesteps=total_timesteps,
        baseline=baseline,
        standardize=standardize,
        vf_coef=vf_coef,
        ent_coef=ent_coef,
        max_grad_norm=max_grad_norm,
        bootstrap_time_limits=bootstrap_time_limits,
    )
    log_interval = check.count("log_interval", log_interval)
    env = prepare("reinforce", learn, network, network_kwargs, env, seed)
    model = Model(build_policy(env, network, **network_kwargs), env, config)
    attach(model, env, load_path)
    agent = reinforce.Agent(config, model.actor_critic, model._model, env, overrides_of(model, model._train_override()))

    def log(loop: Loop, stats: Mapping[str, float]) -> None:
        if agent.has_just_trained and (agent.training_steps == 1 or agent.training_steps % log_interval == 0):
            model._log_row(loop, agent.training_steps, stats)

    if total_timesteps:
        Loop(EnvRunner(env), agent, int(total_timesteps), [Every(1, log)], model.save).run()
        if not agent.training_steps:
            logger.warn(
                f"The run ended before the {agent.config.episodes_per_update} episodes of one update had, so nothing "
                "was learnt. Give more steps, or lower episodes_per_update."
            )
    return model
