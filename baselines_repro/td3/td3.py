"""Stable Baselines' TD3 behind a `learn` function."""

from typing import Any

from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.schedules import Schedule
from baselines_repro.stable_api.common.default_graph import InDefaultGraph, learn_with
from baselines_repro.stable_api.td3.td3 import TD3

__all__ = ["Model", "learn"]


class Model(InDefaultGraph, TD3):
    """A TD3 that is built in the default graph and session, and that has the `step` and `save` of Baselines' models."""


_network_settings = Model._network_settings


@with_saved_network
def learn(
    *,
    network: Any = "mlp",
    env: Any,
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
    action_noise: Any = None,
    target_policy_noise: float = 0.2,
    target_noise_clip: float = 0.5,
    random_exploration: float = 0.0,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    log_interval: int | None = 4,
    load_path: Location | None = None,
    callback: Any = None,
    **network_kwargs: Any,
) -> Model:
    """Train with TD3 in the default graph and session, and return the Model. The settings are those of the class.

    network: "mlp", "cnn", or one of its policy classes. `network_kwargs` are the policy's, such as `layers`.
    total_timesteps: with 0 the model is only built.
    action_noise: a noise object, or such as "normal_0.1" or "ou_0.5" for that kind with that deviation.
    load_path: a file that this or the class saved, to start from.
    """
    return learn_with(Model, learn, locals())
