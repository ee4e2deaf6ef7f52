"""Stable Baselines' TD3 behind a `learn` function."""

from typing import Any

from gymnasium import Env

from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core.acting.noise import ActionNoise
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.default_graph import InDefaultGraph
from baselines_repro.stable_api.td3.td3 import TD3

__all__ = ["Model", "learn"]


class Model(InDefaultGraph, TD3):
    """A TD3 that is built in the default graph and session, and that has the `step` and `save` of Baselines' models."""


_network_settings = Model._network_settings


@with_saved_network
@described_by(ddpg.Config, ddpg.ModelConfig)
def learn(
    *,
    network: str | type = "mlp",
    env: Env | VecEnv,
    total_timesteps: float,
    seed: int | None = None,
    gamma: float = 0.99,
    learning_rate: Schedule = 3e-4,
    buffer_size: int = 50_000,
    learning_starts: int = 100,
    train_freq: int = 100,
    gradient_steps: int = 100,
    batch_size: int = 128,
    tau: float = 0.005,
    policy_delay: int = 2,
    action_noise: ActionNoise | str | None = None,
    target_policy_noise: float = 0.2,
    target_noise_clip: float = 0.5,
    random_exploration: float = 0.0,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    log_interval: int | None = 4,
    load_path: Location | None = None,
    callback: Callback = None,
    **network_kwargs: Any,
) -> Model:
    """Train with TD3 in the default graph and session, and return the Model.

    network: This is "mlp", "cnn", or a policy class. `network_kwargs` are the policy's, such as `layers`.
    env: Training steps this one environment.
    total_timesteps: The run has this many steps. With 0 the model is only built.
    learning_rate: Adam has this learning rate or schedule for the actor and the critics.
    action_noise: This noise is added to actions from -1 to 1. "normal_0.1" and "ou_0.5" name a kind and a deviation.
    log_interval: A row is logged once in every so many episodes, or with None never.
    load_path: Training starts from this file, which this function's model or the class saved.
    callback: It is called at every step, as by the class's `learn`.
    """
    model = Model._for_learn(
        learn,
        network,
        network_kwargs,
        env,
        seed,
        action_noise,
        gamma=gamma,
        learning_rate=learning_rate,
        buffer_size=buffer_size,
        learning_starts=learning_starts,
        train_freq=train_freq,
        gradient_steps=gradient_steps,
        batch_size=batch_size,
        tau=tau,
        policy_delay=policy_delay,
        target_policy_noise=target_policy_noise,
        target_noise_clip=target_noise_clip,
        random_exploration=random_exploration,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
    )
    return model._load_and_learn(load_path, total_timesteps, callback, log_interval)
