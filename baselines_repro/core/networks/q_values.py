"""The heads of Q-networks, with the variable names of tf.contrib's layers."""

import math
from collections.abc import Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.masks import has_mask, mask_of
from baselines_repro.core.networks import layers
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import Activation


def _dense(x: Tensor, index: int, width: int) -> Tensor:
    return layers.glorot_dense(x, layers.numbered("fully_connected", index), width, layers.CONTRIB_NAMES)


def stream(
    x: Tensor, hiddens: Sequence[int], outputs: int, layer_norm: bool = False, activation: Activation = tf.nn.relu
) -> Tensor:
    """Hidden layers and a linear one. [B, D] -> [B, outputs]."""
    for index, width in enumerate(hiddens):
        x = _dense(x, index, width)
        x = activation(layers.layer_normalization(x, layers.numbered("LayerNorm", index)) if layer_norm else x)
    return _dense(x, len(hiddens), outputs)


def dueling_sum(values: Tensor, advantages: Tensor) -> Tensor:
    """Wang et al. 2016, eq. 9. [B, 1], [B, n] -> [B, n]."""
    return values + advantages - tf.reduce_mean(advantages, axis=1, keepdims=True)


def only_legal(q: Tensor, observations: TensorNest, others: float = -math.inf) -> Tensor:
    """Q-values, with `others` for the actions that the observations' mask forbids, if they have one."""
    if not has_mask(observations):
        return q
    return tf.where_v2(layers.flatten(tf.cast(mask_of(observations), tf.float32)) > 0, q, others)


def q_head(features: Tensor, num_actions: int, hiddens: Sequence[int], dueling: bool, **settings: Any) -> Tensor:
    """`settings` are those of `stream`."""
    features = layers.flatten(features)
    with tf.variable_scope("action_value"):
        advantages = stream(features, hiddens, num_actions, **settings)
    if not check.switch("dueling", dueling):
        return advantages
    with tf.variable_scope("state_value"):
        return dueling_sum(stream(features, hiddens, 1, **settings), advantages)
