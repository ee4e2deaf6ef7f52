"""DDPG's settings and agent. TD3 is this with a `policy_delay`, and a Model with twin critics and target noise."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.agents import continuous
from baselines_repro.core.agents.off_policy import Memory, row_of
from baselines_repro.core.algorithms.ddpg.explorer import Explorer
from baselines_repro.core.envs.vector.base import VecEnv, VecStep
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.overrides import Override
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class Config(continuous.Config):
    critic_lr: Schedule = setting(check.schedule, "Adam has this learning rate or schedule for the critics.")
    actor_lr: Schedule | None = setting(
        check.optional(check.schedule), "Adam has this learning rate or schedule for the actor.", None
    )
    policy_delay: int = setting(check.count, "The actor and the targets change once in so many training steps.", 1)
    reward_scale: float = setting(check.number, "Rewards are multiplied by this before they are stored.", 1.0)
    param_noise_adaption_interval: int = setting(
        check.count, "The parameter noise is adapted once in every so many training steps.", 50
    )
    waits_for_a_batch: bool = True  # False to train on a memory that holds less than one
    whole_rounds: bool = False  # whether an update of the loop is `train_freq` steps, or a single one


class Overrides(NamedTuple):
    """The ways through an interface's methods, which the agent takes while a user has replaced them."""

    # (the step of this run, the actor's learning rate, the critics', whether the actor learns too) -> statistics
    train: Override[[int, float, float, bool], dict[str, float]] | None = None
    act: Override[[Nest], np.ndarray] | None = None  # gives actions with their noise
    adapt_noise: Override[[], float] | None = None
    reset_noise: Override[[], object] | None = None
    store: Override | None = None  # While the memory goes through this method, it counts the observations too.


class Agent(continuous.Agent):
    """`weights` has all the model's variables, for checkpoints."""

    config: Config

    def __init__(
        self,
        config: Config,
        env: VecEnv,
        memory: Memory,
        explorer: Explorer,
        weights: Weights,
        overrides: Overrides,
        steps_before: int = 0,
    ) -> None:
        super().__init__(config, env, memory, explorer.generator, explorer.action_noise, steps_before)
        self.explorer, self.model, self._weights, self.overrides = explorer, explorer.graph, weights, overrides
        self.ranks = self.model.ranks
        self.steps_per_update = config.train_freq if config.whole_rounds else 1
        self.reward_scale = config.reward_scale
        self.seen: Nest = ()  # the observations last acted on
        if self.ranks.size > 1:  # A script may have seeded, loaded or pretrained each differently.
            weights.set(self.ranks.broadcast(weights.get()))
        if self.ranks.rank:  # Action noise draws from the global generator, which `seed` starts alike on every rank.
            np.random.seed(self._generator.integers(2**32))

    def plan(self, steps: int) -> str:
        if self.overrides.train:
            return "through the model's own _train_step"
        training_steps = self.config.training_steps(steps, self.steps)
        return self.model.plan(self.explorer.session, training_steps, self.config.compile_updates)

    def begin(self, steps: int, num_envs: int) -> None:
        if num_envs > 1:  # Their episodes end at different times, and they have the one perturbed actor.
            self._restart_noise()

    def _restart_noise(self) -> None:
        if self.overrides.reset_noise:
            self.overrides.reset_noise()
        else:
            super()._restart_noise()
            self.explorer.perturb()

    def _draw(self, observations: Nest) -> np.ndarray:
        with self.model.step.compiling:
            return self.explorer.draw(observations)

    def _explore(self, observations: Nest) -> np.ndarray:
        act = self.overrides.act
        return np.reshape(act(observations), self._shape) if act else super()._explore(observations)

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        self.seen, actions = map_nest(np.array, observations), super().act(observations, starts)
        if not self.overrides.store:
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

    def _train_round(self, remaining: float) -> list[dict[str, float]]:
        config, explorer, each = self.config, self.explorer, []
        self.learning_rate = critic_lr = value_at(config.critic_lr, remaining)
        actor_lr = critic_lr if config.actor_lr is None else value_at(config.actor_lr, remaining)
        adapts = bool(explorer.perturbed) and self._has_a_batch()
        for index in range(config.gradient_steps):
            stats, with_actor = {}, (self.step + index) % config.policy_delay == 0
            if adapts and index % config.param_noise_adaption_interval == 0:
                stats["param_noise_distance"] = (self.overrides.adapt_noise or self._adapt_noise)()
            if self.overrides.train:
                stats |= self.overrides.train(self.step, actor_lr, critic_lr, with_actor)
            else:
                self.feed = self.model.feed(self.memory.sample(config.batch_size), self._generator)
                stats |= self.model.train(explorer.session, self.feed, actor_lr, critic_lr, critics_only=not with_actor)
            each.append(stats)
        return each

    def _adapt_noise(self) -> float:
        return self.explorer.adapt(self.memory.sample(self.config.batch_size)[0])

    def state_dict(self) -> dict[str, Any]:
        deviation = getattr(self.explorer.param_noise, "current_stddev", None)
        return super().state_dict() | {"variables": self._weights.get(), "param_noise": deviation}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._weights.set(state["variables"], required=self._weights.variables)
        if state["param_noise"] is not None:
            self.explorer.param_noise.current_stddev = state["param_noise"]
