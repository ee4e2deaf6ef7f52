"""The stock feature extractors. The convolutional ones take images as floats from 0 to 1."""

import itertools
from collections.abc import Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.networks import layers
from baselines_repro.core.networks.layers import RELU_GAIN, Activation

# (filters, size, stride)
NATURE_CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
SMALL_CONVOLUTIONS = ((8, 8, 4), (16, 4, 2))
IMPALA_DEPTHS = (16, 32, 32)
_LAST_SIDE = 8


def dense_trunk(x: Tensor, prefix: str, widths: Sequence[int], activation: Activation, norm: bool = False) -> Tensor:
    x = layers.flatten(x)
    for index, width in enumerate(widths):
        x = layers.fc(x, f"{prefix}{index}", width, init_scale=RELU_GAIN)
        x = activation(layers.layer_normalization(x, layers.numbered("LayerNorm", index)) if norm else x)
    return x


def conv_trunk(images: Tensor, convolutions: Sequence[Sequence[int]], width: int, **conv_kwargs: Any) -> Tensor:
    """Convolutions and one dense layer; with `NATURE_CONVOLUTIONS` and 512, that of Mnih et al. 2015."""
    x = images
    for index, (filters, size, stride) in enumerate(convolutions, 1):
        x = layers.conv(x, f"c{index}", nf=filters, rf=size, stride=stride, init_scale=RELU_GAIN, **conv_kwargs)
        x = tf.nn.relu(x)
    return tf.nn.relu(layers.fc(layers.flatten(x), "fc1", width, init_scale=RELU_GAIN))


def fitted_trunk(images: Tensor, **conv_kwargs: Any) -> Tensor:
    """Convolutions for an image of any size, which stride until 8x8 or less is left. Padded, they drop no edge."""
    shorter, longer = sorted(layers.known_shape(images)[1:3])
    filters, stride, width = (32, 4, 256) if shorter >= 36 else (16, 2 if shorter >= 12 else 1, 64)
    convolutions, side = [(filters, max(3, 2 * stride), stride)], longer / stride
    while side > _LAST_SIDE or len(convolutions) < 2:
        stride = 2 if side > _LAST_SIDE else 1
        convolutions.append((2 * filters, 3, stride))
        side /= stride
    return conv_trunk(images, convolutions, width, **{"pad": "SAME", **conv_kwargs})


def convolutions_only(images: Tensor, convolutions: Sequence[Sequence[int]]) -> Tensor:
    x = images
    for index, (filters, size, stride) in enumerate(convolutions):
        scope = f"convnet/{layers.numbered('Conv', index)}"
        x = tf.nn.relu(layers.glorot_conv(x, scope, filters, size, stride, layers.CONTRIB_NAMES))
    return x


def impala_trunk(images: Tensor, depths: Sequence[int] = IMPALA_DEPTHS) -> Tensor:
    """The residual network of Espeholt et al. 2018, figure 3."""
    scopes = (f"layer_{index}" for index in itertools.count())

    def conv(x: Tensor, depth: int) -> Tensor:
        return layers.glorot_conv(x, next(scopes), depth, 3, 1, layers.LAYERS_NAMES)

    x = images
    for depth in depths:
        x = tf.nn.max_pool2d(conv(x, depth), 3, 2, "SAME")
        for _ in range(2):
            x += conv(tf.nn.relu(conv(tf.nn.relu(x), depth)), depth)
    return tf.nn.relu(layers.glorot_dense(tf.nn.relu(layers.flatten(x)), next(scopes), 256, layers.LAYERS_NAMES))
