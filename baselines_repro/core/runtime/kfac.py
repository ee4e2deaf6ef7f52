"""K-FAC as ACKTR uses it (Wu et al. 2017, section 3): natural gradients within a trust region."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.runtime.descent import Assignments, Slots
from baselines_repro.core.runtime.optimizer import clip_by_global_norm

_MOMENTUM, _DAMPING, _FACTOR_DECAY, _LEAST_EIGENVALUE = 0.9, 0.01, 0.99, 1e-6
# The factors are the mean of so many batches by the time that natural steps begin.
_FIRST_NATURAL_STEP = 10
# Plain steps are taken until then. In the originals they go on to this one, so that two updates take both kinds.
_LAST_PLAIN_STEP = 11


def kfac(
    gradients: Mapping[str, Tensor],
    factors: Mapping[str, Sequence[Tensor]],
    variables: Mapping[str, Any],
    slots: Slots,
    settings: Mapping[str, Tensor],
) -> Assignments:
    """`factors` are from `fisher_factors`. `settings` has lr, max_grad_norm, kfac_clip, kfac_update and clean_start."""
    counter, rate = slots.add("KFAC/steps", tf.zeros([])), settings["lr"]
    number = counter + 1
    is_natural = number >= _FIRST_NATURAL_STEP
    is_plain = tf.where(settings["clean_start"] > 0, ~is_natural, number <= _LAST_PLAIN_STEP)
    refresh = is_natural & tf.equal((number - _FIRST_NATURAL_STEP) % settings["kfac_update"], 0)

    assignments, natural = [(counter, number)], []
    for name, gradient in gradients.items():
        bases = []
        for index, of_batch in enumerate(factors[name]):
            assignments += (new := _track(slots, f"KFAC/{name[:-2]}/factor{index}", of_batch, number, refresh))
            bases.append((new[1][1], new[2][1]))
        natural.append(_precondition(gradient, bases))
    divergence = rate**2 * tf.add_n([tf.reduce_sum(a * b) for a, b in zip(natural, gradients.values(), strict=True)])
    trust = tf.minimum(1.0, tf.sqrt(settings["kfac_clip"] / divergence))
    plain = clip_by_global_norm(list(gradients.values()), settings["max_grad_norm"])

    for name, plain_step, natural_step in zip(gradients, plain, natural, strict=True):
        weight, change = variables[name], 0.0
        kinds = (("plain", is_plain, plain_step, 1.0), ("natural", is_natural, trust * natural_step, 1 - _MOMENTUM))
        for kind, is_taken, step, share in kinds:
            velocity = slots.add(f"KFAC/{name[:-2]}/{kind}", tf.zeros(weight.shape))
            new_velocity = tf.where_v2(is_taken, _MOMENTUM * velocity + step, 0.0)
            assignments.append((velocity, new_velocity))
            change += share * rate * new_velocity
        assignments.append((weight, weight - change))
    return assignments


def _track(slots: Slots, name: str, of_batch: Tensor, number: Tensor, refresh: Tensor) -> Assignments:
    """A factor's running mean, its eigenvalues and its eigenvectors."""
    shape = of_batch.shape
    mean, vectors = (slots.add(f"{name}{part}", tf.zeros(shape)) for part in ("", "_vectors"))
    values = slots.add(f"{name}_values", tf.zeros(shape[:1]))
    first, later = mean + of_batch / _FIRST_NATURAL_STEP, _FACTOR_DECAY * mean + (1 - _FACTOR_DECAY) * of_batch
    new_mean, old = tf.where_v2(number <= _FIRST_NATURAL_STEP, first, later), [values + 0, vectors + 0]
    found = tf.numpy_function(_decomposed, [refresh, new_mean, *old], [tf.float32] * 2)
    return [(mean, new_mean), (values, tf.reshape(found[0], shape[:1])), (vectors, tf.reshape(found[1], shape))]


def _decomposed(refresh: bool, factor: np.ndarray, *old: np.ndarray) -> tuple[np.ndarray, ...]:
    """With LAPACK, which is many times faster than TensorFlow's own. A NaN is left for the loss to report."""
    if not (refresh and np.isfinite(factor).all()):
        return old
    values, vectors = np.linalg.eigh(factor)
    return np.where(values > _LEAST_EIGENVALUE, values, np.float32(0)), vectors


def _precondition(gradient: Tensor, bases: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    """The gradient divided by the damped Kronecker product of factors that are given as (eigenvalues, eigenvectors)."""
    if not bases:
        return gradient
    (in_values, in_vectors), (out_values, out_vectors) = [(tf.ones([1]), tf.eye(1)), *bases][-2:]
    matrix = tf.reshape(gradient, [in_values.shape[0], out_values.shape[0]])
    rotated = tf.matmul(in_vectors, matrix, transpose_a=True) @ out_vectors
    scaled = rotated / (in_values[:, None] * out_values + _DAMPING)
    return tf.reshape(tf.matmul(in_vectors @ scaled, out_vectors, transpose_b=True), gradient.shape)
