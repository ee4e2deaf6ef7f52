"""SAC's policies: an actor, two Q-networks and a value network, none of which share dense layers."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import squashed_draw
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.algorithms.sac import LOG_STD_RANGE, gaussian_entropy, squashed_gaussian
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks import layers as nn
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import Activation
from baselines_repro.stable_api.common.continuous_policies import (
    BoxActions,
    Dense,
    FeedForward,
    LayerNormed,
    evaluate,
    value_head,
)
from baselines_repro.stable_api.common.features import dense_layers, register_stock
from baselines_repro.stable_api.common.policies import BasePolicy, nature_cnn

__all__ = ["CnnPolicy", "FeedForwardPolicy", "LnCnnPolicy", "LnMlpPolicy", "MlpPolicy", "SACPolicy"]


class SACPolicy(BoxActions, BasePolicy):
    """Its actions are from -1 to 1. `make_actor` also sets `policy`, `deterministic_policy` and `entropy`."""

    _algorithm = "SAC"
    qf1 = qf2 = value_fn = deterministic_policy = act_mu = std = cast(Tensor, None)  # until they are made
    reg_loss: Tensor | None = None

    @abstractmethod
    def make_actor(
        self, obs: TensorNest | None = None, reuse: bool = False, scope: str = "pi"
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The likeliest actions, drawn ones, and the logarithm of their density."""

    @abstractmethod
    def make_critics(
        self,
        obs: TensorNest | None = None,
        action: Tensor | None = None,
        reuse: bool = False,
        scope: str = "values_fn",
        create_vf: bool = True,
        create_qf: bool = True,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Q1, Q2 and V, as columns."""

    def step(self, obs: Nest, state: object = None, mask: object = None, deterministic: bool = False) -> np.ndarray:
        return evaluate(self, obs, self.deterministic_policy if deterministic else self.policy)[0]

    def proba_step(self, obs: Nest, state: object = None, mask: object = None) -> list[np.ndarray]:
        """The mean and standard deviation of the Gaussian, before tanh."""
        return evaluate(self, obs, self.act_mu, self.std)


class FeedForwardPolicy(FeedForward, SACPolicy):
    """`layers` are the widths of each network's hidden layers. `kwargs` go to `cnn_extractor`.

    `reg_weight` times half the mean squares of the actor's mean and log deviation is added to the actor's loss.
    """

    noise: Tensor | None = None  # The standard normal draws behind `policy`, which can be fed.

    def __init__(
        self,
        sess: tf.Session,
        ob_space: Space,
        ac_space: Space,
        n_env: int = 1,
        n_steps: int = 1,
        n_batch: int | None = None,
        reuse: bool = False,
        layers: Sequence[int] | None = None,
        cnn_extractor: Callable[..., Tensor] = nature_cnn,
        feature_extraction: str = "cnn",
        reg_weight: float = 0.0,
        layer_norm: bool = False,
        act_fun: Activation | str = tf.nn.relu,
        **kwargs: Any,
    ) -> None:
        settings = layers, cnn_extractor, feature_extraction, layer_norm, act_fun
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, *settings, **kwargs)
        self.reg_weight = check.number("reg_weight", reg_weight, 0)
        self.generator = noise_generator(launched_rank())
        self._drawn: Tensor | None = None

    def make_actor(
        self, obs: TensorNest | None = None, reuse: bool = False, scope: str = "pi"
    ) -> tuple[Tensor, Tensor, Tensor]:
        with tf.variable_scope(scope, reuse=reuse):
            hidden, width = dense_layers(self, self._features_of(obs)), self._width
            self.act_mu = nn.glorot_dense(hidden, "dense", width, nn.LAYERS_NAMES)
            self.log_std = tf.clip_by_value(nn.glorot_dense(hidden, "dense_1", width, nn.LAYERS_NAMES), *LOG_STD_RANGE)
        self.noise = tf.placeholder_with_default(tf.random.normal(tf.shape(self.act_mu)), [None, width], "noise")
        self.std, self.entropy = tf.exp(self.log_std), gaussian_entropy(self.log_std)
        if self.reg_weight:
            self.reg_loss = 0.5 * self.reg_weight * tf.reduce_mean(tf.square(self.act_mu) + tf.square(self.log_std))
        self._drawn, logp = squashed_gaussian(self.act_mu, self.log_std, self.noise)
        self.policy, self.deterministic_policy = self._drawn, tf.tanh(self.act_mu)
        return self.deterministic_policy, self.policy, logp

    def make_critics(
        self,
        obs: TensorNest | None = None,
        action: Tensor | None = None,
        reuse: bool = False,
        scope: str = "values_fn",
        create_vf: bool = True,
        create_qf: bool = True,
    ) -> tuple[Tensor, Tensor, Tensor]:
        with tf.variable_scope(scope, reuse=reuse):
            features = self._features_of(obs)
            if create_vf:
                self.value_fn = value_head(self, "vf", features)
            if create_qf:
                joined = tf.concat([features, action], axis=-1)
                self.qf1, self.qf2 = value_head(self, "qf1", joined), value_head(self, "qf2", joined)
        return self.qf1, self.qf2, self.value_fn

    @property
    def is_gaussian(self) -> bool:
        """Whether its actions are still those of the stock actor, which `act_mu` and `log_std` describe."""
        return self._drawn is not None and self.policy is self._drawn

    def step(self, obs: Nest, state: object = None, mask: object = None, deterministic: bool = False) -> np.ndarray:
        if deterministic or not self.is_gaussian:
            return super().step(obs, state, mask, deterministic)
        return squashed_draw(self.generator, *evaluate(self, obs, self.act_mu, self.log_std))


class MlpPolicy(Dense, FeedForwardPolicy):
    pass


class LnMlpPolicy(Dense, LayerNormed, FeedForwardPolicy):
    pass


class CnnPolicy(FeedForwardPolicy):
    """The actor has a network of Mnih et al. 2015 before its layers, and the critics share another."""


class LnCnnPolicy(LayerNormed, FeedForwardPolicy):
    pass


register_stock(MlpPolicy, LnMlpPolicy, CnnPolicy, LnCnnPolicy)
