"""What the layers of tf.contrib have in common."""

from collections.abc import Mapping
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.networks.layers import Activation
from baselines_repro.legacy.tensorflow1.contrib_framework import model_variable


def layer_variable(name: str, shape: Any, like: Tensor, collections: Any, **options: Any) -> Any:
    """`collections` is a list, or a list for each name."""
    chosen = collections.get(name) if isinstance(collections, Mapping) else collections
    return model_variable(name, shape, like.dtype.base_dtype, collections=chosen, **options)


def finish(outputs: Tensor, activation_fn: Activation | None, collections: Any) -> Tensor:
    outputs = activation_fn(outputs) if activation_fn else outputs
    if collections:
        tf.add_to_collections(collections, outputs)
    return outputs


def channel_axis(data_format: str | None) -> int:
    return 1 if data_format and data_format.startswith("NC") else -1
