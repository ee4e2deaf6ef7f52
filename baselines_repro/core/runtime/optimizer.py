"""Adam, gradient clipping, and flat vectors."""

from collections.abc import Mapping, Sequence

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


class Adam:
    """TensorFlow 1's Adam, whose variables have the names that old checkpoints use."""

    def __init__(self, epsilon: float) -> None:
        self.learning_rate = tf.placeholder(tf.float32, [], "learning_rate")
        self.trainer = tf.train.AdamOptimizer(self.learning_rate, _BETA1, _BETA2, epsilon)
        self.trained: dict[str, Variable] = {}
        self.variables: dict[str, Variable] = {}  # The optimiser's own, by their saved names.

    def apply(self, gradients: Sequence[Tensor], variables: Mapping[str, Variable]) -> Operation:
        """The operation that takes a step. This also makes the optimiser's variables, so call it once."""
        self.trained, weights, before = dict(variables), list(variables.values()), len(tf.global_variables())
        step = self.trainer.apply_gradients(list(zip(gradients, weights, strict=True)))
        powers = tf.global_variables()[before : before + 2]
        means, variances = ([self.trainer.get_slot(weight, slot) for weight in weights] for slot in "mv")
        self.variables = {"beta1_power:0": powers[0], "beta2_power:0": powers[1]}
        for name, mean, variance in zip(variables, means, variances, strict=True):
            stem = name.removesuffix(":0")
            self.variables |= {f"{stem}/Adam:0": mean, f"{stem}/Adam_1:0": variance}
        return step
