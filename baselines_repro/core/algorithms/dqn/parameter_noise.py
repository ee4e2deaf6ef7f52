"""Exploring with a perturbed copy of the Q-network (Plappert et al. 2018, appendix C.1)."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor, Variable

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


class _Redraw:
    """Sets a copy of the actor's network to its weights plus fresh noise.

    A compiled program cannot draw random numbers, so the noise comes from a call of its own, which reads no variable.
    """

    def __init__(
        self, actor: LiveQActor, copies: Sequence[Variable], perturbs: Callable[[Variable], bool], scale: Variable
    ) -> None:
        self._actor, self._seed = actor, tf.placeholder(tf.int64, [], "noise_seed")
        self._noises: list[Tensor] = []
        assignments = []
        for index, (own, copy) in enumerate(zip(actor.online, copies, strict=True)):
            if is_perturbed := perturbs(copy):
                self._noises.append(tf.random.stateless_normal(copy.shape, tf.stack([self._seed, index])))
            assignments.append(copy.assign(own + scale * self._noises[-1] if is_perturbed else own))
        self._assign = tf.group(assignments)

    def __call__(self) -> None:
        seed = self._actor.generator.integers(2**63)
        drawn = self._actor.run({self._seed: seed}, self._noises) if self._noises else []
        self._actor.run(dict(zip(self._noises, drawn, strict=True)), [], [self._assign])


class NoisyQActor(LiveQActor):
    """One perturbed copy acts, for an episode at a time. Another is redrawn to measure what the noise does."""

    def __init__(self, *args: Any, perturbs: Callable[[Variable], bool] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        perturbs = perturbs or default_param_noise_filter
        perturbed_q, perturbed = self.build_copy(self.input, self.scopes.perturbed)
        self._perturbed_q = only_legal(perturbed_q, observations := placeholder_of(self.input))
        adaptive_q, adaptive = self.build_copy(self.input, self.scopes.adaptive)
        self._redraw_perturbed = _Redraw(self, perturbed, perturbs, self._scale)
        self._redraw_adaptive = _Redraw(self, adaptive, perturbs, self._scale)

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
            self._redraw_perturbed()
        if update_param_noise_scale:
            self._redraw_adaptive()
            self.run(self.input.make_feed_dict(self._as_rows(ob)), [], [self._adapt])
        return self._choose(self._evaluate(self._perturbed_q if stochastic else self.head, ob), stochastic)
