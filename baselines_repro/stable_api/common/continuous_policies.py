"""Internal: what the policies of SAC, TD3 and DDPG share. Each class here goes before one of theirs, as a base."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space, spaces
from numpy.typing import ArrayLike
from tensorflow import Tensor

from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks import layers as nn
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import Activation
from baselines_repro.core.overrides import is_stock
from baselines_repro.core.runtime.session import Feed, calls_of
from baselines_repro.core.spaces import short_name
from baselines_repro.stable_api.common.features import Features, dense_layers
from baselines_repro.stable_api.common.policies import BasePolicy, nature_cnn


class BoxActions:
    """Its actions are from -1 to 1."""

    policy: Any = None  # A tensor, once `make_actor` has run.
    ac_space: Space
    _algorithm: str

    def __init__(
        self,
        sess: tf.Session,
        ob_space: Space,
        ac_space: Space,
        n_env: int = 1,
        n_steps: int = 1,
        n_batch: int | None = None,
        reuse: bool = False,
        scale: bool = False,
    ) -> None:
        family: Any = super()
        family.__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale)
        if not isinstance(self.ac_space, spaces.Box):
            raise UsageError(f"A {self._algorithm} policy needs a Box action space, not {short_name(self.ac_space)}.")
        self._width = self.ac_space.low.size


class Deterministic(BoxActions):
    """Its actions are its `policy` tensor's."""

    def step(self, obs: Nest, state: object = None, mask: object = None) -> np.ndarray:
        return evaluate(self, obs, self.policy)[0]

    def proba_step(self, obs: Nest, state: object = None, mask: object = None) -> np.ndarray:
        """The actions, since they are certain."""
        return self.step(obs, state, mask)


class FeedForward:
    """The settings of a FeedForwardPolicy. A file can build it again, unless a `_defining` method is overridden."""

    layers: list[int]
    processed_obs: TensorNest
    _defining: tuple[str, ...] = ("make_actor", "make_critics", "step")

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
        layer_norm: bool = False,
        act_fun: Activation | str = tf.nn.relu,
        **kwargs: Any,
    ) -> None:
        features = self._features = Features(layers, feature_extraction, layer_norm, act_fun, cnn_extractor, kwargs)
        family: Any = super()
        family.__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale=features.kind == "cnn")
        vars(self).update(features.attributes)

    def _features_of(self, obs: TensorNest | None) -> Tensor:
        return self._features(self.processed_obs if obs is None else obs)

    def _stock_description(self) -> dict[str, Any] | None:
        stock = next(kind for kind in type(self).__mro__ if FeedForward in kind.__bases__)
        return self._features.describe(layers=list(self.layers)) if is_stock(self, stock, *self._defining) else None


class Dense:
    """Changes the default to no CNN."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"feature_extraction": "mlp", **kwargs})


class LayerNormed:
    """Changes the default to layer normalisation."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"layer_norm": True, **kwargs})


def value_head(policy: BasePolicy, name: str, inputs: Tensor) -> Tensor:
    """Hidden layers of its own, and a column of values."""
    with tf.variable_scope(name):
        return nn.glorot_dense(dense_layers(policy, inputs), name, 1, nn.LAYERS_NAMES)


def evaluate(
    policy: Any, obs: Nest, *tensors: Tensor, feed: Mapping[Tensor, ArrayLike] | None = None
) -> list[np.ndarray]:
    observations = Feed(leaves(policy.obs_ph), leaves(obs))
    return calls_of(policy.sess).run({**observations, **feed} if feed else observations, tensors)
