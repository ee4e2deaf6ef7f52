"""PPO's loss and learner with PPO1's settings: advantages by the batch, no clipping of values or gradients."""

from dataclasses import dataclass

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.agents.segments import PolicyGraph
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.runtime.session import calls_of


@dataclass(frozen=True, kw_only=True)
class Config:
    clip_param: float  # how far the probability ratio may move from 1
    entcoeff: float
    optim_epochs: int
    optim_stepsize: float
    optim_batchsize: int | None  # None for the whole batch
    adam_epsilon: float = 1e-5
    schedule: str = "constant"  # or "linear", for a step size that falls to zero
    anneal_clip: bool = True  # whether the clip range falls with it
    compile_updates: bool | None = None

    def __post_init__(self) -> None:
        for name in ("clip_param", "optim_stepsize", "adam_epsilon"):
            check.number(name, getattr(self, name), 0)
        check.number("entcoeff", self.entcoeff)
        check.switch("anneal_clip", self.anneal_clip)
        object.__setattr__(self, "optim_epochs", check.count("optim_epochs", self.optim_epochs))
        object.__setattr__(self, "optim_batchsize", check.period("optim_batchsize", self.optim_batchsize or None))
        object.__setattr__(self, "schedule", check.one_of("schedule", self.schedule, ("constant", "linear")))
        if self.compile_updates is not None:
            check.switch("compile_updates", self.compile_updates)


class PolicyUpdate:
    def __init__(self, policy_graph: PolicyGraph, ranks: Ranks, config: Config) -> None:
        self.policy_graph, self.config, self._ranks = policy_graph, config, ranks
        # PPO's value loss has a half, and PPO1's has not.
        objective = ppo.Objective(
            policy_graph.network, policy_graph.action_space, config.entcoeff, vf_coef=2, clip_values=False
        )
        objective.rows["advantages"] = objective.advantages
        optimizer = Adam(config.adam_epsilon)
        self._learner = objective.learner(
            policy_graph.session, policy_graph.variables, optimizer, ranks, max_grad_norm=None
        )
        self.variables, self._objective = optimizer.variables, objective
        self._old_neglogp = policy_graph.old_distribution.neglogp(objective.taken)
        divergence = tf.reduce_mean(policy_graph.old_distribution.kl(policy_graph.network.distribution))
        self._report = tf.stack([*objective.stats[:3], divergence])

    def plan(self, rows: int, updates: int) -> str:
        config = self.config
        self._size = config.optim_batchsize or rows
        if self._size > rows:
            raise UsageError(f"optim_batchsize={self._size} is more than the {rows} steps of a batch. Lower it.")
        minibatches = updates * config.optim_epochs * (rows // self._size)
        self._train_epochs, method = self._learner.plan(self._size, minibatches, config.compile_updates)
        return method

    def improve(self, batch: dict[str, np.ndarray], remaining: float) -> dict[str, float]:
        config, calls, rows = self.config, calls_of(self.policy_graph.session), len(batch["returns"])
        old = {self.policy_graph.old_parameters: batch["old"], self._objective.actions: batch["actions"]}
        batch = batch | {"neglogp": calls.run(old, [self._old_neglogp])[0]}
        share = remaining if config.schedule == "linear" else 1.0
        settings = {
            "lr": share * config.optim_stepsize,
            "cliprange": config.clip_param * (share if config.anneal_clip else 1),
        }
        settings |= {"cliprange_vf": -1, "ent_coef": config.entcoeff, "vf_coef": 2, "max_grad_norm": np.inf}
        # The original also shuffled when it made its data set, and before it measured the result.
        _, *epochs, measured = ppo.shuffled_epochs(rows, config.optim_epochs + 2, self._size)
        self._train_epochs(batch, rows, np.concatenate(epochs), settings)

        kept = {name: array[measured.ravel()] for name, array in batch.items()}
        feed = self._learner.feed(kept, settings) | {self.policy_graph.old_parameters: kept["old"]}
        surrogate, value_loss, entropy, divergence = self._ranks.average(calls.run(feed, [self._report])[0]).tolist()
        return {
            "loss_pol_surr": surrogate,
            "loss_pol_entpen": -config.entcoeff * entropy,
            "loss_vf_loss": 2 * value_loss,
            "loss_kl": divergence,
            "loss_ent": entropy,
        }
