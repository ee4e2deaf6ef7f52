"""Internal: SAC and TD3 behind `learn` functions in the style of Baselines, which had neither."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env
from tensorflow import Variable

from baselines_repro.core import settings as check
from baselines_repro.core.acting.noise import ActionNoise, parse_noise
from baselines_repro.core.agents.continuous import action_box
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import free_scope, variables_under
from baselines_repro.core.saved.restoring import restoring
from baselines_repro.core.spaces import as_batch
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.continuous_model import ContinuousModel
from baselines_repro.stable_api.common.policies import get_policy_from_name

_NETWORKS = {"mlp": "MlpPolicy", "cnn": "CnnPolicy"}


class InDefaultGraph(ContinuousModel):
    """Put before a class, this builds it in the default graph and session, with the `step` of Baselines' models."""

    initial_state = None

    def _open_session(self) -> None:
        self.sess = self.sess or begin_run(self._venv, seed=None)
        self.graph = self.sess.graph

    def setup_model(self) -> None:
        self._open_session()
        with building(self.sess):
            # The first model in a graph keeps the original's names.
            self._scope = free_scope(self._algorithm) if variables_under("model") else ""
            self._first_variable = len(tf.global_variables())
            with tf.variable_scope(self._scope or tf.get_variable_scope()):
                super().setup_model()

    def _own_variables(self) -> dict[str, Variable]:
        if getattr(self, "_variables_of", None) is not self._model:
            made = self.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)[self._first_variable :]
            names = (variable.name.removeprefix(f"{self._scope}/") for variable in made)
            self._variables, self._variables_of = dict(zip(names, made, strict=True)), self._model
        return self._variables

    def step(
        self, observation: Nest, deterministic: bool = False, **state: object
    ) -> tuple[np.ndarray, None, None, None]:
        """A batch of actions, for one observation or a batch."""
        batch = as_batch(self.observation_space, observation)[0]
        return self.predict(batch, deterministic=deterministic)[0], None, None, None

    def _file_name(self, path: Path, cloudpickle: bool) -> Path:
        return path

    @classmethod
    def _policy_for(cls, network: str | type) -> type:
        if isinstance(network, type):
            return network
        name = check.one_of(f"{cls._algorithm.upper()}'s network", network, _NETWORKS)
        return get_policy_from_name(cls._policy_base, _NETWORKS[name])

    @classmethod
    def _network_settings(cls, network: str | type) -> dict[str, Any] | None:
        """What `network_kwargs` can be, with their defaults; None if anything."""
        stock = {"layers": [64, 64], "layer_norm": False, "act_fun": "relu", "encoders": None}
        return None if cls._policy_for(network) is network else stock

    @classmethod
    def _for_learn(
        cls,
        learn: Callable[..., object],
        network: str | type,
        network_kwargs: Mapping[str, Any],
        env: Env | VecEnv,
        seed: int | None,
        action_noise: ActionNoise | str | None,
        **settings: Any,
    ) -> Self:
        """The model that `learn` was asked for. `settings` are the class's own."""
        if (known := cls._network_settings(network)) is not None:
            owner = f"{cls._algorithm} or of its network"
            check.refuse_unknown(network_kwargs, known, owner, inspect.signature(learn).parameters)
        check_env(venv := as_vec_env(env), cls._algorithm)
        begin_run(venv, seed)
        noise = _noise(action_noise, action_box(venv).low.size) if isinstance(action_noise, str) else action_noise
        return cls(
            cls._policy_for(network), venv, verbose=1, policy_kwargs=network_kwargs, action_noise=noise, **settings
        )

    def _load_and_learn(
        self, load_path: Location | None, total_timesteps: float, callback: Callback, log_interval: int | None
    ) -> Self:
        steps = check.number("total_timesteps", total_timesteps, 0)
        if load_path is not None:
            with restoring(load_path, [], self._env_description, self.save) as variables:
                self._set_parameters(variables, load_path)
        return self.learn(steps, callback, log_interval) if steps else self


def _noise(noise: str, width: int) -> object:
    try:
        return parse_noise(noise, (width,))
    except ValueError as error:
        raise UsageError(f"action_noise is written as normal_0.1 or ou_0.5, not {noise!r}.") from error
