"""Q-functions: `q_func(observations, num_actions, scope, reuse)` gives each action's value, as [batch, actions]."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.common.models import get_network_builder
from baselines_repro.core import settings as check
from baselines_repro.core.networks import q_values, trunks
from baselines_repro.core.networks.encoders import encode_parts, joint_features
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.registry import no_recurrence

__all__ = ["build_q_func", "cnn_to_mlp", "mlp"]

QFunc = Callable[..., Any]


def _in_scope(network: Callable[[TensorNest, int], Tensor]) -> QFunc:
    def q_func(inpt: TensorNest, num_actions: int, scope: str, reuse: bool = False) -> Tensor:
        with tf.variable_scope(scope, reuse=reuse):
            return network(inpt, num_actions)

    return q_func


def build_q_func(
    network: str | Callable[..., Any],
    hiddens: Sequence[int] = (256,),
    dueling: bool = True,
    layer_norm: bool = False,
    **network_kwargs: Any,
) -> QFunc:
    """A network from `common.models`, or a function from observations to features, under heads of `hiddens` units.

    `layer_norm` is for the heads alone.
    """
    hiddens, layer_norm = check.widths("hiddens", hiddens), check.switch("layer_norm", layer_norm)
    if callable(network):
        check.refuse_unknown(network_kwargs, ["hiddens", "dueling", "layer_norm"], "a network given as a function")
    trunk = network if callable(network) else get_network_builder(network)(**network_kwargs)
    if "nenv" in inspect.signature(trunk).parameters:
        raise no_recurrence("deepq")

    def with_heads(observations: TensorNest, num_actions: int) -> Tensor:
        features = trunk(observations)
        features = features[0] if isinstance(features, tuple) else features
        return q_values.q_head(features, num_actions, hiddens, dueling, layer_norm=layer_norm)

    return _in_scope(with_heads)


def mlp(hiddens: Sequence[int] = (), layer_norm: bool = False) -> QFunc:
    """ReLU layers of these widths."""
    hiddens, layer_norm = check.widths("hiddens", hiddens), check.switch("layer_norm", layer_norm)
    return _in_scope(lambda inpt, num_actions: q_values.stream(encode_parts(inpt), hiddens, num_actions, layer_norm))


def cnn_to_mlp(
    convs: Sequence[Sequence[int]], hiddens: Sequence[int], dueling: bool = False, layer_norm: bool = False
) -> QFunc:
    """Convolutions, as (filters, size, stride), under heads of `hiddens` units.

    Scripts of its time had a wrapper scale their images. Those that arrive as bytes are scaled here instead.
    """
    hiddens, layer_norm = check.widths("hiddens", hiddens), check.switch("layer_norm", layer_norm)

    trunk = functools.partial(trunks.convolutions_only, convolutions=convs)

    def scaled(images: Tensor) -> Tensor:
        source = images.op.inputs[0] if images.op.type == "Cast" else images
        return tf.cast(images, tf.float32) / 255.0 if source.dtype == tf.uint8 else images

    def network(images: TensorNest, num_actions: int) -> Tensor:
        if isinstance(images, dict | tuple):
            features = joint_features(images, for_images=trunk)
        else:
            features = trunk(scaled(images))
        return q_values.q_head(features, num_actions, hiddens, dueling, layer_norm=layer_norm)

    return _in_scope(network)
