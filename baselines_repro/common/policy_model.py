"""Internal: what the models of PPO2, A2C, ACKTR, ACER and REINFORCE share, and the start of their `learn`."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.common.policies import _network_of, _refuse_unknown_settings
from baselines_repro.common.runners import _stepping, _through
from baselines_repro.core.agents.actor_critic import ActorCritic
from baselines_repro.core.agents.extras import Extras
from baselines_repro.core.agents.rollout_scorer import RolloutScorer
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.session import building, default_session
from baselines_repro.core.runtime.value_scale import in_true_units, is_statistic
from baselines_repro.core.runtime.weights import model_scope
from baselines_repro.core.saved.policy import EnvDescription, save_policy
from baselines_repro.core.saved.restoring import restoring
from baselines_repro.core.spaces import as_gymnasium


class PolicyModel:
    """Built in the default graph and session, with one copy of the policy for acting and one for training."""

    _algorithm: ClassVar[str]
    _env_description = EnvDescription()  # `learn` replaces it with its environment's.
    _extras = Extras()
    _read_scale: Callable[[], Any] | None = None

    @contextmanager
    def _building(self, observation_space: Any, action_space: Any) -> Iterator[None]:
        self._spaces = observation_space, action_space
        self.sess = default_session(observation_space=observation_space)
        with building(self.sess):
            yield

    def _build_policies(self, policy: Callable[..., Any], envs: int, rows: int, steps: int) -> dict[str, Any]:
        """Returns their variables. Training takes so many `rows`, in sequences of `steps`."""
        with model_scope(f"{self._algorithm}_model") as variables:
            self._scope = tf.get_variable_scope()
            self.act_model = self.step_model = policy(envs, 1, self.sess)
            self.train_model = policy(rows, steps, self.sess)
            network, action_space = _network_of(self.train_model), as_gymnasium(self._spaces[1])
            self._scorer = RolloutScorer(self.sess, network, action_space, self._extras)
        self._read_scale = self._scorer.read_scale
        self.initial_state = self.act_model.initial_state
        return variables

    def _initialize(self, variables: Mapping[str, Any], optimizer_variables: Mapping[str, Any]) -> None:
        acting = getattr(self.act_model, "_policy", None)
        self._core = ActorCritic(self.sess, _network_of(self.act_model), acting, variables, optimizer_variables)
        self._core.everything.initialize()

    def step(
        self, observation: Nest, *recurrent: Any, **extra_feed: Any
    ) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """Batches of actions, values, next states and negative log-probabilities, for one observation or a batch.

        A recurrent policy takes its state as `S` and the episode starts as `M`, by name or in that order.
        """
        return in_true_units(self.act_model.step, self._read_scale)(observation, *recurrent, **extra_feed)

    def value(self, ob: Nest, *recurrent: Any, **extra_feed: Any) -> np.ndarray:
        return in_true_units(self.act_model.value, self._read_scale)(ob, *recurrent, **extra_feed)

    def save(self, save_path: Location) -> None:
        """Save the weights, the optimiser, and the task and normaliser that `learn` was given."""
        variables, acting = self._core.everything.get(), self._core.acting
        save_policy(
            save_path, self._algorithm, self._env_description, *self._spaces, variables=variables, acting=acting
        )

    def load(self, load_path: Location) -> None:
        """Load one of our files or one of Baselines' checkpoints, and its statistics into the environment."""
        with restoring(load_path, list(self._core.weights.variables), self._env_description, self.save) as variables:
            self._set(variables, load_path)

    def _set(self, variables: Mapping[str, np.ndarray], source: Location) -> None:
        core = self._core
        core.everything.refuse_leftovers(variables, source)
        core.everything.set(variables, [name for name in core.weights.variables if not is_statistic(name)], source)


def fastest_collector(model: Any) -> Collector:
    return (
        model._core.collector(own_step(model), _through(model, "value"))
        if hasattr(model, "_core")
        else _stepping(model)
    )


def own_step(model: PolicyModel) -> Override:
    def is_overridden() -> bool:
        return is_replaced(model, "step", "value") or is_replaced(model.act_model, "step", "value")

    return Override(_through(model, "step"), is_overridden)


def prepare(
    algorithm: str,
    learn: Callable[..., Any],
    network: Any,
    network_kwargs: Mapping[str, Any],
    env: Any,
    seed: int | None,
    most_threads: int | None = None,
) -> Any:
    """Check what a `learn` was given, and seed. Returns the environment as a batch."""
    _refuse_unknown_settings(network, network_kwargs, inspect.signature(learn).parameters)
    venv = as_vec_env(env)
    check_env(venv, algorithm)
    begin_run(venv, seed, most_threads)
    return venv


def attach(model: Any, env: Any, load_path: Location | None) -> None:
    """Tell a new model its environment, and give it the weights to start from."""
    model._env_description = EnvDescription.of(env)
    if load_path is not None:
        model.load(load_path)
