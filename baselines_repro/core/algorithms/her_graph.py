"""The networks of Baselines' HER on DDPG's losses: goals as inputs, running statistics, and cloning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.algorithms.ddpg.model import DdpgGraph, Loss, Networks
from baselines_repro.core.algorithms.ddpg.return_scale import within
from baselines_repro.core.envs.goals import KEYS
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.networks.layers import LAYERS_NAMES, glorot_dense
from baselines_repro.core.runtime.session import building, calls_of
from baselines_repro.core.runtime.weights import Weights, model_scope
from baselines_repro.core.saved.graphs import describe_graph

_NO_NOISE = 1e-30  # A deviation that still has a logarithm.
_RANGE = "action_range"  # It is saved among the variables.


@dataclass(frozen=True, kw_only=True)
class Design:
    layers: int  # hidden ones, in the actor and in the critic
    hidden: int  # units in each
    max_u: float | None  # actions are from minus this to this, or with None between the task's bounds
    relative_goals: bool  # whether the networks see the desired goal minus the achieved one
    clip_obs: float  # before normalising
    norm_eps: float  # the least deviation
    norm_clip: float  # after normalising

    def __post_init__(self) -> None:
        for name, least in (("layers", 0), ("hidden", 1)):
            object.__setattr__(self, name, check.count(name, getattr(self, name), least))
        for name in ("clip_obs", "norm_eps", "norm_clip", *(() if self.max_u is None else ["max_u"])):
            if check.number(name, getattr(self, name), 0) == 0:
                raise UsageError(f"{name} must be above 0.")
        check.switch("relative_goals", self.relative_goals)


class Cloning(NamedTuple):
    """The actor also imitates the last `rows` of each batch (Nair et al. 2018, eqs. 6 to 8)."""

    rows: int
    q_filter: bool  # whether only where the critic prefers the action shown to the actor's
    primary_weight: float
    cloning_weight: float


class _CloningGraph(DdpgGraph):
    def __init__(self, cloning: Cloning, max_u: float, *arguments: Any, **settings: Any) -> None:
        self._cloning, self._max_u = cloning, max_u
        super().__init__(*arguments, **settings)

    def _gradients(self, loss: Tensor, variables: Sequence[Any]) -> list[tuple[Tensor, Any]]:
        if variables is self.actor_variables:
            rows, q_filter, primary_weight, cloning_weight = self._cloning
            squares = tf.square(self._max_u * (self.policy - self.actions))
            if q_filter:
                squares *= tf.cast(self.q > self.q_of_policy, tf.float32)
            loss = primary_weight * loss + cloning_weight * tf.reduce_sum(squares[-rows:])
        return super()._gradients(loss, variables)


class _Statistics:
    """A running mean and deviation. It starts with one sample of 0, and counts the ranks' mean batch as one batch."""

    def __init__(self, scope: str, size: int, design: Design) -> None:
        self._design = design
        firsts = {"sum": 0.0, "sumsq": 0.0, "count": 1.0, "mean": 0.0, "std": 1.0}
        with tf.variable_scope(scope):
            self.variables = {
                name: tf.get_variable(
                    name, [1 if name == "count" else size], initializer=tf.constant_initializer(first), trainable=False
                )
                for name, first in firsts.items()
            }

    def normalize(self, x: Tensor) -> Tensor:
        limit = float(self._design.norm_clip)
        return within((x - self.variables["mean"]) / self.variables["std"], (-limit, limit))

    def add(self, rows: np.ndarray, ranks: Ranks, session: Any) -> None:
        own = np.concatenate([rows.sum(axis=0), np.square(rows).sum(axis=0), [len(rows)]], dtype=np.float32)
        more = np.split(ranks.average(own), [rows.shape[1], 2 * rows.shape[1]])
        variables = list(self.variables.values())
        total, squares, count = map(np.add, session.run(variables[:3]), more)
        mean = total / count
        std = np.sqrt(np.maximum(self._design.norm_eps**2, squares / count - mean**2))
        setters, values = [variable.initializer for variable in variables], (total, squares, count, mean, std)
        session.run(setters, {setter.inputs[1]: value for setter, value in zip(setters, values, strict=True)})


class GoalLearner:
    """The graph in its session, started alike on every rank. Actions here are from -1 to 1."""

    def __init__(
        self, session: Any, env: Any, design: Design, loss: Loss, cloning: Cloning | None, ranks: Ranks, scope: str
    ) -> None:
        self.session, self.design, self._action_space = session, design, env.action_space
        bounds = (-design.max_u, design.max_u) if design.max_u else (env.action_space.low, env.action_space.high)
        self._range = self._range_between(*bounds)
        self._shapes = {key: env.observation_space[key].shape for key in KEYS}
        sizes = {"o_stats": math.prod(self._shapes["observation"]), "g_stats": math.prod(self._shapes["desired_goal"])}
        with building(session), model_scope(scope) as variables:
            self.statistics = {name: _Statistics(name, size, design) for name, size in sizes.items()}
            sides = self._networks("main"), self._networks("target")
            self.graph = (
                _CloningGraph(cloning, design.max_u or 1.0, *sides, loss, ranks=ranks)
                if cloning
                else DdpgGraph(*sides, loss, ranks=ranks)
            )
            self._clipped = self._inputs(self.graph.before)
            policy = sides[1].actor(self.graph.after)
            self._of_target = [policy, *sides[1].critics(self.graph.after, policy)]
        optimizers = self.graph.optimizer_variables
        skipped = {variable.name for variable in optimizers.values()}
        self.parameters = {name: variable for name, variable in variables.items() if variable.name not in skipped}
        self.weights = Weights(session, self.parameters | optimizers)
        self.weights.initialize()
        self.graph.initialize(session)

    def _range_between(self, low: Any, high: Any) -> np.ndarray:
        """The middle of each action, and how far it reaches to either side. [2, A]."""
        low, high = (np.broadcast_to(bound, self._action_space.shape).astype(float).ravel() for bound in (low, high))
        return np.array([(high + low) / 2, (high - low) / 2], np.float32)

    def saved_variables(self) -> dict[str, np.ndarray]:
        return self.weights.get() | {_RANGE: self._range}

    def take_range(self, variables: dict[str, np.ndarray], source: object) -> None:
        """Act over the range that saved variables were trained for, and take it out of them.

        Those that do not record one were trained for `max_u`, which was 1 unless it was given.
        """
        max_u = self.design.max_u or 1.0
        saved = variables.pop(_RANGE, self._range_between(-max_u, max_u))
        span = f"from {saved[0] - saved[1]} to {saved[0] + saved[1]}"
        if saved.shape != self._range.shape or (self.design.max_u and not np.array_equal(saved, self._range)):
            raise UsageError(
                f"{source} was trained for actions {span}. Use the task that it was trained on, and leave max_u out."
            )
        if not np.array_equal(saved, self._range):
            logger.info(f"{source} was trained for actions {span}, so those are the ones that are taken.")
        self._range = saved

    def _inputs(self, observations: Nest) -> list[Tensor]:
        """The observation and the goal, before they are normalised."""
        seen, achieved, goal = (tf.reshape(observations[key], [-1, math.prod(self._shapes[key])]) for key in KEYS)
        limit = float(self.design.clip_obs)
        return [
            within(part, (-limit, limit)) for part in (seen, goal - achieved if self.design.relative_goals else goal)
        ]

    def _networks(self, side: str) -> Networks:
        def dense(scope: str, observations: Nest, more: list[Tensor], outputs: int) -> Tensor:
            both = zip(self.statistics.values(), self._inputs(observations), strict=True)
            x = tf.concat([*(statistics.normalize(part) for statistics, part in both), *more], axis=1)
            for index in range(self.design.layers):
                x = tf.nn.relu(glorot_dense(x, f"{side}/{scope}/_{index}", self.design.hidden, LAYERS_NAMES))
            return glorot_dense(x, f"{side}/{scope}/_{self.design.layers}", outputs, LAYERS_NAMES)

        return Networks(
            {key: tf.placeholder(tf.float32, [None, *shape], key) for key, shape in self._shapes.items()},
            lambda observations: tf.tanh(dense("pi", observations, [], self._action_space.low.size)),
            lambda observations, actions: [dense("Q", observations, [actions], 1)],
            f"{side}/pi",
            f"{side}/Q",
        )

    def _run(self, placeholders: Nest, observations: Nest, fetches: Sequence[Tensor]) -> list[np.ndarray]:
        return calls_of(self.session).run({placeholders[key]: observations[key] for key in KEYS}, fetches)

    def actions(self, observations: Nest) -> np.ndarray:
        return self._run(self.graph.before, observations, [self.graph.policy])[0]

    def actions_and_values(self, observations: Nest, of_target: bool = False) -> list[np.ndarray]:
        if of_target:
            return self._run(self.graph.after, observations, self._of_target)
        return self._run(self.graph.before, observations, [self.graph.policy, self.graph.q_of_policy])

    def for_task(self, actions: np.ndarray) -> np.ndarray:
        """A batch in the task's units and bounds."""
        middle, reach = self._range
        return for_env((middle + reach * actions).reshape(-1, *self._action_space.shape), self._action_space)

    def from_task(self, actions: np.ndarray) -> np.ndarray:
        """The inverse of `for_task`, for flat rows."""
        middle, reach = self._range
        return (actions - middle) / np.where(reach, reach, 1)

    def count(self, observations: Nest) -> None:
        """Add a batch from each rank to the statistics."""
        inputs = self._run(self.graph.before, observations, self._clipped)
        for statistics, rows in zip(self.statistics.values(), inputs, strict=True):
            statistics.add(rows, self.graph.ranks, self.session)

    def train(self, batch: tuple, actor_lr: float, critic_lr: float) -> dict[str, float]:
        return self.graph.train(self.session, self.graph.feed(batch), actor_lr, critic_lr, tau=0.0)

    def move_targets(self) -> None:
        self.graph.move_targets(self.session)

    def describe_acting(self, noise: float) -> dict[str, Any]:
        """For a saved policy, whose stochastic actions have Gaussian `noise`."""
        with building(self.session):
            middle, reach = self._range
            head = self.graph.policy * reach + middle
            logstd = 0.0 * head + np.log(np.maximum(reach * np.float32(noise), _NO_NOISE))
        inputs = named_leaves(self.graph.before, "observations")
        return describe_graph(inputs, {"head": head, "logstd": logstd}, self.weights)
