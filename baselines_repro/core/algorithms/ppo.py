"""Proximal policy optimisation (Schulman et al. 2017)."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.agents.actor_learner import ActorCriticAgent, TrainingBatch
from baselines_repro.core.agents.extras import Extras
from baselines_repro.core.agents.rollout_scorer import RolloutScorer, StepMean
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves, nest_from_leaves
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.learner import Learner, TrainEpochs
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.schedules import Schedule, value_at

STAT_NAMES = ("policy_loss", "value_loss", "policy_entropy", "approxkl", "clipfrac")
ADAM_EPSILON = 1e-5


@dataclass(frozen=True, kw_only=True)
class Config:
    nsteps: int  # steps of each environment per update
    nminibatches: int  # minibatches per epoch
    noptepochs: int  # passes over each rollout
    gamma: float  # discount
    lam: float  # GAE's lambda
    lr: Schedule
    cliprange: Schedule  # how far the probability ratio may move from 1
    cliprange_vf: Schedule | None = None  # how far a value may move: None for `cliprange`, negative for any distance
    ent_coef: float
    vf_coef: float
    max_grad_norm: float | None
    clip_actions: bool = False  # whether the environment gets actions within its bounds; the loss sees them unclipped
    bootstrap_time_limits: bool = False  # whether an episode that is cut short is worth its last value, or nothing
    compile_updates: bool | None = None  # None to compile when that pays
    extras: Extras = field(default_factory=Extras)

    def __post_init__(self) -> None:
        for name in ("nsteps", "nminibatches", "noptepochs"):
            object.__setattr__(self, name, check.count(name, getattr(self, name)))
        for name in ("gamma", "lam"):
            check.number(name, getattr(self, name), 0, 1)
        check.number("ent_coef", self.ent_coef)
        check.number("vf_coef", self.vf_coef, 0)
        check.schedule("lr", self.lr)
        check.schedule("cliprange", self.cliprange)
        if self.cliprange_vf is not None:
            check.schedule("cliprange_vf", self.cliprange_vf, -math.inf)
        check.limit("max_grad_norm", self.max_grad_norm)
        check.switch("bootstrap_time_limits", self.bootstrap_time_limits)
        if self.compile_updates is not None:
            check.switch("compile_updates", self.compile_updates)

    def minibatch_rows(self, num_envs: int, recurrent: bool) -> int:
        virtual = self.extras.num_virtual_goals
        num_envs, note = num_envs + virtual, " Each virtual goal counts as an environment." if virtual else ""
        if recurrent and num_envs % self.nminibatches:
            raise UsageError(
                f"A recurrent policy trains on whole environments, so nminibatches={self.nminibatches} must divide "
                f"their number, {num_envs}. Use nminibatches=1, or {self.nminibatches} environments.{note}"
            )
        if num_envs * self.nsteps % self.nminibatches:
            raise UsageError(
                f"nminibatches={self.nminibatches} must divide the batch of {num_envs * self.nsteps} steps "
                f"({num_envs} environments x {self.nsteps} steps). Change one of them.{note}"
            )
        return num_envs * self.nsteps // self.nminibatches

    def settings_at(self, remaining: float) -> dict[str, float]:
        """The learner's scalars when this share of the run remains."""
        cliprange = check.number("cliprange", value_at(self.cliprange, remaining), 0)
        return {
            "lr": check.number("The learning rate", value_at(self.lr, remaining), 0),
            "cliprange": cliprange,
            "cliprange_vf": cliprange if self.cliprange_vf is None else value_at(self.cliprange_vf, remaining),
            "ent_coef": self.ent_coef,
            "vf_coef": self.vf_coef,
            "max_grad_norm": self.max_grad_norm or math.inf,
        }


def standardized(advantages: Any, mean: Callable[[Any], Any] = np.mean) -> Any:
    """For an array, or with `tf.reduce_mean` a tensor."""
    centred = advantages - mean(advantages)
    return centred / (mean(centred * centred) ** 0.5 + 1e-8)


def clipped_surrogate(ratio: Tensor, advantages: Tensor, clip_range: Tensor, mean: Any = tf.reduce_mean) -> Tensor:
    """The pessimistic objective as a loss (eq. 7). [B], [B], [] -> []."""
    clipped = tf.clip_by_value(ratio, 1.0 - clip_range, 1.0 + clip_range)
    return -mean(tf.minimum(ratio * advantages, clipped * advantages))


def clipped_value_loss(
    values: Tensor, old_values: Tensor, returns: Tensor, clip_range: Tensor, mean: Any = tf.reduce_mean
) -> Tensor:
    """Half the squared error of the new value or of the clipped one, whichever is worse. [B], [B], [B], [] -> []."""
    reach = tf.where(clip_range < 0, math.inf, clip_range)
    clipped = old_values + tf.clip_by_value(values - old_values, -reach, reach)
    return 0.5 * mean(tf.maximum(tf.square(values - returns), tf.square(clipped - returns)))


class Objective:
    """The loss on one minibatch, and its placeholders. Those with defaults are the ones that old code does not feed."""

    def __init__(
        self,
        network: Network,
        action_space: Any,
        ent_coef: float,
        vf_coef: float,
        clip_values: bool = True,
        masked: bool = False,
    ) -> None:
        self.actions, self.taken = action_placeholder(action_space)
        self.returns, self.old_values, self.old_neglogp = (tf.placeholder(tf.float32, [None]) for _ in range(3))
        mean = StepMean(self.returns, masked)
        self.advantages = tf.placeholder_with_default(standardized(self.returns - self.old_values, mean), [None])
        self.rows = network.inputs | {
            **mean.rows,
            "actions": self.actions,
            "returns": self.returns,
            "values": self.old_values,
            "neglogp": self.old_neglogp,
        }
        cliprange = tf.placeholder(tf.float32, [], "cliprange")
        defaults = {
            "cliprange_vf": cliprange if clip_values else -1.0,
            "ent_coef": float(ent_coef),
            "vf_coef": float(vf_coef),
        }
        self.settings = {name: tf.placeholder_with_default(default, [], name) for name, default in defaults.items()}
        self.settings["cliprange"] = cliprange

        log_ratio = self.old_neglogp - network.distribution.neglogp(self.taken)
        ratio = tf.exp(log_ratio)
        policy_loss = clipped_surrogate(ratio, self.advantages, cliprange, mean)
        value_loss = clipped_value_loss(
            network.values, self.old_values, self.returns, self.settings["cliprange_vf"], mean
        )
        entropy = mean(network.distribution.entropy())
        self.loss = policy_loss - self.settings["ent_coef"] * entropy + self.settings["vf_coef"] * value_loss
        approximate_kl = 0.5 * mean(tf.square(log_ratio))
        clipped_share = mean(tf.cast(tf.abs(ratio - 1.0) > cliprange, tf.float32))
        self.stats = [policy_loss, value_loss, entropy, approximate_kl, clipped_share]

    def learner(
        self, session: Any, variables: Mapping[str, Any], optimizer: Adam, ranks: Ranks, max_grad_norm: float | None
    ) -> Learner:
        return Learner(
            session, variables, self.loss, self.stats, self.rows, self.settings, optimizer, ranks, max_grad_norm
        )


def named_arrays(
    observations: Nest, returns: Any, starts: Any, actions: Any, values: Any, neglogp: Any, state: Any
) -> dict[str, np.ndarray]:
    """The arrays, in the order in which both originals pass them, under the names of `Objective.rows`."""
    batch = {"returns": returns, "episode_starts": starts, "actions": actions, "values": values, "neglogp": neglogp}
    return named_leaves(observations, "observations") | batch | ({} if state is None else {"state": state})


def arrays_in_order(batch: Mapping[str, np.ndarray], like: Nest) -> tuple[Any, ...]:
    """The inverse of `named_arrays`, for observations that are nested `like` these."""
    names = ("returns", "episode_starts", "actions", "values", "neglogp")
    return nest_from_leaves(like, batch, "observations"), *(batch[name] for name in names), batch.get("state")


def shuffled_epochs(units: int, epochs: int, size: int) -> list[np.ndarray]:
    """Each epoch's minibatches, [K, size], less any remainder. As in the originals, each shuffles the one before."""
    order, shuffled = np.arange(units), []
    for _ in range(epochs):
        np.random.shuffle(order)
        shuffled.append(order[: units - units % size].reshape(-1, size).copy())
    return shuffled


@dataclass
class Agent(ActorCriticAgent):
    config: Config
    env: Any
    collector: Collector
    train_epochs: TrainEpochs
    ranks: Ranks
    model: Any
    scorer: RolloutScorer
    stat_names: Sequence[str] = STAT_NAMES

    def learn_from(self, lesson: TrainingBatch, remaining: float) -> dict[str, float]:
        rollout, returns, used = lesson
        arrays = (rollout.episode_starts, rollout.actions, rollout.values, rollout.neglogp, rollout.initial_state)
        batch = named_arrays(rollout.observations, returns, *arrays) | ({} if used is None else {"used": used})
        units = len(returns if rollout.initial_state is None else rollout.last_dones)
        order = np.concatenate(shuffled_epochs(units, self.config.noptepochs, units // self.config.nminibatches))
        stats = self.train_epochs(batch, units, order, self.config.settings_at(remaining))
        return dict(zip(self.stat_names, stats.mean(axis=0).tolist(), strict=False))
