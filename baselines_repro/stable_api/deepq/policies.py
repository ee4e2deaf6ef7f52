"""DQN's policies."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.acting.sampling import Categorical
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import has_mask, legal_actions, mask_of
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import Activation
from baselines_repro.core.networks.q_values import dueling_sum, stream
from baselines_repro.core.overrides import is_stock
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.spaces import short_name
from baselines_repro.stable_api.common.features import Features, register_stock
from baselines_repro.stable_api.common.policies import BasePolicy, nature_cnn

__all__ = ["CnnPolicy", "DQNPolicy", "FeedForwardPolicy", "LnCnnPolicy", "LnMlpPolicy", "MlpPolicy"]


class _ByQValues:
    """Unless it is to be deterministic, it draws from the softmax of the Q-values."""

    ac_space: Any
    _evaluate: Callable[[Nest], np.ndarray]

    def step(self, obs: Nest, state: object = None, mask: object = None, deterministic: bool = True) -> tuple:
        """Batches of actions and of Q-values, and None."""
        q = self._of_legal_actions(obs)
        return Categorical(self.ac_space).choose(q if deterministic else q + np.random.gumbel(size=q.shape)), q, None

    def proba_step(self, obs: Nest, state: object = None, mask: object = None) -> np.ndarray:
        return Categorical(self.ac_space).parameters(self._of_legal_actions(obs), None)

    def _of_legal_actions(self, obs: Nest) -> np.ndarray:
        q = self._evaluate(obs)
        return np.where(legal_actions(mask_of(obs), self.ac_space), q, -np.inf) if has_mask(obs) else q


class DQNPolicy(_ByQValues, BasePolicy):
    """A subclass makes its variables under the scope "model", sets `q_values`, and then calls `_setup_init`."""

    def __init__(
        self,
        sess: tf.Session,
        ob_space: spaces.Space,
        ac_space: spaces.Discrete,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        reuse: bool = False,
        scale: bool = False,
        obs_phs: tuple[TensorNest, TensorNest] | None = None,
        dueling: bool = True,
    ) -> None:
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale, obs_phs)
        if not isinstance(self.ac_space, spaces.Discrete):
            raise UsageError(f"A DQN policy needs a Discrete action space, not {short_name(self.ac_space)}.")
        self.n_actions, self.dueling = int(self.ac_space.n), check.switch("dueling", dueling)
        self.q_values: Any = None  # The subclass sets this.

    def _setup_init(self) -> None:
        self.policy_proba = tf.nn.softmax(self.q_values)

    def _evaluate(self, obs: Nest) -> np.ndarray:
        return calls_of(self.sess).run(dict(zip(leaves(self.obs_ph), leaves(obs), strict=True)), [self.q_values])[0]


class FeedForwardPolicy(DQNPolicy):
    """The advantages and the value have `layers` of their own. After a CNN, which they share, only the value has."""

    def __init__(
        self,
        sess: tf.Session,
        ob_space: spaces.Space,
        ac_space: spaces.Discrete,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        reuse: bool = False,
        layers: Sequence[int] | None = None,
        cnn_extractor: Callable[..., Tensor] = nature_cnn,
        feature_extraction: str = "cnn",
        obs_phs: tuple[TensorNest, TensorNest] | None = None,
        layer_norm: bool = False,
        dueling: bool = True,
        act_fun: Activation | str = tf.nn.relu,
        **kwargs: Any,
    ) -> None:
        own = self._features = Features(layers, feature_extraction, layer_norm, act_fun, cnn_extractor, kwargs)
        is_cnn = own.kind == "cnn"
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, is_cnn, obs_phs, dueling)
        with tf.variable_scope("model", reuse=reuse):
            with tf.variable_scope("action_value"):
                features = own(self.processed_obs)
                q = stream(features, [] if is_cnn else own.layers, self.n_actions, own.layer_norm, own.activation)
            if self.dueling:
                with tf.variable_scope("state_value"):
                    q = dueling_sum(stream(features, own.layers, 1, own.layer_norm, own.activation), q)
        self.q_values = self._built = q
        self._setup_init()

    def _stock_description(self) -> dict[str, Any] | None:
        unchanged = getattr(self, "_built", None) is self.q_values and is_stock(self, DQNPolicy, "step", "proba_step")
        return self._features.describe(dueling=self.dueling) if unchanged else None


class _Preset(FeedForwardPolicy):
    """These take `obs_phs` and `dueling` straight after `reuse`."""

    _preset: ClassVar[dict[str, Any]] = {}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        common, last = list(args[:7]), dict(zip(("obs_phs", "dueling"), args[7:], strict=False))
        super().__init__(*common, **{**self._preset, **last, **kwargs})


class MlpPolicy(_Preset):
    _preset: ClassVar = {"feature_extraction": "mlp"}


class LnMlpPolicy(_Preset):
    _preset: ClassVar = {"feature_extraction": "mlp", "layer_norm": True}


class CnnPolicy(_Preset):
    """The network of Mnih et al. 2015."""


class LnCnnPolicy(_Preset):
    _preset: ClassVar = {"layer_norm": True}


register_stock(MlpPolicy, LnMlpPolicy, CnnPolicy, LnCnnPolicy)
