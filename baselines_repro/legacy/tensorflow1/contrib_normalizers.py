"""tf.contrib.layers' layer_norm, instance_norm and batch_norm."""

import functools
from collections.abc import Mapping
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.networks.layers import Activation
from baselines_repro.legacy.tensorflow1.contrib_framework import add_arg_scope
from baselines_repro.legacy.tensorflow1.contrib_parts import channel_axis, finish, layer_variable
from baselines_repro.legacy.tensorflow1.normalization import along, normalize_batch, normalize_layer

_ZEROS, _ONES = tf.zeros_initializer(), tf.ones_initializer()


@add_arg_scope
def layer_norm(
    inputs: Tensor,
    center: bool = True,
    scale: bool = True,
    activation_fn: Activation | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Tensor:
    inputs = tf.convert_to_tensor(inputs)
    shape, axes = inputs.shape[begin_params_axis:], list(range(inputs.shape.rank))[begin_norm_axis:]
    variable = functools.partial(layer_variable, like=inputs, collections=variables_collections, trainable=trainable)
    with tf.variable_scope(scope, "LayerNorm", [inputs], reuse=reuse):
        beta = variable("beta", shape, initializer=_ZEROS) if center else None
        gamma = variable("gamma", shape, initializer=_ONES) if scale else None
        return finish(normalize_layer(inputs, axes, gamma, beta, 1e-12), activation_fn, outputs_collections)


@add_arg_scope
def instance_norm(
    inputs: Tensor,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Activation | None = None,
    param_initializers: Mapping[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    inputs, axis = tf.convert_to_tensor(inputs), channel_axis(data_format)
    axes = [other for other in range(1, inputs.shape.rank) if other != axis % inputs.shape.rank]

    def variable(name: str, start: Any) -> Any:
        options = {"initializer": (param_initializers or {}).get(name, start), "trainable": trainable}
        return layer_variable(name, [inputs.shape[axis]], inputs, variables_collections, **options)

    with tf.variable_scope(scope, "InstanceNorm", [inputs], reuse=reuse):
        beta = variable("beta", _ZEROS) if center else None
        gamma, beta = along(inputs, axis, variable("gamma", _ONES) if scale else None, beta)
        return finish(normalize_layer(inputs, axes, gamma, beta, epsilon), activation_fn, outputs_collections)


@add_arg_scope
def batch_norm(
    inputs: Tensor,
    decay: float = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Activation | None = None,
    param_initializers: Mapping[str, Any] | None = None,
    param_regularizers: Mapping[str, Any] | None = None,
    updates_collections: Any = tf.GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    *,
    fused: bool | None = None,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    """With `updates_collections=None`, computing the result also moves the statistics."""
    inputs, axis = tf.convert_to_tensor(inputs), channel_axis(data_format)

    def variable(name: str, start: Any, trainable: bool) -> Any:
        options = {"initializer": (param_initializers or {}).get(name, start), "trainable": trainable}
        options["regularizer"] = (param_regularizers or {}).get(name)
        return layer_variable(name, [inputs.shape[axis]], inputs, variables_collections, **options)

    with tf.variable_scope(scope, "BatchNorm", [inputs], reuse=reuse):
        wanted = [("gamma", _ONES)] * bool(scale) + [("beta", _ZEROS)] * bool(center)
        # Old checkpoints are lists, and the order depended on which of two implementations was used.
        if updates_collections != tf.GraphKeys.UPDATE_OPS or (fused is not False and inputs.shape.rank == 2):
            wanted.reverse()
        learnt = {name: variable(name, start, trainable) for name, start in wanted}
        moving = variable("moving_mean", _ZEROS, False), variable("moving_variance", _ONES, False)
        variables = learnt.get("gamma"), learnt.get("beta"), *moving
        unbiased = fused is not False and inputs.shape.rank in (2, 4)
        outputs, updates = normalize_batch(inputs, axis, variables, is_training, decay, epsilon, unbiased)
        for update in updates:
            tf.add_to_collections(updates_collections or [], update)
        with tf.control_dependencies(updates if updates_collections is None else []):
            return finish(tf.identity(outputs), activation_fn, outputs_collections)
