"""How a deterministic actor acts: as it is, or with noise on its actions or its weights (Plappert et al. 2018)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium.spaces import Box
from tensorflow import Tensor, Variable

from baselines_repro.core.acting.choices import Deterministic
from baselines_repro.core.acting.noise import ActionNoise, with_noise
from baselines_repro.core.algorithms.ddpg.model import Model
from baselines_repro.core.nests import Nest, leaves, named_leaves
from baselines_repro.core.runtime.optimizer import unflat
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import building, calls_of
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.saved.graphs import describe_graph


def is_perturbable(variable: Variable) -> bool:
    return variable.trainable and "LayerNorm" not in variable.name


class PerturbedActor:
    """A copy of the model's actor, which has `variables` and gives `actions` for the same observations."""

    def __init__(
        self,
        model: Model,
        actions: Tensor,
        variables: Sequence[Variable],
        perturbs: Callable[[Variable], bool] = is_perturbable,
    ) -> None:
        self.actions, self.variables = actions, list(variables)
        self.distance = tf.sqrt(tf.reduce_mean(tf.square(model.policy - actions)))
        noisy = [variable for variable in model.actor_variables if perturbs(variable)]
        self._noise = tf.placeholder(tf.float32, [sum(variable.shape.num_elements() for variable in noisy)])
        noise = dict(zip((variable.name for variable in noisy), unflat(self._noise, noisy), strict=True))
        pairs = zip(variables, model.actor_variables, strict=True)
        self._redraw = tf.group([copy.assign(own + noise.get(own.name, 0)) for copy, own in pairs])

    def redraw(self, session: tf.Session, generator: np.random.Generator, deviation: float) -> None:
        noise = deviation * generator.standard_normal(self._noise.shape[0], np.float32)
        calls_of(session).run({self._noise: noise}, [], [self._redraw])


@dataclass(frozen=True)
class Explorer:
    """A built actor-critic, with its noise. All actions are from -1 to 1."""

    session: tf.Session
    graph: Model
    generator: np.random.Generator
    action_noise: ActionNoise | None = None
    param_noise: Any = None  # an AdaptiveParamNoiseSpec
    perturbed: Sequence[PerturbedActor] = ()  # For parameter noise: one that acts, and one that measures the noise.
    observations: RunningMeanStd | None = None  # the statistics by which the networks normalise
    counted: Tensor | None = None  # the input of those statistics, if it is not the observations as they are fed
    step: Callable[[Nest], np.ndarray] | None = None  # acts in place of the model's actor

    def evaluate(self, observations: Nest, *tensors: Tensor) -> list[np.ndarray]:
        feed = dict(zip(leaves(self.graph.before), leaves(observations), strict=True))
        return calls_of(self.session).run(feed, tensors)

    def draw(self, observations: Nest, perturbed: bool = True) -> np.ndarray:
        """Actions without action noise."""
        if perturbed and self.perturbed:
            return self.evaluate(observations, self.perturbed[0].actions)[0]
        return np.asarray(self.step(observations) if self.step else self.evaluate(observations, self.graph.policy)[0])

    def act(self, observations: Nest, noisy: bool) -> np.ndarray:
        return with_noise(self.draw(observations, noisy), self.action_noise if noisy else None)

    def count(self, observations: Nest) -> None:
        """Add observations to the statistics, if there are any. Every rank must call this."""
        if self.observations:
            rows = observations if self.counted is None else self.evaluate(observations, self.counted)
            self.observations.update(np.asarray(rows))

    def perturb(self) -> None:
        if self.perturbed:
            self.perturbed[0].redraw(self.session, self.generator, self.param_noise.current_stddev)

    def adapt(self, observations: Nest) -> float:
        """Scale the parameter noise by how far it moves these observations' actions. Every rank must call this."""
        probe = self.perturbed[1]
        probe.redraw(self.session, self.generator, self.param_noise.current_stddev)
        distance = self.graph.ranks.average(np.reshape(self.evaluate(observations, probe.distance), 1)).item()
        self.param_noise.adapt(distance)
        return distance

    def describe(self, weights: Weights, space: Box) -> dict[str, Any]:
        """How a file acts as this does."""
        with building(self.session):
            head = tf.concat([self.graph.policy, *(copy.actions for copy in self.perturbed[:1])], axis=1)
        acting = describe_graph(named_leaves(self.graph.before, "observations"), {"head": head}, weights)
        return acting | {"choice": Deterministic(space, self.action_noise).describe()}
