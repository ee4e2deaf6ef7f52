"""Adam and gradient clipping, on variables and on flat vectors."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor, Variable

_BETA1, _BETA2 = 0.9, 0.999


def flat(tensors: Sequence[Tensor]) -> Tensor:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], axis=0)


def unflat(vector: Tensor, like: Sequence[Tensor | Variable]) -> list[Tensor]:
    parts = tf.split(vector, [tensor.shape.num_elements() for tensor in like])
    return [tf.reshape(part, tensor.shape) for part, tensor in zip(parts, like, strict=True)]


def clip_by_global_norm(gradients: Sequence[Tensor], limit: Tensor) -> list[Tensor]:
    """Unlike TensorFlow's, this takes an infinite limit. Each result waits for all gradients, so none races a step."""
    scale = tf.minimum(1.0, limit / tf.global_norm(gradients))
    return [gradient * scale for gradient in gradients]


class AdamState(NamedTuple):
    """All that a step changes, as flat vectors."""

    weights: Tensor
    mean: Tensor
    variance: Tensor
    beta_powers: Tensor  # [2]


class Adam:
    """TensorFlow 1's Adam, whose variables have the names that old checkpoints use."""

    def __init__(self, epsilon: float) -> None:
        self.learning_rate = tf.placeholder(tf.float32, [], "learning_rate")
        self.trainer = tf.train.AdamOptimizer(self.learning_rate, _BETA1, _BETA2, epsilon)
        self._epsilon = epsilon
        self.trained: dict[str, Variable] = {}
        self.variables: dict[str, Variable] = {}  # The optimiser's own, by their saved names.

    def apply(self, gradients: Sequence[Tensor], variables: Mapping[str, Variable]) -> Operation:
        """The operation that takes a step. This also makes the optimiser's variables, so call it once."""
        self.trained, weights, before = dict(variables), list(variables.values()), len(tf.global_variables())
        step = self.trainer.apply_gradients(list(zip(gradients, weights, strict=True)))
        powers = tf.global_variables()[before : before + 2]
        means, variances = ([self.trainer.get_slot(weight, slot) for weight in weights] for slot in "mv")
        self._groups = [weights, means, variances, powers]  # The variables behind each field of an AdamState.
        self.variables = {"beta1_power:0": powers[0], "beta2_power:0": powers[1]}
        for name, mean, variance in zip(variables, means, variances, strict=True):
            stem = name.removesuffix(":0")
            self.variables |= {f"{stem}/Adam:0": mean, f"{stem}/Adam_1:0": variance}
        return step

    def read(self) -> AdamState:
        return AdamState(*map(flat, self._groups))

    def write(self, state: AdamState) -> Operation:
        pairs = (zip(group, unflat(new, group), strict=True) for group, new in zip(self._groups, state, strict=True))
        return tf.group([tf.assign(variable, value) for group in pairs for variable, value in group])

    def step(self, state: AdamState, gradient: Tensor, learning_rate: Tensor) -> AdamState:
        """`apply` as a pure function (Kingma and Ba 2015, the form at the end of section 2)."""
        mean = state.mean + (gradient - state.mean) * (1 - tf.constant(_BETA1))
        variance = state.variance + (tf.square(gradient) - state.variance) * (1 - tf.constant(_BETA2))
        rate = learning_rate * tf.sqrt(1 - state.beta_powers[1]) / (1 - state.beta_powers[0])
        weights = state.weights - rate * mean / (tf.sqrt(variance) + self._epsilon)
        return AdamState(weights, mean, variance, state.beta_powers * [_BETA1, _BETA2])
