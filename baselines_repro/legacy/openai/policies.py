"""The policy classes of the earlier PPO2, A2C, ACKTR, ACER and TRPO, with their variables' names and order."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor

from baselines_repro.common.models import nature_cnn
from baselines_repro.common.policies import PolicyWithValue
from baselines_repro.core.networks import layers, trunks
from baselines_repro.core.networks.distributions import DiagGaussianPd, make_pdtype
from baselines_repro.core.networks.inputs import as_vector, encode_observation, observation_placeholder
from baselines_repro.core.networks.layers import fc
from baselines_repro.core.networks.recurrent import lstm_over_rows
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.legacy.openai.tf_util import conv2d
from baselines_repro.ppo1.base_policy import BasePolicy, dense

__all__ = ["CnnPolicy", "LnLstmPolicy", "LstmPolicy", "MlpPolicy", "nature_cnn"]


def stacked(space: Any, copies: int) -> Any:
    return spaces.Box(np.tile(space.low, copies), np.tile(space.high, copies), dtype=space.dtype)


class EarlierPolicy(PolicyWithValue):
    """Built in the scope `model`. A subclass's `_build` sets `pi` and `vf` from the observations."""

    X: Any  # one placeholder, or a nest of them
    pd: Any

    def __init__(
        self, sess: Any, ob_space: Any, ac_space: Any, nbatch: int, nsteps: int, reuse: bool = False, **settings: Any
    ) -> None:
        self.sess, self.state, self.initial_state = sess, None, None
        self.pdtype, self._envs = make_pdtype(ac_space), nbatch // nsteps
        self.X = observation_placeholder(ob_space, nbatch if "nlstm" in settings else None)
        with tf.variable_scope("model", reuse=reuse):
            self._build(encode_observation(ob_space, self.X), **settings)
            if isinstance(as_gymnasium(ac_space), spaces.Box):
                self.pd = DiagGaussianPd.around(self.pi, layers.constant_variable("logstd", [1, self.pdtype.size]))
            else:
                self.pd = self.pdtype.pdfromflat(self.pi)
        self.action = self.pd.sample()
        self.neglogp = self.pd.neglogp(self.action)
        self._prepare_to_act(ob_space, ac_space)

    def _build(self, observations: Any, **settings: Any) -> None:
        raise NotImplementedError

    def _add_heads(self, features: Tensor, policy_scale: float) -> None:
        self.pi, self.vf = fc(features, "pi", self.pdtype.size, init_scale=policy_scale), fc(features, "v", 1)[:, 0]


class MlpPolicy(EarlierPolicy):
    def _build(self, observations: Tensor) -> None:  # type: ignore[override]
        def tower(name: str, outputs: int, scale: float) -> Tensor:
            x = as_vector(observations)
            for index in (1, 2):
                x = tf.tanh(fc(x, f"{name}_fc{index}", 64, init_scale=layers.RELU_GAIN))
            return fc(x, name, outputs, init_scale=scale)

        self.pi, self.vf = tower("pi", self.pdtype.size, 0.01), tower("vf", 1, 1.0)[:, 0]


class CnnPolicy(EarlierPolicy):
    def _build(self, observations: Tensor, **conv_kwargs: Any) -> None:
        self._add_heads(nature_cnn(observations, **conv_kwargs), 0.01)


class LstmPolicy(EarlierPolicy):
    _layer_norm = False

    def __init__(
        self, sess: Any, ob_space: Any, ac_space: Any, nbatch: int, nsteps: int, nlstm: int = 256, reuse: bool = False
    ) -> None:
        super().__init__(sess, ob_space, ac_space, nbatch, nsteps, reuse, nlstm=nlstm)

    def _build(self, observations: Tensor, nlstm: int) -> None:  # type: ignore[override]
        self.initial_state = np.zeros((self._envs, 2 * nlstm), np.float32)
        self.M, self.S = (tf.placeholder(tf.float32, shape) for shape in (self.X.shape[:1], self.initial_state.shape))
        features, self.state = lstm_over_rows(nature_cnn(observations), self.M, self.S, "lstm1", self._layer_norm)
        self._add_heads(features, 1.0)


class LnLstmPolicy(LstmPolicy):
    _layer_norm = True


class _AcerPolicy(EarlierPolicy):
    """Takes `nstack` observations side by side, and has Q-values in place of a value."""

    def __init__(
        self,
        sess: Any,
        ob_space: Any,
        ac_space: Any,
        nenv: int,
        nsteps: int,
        nstack: int,
        reuse: bool = False,
        **settings: Any,
    ) -> None:
        EarlierPolicy.__init__(
            self, sess, stacked(ob_space, nstack), ac_space, nenv * nsteps, nsteps, reuse, **settings
        )
        self.pi = self.pd.mean

    def _add_heads(self, features: Tensor, policy_scale: float) -> None:
        self.pi = fc(features, "pi", self.pdtype.size, init_scale=0.01)
        self.vf = self.q = fc(features, "q", self.pdtype.size)


class AcerCnnPolicy(_AcerPolicy, CnnPolicy):
    pass


class AcerLstmPolicy(_AcerPolicy, LstmPolicy):
    def __init__(
        self,
        sess: Any,
        ob_space: Any,
        ac_space: Any,
        nenv: int,
        nsteps: int,
        nstack: int,
        reuse: bool = False,
        nlstm: int = 256,
    ) -> None:
        super().__init__(sess, ob_space, ac_space, nenv, nsteps, nstack, reuse, nlstm=nlstm)


class SeparateCnnPolicy(BasePolicy):
    """TRPO's, with one small network for the policy and another for the value."""

    def __init__(self, name: str, ob_space: Any, ac_space: Any) -> None:
        with self._building(name, False, ob_space, ac_space):
            self.pd = self.pdtype.pdfromflat(self._tower("pol", "logits", self.pdtype.param_shape()[0], 0.01))
            self.vf = self._tower("vf", "value", 1, 1.0)[:, 0]

    def _tower(self, scope: str, head: str, outputs: int, length: float) -> Tensor:
        x = tf.cast(self.X, tf.float32) / 255.0
        with tf.variable_scope(scope):
            for index, (filters, size, stride) in enumerate(trunks.SMALL_CONVOLUTIONS, 1):
                x = tf.nn.relu(conv2d(x, filters, f"l{index}", [size, size], [stride, stride], "VALID"))
            return dense(tf.nn.relu(dense(layers.flatten(x), "lin", 128, 1.0)), head, outputs, length)
