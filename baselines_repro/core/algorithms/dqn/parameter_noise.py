"""Exploring with a perturbed copy of the Q-network (Plappert et al. 2018, appendix C.1)."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core.algorithms.dqn.actor import LiveQActor, placeholder_of
from baselines_repro.core.masks import ILLEGAL_LOGIT
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.q_values import only_legal

_FIRST_SCALE, _FIRST_THRESHOLD, _ADAPTATION = 0.01, 0.05, 1.01


def default_param_noise_filter(var: Variable) -> bool:
    """Whether to perturb a variable: only the dense layers of the heads, and so no convolution or layer norm."""
    return var.trainable and "fully_connected" in var.name


def threshold_like(epsilon: float, num_actions: int) -> float:
    """How far an epsilon-greedy policy is from the greedy one, as a KL divergence."""
    return -math.log(1.0 - epsilon + epsilon / num_actions)


class NoisyQActor(LiveQActor):
    """One perturbed copy acts, for an episode at a time. Another is redrawn to measure what the noise does."""

    def __init__(self, *args: Any, perturbs: Callable[[Variable], bool] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._perturbs = perturbs or default_param_noise_filter
        self._seed = tf.placeholder(tf.int64, [], "noise_seed")
        perturbed_q, perturbed = self.build_copy(self.input, self.scopes.perturbed)
        self._perturbed_q = only_legal(perturbed_q, observations := placeholder_of(self.input))
        adaptive_q, adaptive = self.build_copy(self.input, self.scopes.adaptive)
        self._redraw_perturbed, self._redraw_adaptive = self._redraw(perturbed), self._redraw(adaptive)

        clean, noisy = (tf.nn.log_softmax(only_legal(q, observations, ILLEGAL_LOGIT)) for q in (self.head, adaptive_q))
        divergence = tf.reduce_mean(tf.reduce_sum(tf.exp(clean) * (clean - noisy), axis=-1))
        factor = tf.where(divergence < self._threshold, _ADAPTATION, 1 / _ADAPTATION)
        self._adapt = self._scale.assign(self._scale * factor).op
        self._new_threshold = tf.placeholder(tf.float32, [], "update_param_noise_threshold")
        self._assign_threshold = self._threshold.assign(self._new_threshold).op

    def _make_scalars(self) -> None:
        super()._make_scalars()
        self._scale, self._threshold = (
            tf.get_variable(f"param_noise_{name}", [], initializer=tf.constant_initializer(value), trainable=False)
            for name, value in (("scale", _FIRST_SCALE), ("threshold", _FIRST_THRESHOLD))
        )

    def _redraw(self, copies: Sequence[Variable]) -> Operation:
        def noise(index: int, copy: Variable) -> Tensor:
            return self._scale * tf.random.stateless_normal(copy.shape, tf.stack([self._seed, index]))

        pairs = enumerate(zip(self.online, copies, strict=True))
        return tf.group(
            [copy.assign(own + noise(index, copy) if self._perturbs(copy) else own) for index, (own, copy) in pairs]
        )

    def __call__(  # type: ignore[override]
        self,
        ob: Nest,
        reset: bool = False,
        update_param_noise_threshold: float = False,
        update_param_noise_scale: bool = False,
        stochastic: bool = True,
        update_eps: float = -1,
    ) -> np.ndarray:
        if update_eps >= 0:
            self.set_epsilon(update_eps)
        if update_param_noise_threshold is not False and update_param_noise_threshold >= 0:
            self.run({self._new_threshold: update_param_noise_threshold}, [], [self._assign_threshold])
        if reset:
            self.run({self._seed: self.generator.integers(2**63)}, [], [self._redraw_perturbed])
        if update_param_noise_scale:
            self.run({self._seed: self.generator.integers(2**63)}, [], [self._redraw_adaptive])
            self.run(self.input.make_feed_dict(self._as_rows(ob)), [], [self._adapt])
        return self._choose(self._evaluate(self._perturbed_q if stochastic else self.head, ob), stochastic)
