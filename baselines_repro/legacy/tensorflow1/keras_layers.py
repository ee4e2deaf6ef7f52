"""The layers, besides normalisation, that TensorFlow's own copy of the old Keras has lost."""

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.keras import backend, layers
from tensorflow.python.keras.engine.base_layer import Layer

# Not imported from core.networks, which may be what is importing TensorFlow when this is loaded.
Tensor = Any


class _Noise(Layer):
    """It changes its inputs only in training."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.supports_masking = True

    def call(self, inputs: Tensor, training: Any = None) -> Tensor:
        normal = tf.random_normal(tf.shape(inputs), dtype=inputs.dtype)
        return backend.in_train_phase(self._noisy(inputs, normal), inputs, training)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape


class GaussianNoise(_Noise):
    def __init__(self, stddev: float, **options: Any) -> None:
        super().__init__(**options)
        self.stddev = stddev

    def _noisy(self, inputs: Tensor, normal: Tensor) -> Tensor:
        return inputs + self.stddev * normal

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "stddev": self.stddev}


class GaussianDropout(_Noise):
    def __init__(self, rate: float, **options: Any) -> None:
        super().__init__(**options)
        self.rate = rate

    def _noisy(self, inputs: Tensor, normal: Tensor) -> Tensor:
        return inputs * (1 + (self.rate / (1 - self.rate)) ** 0.5 * normal)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate}


class TimeDistributed(Layer):
    """Applies `layer` to every step, by folding time into the batch. A mask of steps passes through."""

    def __init__(self, layer: Any, **options: Any) -> None:
        super().__init__(**options)
        self.layer, self.supports_masking = layer, True

    def build(self, input_shape: Any) -> None:
        """Here, and not in its first call, so that the variables have this layer's name as they did."""
        if not self.layer.built:
            self.layer.build(tf.TensorShape([None]).concatenate(input_shape[2:]))
            self.layer.built = True

    def call(self, inputs: Tensor, training: Any = None) -> Tensor:
        """Keras itself hands `training` on to the inner layer."""
        steps = tf.reshape(inputs, tf.concat([[-1], tf.shape(inputs)[2:]], 0))
        steps.set_shape(tf.TensorShape([None]).concatenate(inputs.shape[2:]))
        results = self.layer(steps)
        outputs = tf.reshape(results, tf.concat([tf.shape(inputs)[:2], tf.shape(results)[1:]], 0))
        outputs.set_shape(inputs.shape[:2].concatenate(results.shape[1:]))
        return outputs

    def compute_output_shape(self, input_shape: Any) -> Any:
        shape = tf.TensorShape(input_shape)
        return shape[:2].concatenate(self.layer.compute_output_shape(shape[:1].concatenate(shape[2:]))[1:])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "layer": layers.serialize(self.layer)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TimeDistributed":
        return cls(**{**config, "layer": layers.deserialize(config["layer"])})


LAYERS = GaussianNoise, GaussianDropout, TimeDistributed
