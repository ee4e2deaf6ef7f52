"""REINFORCE (Williams 1992): A2C's loss on whole episodes, with their actual returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.agents.actor_critic import ActorCritic
from baselines_repro.core.agents.on_policy import Overrides, check_keeps_final_observations
from baselines_repro.core.algorithms import a2c
from baselines_repro.core.envs.vector.base import VecEnv, VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import generalized_advantages, standardized
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest, named_leaves
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.settings import setting
from baselines_repro.core.training import loop


@dataclass(frozen=True, kw_only=True)
class Config(a2c.Config):
    episodes_per_update: int = setting(check.count, "Whole episodes in each batch.")
    baseline: bool = setting(check.switch, "Subtract a learnt value from each return.")
    standardize: bool = setting(check.switch, "Bring each batch's advantages to mean 0 and deviation 1.")

    fed = ("ent_coef", "vf_coef")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bootstrap_time_limits and not self.baseline:
            raise UsageError("bootstrap_time_limits needs the value that baseline=True learns. Leave one of them out.")

    def scalars(self) -> dict[str, float]:
        return super().scalars() | {"vf_coef": self.vf_coef * self.baseline}


class Model(a2c.Model):
    def _minimize(self, gradients: Mapping[str, Tensor]) -> tf.Operation:
        adam = Adam(epsilon=1e-8)
        step = adam.apply(list(self._clipped(gradients).values()), {name: self._variables[name] for name in gradients})
        self.scalars["lr"] = adam.learning_rate
        self.slots.update(adam.variables)
        return step


class Agent(loop.Agent):
    """Episodes have no set length, so for the loop each step of the one environment is an update."""

    def __init__(
        self, config: Config, actor_critic: ActorCritic, model: a2c.Model, env: VecEnv, overrides: Overrides
    ) -> None:
        if config.bootstrap_time_limits:
            check_keeps_final_observations(env)
        self._env, self._own_step, self._own_train = env, overrides.step, overrides.train
        self.ranks, self.config, self._model, self._actor_critic = Ranks(), config, model, actor_critic
        self._policy = actor_critic.snapshot_policy()
        self._steps: list[list[Any]] = []  # [observations, actions, reward, done] of each step since it last trained
        self._episodes = 0  # that have ended among those
        self.training_steps, self.has_just_trained = 0, False
        self._stats: dict[str, float] = {}

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        if self._own_step:
            actions = self._own_step(observations, None, starts)[0]
        else:
            actions = self._policy.sampler.sample(self._policy.generator, *self._policy.evaluate(observations)[:2])
        self._steps.append([map_nest(np.array, observations), actions])
        return for_env(actions, self._policy.action_space)

    def observe(self, step: VecStep) -> None:
        rewards = np.array(step[1], float)
        if self.config.bootstrap_time_limits and self._env.truncated[0]:
            rewards += self.config.gamma * self._policy.value(self._env.final_observations[0])
        self._steps[-1] += [rewards, np.array(step[2], bool)]
        self._episodes += bool(step[2][0])

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        self.has_just_trained = self._episodes == self.config.episodes_per_update
        if self.has_just_trained:
            self._stats = self._learn(*self._pending())
            self._policy, self._steps, self._episodes = self._actor_critic.snapshot_policy(), [], 0
            self.training_steps += 1
        return self._stats

    def _pending(self) -> tuple:
        return map_nest(lambda *parts: np.concatenate(parts), *map(tuple, self._steps))

    def _learn(
        self, observations: Nest, actions: np.ndarray, rewards: np.ndarray, dones: np.ndarray
    ) -> dict[str, float]:
        no_values = np.zeros((1, len(rewards) + 1))
        returns = generalized_advantages(rewards[None], no_values, dones[None], self.config.gamma, lam=1.0)[0]
        advantages = returns - self._policy.value(observations) if self.config.baseline else returns
        advantages = standardized(advantages) if self.config.standardize else advantages
        if self._own_train:  # It takes the advantages as what the returns exceed the values by.
            stats = self._own_train(observations, None, returns, np.roll(dones, 1), actions, returns - advantages)
        else:
            batch = named_leaves(observations, "observations") | {"actions": actions, "returns": returns}
            stats = self._model.run(batch | {"advantages": advantages}, self._model.scheduler.value(len(returns)))
        self._actor_critic.count_observations(observations, self.ranks)
        return stats

    def abandon_episodes(self) -> None:
        while self._steps and not self._steps[-1][-1].any():
            self._steps.pop()

    def state_dict(self) -> dict[str, Any]:
        counts = [self._episodes, self.training_steps, self._model.scheduler.n]
        pending = self._pending() if self._steps else None
        return {"model": self._actor_critic.state_dict(), "pending": pending, "counts": counts, "stats": self._stats}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._actor_critic.load_state_dict(state["model"])
        self._episodes, self.training_steps, self._model.scheduler.n = state["counts"]
        self._policy, self._stats, pending = self._actor_critic.snapshot_policy(), state["stats"], state["pending"]
        rows = range(len(pending[-1]) if pending else 0)
        self._steps = [list(map_nest(lambda part, row=row: part[row : row + 1], pending)) for row in rows]
