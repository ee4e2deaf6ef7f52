"""What TensorFlow's own copy of tf.layers has lost."""

from typing import Any

from tensorflow import Tensor
from tensorflow.python.keras.legacy_tf_layers import base  # type: ignore[attr-defined]

from baselines_repro.legacy.tensorflow1 import normalization


class BatchNormalization(normalization.BatchNormalization, base.Layer):
    """Unlike those of Keras' layer, its variables belong to a variable scope."""

    def call(self, inputs: Tensor, training: Any = False) -> Tensor:
        return super().call(inputs, training)


def batch_normalization(
    inputs: Tensor, *args: Any, training: Any = False, name: str | None = None, reuse: Any = None, **options: Any
) -> Tensor:
    return BatchNormalization(*args, name=name, _scope=name, _reuse=reuse, **options)(inputs, training=training)
