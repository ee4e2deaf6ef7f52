"""Stable Baselines' SAC behind a `learn` function."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.starting import begin_run, check_env
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.checkpoints.variables import read_checkpoint
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.noise import NOISES
from baselines_repro.core.nests import Nest
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import free_scope, variables_under
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.spaces import as_batch
from baselines_repro.stable_api.sac.policies import CnnPolicy, MlpPolicy
from baselines_repro.stable_api.sac.sac import SAC

__all__ = ["Model", "learn"]

_NETWORKS = {"mlp": MlpPolicy, "cnn": CnnPolicy}


class Model(SAC):
    """A SAC that is built in the default graph and session, and that has the `step` and `save` of Baselines' models."""

    initial_state = None

    def _open_session(self) -> None:
        self.sess = self.sess or begin_run(self._venv, seed=None)
        self.graph = self.sess.graph

    def setup_model(self) -> None:
        self._open_session()
        with building(self.sess):
            self._scope = free_scope("sac") if variables_under("model") else ""  # The first keeps the original's names.
            self._first_variable = len(tf.global_variables())
            with tf.variable_scope(self._scope or tf.get_variable_scope()):
                super().setup_model()

    def _own_variables(self) -> dict[str, Any]:
        if getattr(self, "_variables_of", None) is not self._graph:
            made = self.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)[self._first_variable :]
            names = (variable.name.removeprefix(f"{self._scope}/") for variable in made)
            self._variables, self._variables_of = dict(zip(names, made, strict=True)), self._graph
        return self._variables

    def step(self, observation: Nest, deterministic: bool = False, **state: Any) -> tuple[np.ndarray, None, None, None]:
        """A batch of actions, for one observation or a batch."""
        batch = as_batch(self.observation_space, observation)[0]
        return self.predict(batch, deterministic=deterministic)[0], None, None, None

    def _file_name(self, path: Path, cloudpickle: bool) -> Path:
        return path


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
    rowwise_value_loss: bool = False,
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
    settings = {name: value for name, value in locals().items() if name in inspect.signature(SAC).parameters}
    steps = check.number("total_timesteps", total_timesteps, 0)
    if (known := _network_settings(network)) is not None:
        check.refuse_unknown(network_kwargs, known, "sac or of its network", inspect.signature(learn).parameters)
    venv = as_vec_env(env)
    check_env(venv, "sac")
    begin_run(venv, seed)
    settings |= {"env": venv, "seed": None, "action_noise": _noise(action_noise, venv.action_space.low.size)}
    model = Model(_policy(network), verbose=1, policy_kwargs=network_kwargs, **settings)
    if load_path is not None:
        variables, statistics = read_checkpoint(load_path, [])
        model._set_parameters(variables, load_path)
        model._surroundings.load_statistics(statistics, load_path)
    return model.learn(steps, callback, log_interval) if steps else model


def _policy(network: Any) -> Any:
    return network if isinstance(network, type) else _NETWORKS[check.one_of("SAC's network", network, _NETWORKS)]


def _noise(noise: Any, width: int) -> Any:
    if not isinstance(noise, str):
        return noise
    kind, _, deviation = noise.lower().partition("_")
    try:
        return NOISES[kind](np.zeros(width), np.full(width, check.number("Its deviation", float(deviation), 0)))
    except (KeyError, ValueError) as error:
        raise UsageError(f"action_noise is written as normal_0.1 or ou_0.5, not {noise!r}.") from error


def _network_settings(network: Any) -> dict[str, Any] | None:
    """What `network_kwargs` can be, with their defaults; None if anything."""
    return None if _policy(network) is network else {"layers": [64, 64], "layer_norm": False, "act_fun": "relu"}
