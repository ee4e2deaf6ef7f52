"""Internal: what all of Stable Baselines' models have in common: an environment, a private graph, parameters and files.

`base_class` is the public path.
"""

import contextlib
import os
import re
import warnings
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env
from numpy.typing import ArrayLike

from baselines_repro.core import settings as check
from baselines_repro.core.agents.starting import check_env
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.envs import wrapper_statistics
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import is_replaced
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.session import Session
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.saved.policy import EnvDescription
from baselines_repro.core.seeding import check_seed, set_global_seeds
from baselines_repro.core.spaces import as_gymnasium, check_spaces_fit
from baselines_repro.core.training.loop import EnvRunner
from baselines_repro.stable_api.common import model_files, own_files, policies, saving
from baselines_repro.stable_api.common.callbacks import BaseCallback, Callback, _as_callback
from baselines_repro.stable_api.common.cmd_util import make_vec_env
from baselines_repro.stable_api.common.evaluation import _are_fresh
from baselines_repro.stable_api.common.loading import loader
from baselines_repro.stable_api.common.own_models import ForOwnModels, _UnvecWrapper, file_name
from baselines_repro.stable_api.common.pretraining import pretrain
from baselines_repro.stable_api.common.vec_env import DummyVecEnv

GivenPolicy = type[policies.BasePolicy] | str | None  # A class or its name. `load` may have neither.
GivenEnv = Env | VecEnv | str | None

# Variables that come and go with a setting, which `load` may be asked to change.
_OF_A_SWITCH = re.compile(r"log_ent_coef|param_noise_|(perturbed|adaptive)_model/")
_OF_AN_OPTIMIZER = re.compile(r"/(Adam|RMSProp|ExponentialMovingAverage)|beta[12]_power|^KFAC/")

_UNWRAPPED = (
    "This model was trained behind VecNormalize, but its environment's observations are not normalised. "
    "Call set_env(VecNormalize(env)), which gets the model's statistics."
)


class _ParameterError(UsageError, RuntimeError, KeyError):
    """Stable Baselines raised these two for parameters that were missing or unknown, and scripts catch them."""

    __str__ = UsageError.__str__


def _monitored(env_id: str) -> Env:
    """The user did not ask for this monitor, so it refuses nothing that the task allows."""
    env = make_vec_env(env_id).envs[0]  # type: ignore[attr-defined]
    env.allow_late_steps = True
    return env


class BaseRLModel(ForOwnModels, ABC):
    """Settings are attributes. One that is assigned between two calls of `learn` takes effect in the second."""

    _algorithm: ClassVar[str] = ""  # as `run --alg` calls it; a user's own has none
    _saved_settings: ClassVar[tuple[str, ...]]
    _policy_base: ClassVar[type] = policies.BasePolicy
    _takes_own_graph: ClassVar[bool] = False  # whether `learn` can train what a user's `setup_model` builds
    device = "auto"
    _stock_policies: ClassVar[tuple[type, ...]]  # The classes by which a file can describe a policy.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if isinstance(load := vars(cls).get("load"), classmethod):
            cls.load = loader(load.__func__)  # type: ignore[method-assign, assignment]

    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        verbose: int = 0,
        requires_vec_env: bool = False,
        policy_base: type | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = None,
    ) -> None:
        self.policy: Any = (
            policies.get_policy_from_name(policy_base or self._policy_base, policy)
            if isinstance(policy, str)
            else policy
        )
        self.policy_kwargs = dict(policy_kwargs or {})
        self.verbose, self.seed, self.n_cpu_tf_sess = verbose, seed, n_cpu_tf_sess
        self._requires_vec_env, self._vectorize_action = requires_vec_env, False
        self.env: Any = None
        # What `env` was set to, what `get_env` returns, and the same as a batch.
        self._shown: Any = None
        self._given: Any = None
        self._batch: Any = None
        self._opened: Any = None
        self.observation_space: Any = None
        self.action_space: Any = None
        self.n_envs = 1
        self.num_timesteps = 0
        self.graph: Any = None
        self.sess: Any = None
        self.params: Any = None
        self._env_runner: EnvRunner | None = None
        self._known_weights: Weights | None = None
        self._env_description = EnvDescription()
        # The file of a model whose policy class was not given again, which can act but has no graph to train.
        self._file_without_policy: dict[str, Any] | None = None
        if env is not None:
            self.set_env(env)

    @abstractmethod
    def setup_model(self) -> None:
        """Build the graph and its session."""

    @abstractmethod
    def predict(
        self,
        observation: Nest,
        state: np.ndarray | None = None,
        mask: ArrayLike | None = None,
        deterministic: bool = False,
    ) -> Any: ...

    @abstractmethod
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int = 100,
        tb_log_name: str = "run",
        reset_num_timesteps: bool = True,
    ) -> Self: ...

    @abstractmethod
    def action_probability(
        self,
        observation: Nest,
        state: np.ndarray | None = None,
        mask: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        logp: bool = False,
    ) -> Any: ...

    @property
    def _venv(self) -> Any:
        """The environment as a batch."""
        if self.env is not None and self.env is not self._shown:  # A script has assigned it.
            self.set_env(self.env)
        return self._batch

    def get_env(self) -> Any:
        return self._given if self.env is self._shown else self.env

    def get_vec_normalize_env(self) -> Any:
        return find_normalizer(self._venv)

    def set_env(self, env: GivenEnv) -> None:
        """Train on this environment, id or batch from now on. Its spaces must be those that the model was made for."""
        if env is None and self.env is None:
            return
        if env is None:
            raise UsageError("set_env needs an environment.")
        if isinstance(env, str | _UnvecWrapper):
            env = _monitored(env) if isinstance(env, str) else env.venv
        given, env = env, as_vec_env(env, DummyVecEnv)
        if self._algorithm:
            check_env(env, self._algorithm)
        if self.observation_space is None:
            self.observation_space, self.action_space = map(as_gymnasium, (env.observation_space, env.action_space))
        check_spaces_fit(self, env, "this environment")
        self._env_description = self._describe_env(env)
        self._given, self._shown = self._views(given, env)
        self.env, self._batch, self.n_envs = self._shown, env, env.num_envs
        self._env_runner = self._runner = self.episode_reward = None
        self._vec_normalize_env, self._vectorize_action = find_normalizer(env), isinstance(self.env, _UnvecWrapper)

    def _describe_env(self, env: VecEnv) -> EnvDescription:
        """The statistics that it was trained with go to a fresh normaliser. Without one, the model keeps them."""
        before, normalizer = self._env_description, find_normalizer(env)
        described = before.describe()
        trained = None if before.normalizer and before.normalizer.is_fresh else described["normalizer"]
        of_wrappers = (described["task"] or {}).get("statistics")
        if of_wrappers and hasattr(env, "map_envs") and _are_fresh(wrapper_statistics.of_batch(env)):
            wrapper_statistics.restore_batch([of_wrappers] * env.num_envs, env)
        if trained and trained["norm_obs"] and not (normalizer and normalizer.norm_obs):
            warnings.warn(f"{_UNWRAPPED} Until then, predict needs normalised observations.", stacklevel=3)
            return EnvDescription(described["task"], loaded_statistics=trained)
        if trained and normalizer and normalizer.is_fresh:
            normalizer.continue_from(trained)
        return EnvDescription.of(env)

    def _views(self, given: Env | VecEnv, batch: VecEnv) -> tuple[Any, Any]:
        """What `get_env` and `env` give. A user's own `learn` steps `env` in the way that its class asked for."""
        if self._requires_vec_env:
            return batch, batch
        return given, _UnvecWrapper(batch) if given is batch and is_replaced(self, "learn") else given

    def set_random_seed(self, seed: int | None) -> None:
        """Seed the global generators, the graph, the environments and the action space."""
        if seed is None:
            return
        set_global_seeds(seed)
        if self.graph is not None:
            self.graph.seed = check_seed(seed)
        self.action_space.seed(check_seed(seed))
        if hasattr(self._venv, "seed"):
            with contextlib.suppress(NotImplementedError):  # A user's own batch may have no way to be seeded.
                self._venv.seed(check_seed(seed))

    def _open_session(self) -> None:
        threads = self.n_cpu_tf_sess and check.count("n_cpu_tf_sess", self.n_cpu_tf_sess)
        config = session_config(self.observation_space, device=self.device, threads=threads)
        self.graph = tf.Graph()
        self.sess = self._opened = Session(graph=self.graph, config=config)

    def _init_callback(self, callback: Callback) -> BaseCallback:
        callback = _as_callback(callback)
        callback.init_callback(self)
        return callback

    def _begin_learning(self, reset_num_timesteps: bool) -> EnvRunner:
        """The environments go on from where the last `learn` left them."""
        saving.refuse_missing(self)
        self._need_policy("trained")
        self._setup_learn()
        if self._venv is not None and self._env_description.loaded_statistics:
            raise UsageError(f"{_UNWRAPPED} To train without them, give its parameters to a new model.")
        if self.sess is None:
            self.setup_model()
        if self._opened is None and is_replaced(self, "setup_model") and not self._takes_own_graph:
            raise UsageError(
                f"{type(self).__name__}'s setup_model builds a graph of its own, which only the learn of PPO2, A2C "
                "and SAC can train. Give the class its own learn too, or call super().setup_model()."
            )
        self._init_num_timesteps(reset_num_timesteps)
        if self._env_runner is None or self._env_runner.env is not self._venv:
            self._env_runner, self._env_description = EnvRunner(self._venv), EnvDescription.of(self._venv)
            self.episode_reward = np.zeros(self.n_envs)
        self.ep_info_buf = self._env_runner.episodes
        return self._env_runner

    def _get_pretrain_placeholders(self) -> tuple[Any, Any]:
        """The observations' placeholder, and the likeliest action in the task's units for a Box, or else the logits."""
        raise UsageError(f"{type(self).__name__} cannot be pretrained.")

    def pretrain(
        self,
        dataset: Any,
        n_epochs: int = 10,
        learning_rate: float = 1e-4,
        adam_epsilon: float = 1e-8,
        val_interval: int | None = None,
    ) -> Self:
        """Clone the behaviour in an ExpertDataset. With `verbose`, it logs its losses every `val_interval` epochs."""
        pretrain(self, dataset, n_epochs, learning_rate, adam_epsilon, val_interval)
        return self

    def _need_policy(self, verb: str) -> None:
        """A model that acts with its file's graph needs its policy's class for anything more."""
        if not (file := self._file_without_policy):
            return
        stored = file["stable_api"]["policy"]
        if not (policy := saving.defined_policy(stored.get("class"), self._policy_base)):
            raise UsageError(
                f"This model's policy is your own code, which its file does not hold, so it cannot be {verb} as it is. "
                "Give that again: load(path, policy=YourPolicy), with policy_kwargs= if they have functions of yours."
            )
        self.policy, self.policy_kwargs = saving.restored_policy(stored, self._stock_policies, policy, None)
        self._file_without_policy = self._from_file = None
        self.setup_model()
        self._set_parameters(file["variables"], "The file")

    def get_parameter_list(self) -> list[Any]:
        return self.params

    def _refuse_if_unbuilt(self) -> None:
        if self.sess is None and not self._file_without_policy:
            raise UsageError("This model has not been built. Give it an environment, and call setup_model.")

    def _own_variables(self) -> dict[str, Any]:
        """All of them, by the names under which they are saved, with the parameters first."""
        every = (*self.get_parameter_list(), *self.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES))
        return {variable.name: variable for variable in every}

    def _weights(self) -> Weights:
        """The parameters, and any other variables of the network, such as running statistics."""
        self._need_policy("changed")
        self._refuse_if_unbuilt()
        variables = {name: own for name, own in self._own_variables().items() if not _OF_AN_OPTIMIZER.search(name)}
        known = self._known_weights
        if known is None or known.session is not self.sess or known.variables.keys() != variables.keys():
            known = self._known_weights = Weights(self.sess, variables)
        return known

    def get_parameters(self) -> OrderedDict[str, np.ndarray]:
        if self._file_without_policy:
            return OrderedDict(self._file_without_policy["variables"])
        return OrderedDict(self._weights().get())

    def load_parameters(
        self, load_path_or_dict: Location | Mapping[str, Any] | Sequence[Any], exact_match: bool = True
    ) -> None:
        """Set parameters from a file, by name or in order. Without `exact_match`, some may be left out."""
        weights = self._weights()
        if isinstance(load_path_or_dict, Mapping):
            values = dict(load_path_or_dict)
        elif isinstance(load_path_or_dict, list | tuple):
            values = dict(zip(weights.variables, load_path_or_dict, strict=False))
        else:
            values = model_files.read_parameters(self, load_path_or_dict)  # type: ignore[arg-type]
        if unknown := [name for name in values if name not in weights.variables]:
            raise _ParameterError(
                f"This model has no parameter {unknown[0]}. {suggestion(unknown[0], weights.variables)}"
            )
        if exact_match and (missing := [own.name for own in self.get_parameter_list() if own.name not in values]):
            raise _ParameterError(f"No value was given for {missing[0]}. To set only some, pass exact_match=False.")
        weights.set(values, source="What was given")

    def _describe_policy(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """How to act without the policy's code, and how to build it again if it is one of the stock ones."""
        raise NotImplementedError

    def save(self, save_path: Location, cloudpickle: bool = False) -> None:
        """A path with no ending gets ".zip", or with `cloudpickle` ".pkl". Either way the file holds no code."""
        if not self._algorithm:
            raise UsageError(f"{type(self).__name__} needs a save of its own, which can call _save_to_file.")
        if isinstance(save_path, str | os.PathLike):
            save_path = self._file_name(Path(save_path), cloudpickle)
        model_files.save(self, save_path)

    def _file_name(self, path: Path, cloudpickle: bool) -> Path:
        return file_name(path, cloudpickle)

    def _settings(self) -> dict[str, Any]:
        """As they are now, for a Config."""
        names = (*self._saved_settings, "compile_updates")
        return {name: self._setting(name) for name in names if hasattr(self, name)}

    def _setting(self, name: str) -> Any:
        return getattr(self, name)

    def _set_parameters(self, variables: Mapping[str, Any], source: Location) -> None:
        weights = self._weights()
        weights.refuse_leftovers(
            {name: own for name, own in variables.items() if not _OF_A_SWITCH.search(name)}, source
        )
        weights.set(variables, [name for name in weights.variables if not _OF_A_SWITCH.search(name)], source)

    @loader
    def load(
        cls, load_path: Location, env: GivenEnv = None, custom_objects: Mapping[str, Any] | None = None, **kwargs: Any
    ) -> Self:
        """Open one of our files, or one that Stable Baselines saved. No code from it runs.

        `custom_objects` and `kwargs` replace saved settings. A policy class of your own is given as `policy=`.
        """
        contents, changes = read_any(load_path), {**(custom_objects or {}), **kwargs}
        reader = model_files.from_contents if cls._algorithm and own_files.KEY not in contents else own_files.load
        return reader(cls, contents, load_path, env, changes)

    def _act_from_file(self, contents: dict[str, Any]) -> None:
        """Act with the file's own graph, and set `_file_without_policy`."""
        raise NotImplementedError
