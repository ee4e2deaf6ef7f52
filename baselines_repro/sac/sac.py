"""Stable Baselines' SAC behind a `learn` function."""

from typing import Any

from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import originals
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.schedules import Schedule
from baselines_repro.stable_api.common.default_graph import InDefaultGraph, learn_with
from baselines_repro.stable_api.sac.sac import SAC

__all__ = ["Model", "learn"]


class Model(InDefaultGraph, SAC):
    """A SAC that is built in the default graph and session, and that has the `step` and `save` of Baselines' models."""


_network_settings = Model._network_settings


@with_saved_network
@originals.switches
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
    train_freq: int = 1,
    batch_size: int = 64,
    tau: float = 0.005,
    ent_coef: float | str = "auto",
    target_update_interval: int = 1,
    gradient_steps: int = 1,
    target_entropy: float | str = "auto",
    action_noise: Any = None,
    random_exploration: float = 0.0,
    rowwise_value_loss: bool = True,
    use_value_network: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    log_interval: int | None = 4,
    load_path: Location | None = None,
    callback: Any = None,
    **network_kwargs: Any,
) -> Model:
    """Train with SAC in the default graph and session, and return the Model. The settings are those of the class.

    network: "mlp", "cnn", or one of its policy classes. `network_kwargs` are the policy's, such as `layers`.
    total_timesteps: with 0 the model is only built.
    action_noise: a noise object, or such as "normal_0.1" or "ou_0.5" for that kind with that deviation.
    load_path: a file that this or the class saved, to start from.
    """
    return learn_with(Model, learn, locals())
