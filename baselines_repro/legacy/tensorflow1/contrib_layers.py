"""tf.contrib.layers, which slim also offered, with its scopes, variable names and defaults."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor
from tensorflow.python.layers import layers as tf_layers  # type: ignore[attr-defined]
from tensorflow.python.layers.utils import deconv_output_length, normalize_tuple

from baselines_repro.core.networks.layers import CONTRIB_NAMES, Activation
from baselines_repro.legacy.tensorflow1.contrib_framework import add_arg_scope, model_variable
from baselines_repro.legacy.tensorflow1.contrib_parts import channel_axis, finish, layer_variable
from baselines_repro.legacy.tensorflow1.contrib_weights import xavier_initializer

Sizes = int | Sequence[int]
Shape = Sequence[int | None]

_XAVIER, _ZEROS = xavier_initializer(), tf.zeros_initializer()


def _weighted(
    multiply: Callable[..., Tensor],
    inputs: Tensor,
    shape: Shape | Mapping[str, Shape],
    default_scope: str,
    channels_first: bool,
    /,
    activation_fn: Activation | None = tf.nn.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, Any] | None = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = _ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """What dense and convolutional layers share, their last arguments included. A normaliser replaces the bias."""
    variable = functools.partial(layer_variable, like=inputs, collections=variables_collections, trainable=trainable)
    with tf.variable_scope(scope, default_scope, [inputs], reuse=reuse):
        shapes = shape if isinstance(shape, Mapping) else {CONTRIB_NAMES[0]: shape}
        weights = functools.partial(variable, initializer=weights_initializer, regularizer=weights_regularizer)
        outputs = multiply(inputs, *(weights(name, sizes) for name, sizes in shapes.items()))
        if normalizer_fn:
            outputs = normalizer_fn(outputs, **(normalizer_params or {}))
        elif biases_initializer is not None:
            size = [outputs.shape[1 if channels_first else -1]]
            biases = variable(CONTRIB_NAMES[1], size, initializer=biases_initializer, regularizer=biases_regularizer)
            outputs = tf.nn.bias_add(outputs, biases, "NCHW" if channels_first else None)
        return finish(outputs, activation_fn, outputs_collections)


@add_arg_scope
def fully_connected(inputs: Tensor, num_outputs: int, *args: Any, **options: Any) -> Tensor:
    inputs = tf.convert_to_tensor(inputs)
    multiply = tf.matmul if inputs.shape.rank == 2 else functools.partial(tf.tensordot, axes=1)
    return _weighted(multiply, inputs, [inputs.shape[-1], num_outputs], "fully_connected", False, *args, **options)


def convolution(
    inputs: Tensor,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Sizes = 1,
    *args: Any,
    **options: Any,
) -> Tensor:
    inputs = tf.convert_to_tensor(inputs)
    axis, dimensions = channel_axis(data_format), inputs.shape.rank - 2
    window, strides, rates = (normalize_tuple(sizes, dimensions, "sizes") for sizes in (kernel_size, stride, rate))
    multiply = functools.partial(
        tf.nn.convolution, padding=padding.upper(), strides=strides, dilation_rate=rates, data_format=data_format
    )
    return _weighted(multiply, inputs, [*window, inputs.shape[axis], num_outputs], "Conv", axis == 1, *args, **options)


def _scoped_as(name: str, layer: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """A copy with its own defaults in an arg_scope, and the name that pickle will look for."""
    copy = add_arg_scope(layer)
    copy.__qualname__ = name
    return copy


conv1d, conv2d, conv3d, convolution = (
    _scoped_as(name, convolution) for name in ("conv1d", "conv2d", "conv3d", "convolution")
)


@add_arg_scope
def conv2d_transpose(
    inputs: Tensor,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    *args: Any,
    **options: Any,
) -> Tensor:
    window, strides = normalize_tuple(kernel_size, 2, "kernel_size"), normalize_tuple(stride, 2, "stride")

    def multiply(images: Tensor, weights: Tensor) -> Tensor:
        sizes = {"N": tf.shape(images)[0], "C": int(num_outputs)}
        for axis, size, step in zip("HW", window, strides, strict=True):
            sizes[axis] = deconv_output_length(images.shape[data_format.index(axis)], size, padding.lower(), step)
        shape = tf.stack([sizes[axis] for axis in data_format])
        return tf.nn.conv2d_transpose(images, weights, shape, strides, padding.upper(), data_format)

    inputs, axis = tf.convert_to_tensor(inputs), channel_axis(data_format)
    shape = [*window, num_outputs, inputs.shape[axis]]
    return _weighted(multiply, inputs, shape, "Conv2d_transpose", axis == 1, *args, **options)


@add_arg_scope
def separable_conv2d(
    inputs: Tensor,
    num_outputs: int | None,
    kernel_size: Sizes,
    depth_multiplier: int = 1,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Sizes = 1,
    **options: Any,
) -> Tensor:
    """Without `num_outputs`, the channels are not mixed."""
    inputs, axis = tf.convert_to_tensor(inputs), channel_axis(data_format)
    window, strides, rates = (normalize_tuple(sizes, 2, "sizes") for sizes in (kernel_size, stride, rate))
    channels: Any = inputs.shape[axis]
    shapes = {"depthwise_weights": [*window, channels, depth_multiplier]}
    if num_outputs is not None:
        shapes["pointwise_weights"] = [1, 1, channels * depth_multiplier, num_outputs]

    def multiply(images: Tensor, *weights: Tensor) -> Tensor:
        convolve = tf.nn.depthwise_conv2d if num_outputs is None else tf.nn.separable_conv2d
        steps = [1, 1, *strides] if axis == 1 else [1, *strides, 1]
        return convolve(images, *weights, steps, padding.upper(), rates, data_format=data_format)

    return _weighted(multiply, inputs, shapes, "SeparableConv2d", axis == 1, **options)


@add_arg_scope
def bias_add(
    inputs: Tensor,
    activation_fn: Activation | None = None,
    initializer: Any = _ZEROS,
    regularizer: Any = None,
    *,
    data_format: str = "NHWC",
    **options: Any,
) -> Tensor:
    options |= {"activation_fn": activation_fn, "biases_initializer": initializer, "biases_regularizer": regularizer}
    return _weighted(tf.identity, tf.convert_to_tensor(inputs), {}, "BiasAdd", data_format == "NCHW", **options)


def embed_sequence(
    ids: Tensor,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    """`unique` only spared traffic between machines."""
    shape = None if vocab_size is None or embed_dim is None else [vocab_size, embed_dim]
    with tf.variable_scope(scope, "EmbedSequence", reuse=reuse):
        table = model_variable(
            "embeddings", shape, initializer=initializer, regularizer=regularizer, trainable=trainable
        )
        return tf.nn.embedding_lookup(table, ids)


@add_arg_scope
def spatial_softmax(
    features: Tensor,
    temperature: float | None = None,
    name: str | None = None,
    variables_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
) -> Tensor:
    """Where each channel's activity is expected to be: its row and then its column, each from -1 to 1."""
    maps = tf.transpose(features, [data_format.index(axis) for axis in "NCHW"])
    start = tf.constant_initializer(1.0 if temperature is None else temperature)
    with tf.variable_scope(name, "spatial_softmax"):
        scale = layer_variable("temperature", [], maps, variables_collections, initializer=start, trainable=trainable)
        axes = (tf.linspace(-1.0, 1.0, tf.shape(maps)[axis]) for axis in (2, 3))
        places = tf.reshape(tf.stack(tf.meshgrid(*axes, indexing="ij"), -1), [-1, 2])
        attention = tf.nn.softmax(tf.reshape(maps, [-1, tf.shape(places)[0]]) / scale)
        return tf.reshape(attention @ places, [-1, 2 * maps.shape[1]])


def _pooling(pool: Callable[..., Tensor], default_scope: str) -> Callable[..., Tensor]:
    def pool2d(
        inputs: Tensor,
        kernel_size: Sizes,
        stride: Sizes = 2,
        padding: str = "VALID",
        data_format: str = "NHWC",
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> Tensor:
        with tf.name_scope(scope, default_scope):
            return finish(pool(inputs, kernel_size, stride, padding.upper(), data_format), None, outputs_collections)

    return pool2d


max_pool2d = _scoped_as("max_pool2d", _pooling(tf.nn.max_pool2d, "MaxPool2D"))
avg_pool2d = _scoped_as("avg_pool2d", _pooling(tf.nn.avg_pool2d, "AvgPool2D"))


@add_arg_scope
def flatten(inputs: Tensor, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    with tf.name_scope(scope, "Flatten"):
        inputs = tf.convert_to_tensor(inputs)
        sizes = inputs.shape.as_list()[1:]
        shape = [tf.shape(inputs)[0], -1] if None in sizes else [-1, math.prod(sizes)]  # type: ignore[arg-type]
        # Left as it is, a matrix still counts as plain dense layers, which act from a snapshot.
        return finish(inputs if len(sizes) == 1 else tf.reshape(inputs, shape), None, outputs_collections)


@add_arg_scope
def dropout(
    inputs: Tensor,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> Tensor:
    with tf.variable_scope(scope, "Dropout"):
        dropped = tf_layers.Dropout(1 - keep_prob, noise_shape, seed)(inputs, training=is_training)
        return finish(dropped, None, outputs_collections)


@add_arg_scope
def softmax(logits: Tensor, scope: str | None = None) -> Tensor:
    return tf.nn.softmax(logits, name=scope)


@add_arg_scope
def one_hot_encoding(
    labels: Tensor,
    num_classes: int,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    return finish(tf.one_hot(labels, num_classes, on_value, off_value, name=scope), None, outputs_collections)


def _chain(inputs: Tensor, layer: Callable[..., Tensor], arguments: Any, default_scope: str, **options: Any) -> Tensor:
    scope = options.pop("scope", None)
    with tf.variable_scope(scope, default_scope):
        name = scope or {conv2d: "convolution2d"}.get(layer) or getattr(layer, "__name__", default_scope.lower())
        for number, args in enumerate(arguments, start=1):
            inputs = layer(inputs, *args, scope=f"{name}_{number}", **options)
    return inputs


def repeat(inputs: Tensor, repetitions: int, layer: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    return _chain(inputs, layer, [args] * repetitions, "Repeat", **kwargs)


def stack(inputs: Tensor, layer: Callable[..., Tensor], stack_args: Sequence[Any], **kwargs: Any) -> Tensor:
    arguments = [args if isinstance(args, list | tuple) else [args] for args in stack_args]
    return _chain(inputs, layer, arguments, "Stack", **kwargs)


linear = functools.partial(fully_connected, activation_fn=None)
relu = functools.partial(fully_connected, activation_fn=tf.nn.relu)
relu6 = functools.partial(fully_connected, activation_fn=tf.nn.relu6)
