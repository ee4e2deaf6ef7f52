"""Advantage actor-critic (Mnih et al. 2016, algorithm S3, with all environments in step)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.agents import single_step
from baselines_repro.core.agents.actor_learner import ActorCriticAgent, TrainingBatch
from baselines_repro.core.agents.extras import Extras
from baselines_repro.core.agents.rollout_scorer import RolloutScorer, StepMean
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.networks.network import Network
from baselines_repro.core.overrides import Override
from baselines_repro.core.runtime.descent import assign_all, gradients_of


@dataclass(frozen=True, kw_only=True)
class Config(single_step.Config):
    vf_coef: float
    lam: float = 1.0  # GAE's lambda; at 1 the returns are the plain n-step ones
    extras: Extras = field(default_factory=Extras)

    fed = (*single_step.Config.fed, "vf_coef")

    def __post_init__(self) -> None:
        super().__post_init__()
        check.number("vf_coef", self.vf_coef, 0)
        check.number("gae_lambda", self.lam, 0, 1)
        if self.extras.keep_log_probabilities:
            raise UsageError("keep_log_probabilities is for the ratio in the loss of PPO2. Use that, or leave it out.")


class Update(single_step.Update):
    def __init__(self, session: Any, network: Network, action_space: Any, variables: Mapping[str, Any], config: Config):
        super().__init__(session, network, action_space, variables, config)
        self.returns, self.advantages = (tf.placeholder(tf.float32, [None], name) for name in ("returns", "advantages"))
        self._mean = mean = StepMean(self.returns, masked=bool(config.extras.num_virtual_goals))
        self.rows |= {"returns": self.returns, "advantages": self.advantages, **mean.rows}

        self._network, self._neglogp = network, network.distribution.neglogp(self._taken)
        policy_loss = mean(self.advantages * self._neglogp)
        value_loss = mean(tf.square(network.values - self.returns))
        entropy = mean(network.distribution.entropy())
        self.loss = policy_loss - self.scalars["ent_coef"] * entropy + self.scalars["vf_coef"] * value_loss
        stats = {"policy_loss": policy_loss, "value_loss": value_loss, "policy_entropy": entropy}
        self._finish(stats, self._minimize(gradients_of(self.loss, variables)))

    def _minimize(self, gradients: Mapping[str, Tensor]) -> Any:
        return assign_all(self._descend(gradients))

    def train(
        self, observations: Nest, state: Any, returns: Any, starts: Any, actions: Any, values: Any, used: Any = None
    ) -> dict[str, float]:
        """One step on a batch, in the order in which both originals pass it. `used` comes with virtual goals."""
        batch = {"state": state, "episode_starts": starts, "actions": actions, "returns": returns}
        batch |= named_leaves(observations, "observations") | {"advantages": np.subtract(returns, values)}
        if self._mean.rows:
            batch["used"] = np.ones(len(returns)) if used is None else used
        virtual_steps = 0 if used is None else self.config.extras.num_virtual_goals * self.config.nsteps
        return self.run(batch, self.scheduler.value(len(returns) - virtual_steps))


@dataclass
class Agent(ActorCriticAgent):
    env: Any
    collector: Collector
    learner: Update
    model: Any
    scorer: RolloutScorer
    own_train: Override
    ranks: Ranks = field(default_factory=Ranks)

    def __post_init__(self) -> None:
        self.config = self.learner.config
        super().__post_init__()

    def learn_from(self, lesson: TrainingBatch, remaining: float) -> dict[str, float]:
        rollout, returns, used = lesson
        batch = rollout.observations, rollout.initial_state, returns, rollout.episode_starts, rollout.actions
        if self.own_train:
            return self.own_train(*batch, rollout.values)
        return self.learner.train(*batch, rollout.values, used)

    def skip_update(self, steps: int) -> None:
        self.learner.scheduler.n += steps

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"scheduled": self.learner.scheduler.n}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.learner.scheduler.n = state["scheduled"]
