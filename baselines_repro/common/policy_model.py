"""What the models of PPO2, A2C, ACKTR, ACER and REINFORCE share, and the steps of their `learn` functions."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env, Space

from baselines_repro.common.policies import _network_of, _refuse_unknown_settings
from baselines_repro.common.runners import _through
from baselines_repro.core.agents.actor_critic import ActorCritic, PolicyGraph
from baselines_repro.core.agents.on_policy import Overrides, RolloutAgent
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.session import building, default_session
from baselines_repro.core.runtime.value_scale import ValueScale, in_true_units, is_statistic
from baselines_repro.core.runtime.weights import model_scope
from baselines_repro.core.saved.policy import EnvDescription, save_policy
from baselines_repro.core.saved.restoring import restoring
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training.hooks import AnnouncePlan
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop

__all__ = ["PolicyModel", "attach", "overrides_of", "prepare", "train"]


class PolicyModel:
    """A policy in the default graph and session, which can act, save and load. An algorithm adds a loss to it.

    `policy` is from `build_policy`. It is built once to act in `envs` environments, and once to train on batches of
    so many `rows`, which a recurrent one takes as sequences of so many `steps`. `actor_critic.graph` is the second.
    """

    _env_description = EnvDescription()  # `attach` replaces it.

    def __init__(
        self,
        algorithm: str,
        policy: Callable[..., Any],
        observation_space: Space,
        action_space: Space,
        envs: int,
        rows: int | None = None,
        steps: int = 1,
        normalize_values: bool = False,
    ) -> None:
        self._algorithm, self._spaces = algorithm, (observation_space, action_space)
        self.sess = default_session(observation_space=observation_space)
        with building(self.sess), model_scope(f"{algorithm}_model") as variables:
            self._scope = tf.get_variable_scope()
            self.act_model = self.step_model = policy(envs, 1, self.sess)
            self.train_model = policy(rows, steps, self.sess)
            scale = ValueScale(self.sess) if normalize_values else None
        self._read_scale, self.initial_state = scale.get if scale else None, self.act_model.initial_state
        graph = PolicyGraph(self.sess, _network_of(self.train_model), as_gymnasium(action_space), variables)
        acting = getattr(self.act_model, "_policy", None)
        self.actor_critic = ActorCritic(graph, _network_of(self.act_model), acting, scale)
        self.actor_critic.weights.initialize()

    def step(
        self, observation: Nest, *recurrent: np.ndarray | None, **extra_feed: Any
    ) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """Batches of actions, values, next states and negative log-probabilities, for one observation or a batch.

        A recurrent policy takes its state as `S` and the episode starts as `M`, by name or in that order.
        """
        return in_true_units(self.act_model.step, self._read_scale)(observation, *recurrent, **extra_feed)

    def value(self, ob: Nest, *recurrent: np.ndarray | None, **extra_feed: Any) -> np.ndarray:
        return in_true_units(self.act_model.value, self._read_scale)(ob, *recurrent, **extra_feed)

    def save(self, save_path: Location) -> None:
        """Save the weights, the optimiser, and the task and normaliser that `learn` was given."""
        variables, acting = self.actor_critic.everything.get(), self.actor_critic.acting
        save_policy(
            save_path, self._algorithm, self._env_description, *self._spaces, variables=variables, acting=acting
        )

    def load(self, load_path: Location) -> None:
        """Load one of our files or one of Baselines' checkpoints, and its statistics into the environment."""
        core = self.actor_critic
        undo = functools.partial(core.everything.set, core.everything.get())
        with restoring(load_path, list(core.weights.variables), self._env_description, self.save, undo) as variables:
            self._set(variables, load_path)

    def _set(self, variables: Mapping[str, np.ndarray], source: Location) -> None:
        core = self.actor_critic
        core.everything.refuse_leftovers(variables, source)
        core.everything.set(variables, [name for name in core.weights.variables if not is_statistic(name)], source)


def overrides_of(model: Any, train: Override | None = None, runner: Override | None = None) -> Overrides:
    """The ways through the `step` and `value` of a model, which may be all the user's own."""

    def is_overridden() -> bool:
        return is_replaced(model, "step", "value") or is_replaced(model.act_model, "step", "value")

    step = Override(_through(model, "step"), is_overridden)
    return Overrides(step, _through(model, "value"), model.initial_state, train, runner)


def prepare(
    algorithm: str,
    learn: Callable[..., Any],
    network: str | Callable[..., Any],
    network_kwargs: Mapping[str, Any],
    env: Env | VecEnv,
    seed: int | None,
    most_threads: int | None = None,
) -> VecEnv:
    """Check what a `learn` was given, and seed. Returns the environment as a batch."""
    _refuse_unknown_settings(network, network_kwargs, inspect.signature(learn).parameters)
    venv = as_vec_env(env)
    check_env(venv, algorithm)
    begin_run(venv, seed, most_threads)
    return venv


def attach(model: Any, env: VecEnv, load_path: Location | None) -> None:
    """Tell a new model its environment, and give it the weights to start from."""
    model._env_description = EnvDescription.of(env)
    if load_path is not None:
        model.load(load_path)


def train(model: Any, agent: RolloutAgent, updates: int, hooks: Sequence[Hook] = ()) -> None:
    """Make so many updates, each after a rollout."""
    if updates:
        plan = AnnouncePlan(f"Updates are {agent.prepare(updates)}.")
        Loop(EnvRunner(agent.env), agent, updates, [plan, *hooks], getattr(model, "save", None)).run()
