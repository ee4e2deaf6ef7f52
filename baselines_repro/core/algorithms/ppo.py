"""Proximal policy optimisation (Schulman et al. 2017): the settings, the loss, and the update."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.agents import on_policy
from baselines_repro.core.agents.actor_critic import ActorCritic, PolicyGraph
from baselines_repro.core.agents.on_policy import ActorCriticAgent, Overrides, StepMean, TrainingBatch
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import standardized
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves, nest_from_leaves
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.runtime.learner import Batch, Learner, TrainEpochs, minibatches, shuffled_epochs
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.runtime.weights import model_scope
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.settings import setting

STAT_NAMES = ("policy_loss", "value_loss", "policy_entropy", "approxkl", "clipfrac")
Mean = Callable[[Tensor], Tensor]
AuxiliaryLosses = Callable[[Mapping[str, Tensor]], Mapping[str, Tensor]]  # a minibatch's placeholders -> named scalars


@dataclass(frozen=True, kw_only=True)
class Config(on_policy.Config):
    nminibatches: int = setting(check.count, "Minibatches in each pass over a rollout.")
    noptepochs: int = setting(check.count, "Passes over each rollout.")
    lr: Schedule = setting(check.schedule, "Adam's learning rate, or a schedule.")
    cliprange: Schedule = setting(check.schedule, "How far the probability ratio may move from 1, or a schedule.")
    cliprange_vf: Schedule | None = setting(
        check.optional(functools.partial(check.schedule, least=-math.inf)),
        "How far a value may move in an update. None follows `cliprange`, and a negative number sets no limit.",
        None,
    )
    ent_coef: float = setting(check.number, "The weight of the entropy bonus.")
    vf_coef: float = setting(check.nonnegative, "The weight of the value loss.")
    max_grad_norm: float | None = setting(check.limit, "The longest that the gradient may be, or None for no limit.")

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

    def at(self, remaining: float) -> dict[str, float]:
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


def clipped_surrogate(ratio: Tensor, advantages: Tensor, clip_range: Tensor, mean: Mean = tf.reduce_mean) -> Tensor:
    """The pessimistic objective as a loss (eq. 7). [B], [B], [] -> []."""
    clipped = tf.clip_by_value(ratio, 1.0 - clip_range, 1.0 + clip_range)
    return -mean(tf.minimum(ratio * advantages, clipped * advantages))


def clipped_value_loss(
    values: Tensor, old_values: Tensor, returns: Tensor, clip_range: Tensor, mean: Mean = tf.reduce_mean
) -> Tensor:
    """Half the squared error of the new value or of the clipped one, whichever is worse. [B], [B], [B], [] -> []."""
    reach = tf.where(clip_range < 0, math.inf, clip_range)
    clipped = old_values + tf.clip_by_value(values - old_values, -reach, reach)
    return 0.5 * mean(tf.maximum(tf.square(values - returns), tf.square(clipped - returns)))


def _checked_losses(losses: object) -> dict[str, Tensor]:
    if not isinstance(losses, Mapping):
        raise UsageError(f"auxiliary_losses must return a dictionary, such as {{'my_loss': loss}}, not {losses!r}.")
    for name, loss in losses.items():
        if name in (*STAT_NAMES, *on_policy.ROLLOUT_STATS):
            raise UsageError(f"PPO logs {name} already. Give the auxiliary loss another name.")
        if not tf.is_tensor(loss) or loss.shape.rank != 0:
            raise UsageError(f"The auxiliary loss {name} must be a scalar tensor, as from tf.reduce_mean, not {loss}.")
    return dict(losses)


class Model:
    """The placeholders, loss and optimiser for a network. The interfaces' attributes point here.

    The numbers are only defaults, for users' own code that does not feed them. `variables` are those that it adds.
    """

    def __init__(
        self,
        graph: PolicyGraph,
        ranks: Ranks,
        *,
        ent_coef: float,
        vf_coef: float,
        max_grad_norm: float | None = None,
        clip_values: bool = True,
        masked: bool = False,
        adam_epsilon: float = 1e-5,
        auxiliary_losses: AuxiliaryLosses = lambda rows: {},
    ) -> None:
        network = graph.network
        self.actions, self.taken = action_placeholder(graph.action_space)
        self.returns, self.old_values, self.old_neglogp = (tf.placeholder(tf.float32, [None]) for _ in range(3))
        mean = StepMean(self.returns, masked)
        self.advantages = tf.placeholder_with_default(standardized(self.returns - self.old_values, mean), [None])
        rows = network.inputs | mean.rows | {"actions": self.actions, "returns": self.returns}
        rows |= {"values": self.old_values, "neglogp": self.old_neglogp}
        cliprange = tf.placeholder(tf.float32, [], "cliprange")
        defaults = {"cliprange_vf": cliprange if clip_values else -1.0}
        defaults |= {"ent_coef": float(ent_coef), "vf_coef": float(vf_coef)}
        settings = {name: tf.placeholder_with_default(default, [], name) for name, default in defaults.items()}
        settings["cliprange"] = cliprange

        log_ratio = self.old_neglogp - network.distribution.neglogp(self.taken)
        ratio = tf.exp(log_ratio)
        policy_loss = clipped_surrogate(ratio, self.advantages, cliprange, mean)
        value_loss = clipped_value_loss(network.values, self.old_values, self.returns, settings["cliprange_vf"], mean)
        entropy = mean(network.distribution.entropy())
        with model_scope("auxiliary") as added:
            auxiliary = _checked_losses(auxiliary_losses(rows))
        self.loss = sum(
            auxiliary.values(), policy_loss - settings["ent_coef"] * entropy + settings["vf_coef"] * value_loss
        )
        approximate_kl = 0.5 * mean(tf.square(log_ratio))
        clipped_share = mean(tf.cast(tf.abs(ratio - 1.0) > cliprange, tf.float32))
        stats = policy_loss, value_loss, entropy, approximate_kl, clipped_share
        self.stats = dict(zip(STAT_NAMES, stats, strict=True)) | auxiliary

        adam, every_stat = Adam(adam_epsilon), list(self.stats.values())
        self.learner = Learner(
            graph.session, graph.variables | added, self.loss, every_stat, rows, settings, adam, ranks, max_grad_norm
        )
        self.variables = added | adam.variables


def named_arrays(
    observations: Nest,
    returns: np.ndarray,
    starts: np.ndarray,
    actions: np.ndarray,
    values: np.ndarray,
    neglogp: np.ndarray,
) -> dict[str, np.ndarray]:
    """The arrays, in the order in which both originals pass them, under the names of the Model's placeholders."""
    batch = {"returns": returns, "episode_starts": starts, "actions": actions, "values": values, "neglogp": neglogp}
    return named_leaves(observations, "observations") | batch


class Agent(ActorCriticAgent):
    """`overrides.train` takes the settings, a minibatch in the order of `named_arrays`, and its recurrent state.

    It returns statistics by name. `model` is None if the user built the loss too.
    """

    config: Config

    def __init__(
        self,
        config: Config,
        actor_critic: ActorCritic | None,
        model: Model | None,
        env: VecEnv,
        overrides: Overrides,
        ranks: Ranks | None = None,
    ) -> None:
        super().__init__(config, actor_critic, env, overrides, ranks)
        self.model = model
        self._train_epochs: TrainEpochs | None = None
        self.last_feed: Callable[[], dict[Tensor, Any]] = dict  # Gives a minibatch of the last update, for summaries.

    def plan(self, updates: int) -> str:
        assert self.model
        config, rows = self.config, self.config.minibatch_rows(self.env.num_envs, recurrent=False)
        in_run = updates * config.noptepochs * config.nminibatches
        self._train_epochs, method = self.model.learner.plan(rows, in_run, config.compile_updates)
        return method

    def learn_from(self, batch: TrainingBatch, remaining: float) -> dict[str, float]:
        config, arrays, settings = self.config, batch.arrays(), self.config.at(remaining)
        # A recurrent policy trains on whole environments, and any other on single steps.
        units = len(batch.returns if batch.rollout.initial_state is None else batch.rollout.last_dones)
        order = np.concatenate(shuffled_epochs(units, config.noptepochs, units // config.nminibatches))
        if self._trains_by_override() or not (self.model and self._train_epochs):
            return self._train_by_override(minibatches(arrays, units, order), batch.rollout.observations, settings)
        learner, stats = self.model.learner, self._train_epochs(arrays, units, order, settings)
        self.last_feed = lambda: learner.feed(next(minibatches(arrays, units, order)), settings)
        return dict(zip(self.model.stats, stats.mean(axis=0).tolist(), strict=True))

    def _train_by_override(self, parts: Iterable[Batch], like: Nest, settings: dict[str, float]) -> dict[str, float]:
        assert self.overrides.train is not None
        self.last_feed, results = dict, []
        for part in parts:
            arrays = (part[name] for name in ("returns", "episode_starts", "actions", "values", "neglogp"))
            observations = nest_from_leaves(like, part, "observations")
            results.append(self.overrides.train(settings, observations, *arrays, part.get("state")))
        return {name: np.mean([own[name] for own in results]).item() for name in results[0]}
