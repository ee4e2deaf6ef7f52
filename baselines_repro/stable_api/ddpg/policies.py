"""DDPG's policies: an actor, and a critic that takes the action after its first hidden layer."""

from abc import abstractmethod
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space
from numpy.typing import ArrayLike
from tensorflow import Tensor

from baselines_repro.core.algorithms.ddpg.model import output_layer
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.stable_api.common.continuous_policies import (
    Dense,
    Deterministic,
    FeedForward,
    LayerNormed,
    evaluate,
)
from baselines_repro.stable_api.common.features import dense_layers, register_stock
from baselines_repro.stable_api.common.policies import BasePolicy

__all__ = ["CnnPolicy", "DDPGPolicy", "FeedForwardPolicy", "LnCnnPolicy", "LnMlpPolicy", "MlpPolicy"]


class DDPGPolicy(Deterministic, BasePolicy):
    """Its actions are from -1 to 1. `make_actor` also sets `policy`, and `make_critic` sets `qvalue_fn`."""

    _algorithm = "DDPG"

    def __init__(
        self,
        sess: tf.Session,
        ob_space: Space,
        ac_space: Space,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        reuse: bool = False,
        scale: bool = False,
    ) -> None:
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale)
        self._action_ph = tf.placeholder(tf.float32, [n_batch, self._width], "action_ph")
        self.qvalue_fn: Any = None

    @abstractmethod
    def make_actor(self, obs: TensorNest | None = None, reuse: bool = False, scope: str = "pi") -> Tensor: ...

    @abstractmethod
    def make_critic(
        self, obs: TensorNest | None = None, action: Tensor | None = None, reuse: bool = False, scope: str = "qf"
    ) -> Tensor:
        """Q, as a column."""

    def value(self, obs: Nest, action: ArrayLike, state: object = None, mask: object = None) -> np.ndarray:
        """Q of these actions, [B]."""
        return evaluate(self, obs, self.qvalue_fn, feed={self.action_ph: action})[0][:, 0]


class FeedForwardPolicy(FeedForward, DDPGPolicy):
    """`layers` are the widths of each network's hidden layers. `kwargs` go to `cnn_extractor`."""

    _defining = ("make_actor", "make_critic")

    def make_actor(self, obs: TensorNest | None = None, reuse: bool = False, scope: str = "pi") -> Tensor:
        with tf.variable_scope(scope, reuse=reuse):
            hidden = dense_layers(self, self._features_of(obs))
            self.policy = tf.tanh(output_layer(hidden, scope, self._width))
        return self.policy

    def make_critic(
        self, obs: TensorNest | None = None, action: Tensor | None = None, reuse: bool = False, scope: str = "qf"
    ) -> Tensor:
        with tf.variable_scope(scope, reuse=reuse):
            first = dense_layers(self, self._features_of(obs), slice(1))
            joined = tf.concat([first, self.action_ph if action is None else action], axis=-1)
            self.qvalue_fn = output_layer(dense_layers(self, joined, slice(1, None)), "qf_output", 1)
        return self.qvalue_fn


class MlpPolicy(Dense, FeedForwardPolicy):
    pass


class LnMlpPolicy(Dense, LayerNormed, FeedForwardPolicy):
    pass


class CnnPolicy(FeedForwardPolicy):
    """The actor has a network of Mnih et al. 2015 before its layers, and the critic has another."""


class LnCnnPolicy(LayerNormed, FeedForwardPolicy):
    pass


register_stock(MlpPolicy, LnMlpPolicy, CnnPolicy, LnCnnPolicy)
