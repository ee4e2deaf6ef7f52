"""Batch and layer normalisation, which TensorFlow's own copy of the old Keras has lost."""

from collections.abc import Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.framework.smart_cond import smart_cond
from tensorflow.python.keras import backend
from tensorflow.python.keras.engine.base_layer import Layer

# Not imported from core.networks, which may be what is importing TensorFlow when this is loaded.
Tensor = Any


def along(x: Tensor, axis: int, *vectors: Any) -> list[Any]:
    """Vectors, or Nones, shaped to broadcast along one axis of `x`."""
    shape = [-1 if other == axis % x.shape.rank else 1 for other in range(x.shape.rank)]
    return [None if vector is None else tf.reshape(vector, shape) for vector in vectors]


def normalize_batch(
    x: Tensor, axis: int, variables: Sequence[Any], training: Any, momentum: float, epsilon: float, unbiased: bool
) -> tuple[Tensor, list[Any]]:
    """The result, and the updates of the moving statistics. `variables` are gamma, beta, the mean and the variance.

    The fused kernel of old, and so `unbiased`, moved the variance towards the batch's with Bessel's correction.
    """
    gamma, beta, *moving = variables
    others = [other for other in range(x.shape.rank) if other != axis % x.shape.rank]

    def of_batch() -> list[Tensor]:
        mean, variance = tf.nn.moments(x, others)
        count = tf.cast(tf.size(x) // tf.size(mean), x.dtype)
        return [mean, variance, variance * count / tf.maximum(count - 1, 1) if unbiased else variance]

    training = tf.cast(training, tf.bool) if tf.is_tensor(training) else bool(training)
    mean, variance, target = smart_cond(training, of_batch, lambda: [tf.identity(moving[i]) for i in (0, 1, 1)])
    pairs = [] if training is False else zip(moving, (mean, target), strict=True)
    updates = [tf.assign_sub(old, (old - new) * (1 - momentum)) for old, new in pairs]
    return tf.nn.batch_normalization(x, *along(x, axis, mean, variance, beta, gamma), epsilon), updates


def normalize_layer(x: Tensor, axes: Sequence[int], gamma: Any, beta: Any, epsilon: float) -> Tensor:
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, axes, keepdims=True), beta, gamma, epsilon)


class _Normalization(Layer):
    """Takes Keras' `gamma_initializer`, `beta_regularizer`, `gamma_constraint` and so on."""

    def __init__(self, axis: int, epsilon: float, center: bool, scale: bool, **options: Any) -> None:
        roles = ("gamma_", "beta_", "moving_mean_", "moving_variance_")
        of_weights = {key: options.pop(key) for key in list(options) if key.startswith(roles)}
        super().__init__(**options)
        self.axis, self.epsilon, self.center, self.scale, self._of_weights = axis, epsilon, center, scale, of_weights

    def _weight(self, name: str, input_shape: Any, start: Any, trainable: bool = True) -> Any:
        given = {key.removeprefix(f"{name}_"): value for key, value in self._of_weights.items() if key.startswith(name)}
        return self.add_weight(name, [input_shape[self.axis]], trainable=trainable, **{"initializer": start, **given})

    def build(self, input_shape: Any) -> None:
        self.gamma = self._weight("gamma", input_shape, tf.ones_initializer()) if self.scale else None
        self.beta = self._weight("beta", input_shape, tf.zeros_initializer()) if self.center else None

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("axis", "epsilon", "center", "scale")}
        return {**super().get_config(), **own, **self._of_weights}


class LayerNormalization(_Normalization):
    def __init__(
        self, axis: int = -1, epsilon: float = 1e-3, center: bool = True, scale: bool = True, **options: Any
    ) -> None:
        super().__init__(axis, epsilon, center, scale, **options)

    def call(self, inputs: Tensor) -> Tensor:
        gamma, beta = along(inputs, self.axis, self.gamma, self.beta)
        return normalize_layer(inputs, [self.axis], gamma, beta, self.epsilon)


class BatchNormalization(_Normalization):
    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        fused: bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__(axis, epsilon, center, scale, **options)
        self.momentum, self.fused = momentum, fused

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.moving_mean = self._weight("moving_mean", input_shape, tf.zeros_initializer(), trainable=False)
        self.moving_variance = self._weight("moving_variance", input_shape, tf.ones_initializer(), trainable=False)

    def call(self, inputs: Tensor, training: Any = None) -> Tensor:
        variables = self.gamma, self.beta, self.moving_mean, self.moving_variance
        training = backend.learning_phase() if training is None else training
        unbiased = self.fused is not False and inputs.shape.rank == 4
        result, updates = normalize_batch(inputs, self.axis, variables, training, self.momentum, self.epsilon, unbiased)
        self.add_update(updates)
        return result

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "momentum": self.momentum, "fused": self.fused}
