"""Stable Baselines' SAC behind a `learn` function."""

from typing import Any

from gymnasium import Env

from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import originals
from baselines_repro.core.acting.noise import ActionNoise
from baselines_repro.core.algorithms import sac
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.default_graph import InDefaultGraph
from baselines_repro.stable_api.sac.sac import SAC

__all__ = ["Model", "learn"]


class Model(InDefaultGraph, SAC):
    """A SAC that is built in the default graph and session, and that has the `step` and `save` of Baselines' models."""


_network_settings = Model._network_settings


@with_saved_network
@described_by(sac.Config)
@originals.switches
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
    train_freq: int = 1,
    batch_size: int = 64,
    tau: float = 0.005,
    ent_coef: float | str = "auto",
    target_update_interval: int = 1,
    gradient_steps: int = 1,
    target_entropy: float | str = "auto",
    action_noise: ActionNoise | str | None = None,
    random_exploration: float = 0.0,
    rowwise_value_loss: bool = True,
    use_value_network: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    log_interval: int | None = 4,
    load_path: Location | None = None,
    callback: Callback = None,
    **network_kwargs: Any,
) -> Model:
    """Train with SAC in the default graph and session, and return the Model.

    network: This is "mlp", "cnn", or a policy class. `network_kwargs` are the policy's, such as `layers`.
    env: Training steps this one environment.
    total_timesteps: The run has this many steps. With 0 the model is only built.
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
        batch_size=batch_size,
        tau=tau,
        ent_coef=ent_coef,
        target_update_interval=target_update_interval,
        gradient_steps=gradient_steps,
        target_entropy=target_entropy,
        random_exploration=random_exploration,
        rowwise_value_loss=rowwise_value_loss,
        use_value_network=use_value_network,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
    )
    return model._load_and_learn(load_path, total_timesteps, callback, log_interval)
