"""The functions of tensors from which users build their own policies and losses."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.core.algorithms import sac
from baselines_repro.core.networks import layers, recurrent
from baselines_repro.core.networks.layers import Activation
from baselines_repro.ddpg import ddpg_learner
from baselines_repro.legacy.openai import a2c_utils, distributions
from baselines_repro.legacy.stable.renaming import renamed
from baselines_repro.stable_api.common.features import dense_layers

EPS = sac.EPSILON
LOG_STD_MIN, LOG_STD_MAX = sac.LOG_STD_RANGE

conv_to_fc = renamed(layers.flatten, "input_tensor")
batch_to_seq = renamed(recurrent.batch_to_seq, "tensor_batch n_batch n_steps")
seq_to_batch = renamed(recurrent.seq_to_batch, "tensor_sequence")
gaussian_entropy = renamed(sac.gaussian_entropy, "log_std")
avg_norm, check_shape = renamed(a2c_utils.avg_norm, "tensor"), renamed(a2c_utils.check_shape, "tensors")
calc_entropy, calc_entropy_softmax = a2c_utils.cat_entropy, renamed(a2c_utils.cat_entropy_softmax, "action_proba")
get_by_index = renamed(a2c_utils.get_by_index, "input_tensor")
shape_el = renamed(distributions.shape_el, "tensor index")
q_explained_variance = renamed(a2c_utils.q_explained_variance, "q_pred q_true")


def mlp(
    input_tensor: Tensor, layers: Sequence[int], activ_fn: Activation = tf.nn.relu, layer_norm: bool = False
) -> Tensor:
    return dense_layers(SimpleNamespace(layers=layers, activ_fn=activ_fn, layer_norm=layer_norm), input_tensor)


def mse(pred: Tensor, target: Tensor) -> Tensor:
    """The mean, where Baselines gave half of each squared error."""
    return tf.reduce_mean(tf.square(pred - target))


def gradient_add(grad_1: Tensor | None, grad_2: Tensor | None, param: Any, verbose: int = 0) -> Tensor | None:
    """The sum of those that are not None."""
    if verbose > 1:
        print([grad_1, grad_2, param.name])
    return None if grad_1 is None and grad_2 is None else a2c_utils.gradient_add(grad_1, grad_2, param)


def get_target_updates(
    _vars: Sequence[Any], target_vars: Sequence[Any], tau: float, verbose: int = 0
) -> tuple[Any, Any]:
    """Operations that copy the variables to their targets, and that move those by `tau`."""
    if verbose >= 2:
        logger.info(*(f"{copy.name} follows {own.name}." for own, copy in zip(_vars, target_vars, strict=True)))
    return ddpg_learner.get_target_updates(_vars, target_vars, tau)


def gaussian_likelihood(input_: Tensor, mu_: Tensor, log_std: Tensor) -> Tensor:
    """The logarithm of the density. 3 x [B, D] -> [B]."""
    distances = (input_ - mu_) / (tf.exp(log_std) + EPS)
    return -tf.reduce_sum(0.5 * tf.square(distances) + log_std + 0.5 * math.log(2 * math.pi), axis=1)


def clip_but_pass_gradient(input_: Tensor, lower: float = -1.0, upper: float = 1.0) -> Tensor:
    return input_ + tf.stop_gradient(tf.clip_by_value(input_, lower, upper) - input_)


def apply_squashing_func(mu_: Tensor, pi_: Tensor, logp_pi: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean and the draw through tanh, and the logarithm of the density that the draw then has."""
    squashed = tf.tanh(pi_)
    return tf.tanh(mu_), squashed, logp_pi - tf.reduce_sum(tf.log(1 - tf.square(squashed) + EPS), axis=1)
