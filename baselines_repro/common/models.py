"""Baselines' networks by name. A builder takes settings, and returns a function from observations to features.

A recurrent network's function also takes `nenv`, and returns `(features, {"S": state placeholder, "M": placeholder of
episode starts, "state": next state, "initial_state": array})`.

Each also takes a Dict or Tuple of observations, and `encoders` for its keys: see `docs/observations.md`.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.networks import trunks
from baselines_repro.core.networks.encoders import (
    Encoder,
    Encoders,
    encode_parts,
    joint_features,
    nature_features,
    refuse_encoders,
)
from baselines_repro.core.networks.inputs import TensorNest, as_vector
from baselines_repro.core.networks.layers import Activation, as_activation
from baselines_repro.core.networks.recurrent import lstm_over_rows

__all__ = [
    "build_impala_cnn",
    "cnn",
    "cnn_lnlstm",
    "cnn_lstm",
    "cnn_small",
    "conv_only",
    "get_network_builder",
    "impala_cnn",
    "impala_cnn_lstm",
    "lstm",
    "mapping",
    "mlp",
    "nature_cnn",
    "register",
]

NetworkFn = Callable[..., Any]
Builder = Callable[..., NetworkFn]

mapping: dict[str, Builder] = {}

_CONV_SETTINGS = ("pad", "data_format", "one_dim_bias", "encoders")


def register(name: str) -> Callable[[Builder], Builder]:
    """A decorator that makes a builder available as `network=name`."""

    def add(builder: Builder) -> Builder:
        mapping[name] = builder
        return builder

    return add


def get_network_builder(name: str | Builder) -> Builder:
    if callable(name):
        return name
    if name not in mapping:
        raise UsageError(f"There is no network called {name!r}. {suggestion(str(name), mapping)}")
    return mapping[name]


def _settings_of(network: str | NetworkFn) -> dict[str, Any] | None:
    """A network's settings with their defaults; None for one of the user's that takes any."""
    if callable(network):
        return {}
    builder = get_network_builder(network)
    parameters = inspect.signature(builder).parameters.values()
    named = {each.name: each.default for each in parameters if each.kind is not each.VAR_KEYWORD}
    if len(named) == len(parameters):
        return named
    return dict.fromkeys(_CONV_SETTINGS, inspect.Parameter.empty) | named if builder.__module__ == __name__ else None


def _scaled(images: TensorNest) -> TensorNest:
    """Among other parts, an image is scaled by its encoder."""
    return images if isinstance(images, dict | tuple) else tf.cast(images, tf.float32) / 255.0


def _convolved(trunk: Encoder, unscaled_images: TensorNest, encoders: Encoders) -> Tensor:
    if isinstance(unscaled_images, dict | tuple):
        return joint_features(unscaled_images, encoders, trunk)
    refuse_encoders(encoders)
    return trunk(tf.cast(unscaled_images, tf.float32) / 255.0)


def nature_cnn(unscaled_images: TensorNest, **conv_kwargs: Any) -> Tensor:
    return nature_features(_scaled(unscaled_images), **conv_kwargs)


def build_impala_cnn(
    unscaled_images: TensorNest, depths: Sequence[int] = trunks.IMPALA_DEPTHS, *, encoders: Encoders = None
) -> Tensor:
    return _convolved(functools.partial(trunks.impala_trunk, depths=depths), unscaled_images, encoders)


@register("mlp")
def mlp(
    num_layers: int = 2,
    num_hidden: int = 64,
    activation: Activation | str = tf.tanh,
    layer_norm: bool = False,
    *,
    encoders: Encoders = None,
) -> NetworkFn:
    widths = [check.count("num_hidden", num_hidden)] * check.count("num_layers", num_layers, least=0)
    activation, layer_norm = as_activation(activation), check.switch("layer_norm", layer_norm)
    return lambda X: trunks.dense_trunk(encode_parts(X, encoders), "mlp_fc", widths, activation, layer_norm)


@register("cnn")
def cnn(**conv_kwargs: Any) -> NetworkFn:
    return lambda X: nature_cnn(X, **conv_kwargs)


@register("cnn_small")
def cnn_small(*, encoders: Encoders = None, **conv_kwargs: Any) -> NetworkFn:
    trunk = functools.partial(trunks.conv_trunk, convolutions=trunks.SMALL_CONVOLUTIONS, width=128, **conv_kwargs)
    return lambda X: _convolved(trunk, X, encoders)


@register("conv_only")
def conv_only(convs: Sequence[Sequence[int]] = trunks.NATURE_CONVOLUTIONS, *, encoders: Encoders = None) -> NetworkFn:
    """`convs` are (filters, size, stride)."""
    return lambda X: _convolved(functools.partial(trunks.convolutions_only, convolutions=convs), X, encoders)


@register("impala_cnn")
def impala_cnn(depths: Sequence[int] = trunks.IMPALA_DEPTHS, *, encoders: Encoders = None) -> NetworkFn:
    return lambda X: build_impala_cnn(X, depths, encoders=encoders)


def _recurrent(features: Callable[[TensorNest], Tensor], nlstm: int, layer_norm: bool) -> NetworkFn:
    width, layer_norm = 2 * check.count("nlstm", nlstm), check.switch("layer_norm", layer_norm)

    def network_fn(X: TensorNest, nenv: int = 1) -> tuple[Tensor, dict[str, Any]]:
        inputs = as_vector(features(X))
        starts, state = tf.placeholder(tf.float32, inputs.shape[:1]), tf.placeholder(tf.float32, [nenv, width])
        outputs, next_state = lstm_over_rows(inputs, starts, state, "lnlstm" if layer_norm else "lstm", layer_norm)
        return outputs, {"S": state, "M": starts, "state": next_state, "initial_state": np.zeros((nenv, width))}

    return network_fn


@register("lstm")
def lstm(nlstm: int = 128, layer_norm: bool = False, *, encoders: Encoders = None) -> NetworkFn:
    return _recurrent(lambda X: encode_parts(X, encoders), nlstm, layer_norm)


@register("cnn_lstm")
def cnn_lstm(
    nlstm: int = 128, layer_norm: bool = False, conv_fn: Callable[..., Tensor] = nature_cnn, **conv_kwargs: Any
) -> NetworkFn:
    return _recurrent(lambda X: conv_fn(X, **conv_kwargs), nlstm, layer_norm)


@register("cnn_lnlstm")
def cnn_lnlstm(nlstm: int = 128, **conv_kwargs: Any) -> NetworkFn:
    return cnn_lstm(nlstm, layer_norm=True, **conv_kwargs)


@register("impala_cnn_lstm")
def impala_cnn_lstm(*, encoders: Encoders = None) -> NetworkFn:
    return cnn_lstm(nlstm=256, conv_fn=build_impala_cnn, encoders=encoders)
