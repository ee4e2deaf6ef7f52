"""Soft actor-critic's losses, and the step that minimises them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks.layers import constant_variable
from baselines_repro.core.runtime.step import TrainingStep
from baselines_repro.core.runtime.weights import variables_under

_EPSILON = 1e-6
LOG_STD_RANGE = (-20.0, 2.0)


def squashed_gaussian(mean: Tensor, logstd: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """A draw through tanh, and the logarithm of its density (appendix C). 3 x [B, D] -> [B, D], [B]."""
    std = tf.exp(logstd)
    drawn = mean + std * noise
    actions = tf.tanh(drawn)
    gaussian = -0.5 * tf.square((drawn - mean) / (std + _EPSILON)) - logstd - 0.5 * math.log(2 * math.pi)
    return actions, tf.reduce_sum(gaussian - tf.log(1 - tf.square(actions) + _EPSILON), axis=1)


def gaussian_entropy(logstd: Tensor) -> Tensor:
    """[B, D] -> [B]."""
    return tf.reduce_sum(logstd + 0.5 * math.log(2 * math.pi * math.e), axis=1)


def half_squared_error(values: Tensor, targets: Tensor) -> Tensor:
    return 0.5 * tf.reduce_mean(tf.square(values - tf.stop_gradient(targets)))


def state_value_loss(values: Tensor, q: Tensor, penalties: Tensor, rowwise: Tensor) -> Tensor:
    """V against Q less the entropy penalty (eq. 5). 3 x [B, 1], [] -> [].

    Stable Baselines subtracted a row from a column, and so averaged over every pair of a state and a penalty. That
    comes to using the mean penalty, and adding half their variance, which has no gradient. `rowwise` corrects it.
    """
    mean = tf.reduce_mean(penalties)
    slipped = half_squared_error(values, q - mean) + tf.stop_gradient(half_squared_error(penalties, mean))
    return tf.where(rowwise > 0, half_squared_error(values, q - penalties), slipped)


class SacGraph:
    """`policy` and `target_policy` have the methods of a SACPolicy, and take the observations before and after a step.

    `settings` are the defaults of the scalars: gamma, tau, target_entropy, ent_coef and rowwise_value_loss.
    """

    def __init__(
        self,
        policy: Any,
        target_policy: Any,
        settings: Mapping[str, float],
        learns_ent_coef: bool,
        use_value_network: bool,
    ) -> None:
        self._policy, self._target_policy = policy, target_policy
        self.scalars = {name: tf.placeholder_with_default(float(value), [], name) for name, value in settings.items()}
        self.scalars["learning_rate"] = tf.placeholder(tf.float32, [], "learning_rate_ph")
        self.actions = tf.placeholder(tf.float32, [None, policy.ac_space.low.size], "actions")
        self.rewards, self.dones = (tf.placeholder(tf.float32, [None, 1], name) for name in ("rewards", "terminals"))

        with tf.variable_scope("model"):
            self.deterministic_action, drawn, self.logp = policy.make_actor(policy.processed_obs)
            self.q1, self.q2, self.values = policy.make_critics(
                policy.processed_obs, self.actions, create_qf=True, create_vf=use_value_network
            )
            *q_drawn, _ = policy.make_critics(policy.processed_obs, drawn, create_qf=True, create_vf=False, reuse=True)
            first = math.log(settings["ent_coef"]) if learns_ent_coef else None
            self.log_ent_coef = None if first is None else constant_variable("log_ent_coef", [], first)
        self.ent_coef = self.scalars["ent_coef"] if self.log_ent_coef is None else tf.exp(self.log_ent_coef)
        self.next_values = self._value_network_target() if use_value_network else self._soft_q_target()
        self.stats = self._losses(*q_drawn)
        self.params = [variable for variable in variables_under("model") if variable.trainable]
        self.target_params = variables_under("target")
        self.train_ops = self._minimize()

        self.copy_to_target, self.move_target = self._blend(1.0), self._blend(self.scalars["tau"])
        with tf.control_dependencies(self.train_ops):
            whole_step = [*self.train_ops, self._blend(self.scalars["tau"])]
        # Only a stock actor can be given its noise, and be asked for its distribution ahead of time.
        self._noises = [each.noise for each in (policy, target_policy) if getattr(each, "noise", None) is not None]
        acting = (policy.obs_ph, [policy.act_mu, policy.log_std]) if getattr(policy, "is_gaussian", False) else None
        self.step = TrainingStep([tf.stack(list(self.stats.values()))], whole_step, acting)

    def _value_network_target(self) -> Tensor:
        with tf.variable_scope("target"):
            return self._target_policy.make_critics(self._target_policy.processed_obs, create_qf=False)[2]

    def _soft_q_target(self) -> Tensor:
        """The later variant (Haarnoja et al. 2018b, eq. 3), in which the targets are the two Q-networks."""
        after = self._target_policy
        with tf.variable_scope("model"):
            _, actions, logp = after.make_actor(after.processed_obs, reuse=True)
        with tf.variable_scope("target"):
            q1, q2, _ = after.make_critics(after.processed_obs, actions, create_vf=False)
        return tf.minimum(q1, q2) - self.ent_coef * tf.reshape(logp, [-1, 1])

    def _losses(self, q1_drawn: Tensor, q2_drawn: Tensor) -> dict[str, Tensor]:
        penalties, least_q = self.ent_coef * tf.reshape(self.logp, [-1, 1]), tf.minimum(q1_drawn, q2_drawn)
        targets = self.rewards + self.scalars["gamma"] * (1 - self.dones) * self.next_values
        has_v, rowwise = self.values is not None, self.scalars["rowwise_value_loss"]
        stats = {
            "policy_loss": tf.reduce_mean(penalties - (q1_drawn if has_v else least_q)),
            "qf1_loss": half_squared_error(self.q1, targets),
            "qf2_loss": half_squared_error(self.q2, targets),
            "value_loss": state_value_loss(self.values, least_q, penalties, rowwise) if has_v else tf.zeros([]),
            "entropy": tf.reduce_mean(
                -self.logp if getattr(self._policy, "entropy", None) is None else self._policy.entropy
            ),
        }
        if getattr(self._policy, "reg_loss", None) is not None:
            stats["policy_loss"] += self._policy.reg_loss
        if self.log_ent_coef is None:
            return stats
        shortfall = tf.stop_gradient(self.logp + self.scalars["target_entropy"])
        return stats | {"ent_coef_loss": -tf.reduce_mean(self.log_ent_coef * shortfall), "ent_coef": self.ent_coef}

    def _minimize(self) -> list[Any]:
        """An Adam each for the actor, the critics and the coefficient. All gradients are taken before any step."""
        stats = self.stats
        parts = [
            (stats["policy_loss"], variables_under("model/pi")),
            (stats["qf1_loss"] + stats["qf2_loss"] + stats["value_loss"], variables_under("model/values_fn")),
            *([] if self.log_ent_coef is None else [(stats["ent_coef_loss"], [self.log_ent_coef])]),
        ]
        if not all(variables for _, variables in parts):
            raise UsageError("A SAC policy must make its actor's variables under `scope`, and so its critics'.")
        optimizers = [tf.train.AdamOptimizer(self.scalars["learning_rate"]) for _ in parts]
        self.gradients = [
            [
                pair
                for pair in adam.compute_gradients(loss, [v for v in variables if v.trainable])
                if pair[0] is not None
            ]
            for adam, (loss, variables) in zip(optimizers, parts, strict=True)
        ]
        outputs = [*stats.values(), *(tf.convert_to_tensor(pair[0]) for pairs in self.gradients for pair in pairs)]
        with tf.control_dependencies(outputs):
            return [adam.apply_gradients(pairs) for adam, pairs in zip(optimizers, self.gradients, strict=True)]

    def _blend(self, tau: Any) -> Any:
        """Move each of the target's variables that share of the way to its source."""
        sources = {variable.name: variable for variable in variables_under("model")}
        pairs = [(copy, sources[copy.name.replace("target/", "model/", 1)]) for copy in self.target_params]
        return tf.group([copy.assign((1 - tau) * copy + tau * source) for copy, source in pairs])

    def plan(self, steps: float, wanted: bool | None) -> str:
        observations = leaves((self._policy.obs_ph, self._target_policy.obs_ph))
        feeds = [*observations, self.actions, self.rewards, self.dones, *self._noises, *self.scalars.values()]
        return self.step.plan(self._policy.sess, feeds, steps, wanted)

    def feed(
        self, batch: Sequence[Nest], settings: Mapping[str, float], generator: np.random.Generator
    ) -> dict[Tensor, Any]:
        before, actions, rewards, after, dones = batch
        rows = len(actions)
        feed = dict(
            zip(leaves((self._policy.obs_ph, self._target_policy.obs_ph)), leaves((before, after)), strict=True)
        )
        for placeholder, values in ((self.actions, actions), (self.rewards, rewards), (self.dones, dones)):
            feed[placeholder] = np.asarray(values).reshape(rows, -1)
        for noise in self._noises:
            feed[noise] = generator.standard_normal(feed[self.actions].shape, np.float32)
        return feed | {self.scalars[name]: value for name, value in settings.items()}
