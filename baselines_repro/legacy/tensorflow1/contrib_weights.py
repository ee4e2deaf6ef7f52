"""tf.contrib.layers' initialisers and regularisers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.errors import UsageError, suggestion

Regularizer = Callable[[Tensor], Tensor | None]

_SHARE_OF_FAN_IN = {"FAN_IN": 1.0, "FAN_OUT": 0.0, "FAN_AVG": 0.5}
# tf.contrib's allowance for the variance that truncation removes. It is not quite that of tf.initializers.
_TRUNCATION = 1.3


def variance_scaling_initializer(
    factor: float = 2.0, mode: str = "FAN_IN", uniform: bool = False, seed: int | None = None, dtype: Any = tf.float32
) -> Callable[..., Tensor]:
    if mode not in _SHARE_OF_FAN_IN:
        raise UsageError(f"There is no mode {mode!r}. {suggestion(mode, _SHARE_OF_FAN_IN)}")

    def initialize(shape: Sequence[int], dtype: Any = dtype, partition_info: Any = None) -> Tensor:
        sizes = [int(size) for size in shape] or [1]
        *window, inputs, outputs = sizes if len(sizes) > 1 else sizes * 2
        fan = math.prod(window) * (_SHARE_OF_FAN_IN[mode] * (inputs - outputs) + outputs)
        if uniform:
            limit = math.sqrt(3 * factor / fan)
            return tf.random_uniform(shape, -limit, limit, dtype, seed=seed)
        return tf.truncated_normal(shape, 0.0, math.sqrt(_TRUNCATION * factor / fan), dtype, seed=seed)

    return initialize


def xavier_initializer(uniform: bool = True, seed: int | None = None, dtype: Any = tf.float32) -> Callable[..., Tensor]:
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


def _regularizer(penalty: Callable[[Tensor], Tensor], scale: Any, scope: str | None, name: str) -> Regularizer:
    if isinstance(scale, int | float) and scale < 0:
        raise UsageError(f"The scale of an {name} cannot be negative, but is {scale}.")

    def regularize(weights: Tensor) -> Tensor | None:
        if isinstance(scale, int | float) and scale == 0:
            return None
        with tf.name_scope(scope, name, [weights]) as scope_name:
            return tf.multiply(tf.cast(scale, weights.dtype.base_dtype), penalty(weights), name=scope_name)

    return regularize


def l1_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    return _regularizer(lambda weights: tf.reduce_sum(tf.abs(weights)), scale, scope, "l1_regularizer")


def l2_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    """Half the sum of squares, where Keras' is the whole."""
    return _regularizer(tf.nn.l2_loss, scale, scope, "l2_regularizer")


def sum_regularizer(regularizer_list: Sequence[Regularizer | None], scope: str | None = None) -> Regularizer:
    def regularize(weights: Tensor) -> Tensor | None:
        penalties = [regularizer(weights) for regularizer in regularizer_list if regularizer]
        present = [penalty for penalty in penalties if penalty is not None]
        return tf.add_n(present, name=scope or "sum_regularizer") if present else None

    return regularize


def l1_l2_regularizer(scale_l1: float = 1.0, scale_l2: float = 1.0, scope: str | None = None) -> Regularizer:
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope or "l1_l2_regularizer")


def apply_regularization(regularizer: Regularizer, weights_list: Sequence[Tensor] | None = None) -> Tensor:
    """The summed penalty, which also joins the graph's regularisation losses."""
    weights_list = weights_list or tf.get_collection(tf.GraphKeys.WEIGHTS)
    if not weights_list:
        raise UsageError("There are no weights to regularise. Pass weights_list.")
    penalties = [regularizer(weights) for weights in weights_list]
    total = tf.add_n([0.0 if penalty is None else penalty for penalty in penalties])
    tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, total)
    return total
