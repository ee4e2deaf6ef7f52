"""K-FAC as ACKTR uses it (Wu et al. 2017, section 3): natural gradients within a trust region.

The step is taken in NumPy, because LAPACK's eigendecomposition is many times faster than TensorFlow's own.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor, Variable

from baselines_repro.core.networks.layers import known_shape
from baselines_repro.core.runtime.descent import Assignments, Slots

_MOMENTUM, _DAMPING, _FACTOR_DECAY, _LEAST_EIGENVALUE = 0.9, 0.01, 0.99, 1e-6
# The factors are the mean of so many batches by the time that natural steps begin.
_FIRST_NATURAL_STEP = 10
# Plain steps are taken until then. In the originals they go on to this one, so that two updates take both kinds.
_LAST_PLAIN_STEP = 11


class Block(NamedTuple):
    """All that a step changes for one variable: variables in the graph, and arrays within the step."""

    weight: Any
    velocities: Any  # [2, ...], of plain steps and of natural ones
    factors: list[Any]  # each [2n + 1, n]: the running mean, its eigenvectors, and its eigenvalues


def kfac(
    gradients: Mapping[str, Tensor],
    factors: Mapping[str, Sequence[Tensor]],
    variables: Mapping[str, Variable],
    slots: Slots,
    settings: Mapping[str, Tensor],
) -> Assignments:
    """`factors` are from `fisher_factors`. `settings` has lr, max_grad_norm, kfac_clip, kfac_update and clean_start."""

    def block(name: str) -> Block:
        prefix, sizes = f"KFAC/{name.removesuffix(':0')}", [known_shape(factor)[0] for factor in factors[name]]
        own = [slots.add(f"{prefix}/factor{index}", tf.zeros([2 * n + 1, n])) for index, n in enumerate(sizes)]
        return Block(variables[name], slots.add(f"{prefix}/velocities", tf.zeros([2, *variables[name].shape])), own)

    state = (slots.add("KFAC/steps", tf.zeros([])), list(map(block, gradients)))
    inputs = (*state, list(gradients.values()), [factors[name] for name in gradients], dict(settings))
    changing = tf.nest.flatten(state)
    results = tf.numpy_function(
        lambda *arrays: tf.nest.flatten(_step(*tf.nest.pack_sequence_as(inputs, arrays))),
        tf.nest.flatten(inputs),
        [tf.float32] * len(changing),
    )
    return list(zip(changing, results, strict=True))


def _step(
    taken: float, blocks: list[Block], gradients: list[np.ndarray], of_batch: list[list], settings: Mapping[str, float]
) -> tuple[float, list[Block]]:
    number, rate = taken + 1, settings["lr"]
    is_natural = number >= _FIRST_NATURAL_STEP
    is_plain = not is_natural if settings["clean_start"] else number <= _LAST_PLAIN_STEP
    refresh = is_natural and (number - _FIRST_NATURAL_STEP) % settings["kfac_update"] == 0
    factors = [
        [_tracked(old, new, number, refresh) for old, new in zip(block.factors, own, strict=True)]
        for block, own in zip(blocks, of_batch, strict=True)
    ]
    natural = list(map(_preconditioned, gradients, factors))
    trust = _shrinking(rate * math.sqrt(abs(sum(map(np.vdot, natural, gradients)))), math.sqrt(settings["kfac_clip"]))
    clip = _shrinking(math.sqrt(sum(map(np.vdot, gradients, gradients))), settings["max_grad_norm"])

    stepped = []
    for block, plain_step, natural_step, own in zip(blocks, gradients, natural, factors, strict=True):
        velocities = _MOMENTUM * block.velocities + np.array([clip * plain_step, trust * natural_step], np.float32)
        velocities[[not is_plain, not is_natural]] = 0
        stepped.append(Block(block.weight - rate * (velocities[0] + (1 - _MOMENTUM) * velocities[1]), velocities, own))
    return number, stepped


def _shrinking(length: float, limit: float) -> float:
    return limit / length if length > limit else 1.0


def _tracked(factor: np.ndarray, of_batch: np.ndarray, number: float, refresh: bool) -> np.ndarray:
    factor, size = factor.copy(), len(of_batch)
    mean = factor[:size]
    mean += of_batch / _FIRST_NATURAL_STEP if number <= _FIRST_NATURAL_STEP else (1 - _FACTOR_DECAY) * (of_batch - mean)
    if refresh and np.isfinite(mean).all():  # A NaN is left for the loss to report.
        values, factor[size:-1] = np.linalg.eigh(mean)
        factor[-1] = np.where(values > _LEAST_EIGENVALUE, values, 0)
    return factor


def _preconditioned(gradient: np.ndarray, factors: list[np.ndarray]) -> np.ndarray:
    """The gradient divided by the damped Kronecker product of its factors. A bias has only that of the outputs."""
    if not factors:
        return gradient
    bases = [(factor[-1], factor[factor.shape[1] : -1]) for factor in (np.ones((3, 1), np.float32), *factors)]
    (in_values, in_vectors), (out_values, out_vectors) = bases[-2:]
    rotated = in_vectors.T @ gradient.reshape(len(in_values), -1) @ out_vectors
    return (in_vectors @ (rotated / (np.outer(in_values, out_values) + _DAMPING)) @ out_vectors.T).reshape(
        gradient.shape
    )
