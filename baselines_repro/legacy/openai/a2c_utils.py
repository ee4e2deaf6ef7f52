"""The small pieces of graph in `a2c.utils` and `acktr.utils`, and the layers in their form of 2017."""

import functools
import sys
from collections.abc import Callable, MutableMapping, Sequence
from types import CodeType
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.networks import layers
from baselines_repro.core.networks.distributions import CategoricalPd, DiagGaussianPd

__all__ = [
    "avg_norm",
    "cat_entropy",
    "cat_entropy_softmax",
    "check_shape",
    "conv",
    "fc",
    "find_trainable_variables",
    "get_by_index",
    "gradient_add",
    "mse",
    "q_explained_variance",
    "sample",
]


def _passes_act(code: CodeType) -> bool:
    """Whether any call in a function has the keyword `act`. Each call's keywords are a tuple among its constants."""
    return any(isinstance(constant, tuple) and "act" in constant for constant in code.co_consts)


def _with_activation(layer: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """In 2017 a layer ended in `act`, by default ReLU. Code of that time is known by turning it off for its heads."""

    @functools.wraps(layer)
    def build(*args: Any, act: Callable[[Tensor], Tensor] | None = None, **kwargs: Any) -> Tensor:
        act = act or (tf.nn.relu if _passes_act(sys._getframe(1).f_code) else None)
        return act(layer(*args, **kwargs)) if act else layer(*args, **kwargs)

    return build


conv, fc = _with_activation(layers.conv), _with_activation(layers.fc)


def sample(logits: Tensor) -> Tensor:
    return CategoricalPd(logits).sample()


def cat_entropy(logits: Tensor) -> Tensor:
    return CategoricalPd(logits).entropy()


def cat_entropy_softmax(p0: Tensor) -> Tensor:
    return -tf.reduce_sum(p0 * tf.log(p0 + 1e-6), axis=1)


def mse(pred: Tensor, target: Tensor) -> Tensor:
    """Half of each squared error."""
    return tf.square(pred - target) / 2


def find_trainable_variables(key: str) -> list[Any]:
    """Those in the scope `key`. Before the middle of 2018 it gave all, as it still does if that scope has none."""
    return tf.trainable_variables(key) or tf.trainable_variables()


def get_by_index(x: Tensor, idx: Tensor) -> Tensor:
    """One of each row. [B, n], [B] -> [B]."""
    return tf.gather(x, idx, axis=1, batch_dims=1)


def check_shape(ts: Sequence[Tensor], shapes: Sequence[Sequence[int]]) -> None:
    for index, (tensor, shape) in enumerate(zip(ts, shapes, strict=False)):
        if tensor.shape.as_list() != list(shape):
            raise AssertionError(f"Tensor {index} has shape {tensor.shape}, not {shape}.")


def avg_norm(t: Tensor) -> Tensor:
    return tf.reduce_mean(tf.norm(t, axis=-1))


def gradient_add(g1: Tensor | None, g2: Tensor | None, param: Any) -> Tensor:
    """The sum of two gradients, of which one may be None."""
    if g1 is None and g2 is None:
        raise AssertionError(f"{param.name} has neither gradient.")
    return tf.add_n([gradient for gradient in (g1, g2) if gradient is not None])


def q_explained_variance(qpred: Tensor, q: Tensor) -> Tensor:
    return 1.0 - tf.math.reduce_variance(q - qpred) / tf.math.reduce_variance(q)


def dense(
    x: Tensor,
    size: int,
    name: str,
    weight_init: Any = None,
    bias_init: float = 0,
    weight_loss_dict: MutableMapping[Any, float] | None = None,
    reuse: bool | None = None,
) -> Tensor:
    """ACKTR's layer. With a `weight_loss_dict`, its weights' decay is noted there and in the outer scope's losses."""
    with tf.variable_scope(name, reuse=reuse) as scope:
        weight = tf.get_variable("w", [x.shape[1], size], initializer=weight_init)
        bias, decay = layers.constant_variable("b", [size], bias_init), 3e-4
        if weight_loss_dict is not None:
            weight_loss_dict.update({weight: decay, bias: 0.0})
            tf.add_to_collection(f"{scope.name.partition('/')[0]}_losses", decay * tf.nn.l2_loss(weight))
        return tf.nn.bias_add(tf.matmul(x, weight), bias)


def kl_div(action_dist1: Tensor, action_dist2: Tensor, action_size: int) -> Tensor:
    """Between Gaussians whose rows are the means and then the standard deviations."""
    first, second = (
        DiagGaussianPd(tf.concat([rows[:, :action_size], tf.log(rows[:, action_size:])], axis=1))
        for rows in (action_dist1, action_dist2)
    )
    return first.kl(second)
