"""Deep Q-learning (Mnih et al. 2015), with double Q and prioritised replay. Branching DQN uses the same agent."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Bins
from baselines_repro.core.agents.off_policy import EveryEpisodes, Memory, ReplayAgent, announce
from baselines_repro.core.algorithms.dqn.actor import LiveQActor
from baselines_repro.core.algorithms.dqn.learner import QLearner, Transitions, clipped_gradients
from baselines_repro.core.algorithms.dqn.parameter_noise import NoisyQActor, threshold_like
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.replay import PrioritizedReplayBuffer, ReplayBuffer
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.layers import huber_loss
from baselines_repro.core.schedules import LinearSchedule, Schedule, value_at


@dataclass(frozen=True, kw_only=True)
class Config:
    buffer_size: int
    batch_size: int
    learning_starts: int  # steps before any training
    train_freq: int  # steps between training steps
    target_network_update_freq: int  # steps between copies to the target
    prioritized_replay: bool
    prioritized_replay_alpha: float  # how much priorities count: 0 for not at all
    prioritized_replay_beta0: float  # how much of their bias is undone at first
    prioritized_replay_beta_iters: float  # steps until all of it is
    prioritized_replay_eps: float  # added to each absolute error to give its priority
    sample_last_slot: bool = True  # whether prioritised replay can draw the last slot that has been filled
    bootstrap_time_limits: bool = False  # whether an episode that is cut short is worth its next value, or nothing
    counts_from_one: bool = False  # whether the periods count the step just taken
    waits_for_full_batch: bool = False
    compile_updates: bool | None = None  # None to compile when that pays

    def __post_init__(self) -> None:
        for name in ("buffer_size", "batch_size", "train_freq", "target_network_update_freq"):
            object.__setattr__(self, name, check.count(name, getattr(self, name)))
        for name in ("learning_starts", "prioritized_replay_alpha", "prioritized_replay_beta_iters"):
            check.number(name, getattr(self, name), 0)
        check.number("prioritized_replay_beta0", self.prioritized_replay_beta0, 0, 1)
        if check.number("prioritized_replay_eps", self.prioritized_replay_eps, 0) == 0:
            raise UsageError("prioritized_replay_eps must be above 0, or a step without error is never replayed.")
        for name in ("prioritized_replay", "sample_last_slot", "bootstrap_time_limits"):
            check.switch(name, getattr(self, name))
        if self.compile_updates is not None:
            check.switch("compile_updates", self.compile_updates)
        if self.waits_for_full_batch and self.batch_size > self.buffer_size:
            raise UsageError(f"buffer_size={self.buffer_size} never holds a batch of {self.batch_size}. Raise it.")

    def make_buffer(self, uniform: type = ReplayBuffer, prioritized: type = PrioritizedReplayBuffer) -> Any:
        if not self.prioritized_replay:
            return uniform(self.buffer_size)
        return prioritized(self.buffer_size, self.prioritized_replay_alpha, sample_last_slot=self.sample_last_slot)


def value_of(q: Tensor, actions: Tensor) -> Tensor:
    """[..., n], [...] -> [...]."""
    return tf.reduce_sum(q * tf.one_hot(actions, q.shape[-1]), axis=-1)


def td_errors(q: Tensor, batch: Transitions, gamma: Any) -> Tensor:
    """How far each action's value is above its one-step target. [B, n] -> [B]."""
    next_value = value_of(batch.next_values, tf.argmax(batch.next_ranking, axis=-1))
    return value_of(q, batch.taken) - tf.stop_gradient(batch.rewards + gamma * (1.0 - batch.dones) * next_value)


def build_learner(actor: LiveQActor, optimizer: Any, gamma: Any, double_q: bool, gradient_limit: Any) -> QLearner:
    batch = Transitions(actor, double_q)
    errors = td_errors(actor.q, batch, gamma)
    loss = tf.reduce_mean(batch.weights * huber_loss(errors))
    gradients = clipped_gradients(optimizer, loss, actor.online, gradient_limit)
    return QLearner(actor, batch, errors, loss, [(optimizer, gradients)])


def linear_epsilon(total_steps: float, fraction: float, final: float, initial: float = 1.0) -> LinearSchedule:
    steps = int(check.number("exploration_fraction", fraction, 0) * total_steps)
    ends = check.number("exploration_final_eps", final, 0, 1), check.number("exploration_initial_eps", initial, 0, 1)
    return LinearSchedule(steps, *ends)


class Agent(ReplayAgent):
    """`exploration` gives epsilon by the step, and `std` the Gaussian noise around a Box's bins.

    `scalars` are placeholders to feed at each training step, with their schedules. `train` takes the place of that
    step, given the batch with its weights, and returns the errors.
    """

    def __init__(
        self,
        config: Config,
        env: Any,
        memory: Memory,
        learner: QLearner,
        exploration: Any,
        *,
        std: Any = None,
        scalars: Mapping[Tensor, Schedule] | None = None,
        train: Callable[..., np.ndarray] | None = None,
        steps_before: int = 0,
    ) -> None:
        super().__init__(env, memory, config.bootstrap_time_limits, steps_before)
        self.config, self.learner, self.actor, self.exploration = config, learner, learner.actor, exploration
        self._std, self._scalars, self._train, self._first_step = std, dict(scalars or {}), train, steps_before
        self._beta = LinearSchedule(config.prioritized_replay_beta_iters, 1.0, config.prioritized_replay_beta0)
        self._equal_weights = np.ones(config.batch_size, np.float32)
        self.q: np.ndarray | None = None  # what the last action was chosen by
        self.td_errors: np.ndarray | None = None
        self.feed: dict[Tensor, Any] | None = None  # of the last training step

    def plan(self, steps: float) -> None:
        training_steps = (steps + self.steps - max(self.steps, self.config.learning_starts)) / self.config.train_freq
        announce(self.learner.plan(list(self._scalars), training_steps, self.config.compile_updates))

    def choose(self, observations: Nest) -> tuple[Any, np.ndarray]:
        actor, chooser, epsilon = self.actor, self.actor.chooser, self.exploration.value(self.steps)
        if isinstance(actor, NoisyQActor):
            threshold = threshold_like(epsilon, chooser.space.n)
            actions = actor(observations, self.done or self.steps == self._first_step, threshold, True, update_eps=0)
            return actions[0], actions
        if epsilon != actor.indices.epsilon:
            actor.set_epsilon(epsilon)
        prefetched = self.learner.step.prefetched(observations)
        self.q = prefetched[0] if prefetched else actor.q_values(observations)
        if not isinstance(chooser, Bins):
            actions = chooser.sample(actor.generator, self.q)
            return actions[0], actions
        chooser.std = self._std.value(self.steps) if self._std else 0.0
        actions = chooser.sample(actor.generator, self.q)
        return chooser.nearest_indices(actions)[0], actions

    @property
    def t(self) -> int:
        """The number of the step just taken."""
        return self.steps - 1 + self.config.counts_from_one

    def _has_come(self, period: int) -> bool:
        config = self.config
        if self.t <= config.learning_starts or self.t % period:
            return False
        return not config.waits_for_full_batch or self.memory.can_sample(config.batch_size)

    @property
    def is_due(self) -> bool:
        return self._has_come(self.config.train_freq)

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        stats = self._learn(observations, remaining) if self.is_due else {}
        if self._has_come(self.config.target_network_update_freq):
            self.learner.update_target()
        return stats

    def _learn(self, observations: Nest, remaining: float) -> dict[str, float]:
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
            errors, loss = self.learner.step.run(self.actor.find_session(), self.feed, observations)
            self.td_errors = errors
        if config.prioritized_replay and math.isfinite(loss):
            # In float64, or branching DQN's eps of 1e8 would swallow the errors whole.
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
