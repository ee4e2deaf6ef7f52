"""TD3's policies: an actor and two Q-networks, none of which share dense layers."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.nests import Nest
from baselines_repro.core.networks import layers as nn
from baselines_repro.core.networks.layers import Activation, Tensor
from baselines_repro.core.overrides import is_stock
from baselines_repro.stable_api.common.features import Features, check_box, dense_layers, evaluate, value_head
from baselines_repro.stable_api.common.policies import BasePolicy, nature_cnn, register_policy

__all__ = ["CnnPolicy", "FeedForwardPolicy", "LnCnnPolicy", "LnMlpPolicy", "MlpPolicy", "TD3Policy"]


class TD3Policy(BasePolicy):
    """Its actions are from -1 to 1. `make_actor` also sets `policy`."""

    def __init__(
        self,
        sess: Any,
        ob_space: Any,
        ac_space: Any,
        n_env: int = 1,
        n_steps: int = 1,
        n_batch: int | None = None,
        reuse: bool = False,
        scale: bool = False,
    ) -> None:
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale)
        check_box(self, "TD3")
        self.policy: Tensor = None
        self.qf1 = self.qf2 = None

    @abstractmethod
    def make_actor(self, obs: Nest = None, reuse: bool = False, scope: str = "pi") -> Tensor: ...

    @abstractmethod
    def make_critics(
        self, obs: Nest = None, action: Tensor = None, reuse: bool = False, scope: str = "qvalues_fn"
    ) -> tuple[Tensor, Tensor]:
        """Q1 and Q2, as columns."""

    def step(self, obs: Nest, state: Any = None, mask: Any = None) -> np.ndarray:
        return evaluate(self, obs, self.policy)[0]

    def proba_step(self, obs: Nest, state: Any = None, mask: Any = None) -> np.ndarray:
        """The actions, since they are certain."""
        return self.step(obs, state, mask)


class FeedForwardPolicy(TD3Policy):
    """`layers` are the widths of each network's hidden layers. `kwargs` go to `cnn_extractor`."""

    layers: list[int]

    def __init__(
        self,
        sess: Any,
        ob_space: Any,
        ac_space: Any,
        n_env: int = 1,
        n_steps: int = 1,
        n_batch: int | None = None,
        reuse: bool = False,
        layers: Sequence[int] | None = None,
        cnn_extractor: Callable[..., Tensor] = nature_cnn,
        feature_extraction: str = "cnn",
        layer_norm: bool = False,
        act_fun: Activation | str = tf.nn.relu,
        **kwargs: Any,
    ) -> None:
        features = self._features = Features(layers, feature_extraction, layer_norm, act_fun, cnn_extractor, kwargs)
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale=features.kind == "cnn")
        vars(self).update(features.attributes)

    def make_actor(self, obs: Nest = None, reuse: bool = False, scope: str = "pi") -> Tensor:
        with tf.variable_scope(scope, reuse=reuse):
            hidden = dense_layers(self, self._features(self.processed_obs if obs is None else obs))
            self.policy = tf.tanh(nn.glorot_dense(hidden, "dense", self.ac_space.low.size, nn.LAYERS_NAMES))
        return self.policy

    def make_critics(
        self, obs: Nest = None, action: Tensor = None, reuse: bool = False, scope: str = "values_fn"
    ) -> tuple[Tensor, Tensor]:
        with tf.variable_scope(scope, reuse=reuse):
            joined = tf.concat([self._features(self.processed_obs if obs is None else obs), action], axis=-1)
            self.qf1, self.qf2 = value_head(self, "qf1", joined), value_head(self, "qf2", joined)
        return self.qf1, self.qf2

    def _stock_description(self) -> dict[str, Any] | None:
        unchanged = is_stock(self, FeedForwardPolicy, "make_actor", "make_critics", "step")
        return self._features.describe(layers=list(self.layers)) if unchanged else None


class MlpPolicy(FeedForwardPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"feature_extraction": "mlp", **kwargs})


class LnMlpPolicy(FeedForwardPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"feature_extraction": "mlp", "layer_norm": True, **kwargs})


class CnnPolicy(FeedForwardPolicy):
    """The actor has a network of Mnih et al. 2015 before its layers, and the critics share another."""


class LnCnnPolicy(FeedForwardPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"layer_norm": True, **kwargs})


for _stock in (MlpPolicy, LnMlpPolicy, CnnPolicy, LnCnnPolicy):
    register_policy(_stock.__name__, _stock)
