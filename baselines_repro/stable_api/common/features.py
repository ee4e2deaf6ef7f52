"""Internal: what the stock policies of the off-policy models share: their inputs, layers and recorded settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks import layers as nn
from baselines_repro.core.networks.inputs import as_vector
from baselines_repro.core.networks.layers import ACTIVATIONS, Activation, Tensor, as_activation
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.spaces import short_name
from baselines_repro.stable_api.common.policies import nature_cnn


class Features:
    def __init__(
        self,
        layers: Sequence[int] | None,
        feature_extraction: str,
        layer_norm: bool,
        act_fun: Activation | str,
        cnn_extractor: Callable[..., Tensor],
        cnn_kwargs: Mapping[str, Any],
    ) -> None:
        self.layers = [64, 64] if layers is None else check.widths("layers", layers)
        self.kind = check.one_of("feature_extraction", feature_extraction, ("cnn", "mlp"))
        self.layer_norm, self.activation = check.switch("layer_norm", layer_norm), as_activation(act_fun)
        self._extractor, self._cnn_kwargs = cnn_extractor, dict(cnn_kwargs)
        if self.kind == "mlp":
            check.refuse_unknown(cnn_kwargs, ["layers", "layer_norm", "act_fun"], "this policy")

    def __call__(self, observations: Nest) -> Tensor:
        return self._extractor(observations, **self._cnn_kwargs) if self.kind == "cnn" else as_vector(observations)

    @property
    def attributes(self) -> dict[str, Any]:
        """The settings as a policy shows them. A subclass may change those that `dense_layers` reads."""
        dense = {"layers": self.layers, "layer_norm": self.layer_norm, "activ_fn": self.activation}
        return dense | {
            "feature_extraction": self.kind,
            "cnn_extractor": self._extractor,
            "cnn_kwargs": self._cnn_kwargs,
        }

    def describe(self, **more: Any) -> dict[str, Any] | None:
        """How to build a FeedForwardPolicy with these again; None if that takes code of the user's."""
        activation = next((name for name, known in ACTIVATIONS.items() if known is self.activation), None)
        if activation is None or self._extractor is not nature_cnn:
            return None
        own = {"layers": self.layers, "feature_extraction": self.kind, "layer_norm": self.layer_norm}
        return {"name": "FeedForwardPolicy", "kwargs": {**own, "act_fun": activation, **self._cnn_kwargs, **more}}


def dense_layers(policy: Any, x: Tensor, which: slice = slice(None)) -> Tensor:
    """The policy's hidden layers, or some of them."""
    for index, width in list(enumerate(policy.layers))[which]:
        x = nn.glorot_dense(x, f"fc{index}", width, nn.LAYERS_NAMES)
        x = policy.activ_fn(nn.layer_normalization(x, nn.numbered("LayerNorm", index)) if policy.layer_norm else x)
    return x


def value_head(policy: Any, name: str, inputs: Tensor) -> Tensor:
    """Hidden layers of its own, and a column of values."""
    with tf.variable_scope(name):
        return nn.glorot_dense(dense_layers(policy, inputs), name, 1, nn.LAYERS_NAMES)


def check_box(policy: Any, algorithm: str) -> None:
    if not isinstance(policy.ac_space, spaces.Box):
        raise UsageError(f"A {algorithm} policy needs a Box action space, not {short_name(policy.ac_space)}.")


def evaluate(policy: Any, obs: Nest, *tensors: Tensor, feed: Mapping[Tensor, Any] | None = None) -> list[np.ndarray]:
    observations = dict(zip(leaves(policy.obs_ph), leaves(obs), strict=True))
    return calls_of(policy.sess).run({**observations, **(feed or {})}, tensors)
