"""What Baselines' `tf_util` had at one time or another, beyond our own.

The reductions have the names of built-in functions, so `import *` leaves them out.
"""

import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.common import tf_util
from baselines_repro.core.checkpoints.variables import read_checkpoint
from baselines_repro.core.networks import layers
from baselines_repro.core.networks.layers import flatten as flattenallbut0
from baselines_repro.core.runtime.session import building

__all__ = [
    "absolute_scope_name",
    "conv2d",
    "dense",
    "display_var_info",
    "flattenallbut0",
    "get_available_gpus",
    "launch_tensorboard_in_background",
    "load_state",
    "lrelu",
    "minimize_and_clip",
    "save_state",
    "scope_name",
    "scope_vars",
]

_Path = str | os.PathLike[str]

sum, mean, max, min = tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min
var, std, argmax, clip = tf.math.reduce_variance, tf.math.reduce_std, tf.argmax, tf.clip_by_value
# Scripts add variables here to keep `initialize` from them. Ours leaves alone any that has a value.
ALREADY_INITIALIZED: set[Any] = set()


def concatenate(arrs: Sequence[Tensor], axis: int = 0) -> Tensor:
    return tf.concat(arrs, axis)


def lrelu(x: Tensor, leak: float = 0.2) -> Tensor:
    return tf.nn.leaky_relu(x, leak)


def l2loss(params: Sequence[Tensor]) -> Tensor:
    return tf.add_n([tf.constant(0.0), *(tf.reduce_sum(tf.square(each)) for each in params)])


def dense(x: Tensor, size: int, name: str, weight_init: Any = None, bias: bool = True) -> Tensor:
    product = tf.matmul(x, tf.get_variable(f"{name}/w", [x.shape[1], int(size)], initializer=weight_init))
    return product + layers.constant_variable(f"{name}/b", [int(size)]) if bias else product


def densenobias(x: Tensor, size: int, name: str, weight_init: Any = None) -> Tensor:
    return dense(x, size, name, weight_init, bias=False)


def conv2d(
    x: Tensor,
    num_filters: int,
    name: str,
    filter_size: Sequence[int] = (3, 3),
    stride: Sequence[int] = (1, 1),
    pad: str = "SAME",
    dtype: Any = tf.float32,
    collections: Any = None,
    summary_tag: str | None = None,
) -> Tensor:
    """With Glorot weights. With a `summary_tag`, the first ten filters go to TensorBoard as images."""
    with tf.variable_scope(name):
        shape, glorot = [*filter_size, x.shape[3], num_filters], tf.glorot_uniform_initializer(dtype=dtype)
        kernel = tf.get_variable("W", shape, dtype, glorot, collections=collections)
        bias = tf.get_variable("b", [1, 1, 1, num_filters], dtype, tf.zeros_initializer(), collections=collections)
        if summary_tag is not None:
            tf.summary.image(summary_tag, tf.transpose(tf.reshape(kernel, [*filter_size, -1, 1]), [2, 0, 1, 3]), 10)
        return tf.nn.conv2d(x, kernel, [1, *stride, 1], pad) + bias


def fancy_slice_2d(X: Tensor, inds0: Tensor, inds1: Tensor) -> Tensor:
    """NumPy's `X[inds0, inds1]`."""
    return tf.gather_nd(X, tf.stack([tf.cast(inds0, tf.int64), tf.cast(inds1, tf.int64)], axis=-1))


def lengths_to_mask(lengths_b: Tensor, max_length: int) -> Tensor:
    return tf.sequence_mask(lengths_b, max_length)


def is_placeholder(x: Any) -> bool:
    return isinstance(x, tf.Tensor) and x.op.type == "Placeholder"


def minimize_and_clip(optimizer: Any, objective: Tensor, var_list: Sequence[Any], clip_val: float = 10) -> Any:
    """A step in which each variable's gradient is clipped on its own."""
    return minimize_branches(optimizer, objective, var_list, 1, clip_val)


def minimize_branches(
    optimizer: Any, objective: Tensor, var_list: Sequence[Any], total_n_streams: int, clip_val: float = 10
) -> Any:
    """The branching agents' `minimize_and_clip`, which first shares the trunk's gradients between its streams."""
    pairs = [pair for pair in optimizer.compute_gradients(objective, var_list=var_list) if pair[0] is not None]
    shared = [(gradient / total_n_streams if "common_net" in own.name else gradient, own) for gradient, own in pairs]
    return optimizer.apply_gradients([(tf.clip_by_norm(gradient, clip_val), own) for gradient, own in shared])


def scope_vars(scope: Any, trainable_only: bool = False) -> list[Any]:
    return (tf.trainable_variables if trainable_only else tf.global_variables)(getattr(scope, "name", scope))


def scope_name() -> str:
    return tf.get_variable_scope().name


def absolute_scope_name(relative_scope_name: str) -> str:
    return f"{scope_name()}/{relative_scope_name}"


def eval(expr: Any, feed_dict: Any = None) -> Any:
    return tf_util.get_session().run(expr, feed_dict)


def set_value(v: Any, val: Any) -> None:
    tf_util._weights([v], None).set({v.name: val})


def session_with(num_cpu: int | None = None, make_default: bool = False, graph: Any = None) -> Any:
    """`make_session` before it took a config."""
    return tf_util.make_session(None, num_cpu, make_default, graph)


def reset() -> None:
    tf.reset_default_graph()


def save_state(fname: _Path, sess: Any = None, var_list: Any = None, counter: int | None = None) -> None:
    """A Saver's files, which scripts go on to open with one. `counter` goes after their name."""
    Path(fname).parent.mkdir(parents=True, exist_ok=True)
    with building(session := sess or tf_util.get_session()):
        tf.train.Saver(var_list).save(session, os.fspath(fname), global_step=counter)


def load_state(fname: _Path, sess: Any = None, var_list: Any = None) -> None:
    """Only the trainable variables must be in the file, since Baselines kept some optimisers outside the graph."""
    weights = tf_util._weights(var_list, sess)
    trainable = [name for name, variable in weights.variables.items() if variable.trainable]
    weights.set(read_checkpoint(fname, trainable).variables, trainable, fname)


def display_var_info(vars: Iterable[Any]) -> None:
    weights = [own for own in vars if not any(part in own.name for part in ("/Adam", "beta1_power", "beta2_power"))]
    for own in weights:
        if own.shape.rank > 1:
            logger.info(f"   {own.name:<55} {tf_util.numel(own)} params {own.shape}")
    logger.info(f"Total model parameters: {np.sum([tf_util.numel(own) for own in weights]) / 1e6:.2f} million")


def get_available_gpus(session_config: Any = None) -> list[str]:
    with tf.Session(graph=tf.Graph(), config=session_config) as session:
        return [
            device.name[device.name.index("/device:") :]
            for device in session.list_devices()
            if device.device_type == "GPU"
        ]


def launch_tensorboard_in_background(log_dir: _Path) -> None:
    subprocess.Popen(["tensorboard", "--logdir", os.fspath(log_dir)])
