"""A Dict or Tuple observation as one vector of features: each part through an encoder of its own, side by side."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks import layers, trunks
from baselines_repro.core.networks.inputs import TensorNest, space_of, unit_range
from baselines_repro.core.networks.layers import RELU_GAIN
from baselines_repro.core.spaces import by_key, is_picture, picture_axes

Encoder = Callable[[Tensor], Tensor]
# By key, or by a path such as "sensors/camera": the name of an encoder, or a function from that part to its features.
Encoders = Mapping[Any, str | Encoder] | None

_DENSE: dict[str, Encoder] = {
    "flat": layers.flatten,
    "mlp": lambda x: trunks.dense_trunk(x, "fc", (64, 64), tf.nn.relu),
}
_CONVOLUTIONAL: dict[str, Encoder] = {
    "cnn": trunks.fitted_trunk,
    "nature_cnn": functools.partial(trunks.conv_trunk, convolutions=trunks.NATURE_CONVOLUTIONS, width=512),
    "cnn_small": functools.partial(trunks.conv_trunk, convolutions=trunks.SMALL_CONVOLUTIONS, width=128),
    "impala_cnn": trunks.impala_trunk,
}
_JOINT_WIDTH = 256


def encode_parts(
    observations: TensorNest, encoders: Encoders = None, for_images: Encoder = trunks.fitted_trunk
) -> Tensor:
    """What `encode_observation` gave -> [B, D]. Unless `encoders` choose, a part that is no image is only flattened.

    So is an observation that has no parts, even an image. Variables are made in the current scope.
    """
    if not isinstance(observations, dict | tuple):
        refuse_encoders(encoders)
        return layers.flatten(observations)
    features = []
    for index, (path, (part, choice)) in enumerate(by_key(observations, encoders, "encoders").items()):
        with tf.variable_scope(f"encoder{index}"):  # A key need not be a legal name.
            features.append(layers.flatten(_encode(path, part, choice, for_images)))
    return features[0] if len(features) == 1 else tf.concat(features, axis=1)


def joint_features(
    observations: TensorNest, encoders: Encoders = None, for_images: Encoder = trunks.fitted_trunk
) -> Tensor:
    """For a convolutional network, whose heads are linear: one more layer, in which the parts can meet."""
    features = encode_parts(observations, encoders, for_images)
    return tf.nn.relu(layers.fc(features, "joint", _JOINT_WIDTH, init_scale=RELU_GAIN))


def nature_features(images: TensorNest, encoders: Encoders = None, **conv_kwargs: Any) -> Tensor:
    """What "cnn" means: the network of Mnih et al. 2015 for one image from 0 to 1, or else `joint_features`."""
    if isinstance(images, dict | tuple):
        return joint_features(images, encoders, functools.partial(trunks.fitted_trunk, **conv_kwargs))
    refuse_encoders(encoders)
    return trunks.conv_trunk(images, trunks.NATURE_CONVOLUTIONS, 512, **conv_kwargs)


def refuse_encoders(encoders: Encoders) -> None:
    if encoders:
        raise UsageError(
            "encoders are for the keys of a Dict or Tuple observation, but this one has no parts. Leave them out, and "
            "choose the network instead."
        )


def _encode(path: str, part: Tensor, choice: str | Encoder | None, for_images: Encoder) -> Tensor:
    space = space_of(part)
    if not (choice is None or callable(choice)):
        choice = check.one_of(f"The encoder of {path}", choice, [*_DENSE, *_CONVOLUTIONAL])
    if is_image := is_picture(space) or choice in _CONVOLUTIONAL:
        part = _channels_last(path, unit_range(part))
    if choice is None:
        return for_images(part) if is_image else part
    return choice(part) if callable(choice) else (_DENSE | _CONVOLUTIONAL)[choice](part)


def _channels_last(path: str, images: Tensor) -> Tensor:
    """[B, H, W, C], in which every other axis, such as that of stacked frames, has become channels."""
    shape = layers.known_shape(images)[1:]
    axes = picture_axes(shape)
    if axes is None:
        raise UsageError(f"A convolution needs an image, but {path} has shape {tuple(shape)}. Use flat or mlp for it.")
    others = [axis for axis in range(len(shape)) if axis not in axes]
    if axes[0]:
        images = tf.transpose(images, [0, *(axis + 1 for axis in (*axes, *others))])
    channels = math.prod(shape[axis] for axis in others)
    return images if len(others) == 1 else tf.reshape(images, [-1, shape[axes[0]], shape[axes[1]], channels])
