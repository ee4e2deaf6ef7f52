"""Soft actor-critic (Haarnoja et al. 2018): the settings, the losses, and the update."""

import contextlib
import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium.spaces import Box
from tensorflow import Operation, Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.acting.noise import ActionNoise
from baselines_repro.core.agents import continuous
from baselines_repro.core.agents.off_policy import Memory
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import constant_variable
from baselines_repro.core.overrides import Override
from baselines_repro.core.runtime.session import Feed
from baselines_repro.core.runtime.step import TrainingStep
from baselines_repro.core.runtime.weights import Weights, variables_under
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.settings import setting

EPSILON = 1e-6
LOG_STD_RANGE = (-20.0, 2.0)
FED_SETTINGS = ("gamma", "tau", "ent_coef", "target_entropy", "rowwise_value_loss")  # These may change during a run.


@functools.lru_cache
def _first_ent_coef(text: str) -> float:
    match = re.fullmatch(r"(auto_?)?(\d*\.?\d+(?:e[-+]?\d+)?)?", text.lower())
    if not (text and match and (match[2] is None or float(match[2]) > 0 or not match[1])):
        raise UsageError(f"ent_coef must be a number of at least 0, 'auto', or such as 'auto_0.1', not {text!r}.")
    return float(match[2] or 1)


def _check_ent_coef(name: str, value: object) -> float | str:
    first = _first_ent_coef(text := str(value))
    return text if text.lower().startswith("auto") else first


def _check_target_entropy(name: str, value: object) -> float | str:
    return "auto" if value == "auto" else check.number(f"{name}, unless it is 'auto',", value)


@dataclass(frozen=True, kw_only=True)
class Config(continuous.Config):
    gamma: float = setting(check.share, "Rewards are discounted by this factor for each step.")
    learning_rate: Schedule = setting(check.schedule, "Adam has this learning rate or schedule for every loss.")
    tau: float = setting(check.share, "The target network moves this share of the way to its source.")
    target_update_interval: int = setting(check.count, "The target network moves once in every so many steps.")
    ent_coef: float | str = setting(
        _check_ent_coef, 'The entropy has this weight. "auto" learns the weight from 1, and "auto_0.1" from 0.1.'
    )
    target_entropy: float | str = setting(
        _check_target_entropy, 'A learnt `ent_coef` aims for this entropy. "auto" is minus the number of actions.'
    )
    rowwise_value_loss: bool = setting(
        check.switch, "Pull each state's value towards its own action's entropy, as the paper does, not the batch's."
    )
    use_value_network: bool = setting(
        check.switch, "Learn a value network. Without one, the Q-networks have the targets, as in the later paper."
    )

    @property
    def learns_ent_coef(self) -> bool:
        return isinstance(self.ent_coef, str)


def squashed_gaussian(mean: Tensor, logstd: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """A draw through tanh, and the logarithm of its density (appendix C). 3 x [B, D] -> [B, D], [B]."""
    std = tf.exp(logstd)
    drawn = mean + std * noise
    actions = tf.tanh(drawn)
    gaussian = -0.5 * tf.square((drawn - mean) / (std + EPSILON)) - logstd - 0.5 * math.log(2 * math.pi)
    return actions, tf.reduce_sum(gaussian - tf.log(1 - tf.square(actions) + EPSILON), axis=1)


def gaussian_entropy(logstd: Tensor) -> Tensor:
    """[B, D] -> [B]."""
    return tf.reduce_sum(logstd + 0.5 * math.log(2 * math.pi * math.e), axis=1)


def half_squared_error(values: Tensor, targets: Tensor) -> Tensor:
    """Each critic's loss (eqs. 5 and 7), with no gradient through the targets. [B, 1], [B, 1] -> []."""
    return 0.5 * tf.reduce_mean(tf.square(values - tf.stop_gradient(targets)))


def q_targets(rewards: Tensor, dones: Tensor, next_values: Tensor, gamma: Tensor) -> Tensor:
    """The reward plus the discounted value of the next state (eq. 8). 3 x [B, 1], [] -> [B, 1]."""
    return rewards + gamma * (1 - dones) * next_values


def state_value_loss(values: Tensor, q: Tensor, penalties: Tensor, rowwise: Tensor) -> Tensor:
    """V against Q less the penalty, which is ent_coef x log pi (eq. 5). 3 x [B, 1], [] -> [].

    Stable Baselines subtracted a row from a column, and so averaged over every pair of a state and a penalty. That
    comes to using the mean penalty, and adding half their variance, which has no gradient. `rowwise` corrects it.
    """
    mean = tf.reduce_mean(penalties)
    averaged = half_squared_error(values, q - mean) + tf.stop_gradient(half_squared_error(penalties, mean))
    return tf.where(rowwise > 0, half_squared_error(values, q - penalties), averaged)


def policy_loss(q: Tensor, penalties: Tensor) -> Tensor:
    """The penalty less Q, both of actions that the policy draws (eq. 12). [B, 1], [B, 1] -> []."""
    return tf.reduce_mean(penalties - q)


def ent_coef_loss(log_ent_coef: Tensor, logp: Tensor, target_entropy: Tensor) -> Tensor:
    """Raises the coefficient while the entropy is below its target (2018b, eq. 18). [], [B], [] -> []."""
    shortfall = tf.stop_gradient(logp + target_entropy)
    return -tf.reduce_mean(log_ent_coef * shortfall)


class Policy(Protocol):
    """The networks, as a SACPolicy makes them. A user's own may lack `generator`, `act_mu` and `log_std`."""

    sess: tf.Session
    ac_space: Box
    obs_ph: TensorNest
    processed_obs: TensorNest
    generator: np.random.Generator
    act_mu: Tensor
    log_std: Tensor
    make_actor: Callable[..., tuple[Tensor, Tensor, Tensor]]  # -> the likeliest actions, drawn ones, and their log pi
    make_critics: Callable[..., tuple[Tensor, Tensor, Tensor]]  # -> Q1, Q2 and V


class Model:
    """The placeholders, losses and optimisers. `policy` sees the observations before a step, `target_policy` after."""

    def __init__(self, config: Config, policy: Policy, target_policy: Policy) -> None:
        self.policy, self._target_policy, use_value_network = policy, target_policy, config.use_value_network
        self.defaults = self._numbers(vars(config))
        self.scalars = {name: tf.placeholder_with_default(float(own), [], name) for name, own in self.defaults.items()}
        self.scalars["learning_rate"] = tf.placeholder(tf.float32, [], "learning_rate_ph")
        self.actions = tf.placeholder(tf.float32, [None, policy.ac_space.low.size], "actions")
        self.rewards, self.dones = (tf.placeholder(tf.float32, [None, 1], name) for name in ("rewards", "terminals"))
        self._observations = leaves((policy.obs_ph, target_policy.obs_ph))

        with tf.variable_scope("model"):
            self.deterministic_action, drawn, self.logp = policy.make_actor(policy.processed_obs)
            self.q1, self.q2, self.values = policy.make_critics(
                policy.processed_obs, self.actions, create_qf=True, create_vf=use_value_network
            )
            *q_drawn, _ = policy.make_critics(policy.processed_obs, drawn, create_qf=True, create_vf=False, reuse=True)
            first = math.log(self.defaults["ent_coef"]) if config.learns_ent_coef else None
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
        # Only a stock actor can be given its noise.
        self._noises = [own for each in (policy, target_policy) if (own := getattr(each, "noise", None)) is not None]
        self.step = TrainingStep([tf.stack(list(self.stats.values()))], whole_step)

    def _numbers(self, settings: Mapping[str, Any]) -> dict[str, float]:
        """The `FED_SETTINGS`, with a number in place of each "auto"."""
        numbers = {name: settings[name] for name in FED_SETTINGS}
        if numbers["target_entropy"] == "auto":
            numbers["target_entropy"] = -float(self.policy.ac_space.low.size)
        return numbers | {"ent_coef": _first_ent_coef(str(numbers["ent_coef"]))}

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
        targets = q_targets(self.rewards, self.dones, self.next_values, self.scalars["gamma"])
        has_v, rowwise = self.values is not None, self.scalars["rowwise_value_loss"]
        entropy, regularizer = (getattr(self.policy, name, None) for name in ("entropy", "reg_loss"))
        stats = {
            "policy_loss": policy_loss(q1_drawn if has_v else least_q, penalties),
            "qf1_loss": half_squared_error(self.q1, targets),
            "qf2_loss": half_squared_error(self.q2, targets),
            "value_loss": state_value_loss(self.values, least_q, penalties, rowwise) if has_v else tf.zeros([]),
            "entropy": tf.reduce_mean(-self.logp if entropy is None else entropy),
        }
        if regularizer is not None:
            stats["policy_loss"] += regularizer
        if self.log_ent_coef is None:
            return stats
        loss = ent_coef_loss(self.log_ent_coef, self.logp, self.scalars["target_entropy"])
        return stats | {"ent_coef_loss": loss, "ent_coef": self.ent_coef}

    def _minimize(self) -> list[Operation]:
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
        self.gradients = []
        for adam, (loss, variables) in zip(optimizers, parts, strict=True):
            pairs = adam.compute_gradients(loss, [variable for variable in variables if variable.trainable])
            self.gradients.append([pair for pair in pairs if pair[0] is not None])
        outputs = [*stats.values(), *(tf.convert_to_tensor(pair[0]) for pairs in self.gradients for pair in pairs)]
        with tf.control_dependencies(outputs):
            return [adam.apply_gradients(pairs) for adam, pairs in zip(optimizers, self.gradients, strict=True)]

    def _blend(self, tau: Tensor | float) -> Operation:
        """Move each of the target's variables that share of the way to its source."""
        sources = {variable.name: variable for variable in variables_under("model")}
        pairs = [(copy, sources[copy.name.replace("target/", "model/", 1)]) for copy in self.target_params]
        return tf.group([copy.assign((1 - tau) * copy + tau * source) for copy, source in pairs])

    def plan(self, steps: float, wanted: bool | None) -> str:
        return self.step.plan(self.policy.sess, self._feeds, steps, wanted)

    @functools.cached_property
    def _feeds(self) -> list[Tensor]:
        return [*self._observations, self.actions, self.rewards, self.dones, *self._noises, *self.scalars.values()]

    def feed(
        self, batch: Sequence[Nest], settings: Mapping[str, object], rate: float, generator: np.random.Generator
    ) -> Feed:
        """`batch` is (observations, actions, rewards, next observations, dones), and `rate` is the learning rate."""
        before, actions, rewards, after, dones = batch
        columns = [np.asarray(values).reshape(len(actions), -1) for values in (actions, rewards, dones)]
        noises = [generator.standard_normal(columns[0].shape, np.float32) for _ in self._noises]
        scalars = self._numbers(settings) | {"learning_rate": rate}
        return Feed(self._feeds, [*leaves(before), *leaves(after), *columns, *noises, *map(scalars.get, self.scalars)])


class Overrides(NamedTuple):
    """The ways through an interface's methods, which the agent takes while a user has replaced them."""

    step: Override[[Nest], np.ndarray]  # The policy's actions. It acts whether or not it has been replaced.
    train: Override[[int, float, bool], dict[str, float]]  # (step, learning rate, whether the target moves) -> stats
    settings: Callable[[], Mapping[str, Any]]  # The `FED_SETTINGS` as they are now, since callbacks change them.


class Agent(continuous.Agent):
    """`model` is None if the user built the whole graph. `weights` gives all its variables, for checkpoints."""

    config: Config

    def __init__(
        self,
        config: Config,
        model: Model | None,
        env: VecEnv,
        memory: Memory,
        overrides: Overrides,
        weights: Callable[[], Weights],
        generator: np.random.Generator,
        action_noise: ActionNoise | None = None,
        steps_before: int = 0,
    ) -> None:
        super().__init__(config, env, memory, generator, action_noise, steps_before)
        self.model, self.overrides, self._weights = model, overrides, weights

    def plan(self, steps: int) -> str:
        if not self.model or self.overrides.train:
            return "through the model's own _train_step"
        return self.model.plan(self.config.training_steps(steps, self.steps), self.config.compile_updates)

    def _draw(self, observations: Nest) -> np.ndarray:
        with self.model.step.compiling if self.model else contextlib.nullcontext():
            return self.overrides.step(observations)

    def _train_round(self, remaining: float) -> list[dict[str, float]]:
        config = self.config
        self.learning_rate = rate = value_at(config.learning_rate, remaining)
        moves = ((self.step + index) % config.target_update_interval == 0 for index in range(config.gradient_steps))
        return [self._train(rate, moves_target) for moves_target in moves]

    def _train(self, rate: float, moves_target: bool) -> dict[str, float]:
        """One step on a batch."""
        if not (model := self.model) or self.overrides.train:
            return self.overrides.train(self.step, rate, moves_target)
        settings = self.overrides.settings()
        batch, tau = self.memory.sample(self.config.batch_size), settings["tau"] if moves_target else 0.0
        self.feed = model.feed(batch, {**settings, "tau": tau}, rate, self._generator)
        (stats,) = model.step.run(model.policy.sess, self.feed)
        return dict(zip(model.stats, stats.tolist(), strict=True))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"model": {"variables": self._weights().get()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        weights = self._weights()
        weights.set(state["model"]["variables"], required=weights.variables)
