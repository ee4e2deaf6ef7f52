"""DDPG's policies: an actor, and a critic that takes the action after its first hidden layer."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.algorithms.ddpg_graph import output_layer
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.layers import Activation, Tensor
from baselines_repro.core.overrides import is_stock
from baselines_repro.stable_api.common.features import Features, check_box, dense_layers, evaluate
from baselines_repro.stable_api.common.policies import BasePolicy, nature_cnn, register_policy

__all__ = ["CnnPolicy", "DDPGPolicy", "FeedForwardPolicy", "LnCnnPolicy", "LnMlpPolicy", "MlpPolicy"]


class DDPGPolicy(BasePolicy):
    """Its actions are from -1 to 1. `make_actor` also sets `policy`, and `make_critic` sets `qvalue_fn`."""

    def __init__(
        self,
        sess: Any,
        ob_space: Any,
        ac_space: Any,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        reuse: bool = False,
        scale: bool = False,
    ) -> None:
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale)
        check_box(self, "DDPG")
        self._action_ph = tf.placeholder(tf.float32, [n_batch, self.ac_space.low.size], "action_ph")
        self.policy: Tensor = None
        self.qvalue_fn: Tensor = None

    @abstractmethod
    def make_actor(self, obs: Nest = None, reuse: bool = False, scope: str = "pi") -> Tensor: ...

    @abstractmethod
    def make_critic(self, obs: Nest = None, action: Tensor = None, reuse: bool = False, scope: str = "qf") -> Tensor:
        """Q, as a column."""

    def step(self, obs: Nest, state: Any = None, mask: Any = None) -> np.ndarray:
        return evaluate(self, obs, self.policy)[0]

    def proba_step(self, obs: Nest, state: Any = None, mask: Any = None) -> np.ndarray:
        """The actions, since they are certain."""
        return self.step(obs, state, mask)

    def value(self, obs: Nest, action: Any, state: Any = None, mask: Any = None) -> np.ndarray:
        """Q of these actions, [B]."""
        return evaluate(self, obs, self.qvalue_fn, feed={self.action_ph: action})[0][:, 0]


class FeedForwardPolicy(DDPGPolicy):
    """`layers` are the widths of each network's hidden layers. `kwargs` go to `cnn_extractor`."""

    layers: list[int]

    def __init__(
        self,
        sess: Any,
        ob_space: Any,
        ac_space: Any,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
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
            self.policy = tf.tanh(output_layer(hidden, scope, self.ac_space.low.size))
        return self.policy

    def make_critic(self, obs: Nest = None, action: Tensor = None, reuse: bool = False, scope: str = "qf") -> Tensor:
        with tf.variable_scope(scope, reuse=reuse):
            first = dense_layers(self, self._features(self.processed_obs if obs is None else obs), slice(1))
            joined = tf.concat([first, self.action_ph if action is None else action], axis=-1)
            self.qvalue_fn = output_layer(dense_layers(self, joined, slice(1, None)), "qf_output", 1)
        return self.qvalue_fn

    def _stock_description(self) -> dict[str, Any] | None:
        unchanged = is_stock(self, FeedForwardPolicy, "make_actor", "make_critic")
        return self._features.describe(layers=list(self.layers)) if unchanged else None


class MlpPolicy(FeedForwardPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"feature_extraction": "mlp", **kwargs})


class LnMlpPolicy(FeedForwardPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"feature_extraction": "mlp", "layer_norm": True, **kwargs})


class CnnPolicy(FeedForwardPolicy):
    """The actor has a network of Mnih et al. 2015 before its layers, and the critic has another."""


class LnCnnPolicy(FeedForwardPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"layer_norm": True, **kwargs})


for _stock in (MlpPolicy, LnMlpPolicy, CnnPolicy, LnCnnPolicy):
    register_policy(_stock.__name__, _stock)
