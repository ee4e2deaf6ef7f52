"""Branching DQN (Tavakoli et al. 2018): what it changes in DQN's settings, loss, replay and exploration."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor, Variable

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Bins, EpsilonGreedy
from baselines_repro.core.agents.off_policy import Memory
from baselines_repro.core.algorithms.dqn import agent as dqn
from baselines_repro.core.algorithms.dqn.actor import LiveQActor
from baselines_repro.core.algorithms.dqn.agent import value_of
from baselines_repro.core.algorithms.dqn.learner import MakeOptimizer, QLearner, Transitions, clipped_gradients
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.replay import PrioritizedReplayBuffer
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.layers import huber_loss
from baselines_repro.core.schedules import ConstantSchedule, LinearSchedule, PiecewiseSchedule, StepSchedule
from baselines_repro.core.settings import setting

FAR_BELOW = -1e30
_PAPERS_EPSILON = PiecewiseSchedule([(0, 1.0), (10_000, 0.1), (100_000, 0.01)], outside_value=0.01)
# How the branches' next values become each one's. [B, N] -> [B, N or 1].
_TARGETS: dict[str, Callable[[Tensor], Tensor]] = {
    "mean": lambda values: tf.reduce_mean(values, axis=1, keepdims=True),
    "max": lambda values: tf.reduce_max(values, axis=1, keepdims=True),
    "indep": lambda values: values,
}
_PENALTIES = {"L2": tf.square, "Huber": huber_loss}
_BRANCHES_APART = (3, 4)


@dataclass(frozen=True, kw_only=True)
class LossConfig(dqn.LossConfig):
    target_version: str = setting(
        check.choice(*_TARGETS), "The next value is the `mean` over branches, their `max`, or each one's own, `indep`."
    )
    loss_type: str = setting(check.choice(*_PENALTIES), "Errors are penalised by `L2` or by `Huber`.")
    losses_version: int = setting(
        check.choice(1, 2, 3, 4, 5),
        "Version 2 minimises the mean of the branches' losses, 1 the loss of their mean error, and 5 that of their "
        "mean absolute error. Version 3 takes each branch's loss in turn through one Adam, and 4 through an Adam each.",
    )
    independent: bool = setting(
        check.switch, "Give each branch its own trunk and value. Needs `losses_version=4` and the `indep` target."
    )
    dueling: bool = setting(check.switch, "The network adds a state value to each branch's advantages.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.independent and (self.losses_version, self.target_version) != (4, "indep"):
            raise UsageError("Independent branches learn apart, so they need losses_version=4, target_version='indep'.")

    def make_learner(self, actor: LiveQActor, make_optimizer: MakeOptimizer) -> QLearner:
        return build_learner(actor, make_optimizer, self)


@dataclass(frozen=True, kw_only=True)
class Config(LossConfig, dqn.Config):
    num_actions_pad: int = setting(check.at_least(2), "Each dimension of a Box is cut into this many bins.")
    epsilon_greedy: bool = setting(
        check.switch, "Explore a Box epsilon-greedily in each branch, as MultiDiscrete actions are, and not by noise."
    )
    exploration_fraction: float | None = setting(  # type: ignore[assignment]
        check.optional(check.nonnegative),
        "Epsilon falls over this share of the run. With None it falls to 0.1 by step 10,000 and to 0.01 by 100,000.",
    )
    exploration_final_eps: float | None = setting(  # type: ignore[assignment]
        check.optional(check.share), "Epsilon falls to this. Give it together with `exploration_fraction`."
    )
    initial_std: float = setting(
        check.optional(check.nonnegative), "A Box's Gaussian noise starts with this deviation, in the task's units."
    )
    final_std: float = setting(check.optional(check.nonnegative), "The noise ends with this deviation.")
    timesteps_std: float = setting(check.optional(check.nonnegative), "The noise reaches `final_std` at this step.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.exploration_fraction is None) != (self.exploration_final_eps is None):
            raise UsageError("exploration_fraction and exploration_final_eps make one schedule. Give both, or neither.")

    def epsilon(self, total_steps: float) -> StepSchedule:
        return _PAPERS_EPSILON if self.exploration_fraction is None else super().epsilon(total_steps)

    def chooser(self, space: spaces.Space) -> EpsilonGreedy | Bins:
        """How actions are chosen in this space, which the settings for exploring must suit."""
        if isinstance(space, spaces.MultiDiscrete):
            logger.info("The actions are MultiDiscrete, so they are explored epsilon-greedily, with no bins or noise.")
            return EpsilonGreedy(space)
        bins = Bins(cast(spaces.Box, space), self.num_actions_pad)
        if self.epsilon_greedy:
            return bins
        if self.exploration_fraction is not None:
            raise UsageError(
                "exploration_fraction and exploration_final_eps are epsilon's schedule, but the exploration is "
                "Gaussian. Add epsilon_greedy=True, or leave them out."
            )
        if None in (self.initial_std, self.final_std, self.timesteps_std):
            raise UsageError(
                "The exploration is Gaussian, so initial_std, final_std and timesteps_std must be numbers."
            )
        if 0 < self.initial_std < (width := bins.widths.max()) / 2:
            logger.warn(
                f"initial_std={self.initial_std:g} is in the task's units, and less than half a bin of {width:g}, "
                "so little will be explored. Raise it and final_std, or set epsilon_greedy=True."
            )
        return bins


class Branches(list):
    """Each branch's Q-values, [B, bins]. `head` has them all side by side, and may be computed faster."""

    def __init__(self, branches: Sequence[Tensor], head: Tensor | None = None) -> None:
        super().__init__(branches)
        self.head = tf.concat(list(branches), axis=1) if head is None else head

    @property
    def table(self) -> Tensor:
        """[B, N, bins], in which a branch with fewer bins is padded with values that are never the best."""
        sizes = [branch.shape[1] for branch in self]
        if len(set(sizes)) == 1:
            return tf.reshape(self.head, [-1, len(sizes), sizes[0]])
        return tf.stack([padded(part, max(sizes), FAR_BELOW) for part in tf.split(self.head, sizes, axis=1)], axis=1)


def padded(x: Tensor, width: int, value: float = 0.0) -> Tensor:
    missing = width - cast(int, x.shape[-1])
    return tf.pad(x, [[0, 0]] * (x.shape.rank - 1) + [[0, missing]], constant_values=value) if missing else x


def build_learner(actor: LiveQActor, make_optimizer: MakeOptimizer, config: LossConfig) -> QLearner:
    """The targets and losses of eqs. 4 to 8."""
    batch, version = Transitions(actor, config.double_q), config.losses_version
    next_values = value_of(batch.next_values.table, tf.argmax(batch.next_ranking.table, axis=-1))
    future = config.gamma * (1.0 - batch.dones[:, None]) * _TARGETS[config.target_version](next_values)
    targets = tf.stop_gradient(batch.rewards[:, None] + future + tf.zeros_like(next_values))

    def loss_of(errors: Tensor) -> Tensor:
        """[B, any] -> []."""
        return tf.reduce_mean(batch.weights[:, None] * _PENALTIES[config.loss_type](errors))

    if version in _BRANCHES_APART:
        apart = [(value_of(q, batch.taken[:, index]) - targets[:, index])[:, None] for index, q in enumerate(actor.q)]
        errors, losses = tf.reduce_sum(tf.abs(tf.concat(apart, axis=1)), axis=1), list(map(loss_of, apart))
    elif version == 2:
        deltas = value_of(actor.q.table, batch.taken) - targets
        errors, losses = tf.reduce_sum(tf.abs(deltas), axis=1), [loss_of(deltas)]
    else:
        deltas = value_of(actor.q.table, batch.taken) - targets
        errors = tf.reduce_mean(deltas if version == 1 else tf.abs(deltas), axis=1)
        losses = [loss_of(errors[:, None])]

    # Every stream sends the trunk a gradient, so that is divided by their number.
    streams = 1 if config.independent else len(actor.q) + config.dueling
    optimizers = [make_optimizer() for _ in losses] if version == 4 else [make_optimizer()] * len(losses)

    def scale(variable: Variable) -> float:
        return 1 / streams if "/common_net/" in variable.name else 1

    steps = [
        (optimizer, clipped_gradients(optimizer, loss, actor.online, config.grad_norm_clipping, scale))
        for optimizer, loss in zip(optimizers, losses, strict=True)
    ]
    return QLearner(actor, batch, errors, tf.add_n(losses) / len(losses), steps)


class _UnstratifiedBuffer(PrioritizedReplayBuffer):
    """The original forked Baselines before Baselines stratified its draws."""

    def _shares(self, batch_size: int) -> np.ndarray:
        return np.array([random.random() for _ in range(batch_size)])


class Agent(dqn.Agent):
    """It stores the bins that are nearest to a Box's noisy action."""

    def __init__(self, config: Config, learner: QLearner, env: VecEnv, total_steps: float) -> None:
        is_gaussian = isinstance(learner.actor.chooser, Bins) and not config.epsilon_greedy
        noise = LinearSchedule(config.timesteps_std, config.final_std, config.initial_std)
        self._std = noise if is_gaussian else ConstantSchedule(0.0)
        memory = Memory(config.make_buffer(prioritized=_UnstratifiedBuffer))
        overrides = dqn.Overrides(memory=memory, exploration=ConstantSchedule(0.0) if is_gaussian else None)
        super().__init__(config, learner, env, total_steps, overrides)

    def choose(self, observations: Nest) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(bins := self.actor.chooser, Bins):
            return super().choose(observations)
        bins.std = self._std.value(self.steps)
        actions = super().choose(observations)[1]
        return bins.nearest_indices(actions)[0], actions
