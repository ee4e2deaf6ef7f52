"""Internal: what the stock policies of the off-policy models share: their inputs, layers and recorded settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.networks import layers as nn
from baselines_repro.core.networks.encoders import encode_parts
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import ACTIVATIONS, Activation, as_activation
from baselines_repro.stable_api.common.policies import BasePolicy, nature_cnn, register_policy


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
            check.refuse_unknown(cnn_kwargs, ["layers", "layer_norm", "act_fun", "encoders"], "this policy")

    def __call__(self, observations: TensorNest) -> Tensor:
        return (self._extractor if self.kind == "cnn" else encode_parts)(observations, **self._cnn_kwargs)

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


def register_stock(mlp: type[BasePolicy], *others: type[BasePolicy]) -> None:
    """By their names. The first also goes by that which Stable-Baselines3 has for Dict observations."""
    for policy in (mlp, *others):
        register_policy(policy.__name__, policy)
    register_policy("MultiInputPolicy", mlp)


def dense_layers(policy: Any, x: Tensor, which: slice = slice(None)) -> Tensor:
    """The policy's hidden layers, or some of them."""
    for index, width in list(enumerate(policy.layers))[which]:
        x = nn.glorot_dense(x, f"fc{index}", width, nn.LAYERS_NAMES)
        x = policy.activ_fn(nn.layer_normalization(x, nn.numbered("LayerNorm", index)) if policy.layer_norm else x)
    return x
