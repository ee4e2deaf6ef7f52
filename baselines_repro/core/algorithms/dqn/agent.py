"""Deep Q-learning (Mnih et al. 2015), with double Q and prioritised replay: the settings, the loss and the update."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.agents import off_policy
from baselines_repro.core.agents.off_policy import EveryEpisodes, Memory, ReplayAgent, announce
from baselines_repro.core.algorithms.dqn.actor import LiveQActor
from baselines_repro.core.algorithms.dqn.learner import MakeOptimizer, QLearner, Transitions, clipped_gradients
from baselines_repro.core.algorithms.dqn.parameter_noise import NoisyQActor, threshold_like
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.replay import PrioritizedReplayBuffer, ReplayBuffer
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.layers import huber_loss
from baselines_repro.core.overrides import Override
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import free_scope
from baselines_repro.core.schedules import LinearSchedule, Schedule, StepSchedule, value_at
from baselines_repro.core.settings import BaseConfig, setting


@dataclass(frozen=True, kw_only=True)
class LossConfig(BaseConfig):
    gamma: float = setting(check.share, "A reward is discounted by this factor for each step that it lies ahead.")
    double_q: bool = setting(check.switch, "Let the online network pick the next action that the target one values.")
    grad_norm_clipping: float | None = setting(
        check.limit, "Each variable's gradient is clipped to this length. None sets no limit.", 10
    )

    def make_learner(self, actor: LiveQActor, make_optimizer: MakeOptimizer) -> QLearner:
        return build_learner(actor, make_optimizer(), self.gamma, self.double_q, self.grad_norm_clipping)


@dataclass(frozen=True, kw_only=True)
class Config(LossConfig, off_policy.Config):
    lr: Schedule = setting(check.schedule, "Adam learns at this rate, which may be a schedule.")
    target_network_update_freq: int = setting(check.count, "The network is copied to its target every so many steps.")
    exploration_fraction: float = setting(check.nonnegative, "Epsilon falls over this share of the run.")
    exploration_initial_eps: float = setting(check.share, "Epsilon, the chance of a random action, starts here.", 1.0)
    exploration_final_eps: float = setting(check.share, "Epsilon, the chance of a random action, falls to this.")
    param_noise: bool = setting(
        check.switch, "Explore by perturbing the weights, as much as epsilon would perturb the actions.", False
    )
    prioritized_replay: bool = setting(check.switch, "Replay the steps with larger errors more often.")
    prioritized_replay_alpha: float = setting(
        check.nonnegative, "Priorities are raised to this power, so at 0 they do not count."
    )
    prioritized_replay_beta0: float = setting(
        check.share, "Beta, which says how much of the priorities' bias is undone, starts here and rises to 1."
    )
    prioritized_replay_beta_iters: float | None = setting(
        check.optional(check.nonnegative), "Beta reaches 1 after this many steps, or with None at the end of the run."
    )
    prioritized_replay_eps: float = setting(check.nonnegative, "A step's priority is its absolute error plus this.")
    sample_last_slot: bool = setting(
        check.switch, "Let prioritised replay draw the last filled slot, which the originals left out.", True
    )
    counts_from_one: bool = False  # Whether the periods count the step just taken.
    waits_for_full_batch: bool = False  # Whether training also waits until the buffer holds a batch.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prioritized_replay_eps == 0:
            raise UsageError("prioritized_replay_eps must be above 0, or a step without error is never replayed.")
        if self.waits_for_full_batch and self.batch_size > self.buffer_size:
            raise UsageError(f"buffer_size={self.buffer_size} never holds a batch of {self.batch_size}. Raise it.")

    def make_buffer(self, uniform: type = ReplayBuffer, prioritized: type = PrioritizedReplayBuffer) -> ReplayBuffer:
        if not self.prioritized_replay:
            return uniform(self.buffer_size)
        return prioritized(self.buffer_size, self.prioritized_replay_alpha, sample_last_slot=self.sample_last_slot)

    def epsilon(self, total_steps: float) -> StepSchedule:
        steps = int(self.exploration_fraction * total_steps)
        return LinearSchedule(steps, self.exploration_final_eps, self.exploration_initial_eps)

    def beta(self, total_steps: float) -> StepSchedule:
        steps = total_steps if self.prioritized_replay_beta_iters is None else self.prioritized_replay_beta_iters
        return LinearSchedule(steps, 1.0, self.prioritized_replay_beta0)


def value_of(q: Tensor, actions: Tensor) -> Tensor:
    """[..., n], [...] -> [...]."""
    return tf.reduce_sum(q * tf.one_hot(actions, q.shape[-1]), axis=-1)


def td_errors(q: Tensor, batch: Transitions, gamma: float | Tensor) -> Tensor:
    """How far each action's value is above its one-step target. [B, n] -> [B]."""
    next_value = value_of(batch.next_values, tf.argmax(batch.next_ranking, axis=-1))
    return value_of(q, batch.taken) - tf.stop_gradient(batch.rewards + gamma * (1.0 - batch.dones) * next_value)


def build_learner(
    actor: LiveQActor,
    optimizer: tf.train.Optimizer,
    gamma: float | Tensor,
    double_q: bool,
    gradient_limit: float | None,
) -> QLearner:
    batch = Transitions(actor, double_q)
    errors = td_errors(actor.q, batch, gamma)
    loss = tf.reduce_mean(batch.weights * huber_loss(errors))
    gradients = clipped_gradients(optimizer, loss, actor.online, gradient_limit)
    return QLearner(actor, batch, errors, loss, [(optimizer, gradients)])


def build_model(config: Config, session: tf.Session, make_actor: Callable[[], LiveQActor]) -> QLearner:
    """An initialised network and its learner, in a scope that is free. Only the learning rate is fed."""
    with building(session):
        scope, rate = free_scope("deepq"), tf.placeholder_with_default(value_at(config.lr, 1.0), [], "learning_rate")
        with tf.variable_scope(scope):
            actor = make_actor()
        with tf.variable_scope(scope):  # Entering it again gives Adam's variables the names that Baselines gave them.
            learner = config.make_learner(actor, lambda: tf.train.AdamOptimizer(rate))
    learner.scalars = {"lr": rate}
    learner.initialize()
    return learner


def build_reusable_model(config: Config, actor: LiveQActor) -> QLearner:
    """A learner in the current scope. The discount is fed too, so that each run can have its own."""
    rate, gamma = (tf.placeholder(tf.float32, [], name) for name in ("rate", "gamma"))
    learner = build_learner(actor, tf.train.AdamOptimizer(rate), gamma, config.double_q, config.grad_norm_clipping)
    learner.scalars = {"lr": rate, "gamma": gamma}
    return learner


@dataclass(frozen=True)
class Overrides:
    """The ways through an interface's methods and attributes, which a user can replace in mid-run."""

    train: Override | None = None  # The arguments of `QLearner.train` -> the errors.
    memory: Memory | None = None
    exploration: StepSchedule | None = None
    lr: Schedule | None = None


class Agent(ReplayAgent):
    """The schedules of epsilon and beta run over `total_steps`."""

    def __init__(
        self,
        config: Config,
        learner: QLearner,
        env: VecEnv,
        total_steps: float,
        overrides: Overrides = Overrides(),
        steps_before: int = 0,
    ) -> None:
        memory = overrides.memory or Memory(config.make_buffer())
        super().__init__(env, memory, config.bootstrap_time_limits, steps_before)
        self.config, self.learner, self.actor = config, learner, learner.actor
        self.exploration, self._beta = overrides.exploration or config.epsilon(total_steps), config.beta(total_steps)
        self._train, self._first_step = overrides.train, steps_before
        schedules = {"lr": overrides.lr or config.lr, "gamma": config.gamma}
        self._scalars = {placeholder: schedules[name] for name, placeholder in learner.scalars.items()}
        self._equal_weights = np.ones(config.batch_size, np.float32)
        self.q: np.ndarray | None = None  # The values by which the last action was chosen.
        self.td_errors: np.ndarray | None = None
        self.feed: dict[Tensor, Any] | None = None  # The last training step's.

    def plan(self, steps: float) -> None:
        training_steps = (steps + self.steps - max(self.steps, self.config.learning_starts)) / self.config.train_freq
        announce(self.learner.plan(training_steps, self.config.compile_updates))

    def choose(self, observations: Nest) -> tuple[np.ndarray, np.ndarray]:
        actor, chooser, epsilon = self.actor, self.actor.chooser, self.exploration.value(self.steps)
        with self.learner.step.compiling:
            if isinstance(actor, NoisyQActor):
                threshold = threshold_like(epsilon, int(actor.indices.sizes))
                is_first = self.done or self.steps == self._first_step
                actions = actor(observations, is_first, threshold, True, update_eps=0)
                return actions[0], actions
            if epsilon != actor.indices.epsilon:
                actor.set_epsilon(epsilon)
            self.q = actor.q_values(observations)
        actions = chooser.sample(actor.generator, self.q)
        return actions[0], actions

    @property
    def t(self) -> int:
        """The number of the step just taken."""
        return self.steps - 1 + self.config.counts_from_one

    def _is_time_for(self, period: int) -> bool:
        config = self.config
        if self.t <= config.learning_starts or self.t % period:
            return False
        return not config.waits_for_full_batch or self.memory.can_sample(config.batch_size)

    @property
    def is_due(self) -> bool:
        return self._is_time_for(self.config.train_freq)

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        stats = self._learn(remaining) if self.is_due else {}
        if self._is_time_for(self.config.target_network_update_freq):
            self.learner.update_target()
        return stats

    def _learn(self, remaining: float) -> dict[str, float]:
        config, self.training_steps = self.config, self.training_steps + 1
        if config.prioritized_replay:
            *batch, slots = self.memory.sample(config.batch_size, beta=self._beta.value(self.t))
        else:
            batch = [*self.memory.sample(config.batch_size), self._equal_weights]
        if self._train:
            self.td_errors = errors = self._train(*batch)
            loss = np.abs(errors).mean()
        else:
            scalars = {placeholder: value_at(value, remaining) for placeholder, value in self._scalars.items()}
            self.feed = self.learner.feed(*batch) | scalars
            errors, loss = self.learner.step.run(self.actor.find_session(), self.feed)
            self.td_errors = errors
        if config.prioritized_replay and math.isfinite(loss):
            # In float64, or branching DQN's eps of 1e8 would round the errors away.
            self.memory.buffer.update_priorities(slots, np.abs(errors, dtype=float) + config.prioritized_replay_eps)
        return {"loss": float(loss)}

    def log(self, episodes: int) -> None:
        logger.logkv("steps", self.t)
        logger.logkv("episodes", episodes)
        logger.logkv("% time spent exploring", int(100 * self.exploration.value(self.t)))
        self.log_returns()
        logger.dumpkvs()

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "learner": self.learner.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.learner.load_state_dict(state["learner"])


def log_every(agent: Agent, episodes: int) -> EveryEpisodes:
    """Both originals count the episode that has just begun."""
    return EveryEpisodes(agent, episodes, lambda _: agent.log(agent.episodes + 1), offset=1)
