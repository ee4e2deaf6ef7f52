"""Internal: what the stock policies of SAC and DQN share, which is how they take observations and record settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from baselines_repro.core import settings as check
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.inputs import as_vector
from baselines_repro.core.networks.layers import ACTIVATIONS, Activation, Tensor, as_activation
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

    def describe(self, **more: Any) -> dict[str, Any] | None:
        """How to build a FeedForwardPolicy with these again; None if that takes code of the user's."""
        activation = next((name for name, known in ACTIVATIONS.items() if known is self.activation), None)
        if activation is None or self._extractor is not nature_cnn:
            return None
        own = {"layers": self.layers, "feature_extraction": self.kind, "layer_norm": self.layer_norm}
        return {"name": "FeedForwardPolicy", "kwargs": {**own, "act_fun": activation, **self._cnn_kwargs, **more}}
