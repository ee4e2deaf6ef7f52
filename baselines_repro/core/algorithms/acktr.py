"""ACKTR (Wu et al. 2017): A2C's loss and agent, with natural gradients by K-FAC."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.agents.single_step import Batch
from baselines_repro.core.algorithms import a2c
from baselines_repro.core.runtime.descent import assign_all
from baselines_repro.core.runtime.fisher_factors import fisher_factors
from baselines_repro.core.runtime.kfac import kfac
from baselines_repro.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class Config(a2c.Config):
    max_grad_norm: float | None = setting(check.limit, "The longest gradient in the SGD steps that begin a run.")
    vf_fisher_coef: float = setting(check.nonnegative, "The value function's weight in the Fisher matrix.")
    kfac_clip: float = setting(
        functools.partial(check.number, least=1e-30), "The trust region: about twice the KL divergence of one step."
    )
    kfac_update: int = setting(check.count, "Updates between eigendecompositions, which are slow for wide layers.", 1)
    clean_start: bool = setting(check.switch, "End the SGD steps where natural-gradient steps begin.", True)

    fed = ("ent_coef", "vf_coef", "vf_fisher_coef", "kfac_clip", "kfac_update", "clean_start")


class Model(a2c.Model):
    def _minimize(self, gradients: Mapping[str, Tensor]) -> tf.Operation:
        # The policy's samples are the actions taken. The value function counts as a Gaussian, and is sampled here.
        values, self.rows["value_noise"] = self._network.values, tf.placeholder(tf.float32, [None], "value_noise")
        misfit = tf.square(values - tf.stop_gradient(values + self.rows["value_noise"]))
        log_likelihood = -self._mean(self._neglogp + self.scalars["vf_fisher_coef"] * misfit)
        if "used" in self.rows:  # The factors are second moments over the whole batch, of which only this share counts.
            log_likelihood *= tf.sqrt(tf.reduce_mean(self.rows["used"]))
        factors = fisher_factors(log_likelihood, {name: self._variables[name] for name in gradients})
        if unknown := [name for name, own in factors.items() if not own]:
            logger.warn(f"K-FAC finds no dense or convolutional layer for {', '.join(unknown)}: plain gradients there.")
        return assign_all(kfac(gradients, factors, self._variables, self.slots, self.scalars))

    def plan(self, steps: float) -> str:
        return "natural gradients by K-FAC, on the plain graph"

    def run(self, batch: Batch, learning_rate: float) -> dict[str, float]:
        stats = super().run({**batch, "value_noise": np.random.standard_normal(len(batch["returns"]))}, learning_rate)
        # As in the originals, the loss that is reported has the entropy bonus in it.
        return stats | {"policy_loss": stats["policy_loss"] - self.config.ent_coef * stats["policy_entropy"]}
