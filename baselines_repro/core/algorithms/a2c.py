"""Advantage actor-critic (Mnih et al. 2016, algorithm S3, with all environments in step)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.agents import single_step
from baselines_repro.core.agents.actor_critic import ActorCritic, PolicyGraph
from baselines_repro.core.agents.on_policy import ActorCriticAgent, Overrides, StepMean, TrainingBatch
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.runtime.descent import assign_all, gradients_of
from baselines_repro.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class Config(single_step.Config):
    vf_coef: float = setting(check.nonnegative, "The weight of the value loss.")

    fed = (*single_step.Config.fed, "vf_coef")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.extras.keep_log_probabilities:
            raise UsageError("keep_log_probabilities is for the ratio in the loss of PPO2. Use that, or leave it out.")


class Model(single_step.Model):
    def __init__(self, graph: PolicyGraph, config: Config) -> None:
        super().__init__(graph, config)
        network = graph.network
        self.returns, self.advantages = (tf.placeholder(tf.float32, [None], name) for name in ("returns", "advantages"))
        self._mean = mean = StepMean(self.returns, masked=bool(config.extras.num_virtual_goals))
        self.rows |= {"returns": self.returns, "advantages": self.advantages, **mean.rows}

        self._network, self._neglogp = network, network.distribution.neglogp(self._taken)
        policy_loss = mean(self.advantages * self._neglogp)
        value_loss = mean(tf.square(network.values - self.returns))
        entropy = mean(network.distribution.entropy())
        self.loss = policy_loss - self.scalars["ent_coef"] * entropy + self.scalars["vf_coef"] * value_loss
        stats = {"policy_loss": policy_loss, "value_loss": value_loss, "policy_entropy": entropy}
        self._finish(stats, self._minimize(gradients_of(self.loss, graph.variables)))

    def _minimize(self, gradients: Mapping[str, Tensor]) -> tf.Operation:
        return assign_all(self._descend(gradients))

    def train(
        self,
        observations: Nest,
        state: np.ndarray | None,
        returns: np.ndarray,
        starts: np.ndarray,
        actions: np.ndarray,
        values: np.ndarray,
        used: np.ndarray | None = None,
    ) -> dict[str, float]:
        """One step on a batch, in the order in which both originals pass it. `used` comes with virtual goals."""
        batch = {"state": state, "episode_starts": starts, "actions": actions, "returns": returns}
        batch |= named_leaves(observations, "observations") | {"advantages": np.subtract(returns, values)}
        if self._mean.rows:
            batch["used"] = np.ones(len(returns)) if used is None else used
        virtual_steps = 0 if used is None else self.config.extras.num_virtual_goals * self.config.nsteps
        return self.run(batch, self.scheduler.value(len(returns) - virtual_steps))


class Agent(ActorCriticAgent):
    """`overrides.train` takes what `Model.train` does, less `used`."""

    def __init__(self, actor_critic: ActorCritic | None, model: Model, env: VecEnv, overrides: Overrides) -> None:
        super().__init__(model.config, actor_critic, env, overrides)
        self.model = model

    def plan(self, updates: int) -> str:
        return self.model.plan(updates)

    def learn_from(self, batch: TrainingBatch, remaining: float) -> dict[str, float]:
        rollout, returns, used = batch
        arrays = rollout.observations, rollout.initial_state, returns, rollout.episode_starts, rollout.actions
        if self._trains_by_override() and self.overrides.train:
            return self.overrides.train(*arrays, rollout.values)
        return self.model.train(*arrays, rollout.values, used)

    def last_feed(self) -> dict[Tensor, Any]:
        return self.model.last_feed

    def skip_update(self, steps: int) -> None:
        self.model.scheduler.n += steps

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"scheduled": self.model.scheduler.n}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.model.scheduler.n = state["scheduled"]
