"""K-FAC as an optimiser for users' own graphs, with the steps that ACKTR takes."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime import kfac
from baselines_repro.core.runtime.descent import assign_all
from baselines_repro.core.runtime.fisher_factors import biases_of, layer_samples, moments
from baselines_repro.core.runtime.subgraph import operations_behind
from baselines_repro.legacy.openai import forms

__all__ = ["KfacOptimizer"]

_SIDES = ("fprop_concat_stats", "bprop_concat_stats")  # The factor of a layer's inputs, and that of its outputs.
_ON_THE_WAY_TO_A_DEVIATION = ("ReadVariableOp", "Identity", "ExpandDims", "Exp")


class _QueueRunner:
    """The original's threads made the eigendecompositions. Here the step makes them, so none has to be started."""

    def create_threads(self, sess: Any, coord: Any = None, daemon: bool = False, start: bool = False) -> list[Any]:
        return []


class KfacOptimizer:
    """Takes `cold_iter` steps of SGD while it gathers the factors, and then natural steps within `clip_kl`.

    `stats[variable]` has the running factors, and `stats_eigen[factor]` their eigenvalues and eigenvectors.
    """

    def __init__(
        self,
        learning_rate: Any = 0.01,
        momentum: float = 0.9,
        clip_kl: Any = 0.01,
        kfac_update: int = 2,
        stats_accum_iter: int = 60,
        full_stats_init: bool = False,
        cold_iter: int = 100,
        cold_lr: Any = None,
        is_async: bool = False,
        async_stats: bool = False,
        epsilon: Any = 1e-2,
        stats_decay: float = 0.95,
        blockdiag_bias: bool = False,
        channel_fac: bool = False,
        factored_damping: bool = False,
        approxT2: bool = False,
        use_float64: bool = False,
        weight_decay_dict: Mapping[Variable, float] | None = None,
        max_grad_norm: float | None = 0.5,
        **earlier_names: Any,
    ) -> None:
        earlier = forms.renamed(earlier_names, **{"async": "is_async", "async_": "is_async"})
        check.refuse_unknown(earlier, ["is_async"], "KfacOptimizer")
        if channel_fac:
            warnings.warn("channel_fac has no effect here: a convolution's inputs keep one factor.", stacklevel=2)
        self._is_async, self._averages_at_once = earlier.get("is_async", is_async), async_stats
        self._momentum, self._decay = check.share("momentum", momentum), check.share("stats_decay", stats_decay)
        self._kfac_update, self._cold_iter = check.count("kfac_update", kfac_update), cold_iter
        self._full_stats_init, self._first_batches = full_stats_init, stats_accum_iter if full_stats_init else cold_iter
        self._blockdiag_bias, self._factored_damping, self._approx_t2 = blockdiag_bias, factored_damping, approxT2
        self._precision, self._weight_decay = np.float64 if use_float64 else np.float32, weight_decay_dict
        self._settings = {  # Any of these may be a tensor.
            "lr": learning_rate,
            "cold_lr": learning_rate if cold_lr is None else cold_lr,
            "clip_kl": clip_kl,
            "epsilon": epsilon,
            "max_grad_norm": math.inf if max_grad_norm is None else max_grad_norm,
        }
        self.sgd_step, self.global_step, self.factor_step, self.stats_step, self.vFv = (
            _kept(0.0, name) for name in ("sgd_step", "global_step", "factor_step", "stats_step", "vFv")
        )
        self.stats: dict[Variable, dict[str, Any]] = {}
        self.stats_eigen: dict[Variable, dict[str, Variable]] = {}
        self._update_stats_op: Operation | None = None

    def compute_gradients(self, loss: Tensor, var_list: Iterable[Variable] | None = None) -> list[tuple[Any, Variable]]:
        variables = tf.trainable_variables() if var_list is None else list(var_list)
        return list(zip(tf.gradients(loss, variables), variables, strict=True))

    def compute_stats(self, loss_sampled: Tensor, var_list: Iterable[Variable] | None = None) -> dict[Variable, Tensor]:
        """By each running factor, its value for one batch. `loss_sampled` is a mean log-likelihood of own samples."""
        variables = {own.name: own for own in (tf.trainable_variables() if var_list is None else var_list)}
        samples = layer_samples(loss_sampled, variables)
        biases = {} if self._blockdiag_bias else biases_of(loss_sampled, variables)
        biases = {kernel: bias for kernel, bias in biases.items() if len(samples[kernel]) == 2}
        kernels, updates = {bias: kernel for kernel, bias in biases.items()}, dict[Variable, Tensor]()
        for name, variable in variables.items():
            own = [] if name in kernels else samples[name] or _of_a_log_deviation(loss_sampled, variable)
            if len(own) == 2 and self._approx_t2:
                own = [tf.reduce_mean(own[0], 1, keepdims=True), tf.reduce_sum(own[1], 1, keepdims=True)]
            if name in biases:  # A bias is the weight of one more input, which is always 1.
                own = [tf.pad(own[0], [(0, 0), (0, 0), (0, 1)], constant_values=1), own[1]]
            if not own and name not in kernels:
                warnings.warn(
                    f"K-FAC finds no dense or convolutional layer for {name}: plain gradients there.", stacklevel=2
                )
            factors = dict(zip(_SIDES[::-1], moments(own)[::-1], strict=False)) if own else {}
            if variable not in self.stats:
                self.stats[variable] = {
                    **{
                        side: [self._factor(variable, side, factors[side])] if side in factors else []
                        for side in _SIDES
                    },
                    "assnBias": variables.get(biases.get(name, "")),
                    "assnWeights": variables.get(kernels.get(name, "")),
                }
            updates |= {self.stats[variable][side][0]: factor for side, factor in factors.items()}
        return updates

    def _factor(self, variable: Variable, side: str, like: Tensor) -> Variable:
        name, size = f"{variable.op.name}/{side}", like.shape.as_list()[0]
        factor = _kept(tf.zeros([size, size]), name)
        self.stats_eigen[factor] = {"e": _kept(tf.ones([size]), f"{name}/e"), "Q": _kept(tf.eye(size), f"{name}/Q")}
        return factor

    def apply_stats(self, statsUpdates: Mapping[Variable, Tensor]) -> Operation:
        """Adds a batch to the running factors. The step from `apply_gradients` runs this too."""
        first = 0 if self._averages_at_once else self._first_batches

        def add(counted: float, means: list[np.ndarray], of_batch: list[np.ndarray], plain_steps: float) -> tuple:
            if self._full_stats_init and first and plain_steps < self._cold_iter:
                return counted, means
            pairs = zip(means, of_batch, strict=True)
            return counted + 1, [kfac.running_mean(*pair, counted + 1, first, self._decay) for pair in pairs]

        state = self.stats_step, list(statsUpdates)
        self._update_stats_op = assign_all(kfac.in_numpy(add, state, list(statsUpdates.values()), self.sgd_step))
        return self._update_stats_op

    def compute_and_apply_stats(self, loss_sampled: Tensor, var_list: Iterable[Variable] | None = None) -> Operation:
        return self.apply_stats(self.compute_stats(loss_sampled, var_list))

    def apply_gradients(self, grads: Iterable[tuple[Any, Variable]]) -> tuple[Operation, _QueueRunner | None]:
        """The step, and with `is_async` a queue runner."""
        gradients = {own: tf.convert_to_tensor(gradient) for gradient, own in grads if gradient is not None}
        if unknown := [own.name for own in gradients if own not in self.stats or self._update_stats_op is None]:
            raise UsageError(f"K-FAC has no factors for {unknown[0]}. First call compute_and_apply_stats with it.")
        variables, factors = list(gradients), list(self.stats_eigen)
        counts = [self.sgd_step, self.global_step, self.factor_step, self.vFv]
        velocities = [_kept(tf.zeros([2, *own.shape.as_list()]), f"{own.op.name}/velocities") for own in variables]
        bases = [(self.stats_eigen[factor]["e"], self.stats_eigen[factor]["Q"]) for factor in factors]
        settings = {name: tf.cast(value, tf.float32) for name, value in self._settings.items()}

        def step(counts: list, weights: list, velocities: list, bases: list, given: tuple) -> tuple:
            (plain_steps, steps, refreshes, _), (slopes, counted, means, settings) = counts, given
            is_gathered, rate = counted >= self._first_batches, settings["lr"]
            if is_gathered and counted % self._kfac_update == 0:
                bases, refreshes = [kfac.basis_of(mean.astype(self._precision)) for mean in means], refreshes + 1
            natural, share, size = slopes, 1.0, 0.0
            if refreshes:
                by_variable, by_factor = (
                    dict(zip(variables, slopes, strict=True)),
                    dict(zip(factors, bases, strict=True)),
                )
                natural = self._natural(by_variable, by_factor, settings["epsilon"])
                share = kfac.trust(natural, slopes, rate, settings["clip_kl"])
                size = rate**2 * sum(map(np.vdot, natural, slopes))
            is_plain = plain_steps <= self._cold_iter
            is_natural = refreshes > 0 if self._full_stats_init else plain_steps + is_plain >= self._cold_iter
            shares = kfac.clipping(slopes, settings["max_grad_norm"]), share
            velocities = [
                kfac.accelerated(own, both, shares, (is_plain, is_natural), self._momentum)
                for own, *both in zip(velocities, slopes, natural, strict=True)
            ]
            moves = (settings["cold_lr"] * own[0] + rate * (1 - self._momentum) * own[1] for own in velocities)
            counts = [plain_steps + is_plain, steps + 1, refreshes, size]
            return counts, list(map(np.subtract, weights, moves)), velocities, bases

        with tf.control_dependencies([self._update_stats_op]):
            given = list(gradients.values()), self.stats_step, factors, settings
            update = assign_all(kfac.in_numpy(step, (counts, variables, velocities, bases), given))
        return update, _QueueRunner() if self._is_async else None

    def _natural(
        self, gradients: Mapping[Variable, np.ndarray], bases: Mapping[Variable, kfac.Basis], epsilon: float
    ) -> list[np.ndarray]:
        natural = dict(gradients)
        for variable, gradient in gradients.items():
            stats, damping = self.stats[variable], epsilon + (self._weight_decay or {}).get(variable, 0.0)
            own = [bases[factor] for side in _SIDES for factor in stats[side]]
            if (bias := stats["assnBias"]) is not None:
                rows = gradient.reshape(-1, gradient.shape[-1])
                both = np.vstack([rows, gradients.get(bias, np.zeros_like(rows[0]))])
                both = kfac.preconditioned(both, own, damping, self._factored_damping)
                natural[variable], natural[bias] = both[:-1].reshape(gradient.shape), both[-1]
            elif own:
                natural[variable] = kfac.preconditioned(gradient, own, damping, self._factored_damping)
        return [natural[variable] for variable in gradients]

    def minimize(
        self, loss: Tensor, loss_sampled: Tensor, var_list: Sequence[Variable] | None = None
    ) -> tuple[Operation, _QueueRunner | None]:
        self.compute_and_apply_stats(loss_sampled, var_list)
        return self.apply_gradients(self.compute_gradients(loss, var_list))


def _kept(initial: Any, name: str) -> Variable:
    return tf.Variable(initial, trainable=False, name=f"KFAC/{name}", use_resource=True)


def _of_a_log_deviation(log_likelihood: Tensor, variable: Variable) -> list[Tensor]:
    """It belongs to no layer, so as in the original the slope of the whole batch counts as its one sample."""
    involved, tensor = set(operations_behind([log_likelihood])), variable.op.outputs[0]
    while tensor.op.type != "Exp":
        uses = [use for use in tensor.consumers() if use in involved]
        if len(uses) != 1 or uses[0].type not in _ON_THE_WAY_TO_A_DEVIATION:
            return []
        tensor = uses[0].outputs[0]
    (slope,) = tf.gradients(log_likelihood, tensor)
    return [] if slope is None else [tf.reshape(slope, [1, 1, variable.shape.num_elements()])]
