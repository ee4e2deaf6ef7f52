"""Layers, with the originals' initialisers and variable names, so that old checkpoints need no renaming."""

import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor, Variable

from baselines_repro.core.errors import UsageError, suggestion

Activation = Callable[[Tensor], Tensor]

RELU_GAIN = math.sqrt(2)
ACTIVATIONS: dict[str, Activation] = {
    "tanh": tf.tanh,
    "relu": tf.nn.relu,
    "elu": tf.nn.elu,
    "selu": tf.nn.selu,
    "leaky_relu": tf.nn.leaky_relu,
    "sigmoid": tf.sigmoid,
    "softplus": tf.nn.softplus,
}


def as_activation(activation: Activation | str) -> Activation:
    """A function as it is, or the one called "relu" or "tf.nn.relu"."""
    if callable(activation):
        return activation
    name = str(activation).rpartition(".")[2].lower()
    if name not in ACTIVATIONS:
        raise UsageError(f"There is no activation called {activation!r}. {suggestion(name, ACTIVATIONS)}")
    return ACTIVATIONS[name]


def ortho_init(scale: float = 1.0) -> Callable[..., np.ndarray]:
    """An orthogonal initialiser (Saxe et al. 2014). It draws from NumPy's global generator, as the originals' did."""

    def initialize(shape: Sequence[int], dtype: object = None, partition_info: object = None) -> np.ndarray:
        *fan_in, fan_out = (int(size) for size in shape)
        matrix = np.random.normal(size=(math.prod(fan_in), fan_out))
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        orthogonal = left if left.shape == matrix.shape else right
        return (scale * orthogonal).reshape(*fan_in, fan_out).astype(np.float32)

    return initialize


def constant_variable(name: str, shape: Sequence[int], value: float = 0.0) -> Variable:
    """A trainable variable that starts at `value`."""
    return tf.get_variable(name, shape, initializer=tf.constant_initializer(value))


def known_shape(x: Tensor | Variable) -> list[int]:
    """For the axes whose sizes were fixed when the graph was built. A batch's often is not."""
    return cast(list[int], x.shape.as_list())


def flatten(x: Tensor) -> Tensor:
    """[B, ...] -> [B, D]."""
    return x if x.shape.rank == 2 else tf.reshape(x, [-1, math.prod(known_shape(x)[1:])])


def fc(x: Tensor, scope: str, nh: int, *, init_scale: float = 1.0, init_bias: float = 0.0) -> Tensor:
    """A dense layer of `nh` units with orthogonal weights."""
    with tf.variable_scope(scope):
        weight = tf.get_variable("w", [x.shape[1], nh], initializer=ortho_init(init_scale))
        return tf.matmul(x, weight) + constant_variable("b", [nh], init_bias)


def conv(
    x: Tensor,
    scope: str,
    *,
    nf: int,
    rf: int | Sequence[int],
    stride: int,
    pad: str = "VALID",
    init_scale: float = 1.0,
    data_format: str = "NHWC",
    one_dim_bias: bool = False,
) -> Tensor:
    """A convolution with `nf` orthogonal filters of side `rf`."""
    sides = [rf, rf] if isinstance(rf, int) else list(rf)
    check_images(x, sides if pad == "VALID" else [1, 1], data_format)
    with tf.variable_scope(scope):
        shape = [*sides, x.shape[data_format.index("C")], nf]
        kernel = tf.get_variable("w", shape, initializer=ortho_init(init_scale))
        bias = constant_variable("b", [nf] if one_dim_bias else [1, nf, 1, 1])
        convolved = tf.nn.conv2d(x, kernel, stride, pad, data_format=data_format)
        return tf.nn.bias_add(convolved, tf.reshape(bias, [nf]), data_format)


def check_images(x: Tensor, least_sides: Sequence[int], data_format: str = "NHWC") -> None:
    shape = known_shape(x)
    if len(shape) != 4:
        raise UsageError(
            f"A convolutional network needs images of (height, width, channels), not shape {tuple(shape[1:])}. "
            "Use a dense one: mlp, or MlpPolicy."
        )
    sides = [shape[data_format.index(axis)] for axis in "HW"]
    if any(side < least for side, least in zip(sides, least_sides, strict=True)):
        raise UsageError(
            f"The images are too small for this network: a {least_sides[0]}x{least_sides[1]} filter meets "
            f"{sides[0]}x{sides[1]}. Give channels last; cnn needs 36x36, cnn_small 20x20, and conv_only takes any."
        )


def glorot_conv(x: Tensor, scope: str, filters: int, size: int, stride: int, names: tuple[str, str]) -> Tensor:
    """A padded convolution as TensorFlow 1's layer libraries made it. `names` are those of its kernel and bias."""
    check_images(x, [1, 1])
    with tf.variable_scope(scope):
        kernel = tf.get_variable(names[0], [size, size, x.shape[-1], filters])
        return tf.nn.bias_add(tf.nn.conv2d(x, kernel, stride, "SAME"), constant_variable(names[1], [filters]))


def glorot_dense(x: Tensor, scope: str, units: int, names: tuple[str, str]) -> Tensor:
    with tf.variable_scope(scope):
        product = tf.matmul(x, tf.get_variable(names[0], [x.shape[1], units]))
        return tf.nn.bias_add(product, constant_variable(names[1], [units]))


# What tf.layers and tf.contrib.layers called a layer's variables.
LAYERS_NAMES, CONTRIB_NAMES = ("kernel", "bias"), ("weights", "biases")


def numbered(name: str, index: int) -> str:
    """TensorFlow 1's names for layers that were given none: Conv, Conv_1, Conv_2."""
    return f"{name}_{index}" if index else name


def normalize_rows(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    centred = x - tf.reduce_mean(x, axis=-1, keepdims=True)
    return centred * tf.rsqrt(tf.reduce_mean(tf.square(centred), axis=-1, keepdims=True) + epsilon) * gain + bias


def layer_normalization(x: Tensor, scope: str) -> Tensor:
    """Ba et al. 2016, with the epsilon of tf.contrib's."""
    with tf.variable_scope(scope):
        bias = constant_variable("beta", known_shape(x)[-1:])
        return normalize_rows(x, constant_variable("gamma", known_shape(x)[-1:], 1.0), bias, 1e-12)


def huber_loss(x: Tensor, delta: float = 1.0) -> Tensor:
    return tf.where(tf.abs(x) < delta, 0.5 * tf.square(x), delta * (tf.abs(x) - 0.5 * delta))
