"""TD3's policies: an actor and two Q-networks, none of which share dense layers."""

from abc import abstractmethod
from typing import cast

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.networks import layers as nn
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.stable_api.common.continuous_policies import (
    Dense,
    Deterministic,
    FeedForward,
    LayerNormed,
    value_head,
)
from baselines_repro.stable_api.common.features import dense_layers, register_stock
from baselines_repro.stable_api.common.policies import BasePolicy

__all__ = ["CnnPolicy", "FeedForwardPolicy", "LnCnnPolicy", "LnMlpPolicy", "MlpPolicy", "TD3Policy"]


class TD3Policy(Deterministic, BasePolicy):
    """Its actions are from -1 to 1. `make_actor` also sets `policy`."""

    _algorithm = "TD3"
    qf1 = qf2 = cast(Tensor, None)  # until they are made

    @abstractmethod
    def make_actor(self, obs: TensorNest | None = None, reuse: bool = False, scope: str = "pi") -> Tensor: ...

    @abstractmethod
    def make_critics(
        self,
        obs: TensorNest | None = None,
        action: Tensor | None = None,
        reuse: bool = False,
        scope: str = "qvalues_fn",
    ) -> tuple[Tensor, Tensor]:
        """Q1 and Q2, as columns."""


class FeedForwardPolicy(FeedForward, TD3Policy):
    """`layers` are the widths of each network's hidden layers. `kwargs` go to `cnn_extractor`."""

    def make_actor(self, obs: TensorNest | None = None, reuse: bool = False, scope: str = "pi") -> Tensor:
        with tf.variable_scope(scope, reuse=reuse):
            hidden = dense_layers(self, self._features_of(obs))
            self.policy = tf.tanh(nn.glorot_dense(hidden, "dense", self._width, nn.LAYERS_NAMES))
        return self.policy

    def make_critics(
        self, obs: TensorNest | None = None, action: Tensor | None = None, reuse: bool = False, scope: str = "values_fn"
    ) -> tuple[Tensor, Tensor]:
        with tf.variable_scope(scope, reuse=reuse):
            joined = tf.concat([self._features_of(obs), action], axis=-1)
            self.qf1, self.qf2 = value_head(self, "qf1", joined), value_head(self, "qf2", joined)
        return self.qf1, self.qf2


class MlpPolicy(Dense, FeedForwardPolicy):
    pass


class LnMlpPolicy(Dense, LayerNormed, FeedForwardPolicy):
    pass


class CnnPolicy(FeedForwardPolicy):
    """The actor has a network of Mnih et al. 2015 before its layers, and the critics share another."""


class LnCnnPolicy(LayerNormed, FeedForwardPolicy):
    pass


register_stock(MlpPolicy, LnMlpPolicy, CnnPolicy, LnCnnPolicy)
