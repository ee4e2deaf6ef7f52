"""Trust region policy optimisation (Schulman et al. 2015): the settings, and the update that `segments.Agent` makes."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.dense import moments_of
from baselines_repro.core.agents import segments
from baselines_repro.core.agents.segments import PolicyPair
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.runtime.compile_rules import TRPO_UPDATES, why_not_compile
from baselines_repro.core.runtime.learner import Batch, Learner
from baselines_repro.core.runtime.mirror import Mirror
from baselines_repro.core.runtime.optimizer import Adam, flat, unflat
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.runtime.subgraph import NotPureError
from baselines_repro.core.settings import setting

LOSS_NAMES = ("optimgain", "meankl", "entloss", "surrgain", "entropy")
_FISHER_STRIDE, _BACKTRACKS, _KL_ALLOWANCE = 5, 10, 1.5
RESIDUAL_TOLERANCE = 1e-10


@dataclass(frozen=True, kw_only=True)
class Config(segments.Config):
    max_kl: float = setting(check.nonnegative, "The trust region: the mean KL divergence that one step may make.")
    cg_iters: int = setting(check.count, "Conjugate-gradient iterations for the natural gradient.")
    cg_damping: float = setting(check.nonnegative, "What is added to the Fisher matrix's diagonal.")
    ent_coef: float = setting(check.number, "The weight of the entropy bonus.")
    vf_stepsize: float = setting(check.nonnegative, "Adam's learning rate for the value function.")
    vf_iters: int = setting(check.at_least(0), "Passes over each batch that fit the value function.")
    vf_batch_size: int = 64
    vf_updates_statistics: bool = False  # Whether each of those minibatches counts in the observations' statistics.


def conjugate_gradient(
    product: Callable[[np.ndarray], np.ndarray],
    b: np.ndarray,
    iterations: int,
    tolerance: float = RESIDUAL_TOLERANCE,
    watch: Callable[[np.ndarray, float], object] | None = None,
) -> np.ndarray:
    """The x for which `product(x)` is b, for a symmetric, positive definite matrix that is known only by its products.

    It starts from zero, and stops once the squared residual is within the tolerance. `watch` is given both each time.
    """
    x, residual, direction = np.zeros_like(b), b, b
    for _ in range(iterations if b.any() else 0):
        bent, squared = product(direction), np.sum(residual * residual)
        length = squared / np.sum(direction * bent)
        x, residual = x + length * direction, residual - length * bent
        direction = residual + np.sum(residual * residual) / squared * direction
        if watch:
            watch(x, residual @ residual)
        if residual @ residual < tolerance:
            break
    return x


def _gradient(output: Tensor, variables: list[Any]) -> Tensor:
    return flat([tf.convert_to_tensor(part) for part in tf.gradients(output, variables, unconnected_gradients="zero")])


class PolicyUpdate:
    """A natural-gradient step on the policy, then Adam on the value. Everything is averaged over ranks."""

    def __init__(self, policy_graph: PolicyPair, ranks: Ranks, config: Config) -> None:
        self.policy_graph, self.config, self._ranks = policy_graph, config, ranks
        self._calls, network = calls_of(policy_graph.session), policy_graph.network
        new, old = network.distribution, policy_graph.old_distribution
        actions, taken = action_placeholder(policy_graph.action_space)
        advantages, returns = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
        self._states = network.inputs | {"old": policy_graph.old_parameters}
        self._rows = self._states | {"actions": actions, "advantages": advantages}
        self._ent_coef = tf.placeholder(tf.float32, [])

        divergence, entropy = tf.reduce_mean(old.kl(new)), tf.reduce_mean(new.entropy())
        surrogate = tf.reduce_mean(tf.exp(old.neglogp(taken) - new.neglogp(taken)) * advantages)
        gain = surrogate + self._ent_coef * entropy
        self._losses = tf.stack([gain, divergence, self._ent_coef * entropy, surrogate, entropy])

        trainable = [variable for variable in policy_graph.variables.values() if variable.trainable]
        found = zip(trainable, tf.gradients(new.flatparam(), trainable), strict=True)
        weights = [variable for variable, gradient in found if gradient is not None]
        self._gradient, self._weights = _gradient(gain, weights), flat(weights)
        self._vector = tf.placeholder(tf.float32, self._weights.shape)
        self._fisher_product = _gradient(tf.reduce_sum(_gradient(divergence, weights) * self._vector), weights)
        self._set_weights = tf.group(list(map(tf.assign, weights, unflat(self._vector, weights))))

        value_loss, adam = tf.reduce_mean(tf.square(network.values - returns)), Adam(epsilon=1e-8)
        value_rows = network.inputs | {"returns": returns}
        self._fit = Learner(
            policy_graph.session, policy_graph.variables, value_loss, [value_loss], value_rows, {}, adam, ranks, None
        )
        self.variables = adam.variables
        self._mirror: Mirror | None = None  # If the policy's step is compiled.

    def plan(self, rows: int, updates: int) -> str:
        config, wanted = self.config, self.config.compile_updates
        self._size = min(config.vf_batch_size, rows)
        self._fit_epochs, method = self._fit.plan(self._size, updates * config.vf_iters * (rows // self._size), wanted)
        self._mirror = None if why_not_compile(wanted, TRPO_UPDATES, updates) else self._compile()
        return f"{'a compiled' if self._mirror else 'a stepwise'} solve, and for the value {method}"

    def _compile(self) -> Mirror | None:
        mirror = Mirror.of(self.policy_graph.session)
        try:
            mirror.lift([*self._states.values(), self._vector], [self._fisher_product])
        except NotPureError:
            return None
        return mirror

    def improve(self, batch: dict[str, np.ndarray], remaining: float) -> dict[str, float]:
        with self._mirror or contextlib.nullcontext():
            losses = self._step_policy(batch)
        self._fit_values(batch)
        return dict(zip(LOSS_NAMES, losses.tolist(), strict=True))

    def _mean(self, feed: Mapping[Tensor, Any], *fetches: Tensor) -> list[np.ndarray]:
        return [self._ranks.average(result) for result in self._calls.run(feed, fetches)]

    def _step_policy(self, batch: Batch) -> np.ndarray:
        """Returns the losses after the step."""
        feed = {placeholder: batch[name] for name, placeholder in self._rows.items()}
        feed[self._ent_coef] = np.array(self.config.ent_coef)
        before, gradient = self._mean(feed, self._losses, self._gradient)
        if not np.isfinite(gradient).all():
            return np.full_like(before, np.nan)  # For the loop to report, with the step and the rank.
        if np.allclose(gradient, 0):
            return before
        direction, bent = self.natural_direction(batch, gradient)
        full_step = direction * np.sqrt(2 * self.config.max_kl / (direction @ bent))
        (start,) = self._calls.run({}, [self._weights])
        for halvings in range(_BACKTRACKS):
            self._calls.run({self._vector: start + full_step * 0.5**halvings}, [], [self._set_weights])
            (after,) = self._mean(feed, self._losses)
            if np.isfinite(after).all() and after[1] <= _KL_ALLOWANCE * self.config.max_kl and after[0] >= before[0]:
                return after
        logger.info("No step within the trust region improved the policy, so none was taken.")
        self._calls.run({self._vector: start}, [], [self._set_weights])
        return after

    def natural_direction(self, batch: Batch, gradient: np.ndarray) -> list[np.ndarray]:
        """The x for which the damped Fisher matrix times x is the gradient, and that product."""
        config = self.config
        direction = conjugate_gradient(lambda vector: self.fisher_times(batch, vector), gradient, config.cg_iters)
        return [direction, self.fisher_times(batch, direction)]

    def fisher_times(self, batch: Batch, vector: np.ndarray) -> np.ndarray:
        feed = {placeholder: batch[name][::_FISHER_STRIDE] for name, placeholder in self._states.items()}
        return self._mean(feed | {self._vector: vector}, self._fisher_product)[0] + self.config.cg_damping * vector

    def _fit_values(self, batch: Batch) -> None:
        config, rows = self.config, len(batch["returns"])
        if not config.vf_iters:
            return
        kept = rows - rows % self._size
        order = np.concatenate([np.random.permutation(rows)[:kept] for _ in range(config.vf_iters)]).reshape(
            -1, self._size
        )
        batch = {name: batch[name] for name in self._fit.rows}
        if config.vf_updates_statistics and hasattr(self.policy_graph.statistics, "update_in_turn"):
            batch, rows = self._recounted({name: array[order] for name, array in batch.items()}), order.size
            order = np.arange(rows).reshape(order.shape)
        self._fit_epochs(batch, rows, order, {"lr": config.vf_stepsize, "max_grad_norm": np.inf})

    def _recounted(self, minibatches: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Count the minibatches in turn. [K, M, ...] -> [K * M, ...].

        Each is then shifted so that the last statistics make of it what its own did, and so all can train in one call.
        """
        assert self.policy_graph.statistics
        observations = minibatches["observations"]
        total, squares, counts = self.policy_graph.statistics.update_in_turn(observations)
        mean, std = moments_of(total, squares, counts.reshape(-1, *[1] * (total.ndim - 1)))
        if observations.dtype.kind == "f":
            minibatches["observations"] = (observations - mean[:, None]) / std[:, None] * std[-1] + mean[-1]
        return {name: array.reshape(-1, *array.shape[2:]) for name, array in minibatches.items()}
