"""PPO's loss and learner with PPO1's settings: advantages by the batch, no clipping of values or gradients."""

from dataclasses import dataclass

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.agents import segments
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.learner import shuffled_epochs
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class Config(segments.Config):
    clip_param: float = setting(check.nonnegative, "How far the probability ratio may move from 1.")
    entcoeff: float = setting(check.number, "The weight of the entropy bonus.")
    optim_epochs: int = setting(check.count, "Passes over each batch.")
    optim_stepsize: float = setting(check.nonnegative, "Adam's learning rate.")
    optim_batchsize: int | None = setting(
        lambda name, size: check.period(name, size or None), "Steps in a minibatch, or None for the whole batch."
    )
    adam_epsilon: float = setting(check.nonnegative, "What Adam adds to its denominator.", 1e-5)
    schedule: str = setting(
        check.choice("constant", "linear"), "constant, or linear for a learning rate that falls to zero.", "constant"
    )
    anneal_clip: bool = setting(check.switch, "Let `clip_param` fall with the learning rate.", True)
    recent_episodes: int = 100


class PolicyUpdate:
    def __init__(self, policy_graph: segments.PolicyPair, ranks: Ranks, config: Config) -> None:
        self.policy_graph, self.config, self._ranks = policy_graph, config, ranks
        # PPO's value loss has a half, and PPO1's has not.
        model = self._model = ppo.Model(
            policy_graph,
            ranks,
            ent_coef=config.entcoeff,
            vf_coef=2,
            clip_values=False,
            adam_epsilon=config.adam_epsilon,
        )
        self._learner, self.variables = model.learner, model.variables
        self._learner.rows["advantages"] = model.advantages
        self._old_neglogp = policy_graph.old_distribution.neglogp(model.taken)
        divergence = tf.reduce_mean(policy_graph.old_distribution.kl(policy_graph.network.distribution))
        self._report = tf.stack([*list(model.stats.values())[:3], divergence])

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
        old = {self.policy_graph.old_parameters: batch["old"], self._model.actions: batch["actions"]}
        batch = batch | {"neglogp": calls.run(old, [self._old_neglogp])[0]}
        share = remaining if config.schedule == "linear" else 1.0
        settings = {
            "lr": share * config.optim_stepsize,
            "cliprange": config.clip_param * (share if config.anneal_clip else 1),
        }
        settings |= {"cliprange_vf": -1, "ent_coef": config.entcoeff, "vf_coef": 2, "max_grad_norm": np.inf}
        # The original also shuffled when it made its data set, and before it measured the result.
        _, *epochs, measured = shuffled_epochs(rows, config.optim_epochs + 2, self._size)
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
