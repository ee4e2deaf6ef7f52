"""The losses of DDPG (Lillicrap et al. 2016) and TD3 (Fujimoto et al. 2018), and the step that minimises them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.ddpg.return_scale import (
    UNBOUNDED,
    PopArt,
    Range,
    checked_range,
    denormalize,
    normalize,
    within,
)
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import LAYERS_NAMES, glorot_dense
from baselines_repro.core.runtime.optimizer import Adam, flat, unflat
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.runtime.step import TrainingStep
from baselines_repro.core.runtime.weights import Weights, variables_under
from baselines_repro.core.settings import BaseConfig, setting

_ADAM_EPSILON = 1e-8


@dataclass(frozen=True, kw_only=True)
class ModelConfig(BaseConfig):
    """The settings of the losses and the normalisers, which are all that a model needs in order to be built."""

    gamma: float = setting(check.share, "Rewards are discounted by this factor for each step.")
    tau: float = setting(check.share, "The target networks move this share of the way to their sources.")
    critic_l2_reg: float = setting(check.nonnegative, "The critic's hidden layers have this much weight decay.", 0.0)
    clip_norm: float | None = setting(check.limit, "Each variable's gradient is clipped to this length.", None)
    target_policy_noise: float = setting(check.nonnegative, "Noise of this deviation smooths the target's action.", 0.0)
    target_noise_clip: float = setting(check.nonnegative, "The target's noise is clipped to this size.", math.inf)
    normalize_observations: bool = setting(
        check.switch, "Normalise the observations by their running mean and deviation.", False
    )
    observation_range: Range = setting(checked_range, "Observations are then clipped to this range.", (-5.0, 5.0))
    normalize_returns: bool = setting(
        check.switch,
        "Have the critic learn values that are normalised by the running statistics of its targets.",
        False,
    )
    return_range: Range = setting(checked_range, "Values and their targets are then clipped to this range.", UNBOUNDED)
    popart: bool = setting(
        check.switch, "With `normalize_returns`, rescale the critic so that its values stay as they were.", False
    )
    action_l2: float = 0.0  # the weight of the mean square of the actor's output
    target_range: Range = UNBOUNDED  # of the critics' targets, before they are normalised
    sum_gradients: bool = False  # over ranks, instead of averaging them

    def check_pop_art(self, name: str) -> None:
        """`name` is the interface's for `popart`."""
        if self.popart and not self.normalize_returns:
            raise UsageError(
                f"{name} rescales a critic of normalised returns. Add normalize_returns=True, or leave it out."
            )


class Networks(NamedTuple):
    """An actor and its critics. Each function is given `observations`, and makes its variables under its scope."""

    observations: TensorNest  # placeholders
    actor: Callable[[TensorNest], Tensor]  # -> [B, D], from -1 to 1
    critics: Callable[
        [TensorNest, Tensor], Sequence[Tensor]
    ]  # -> a [B, 1] for each. A second call reuses the variables.
    actor_scope: str  # These two go on from the variable scope in which the graph is built.
    critic_scope: str


def output_layer(x: Tensor, scope: str, units: int) -> Tensor:
    """It starts near zero, so that the first actions and values do too (section 7 of Lillicrap et al.)."""
    with tf.variable_scope(tf.get_variable_scope(), initializer=tf.random_uniform_initializer(-3e-3, 3e-3)):
        return glorot_dense(x, scope, units, LAYERS_NAMES)


def smoothed_actions(actions: Tensor, noise: Tensor, deviation: float, limit: float) -> Tensor:
    """TD3's target actions, given standard normal `noise` (Fujimoto et al., eq. 14). [B, D], [B, D] -> [B, D]."""
    return within(actions + within(deviation * noise, (-limit, limit)), (-1.0, 1.0))


def q_targets(rewards: Tensor, dones: Tensor, next_values: Tensor, gamma: Tensor) -> Tensor:
    """The reward plus the discounted value of what follows (Lillicrap et al., eq. 5). 3 x [B, 1], [] -> [B, 1]."""
    return rewards + (1 - dones) * gamma * next_values


def blend(copies: Sequence[Variable], sources: Sequence[Variable], tau: Tensor | float) -> Operation:
    """Move each copy that share of the way to its source."""
    return tf.group(
        [copy.assign((1 - tau) * copy + tau * source) for copy, source in zip(copies, sources, strict=True)]
    )


class _Update(NamedTuple):
    stats: dict[str, Tensor]
    stacked: Tensor  # those in one vector
    gradient: Tensor  # flat; feeding it leaves only the optimisers to run
    step: Operation


class Model:
    """`online` takes the observations before a step, and `target` those after it.

    returns: statistics by which the critics' outputs are normalised. They follow the targets.
    decays: whether `critic_l2_reg` applies to a variable.
    ranks: those that train together. By default, this one alone.

    `config` may be replaced by one that differs only in `gamma` and `tau`, which are fed.
    """

    def __init__(
        self,
        online: Networks,
        target: Networks,
        config: ModelConfig,
        *,
        returns: RunningMeanStd | None = None,
        decays: Callable[[Variable], bool] = lambda variable: variable.shape.rank > 1,
        ranks: Ranks | None = None,
    ) -> None:
        self.config, self.ranks, self.returns = config, ranks or Ranks(), returns
        self.before, self.after = online.observations, target.observations
        self.gamma, self.tau = (tf.placeholder_with_default(float(value), []) for value in (config.gamma, config.tau))
        self.policy = online.actor(self.before)
        self.actions = tf.placeholder(tf.float32, [None, self.policy.shape[1]], "actions")
        self.rewards, self.dones = (tf.placeholder(tf.float32, [None, 1], name) for name in ("rewards", "terminals"))
        self.critics = list(online.critics(self.before, self.actions))  # normalised, if there are `returns`
        self.q, self.q_of_policy = (
            denormalize(within(normalized, config.return_range), returns)
            for normalized in (self.critics[0], online.critics(self.before, self.policy)[0])
        )
        self.targets = self._targets(target)

        self.actor_variables, self.critic_variables, *copies = (
            variables_under(scope) for side in (online, target) for scope in (side.actor_scope, side.critic_scope)
        )
        if not (self.actor_variables and self.critic_variables):
            raise UsageError(
                f"The policy must make its variables under {online.actor_scope} and {online.critic_scope}."
            )
        self.sources, self.copies = self.actor_variables + self.critic_variables, copies[0] + copies[1]
        self._pop_art = (
            PopArt(returns, [self.critic_variables, copies[1]] if config.popart else []) if returns else None
        )
        self.copy_to_target, self.move_target = (blend(self.copies, self.sources, tau) for tau in (1.0, self.tau))
        with tf.variable_scope("optimizer"):  # Or its variables would be found among the networks' own.
            self._minimize(decays)

    def _targets(self, target: Networks) -> Tensor:
        """The reward plus the least of the target critics' values. With noise, that is TD3's algorithm 1."""
        config, actions = self.config, target.actor(self.after)
        self.noise: Tensor | None = None  # The standard normal draws, which are fed.
        if config.target_policy_noise:
            self.noise = tf.placeholder_with_default(tf.random.normal(tf.shape(actions)), self.actions.shape, "noise")
            actions = smoothed_actions(actions, self.noise, config.target_policy_noise, config.target_noise_clip)
        least = tf.reduce_min(tf.stack(list(target.critics(self.after, actions))), axis=0)
        targets = q_targets(self.rewards, self.dones, denormalize(least, self.returns), self.gamma)
        return tf.stop_gradient(within(targets, config.target_range))

    def _minimize(self, decays: Callable[[Variable], bool]) -> None:
        config, wanted = self.config, within(normalize(self.targets, self.returns), self.config.return_range)
        errors = [tf.reduce_mean(tf.square(values - wanted)) for values in self.critics]
        self.critic_loss, self.actor_loss = tf.add_n(errors), -tf.reduce_mean(self.q_of_policy)
        if config.critic_l2_reg:
            squares = (tf.reduce_sum(tf.square(own)) for own in self.critic_variables if own.trainable and decays(own))
            self.critic_loss += 0.5 * config.critic_l2_reg * sum(squares)
        if config.action_l2:
            self.actor_loss += config.action_l2 * tf.reduce_mean(tf.square(self.policy))
        twins = {f"qf{number}_loss": error for number, error in enumerate(errors, 1)}
        of_critics = twins if errors[1:] else {"critic_loss": self.critic_loss}
        self.stats = of_critics | {"actor_loss": self.actor_loss}

        self.optimizers = {"critic": Adam(_ADAM_EPSILON), "actor": Adam(_ADAM_EPSILON)}
        self.critic_lr, self.actor_lr = (adam.learning_rate for adam in self.optimizers.values())
        gradients = {
            "critic": self._gradients(self.critic_loss, self.critic_variables),
            "actor": self._gradients(self.actor_objective(), self.actor_variables),
        }
        self._whole = self._update(self.stats, gradients)
        with tf.control_dependencies([self._whole.step]):
            self._whole = self._whole._replace(step=blend(self.copies, self.sources, self.tau))
        self._critics_only = self._update(of_critics, {"critic": gradients["critic"]})
        self.step = TrainingStep([self._whole.stacked], [self._whole.step])

    def actor_objective(self) -> Tensor:
        """What the actor minimises. A subclass may add to the `actor_loss` that is logged."""
        return self.actor_loss

    def _gradients(self, loss: Tensor, variables: Sequence[Variable]) -> list[tuple[Tensor, Variable]]:
        trained, limit = [variable for variable in variables if variable.trainable], self.config.clip_norm
        found = tf.gradients(loss, trained, unconnected_gradients="zero")
        dense = map(tf.convert_to_tensor, found)
        return [(tf.clip_by_norm(own, limit) if limit else own, x) for own, x in zip(dense, trained, strict=True)]

    def _update(self, stats: dict[str, Tensor], gradients: dict[str, list[tuple[Tensor, Variable]]]) -> _Update:
        """Every step waits for the one flat gradient, so none changes a weight that is still to be read."""
        stacked, pairs = tf.stack(list(stats.values())), [pair for own in gradients.values() for pair in own]
        with tf.control_dependencies([stacked]):
            gradient = tf.identity(flat([part for part, _ in pairs]))
        parts, steps = iter(unflat(gradient, [variable for _, variable in pairs])), []
        for name, own in gradients.items():
            adam, variables = self.optimizers[name], {f"{index}:0": pair[1] for index, pair in enumerate(own)}
            mine = [next(parts) for _ in own]
            again = zip(mine, variables.values(), strict=True)
            steps.append(adam.trainer.apply_gradients(list(again)) if adam.trained else adam.apply(mine, variables))
        return _Update(stats, stacked, gradient, tf.group(steps))

    @property
    def optimizer_variables(self) -> dict[str, Variable]:
        """By names that do not depend on what else the graph holds."""
        adams = self.optimizers.items()
        return {f"{part}_adam/{name}": own for part, adam in adams for name, own in adam.variables.items()}

    def initialize(self, session: tf.Session) -> None:
        """Start the networks and optimisers afresh, with rank 0's weights everywhere and in the targets."""
        variables = [*self.sources, *self.copies, *self.optimizer_variables.values()]
        weights = Weights(session, {variable.name: variable for variable in variables})
        weights.initialize()
        session.run(self.copy_to_target)
        if self.ranks.size > 1:
            weights.set(self.ranks.broadcast(weights.get()))

    def plan(self, session: tf.Session, steps: float, wanted: bool | None) -> str:
        """Choose how to take so many training steps, and say which way. `wanted` overrules whether compiling pays."""
        batch = [*leaves((self.before, self.after)), self.actions, self.rewards, self.dones]
        noise = [] if self.noise is None else [self.noise]
        return self.step.plan(
            session, [*batch, *noise, self.gamma, self.actor_lr, self.critic_lr, self.tau], steps, wanted
        )

    def feed(self, batch: Sequence[Nest], generator: np.random.Generator | None = None) -> dict[Tensor, Any]:
        """`batch` is (observations, actions, rewards, next observations, dones)."""
        before, actions, rewards, after, dones = batch
        feed = dict(zip(leaves((self.before, self.after)), leaves((before, after)), strict=True))
        for placeholder, values in ((self.actions, actions), (self.rewards, rewards), (self.dones, dones)):
            feed[placeholder] = np.asarray(values).reshape(len(actions), -1)
        if self.noise is not None and generator is not None:
            feed[self.noise] = generator.standard_normal(feed[self.actions].shape, np.float32)
        return feed | {self.gamma: self.config.gamma}

    def train(
        self,
        session: tf.Session,
        feed: dict[Tensor, Any],
        actor_lr: float,
        critic_lr: float,
        *,
        tau: float | None = None,
        critics_only: bool = False,
    ) -> dict[str, float]:
        """One step, after which the targets move unless `tau` is 0. Returns this rank's losses from before it.

        `critics_only` leaves the actor and the targets. Every rank must call this.
        """
        update, calls = self._critics_only if critics_only else self._whole, calls_of(session)
        scalars = {
            self.actor_lr: actor_lr,
            self.critic_lr: critic_lr,
            self.tau: self.config.tau if tau is None else tau,
        }
        with self.step.compiling:
            if self._pop_art:
                feed = feed | {self.targets: calls.run(feed, [self.targets])[0]}
                self._pop_art.adapt(session, feed[self.targets])
            if self.ranks.size > 1 or self._pop_art:
                stats, gradient = calls.run(feed, [update.stacked, update.gradient])
                combined = (self.ranks.total if self.config.sum_gradients else self.ranks.average)(gradient)
                calls.run(scalars | {update.gradient: combined}, [], [update.step])
            else:
                (stats,) = calls.run(feed | scalars, [update.stacked], [update.step])
        return dict(zip(update.stats, stats.tolist(), strict=True))

    def move_targets(self, session: tf.Session, tau: float | None = None) -> None:
        calls_of(session).run({self.tau: self.config.tau if tau is None else tau}, [], [self.move_target])
