"""DDPG's settings and agent. TD3 is this with a `policy_delay`, and a `ddpg_graph` with twin critics and noise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.agents import continuous
from baselines_repro.core.agents.off_policy import Memory, row_of
from baselines_repro.core.algorithms.ddpg.explorer import Explorer
from baselines_repro.core.envs.vector.base import VecStep
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.schedules import Schedule, value_at


@dataclass(frozen=True, kw_only=True)
class Config(continuous.Config):
    critic_lr: Schedule
    actor_lr: Schedule | None = None  # None for the critics' own
    policy_delay: int = 1  # training steps for each in which the actor learns and the targets move
    reward_scale: float = 1.0  # of the rewards that are stored
    param_noise_adaption_interval: int = 50  # in training steps of a bout
    waits_for_a_batch: bool = True  # False to train on a memory that holds less than one
    whole_rounds: bool = False  # whether an update of the loop is all the steps up to a bout, or a single one

    def __post_init__(self) -> None:
        super().__post_init__()
        self._count("policy_delay", "param_noise_adaption_interval")
        check.schedule("critic_lr", self.critic_lr)
        check.schedule("actor_lr", 0 if self.actor_lr is None else self.actor_lr)
        check.number("reward_scale", self.reward_scale)


# (the step of this run, the actor's learning rate, the critics', whether the actor learns too) -> statistics
Train = Callable[[int, float, float, bool], dict[str, float]]


class Overrides(NamedTuple):
    """Each is used while it is true, in place of the agent's own way."""

    train: Train | None = None
    act: Callable[[Nest], np.ndarray] | None = None  # gives actions with their noise
    adapt_noise: Callable[[], float] | None = None
    reset_noise: Callable[[], object] | None = None
    store: object = None  # The memory goes through the model, which then counts the observations too.


class Agent(continuous.Agent):
    """`everything` is all the variables of the model."""

    config: Config

    def __init__(
        self,
        config: Config,
        env: Any,
        memory: Memory,
        explorer: Explorer,
        everything: Weights,
        *,
        overrides: Overrides,
        steps_before: int = 0,
    ) -> None:
        super().__init__(config, env, memory, explorer.generator, explorer.action_noise, steps_before)
        self.explorer, self.ranks, self._everything, self._own = explorer, explorer.graph.ranks, everything, overrides
        self.steps_per_update = config.train_freq if config.whole_rounds else 1
        self.reward_scale = config.reward_scale
        self.seen: Nest = None  # the observations last acted on
        self.feed: Any = None  # of the last training step
        if self.ranks.size > 1:  # A script may have seeded, loaded or pretrained each differently.
            everything.set(self.ranks.broadcast(everything.get()))
        if self.ranks.rank:  # Action noise draws from the global generator, which `seed` starts alike on every rank.
            np.random.seed(self._generator.integers(2**32))

    def plan(self, steps: int) -> str:
        if self._own.train:
            return "through the model's own _train_step"
        training_steps = self.config.training_steps(steps, self.steps)
        return self.explorer.graph.plan(self.explorer.session, training_steps, self.config.compile_updates)

    def begin(self, steps: int, num_envs: int) -> None:
        if num_envs > 1:  # Their episodes end at different times, and they have the one perturbed actor.
            self._restart_noise()

    def _restart_noise(self) -> None:
        if self._own.reset_noise:
            self._own.reset_noise()
        else:
            super()._restart_noise()
            self.explorer.perturb()

    def _draw(self, observations: Nest) -> np.ndarray:
        return self.explorer.draw(observations)

    def _explore(self, observations: Nest) -> np.ndarray:
        return np.reshape(self._own.act(observations), self._shape) if self._own.act else super()._explore(observations)

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        self.seen, actions = map_nest(np.array, observations), super().act(observations, starts)
        if not self._own.store:
            self.explorer.count(observations)
        return actions

    def observe(self, step: VecStep) -> None:
        super().observe(step)
        for index in range(1, len(self.actions)):
            self.before, self.action = row_of(self.seen, index), self.actions[index]
            self._store(step, index)

    def _has_a_batch(self) -> bool:
        """On every rank. A hindsight buffer fills only as its own episodes end."""
        return not self.ranks.total(np.array([not super()._can_sample()], float)).item()

    def _can_sample(self) -> bool:
        return not self.config.waits_for_a_batch or self._has_a_batch()

    def _train_round(self, observations: Nest, remaining: float) -> list[dict[str, float]]:
        config, explorer, train_round = self.config, self.explorer, []
        self.learning_rate = critic_lr = value_at(config.critic_lr, remaining)
        actor_lr = critic_lr if config.actor_lr is None else value_at(config.actor_lr, remaining)
        adapts = bool(explorer.perturbed) and self._has_a_batch()
        for index in range(config.gradient_steps):
            stats, with_actor = {}, (self.step + index) % config.policy_delay == 0
            if adapts and index % config.param_noise_adaption_interval == 0:
                stats["param_noise_distance"] = (self._own.adapt_noise or self._adapt_noise)()
            if self._own.train:
                stats |= self._own.train(self.step, actor_lr, critic_lr, with_actor)
            else:
                self.feed = explorer.graph.feed(self.memory.sample(config.batch_size), self._generator)
                stats |= explorer.graph.train(
                    explorer.session, self.feed, actor_lr, critic_lr, critics_only=not with_actor
                )
            train_round.append(stats)
        return train_round

    def _adapt_noise(self) -> float:
        return self.explorer.adapt(self.memory.sample(self.config.batch_size)[0])

    def state_dict(self) -> dict[str, Any]:
        deviation = getattr(self.explorer.param_noise, "current_stddev", None)
        return super().state_dict() | {"variables": self._everything.get(), "param_noise": deviation}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._everything.set(state["variables"], required=self._everything.variables)
        if state["param_noise"] is not None:
            self.explorer.param_noise.current_stddev = state["param_noise"]
