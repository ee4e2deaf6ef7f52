"""Training a Q-network against a target copy, whatever the loss."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Tensor, Variable

from baselines_repro.core.algorithms.dqn.actor import LiveQActor, placeholder_of
from baselines_repro.core.checkpoints.archive import Location, write_archive
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.networks.q_values import only_legal
from baselines_repro.core.runtime.step import TrainingStep
from baselines_repro.core.saved.restoring import restoring

Gradients = list[tuple[Tensor, Variable]]
MakeOptimizer = Callable[[], tf.train.Optimizer]


def clipped_gradients(
    optimizer: tf.train.Optimizer,
    loss: Tensor,
    variables: Sequence[Variable],
    limit: float | None,
    scale: Callable[[Variable], float] | None = None,
) -> Gradients:
    """Each variable's gradient, times its `scale`, and then clipped to the `limit` on its own."""

    def adjusted(gradient: Tensor, variable: Variable) -> Tensor:
        gradient, factor = tf.convert_to_tensor(gradient), scale(variable) if scale else 1
        gradient = gradient if factor == 1 else gradient * factor
        return gradient if limit is None else tf.clip_by_norm(gradient, limit)

    found = optimizer.compute_gradients(loss, var_list=[variable for variable in variables if variable.trainable])
    return [(adjusted(gradient, variable), variable) for gradient, variable in found if gradient is not None]


class Transitions:
    """Placeholders for a batch, and the Q-values of its next observations. The first observations are the actor's."""

    def __init__(self, actor: LiveQActor, double_q: bool) -> None:
        self.actions, self.taken = action_placeholder(actor.indices.space)
        self.rewards, self.dones, self.weights = (
            tf.placeholder(tf.float32, [None], name) for name in ("reward", "done", "weight")
        )
        self.next_input = actor.make_input("obs_tp1")
        # One network picks the next action, and the target values it (van Hasselt et al. 2016).
        self.next_values, self.target_variables = actor.build_copy(self.next_input, actor.scopes.target)
        self.next_ranking = (
            actor.build_copy(self.next_input, actor.scopes.online, True)[0] if double_q else self.next_values
        )
        # Where no action is legal, as at the end of a game, whichever is picked is worth nothing.
        after = placeholder_of(self.next_input)
        self.next_ranking = only_legal(self.next_ranking, after)
        self.next_values = only_legal(self.next_values, after, 0)


class QLearner:
    """`steps` are optimisers with their gradients, which are all taken first and then applied in order.

    `errors` give each step its priority. Build it in the actor's variable scope.
    """

    def __init__(
        self,
        actor: LiveQActor,
        batch: Transitions,
        errors: Tensor,
        loss: Tensor,
        steps: Sequence[tuple[tf.train.Optimizer, Gradients]],
    ) -> None:
        self.actor, self.batch, self.errors, self.loss, self.gradients = actor, batch, errors, loss, steps
        self.scalars: dict[str, Tensor] = {}  # The settings that are fed at each step, by their names in the Config.
        before = len(tf.global_variables())
        after: list = [errors, loss, *(gradient for _, pairs in steps for gradient, _ in pairs)]
        for optimizer, gradients in steps:
            with tf.control_dependencies(after):
                after = [optimizer.apply_gradients(gradients)]
        actor.more_variables += tf.global_variables()[before:]
        self.step = TrainingStep([errors, loss], after)
        pairs = zip(actor.online, batch.target_variables, strict=True)
        self._action_rows = (-1, *np.shape(actor.indices.sizes))
        self._update_target = tf.group([copy.assign(own) for own, copy in pairs])

    def plan(self, steps: float, wanted: bool | None) -> str:
        batch = self.batch
        observations = leaves((self.actor.input.placeholder, batch.next_input.placeholder))
        feeds = [*observations, batch.actions, batch.rewards, batch.dones, batch.weights, *self.scalars.values()]
        return self.step.plan(self.actor.find_session(), feeds, steps, wanted)

    def feed(
        self, obs_t: Nest, action: ArrayLike, reward: ArrayLike, obs_tp1: Nest, done: ArrayLike, weight: ArrayLike
    ) -> dict[Tensor, Any]:
        batch = self.batch
        return {
            **self.actor.input.make_feed_dict(obs_t),
            **batch.next_input.make_feed_dict(obs_tp1),
            batch.actions: np.asarray(action).reshape(self._action_rows),
            batch.rewards: np.asarray(reward).ravel(),
            batch.dones: np.asarray(done).ravel(),
            batch.weights: np.asarray(weight).ravel(),
        }

    def train(
        self, obs_t: Nest, action: ArrayLike, reward: ArrayLike, obs_tp1: Nest, done: ArrayLike, weight: ArrayLike
    ) -> np.ndarray:
        """One step on a batch. Returns the temporal-difference errors from before it."""
        feed = self.feed(obs_t, action, reward, obs_tp1, done, weight)
        sizes = {len(value) for value in feed.values()}
        if len(sizes) > 1:
            raise UsageError(f"The parts of a batch must have the same number of rows, not {sorted(sizes)}.")
        choices, taken = self.actor.indices.space, feed[self.batch.actions]
        if (taken < choices.start).any() or (taken >= choices.start + self.actor.indices.sizes).any():
            raise UsageError(f"The actions are from {taken.min()} to {taken.max()}, which are not all in {choices}.")
        return self.step.run(self.actor.find_session(), feed)[0]

    def update_target(self) -> None:
        """Copy the network to its target."""
        with self.step.compiling:
            self.actor.run({}, [], [self._update_target])

    def initialize(self) -> None:
        self.actor.weights.initialize()
        self.update_target()

    def load(self, source: Location) -> None:
        """Load one of our files or one of Baselines' checkpoints, and its statistics into the environment."""
        actor = self.actor
        names, save = list(actor.weights.variables), lambda file: write_archive(file, actor.contents())
        undo = functools.partial(actor.weights.set, actor.weights.get())
        with restoring(source, names, actor.env_description, save, undo) as variables:
            self._set(variables, source)

    def _set(self, variables: Mapping[str, np.ndarray], source: Location) -> None:
        actor, weights = self.actor, self.actor.weights
        if own := next((name.removesuffix("eps:0") for name in variables if name.endswith("/eps:0")), None):
            scope = actor.saved_name(actor.online[0]).partition(f"{actor.scopes.online}/")[0]
            if f"{scope}eps:0" not in variables:  # It was built under another scope.
                variables = {name.replace(own, scope): value for name, value in variables.items()}
        online = [actor.saved_name(variable) for variable in actor.online]
        of_network = {name: value for name, value in variables.items() if f"/{actor.scopes.online}/" in name}
        weights.refuse_leftovers(of_network, source)
        weights.set(variables, required=online, source=source)
        if actor.saved_name(self.batch.target_variables[0]) not in variables:
            self.update_target()

    def state_dict(self) -> dict[str, Any]:
        return {
            "variables": self.actor.weights.get(),
            "noise": self.actor.generator.bit_generator.state,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        weights = self.actor.weights
        weights.set(state["variables"], required=weights.variables)
        self.actor.indices.epsilon = math.nan  # So that the next step sets it.
        self.actor.generator.bit_generator.state = state["noise"]
