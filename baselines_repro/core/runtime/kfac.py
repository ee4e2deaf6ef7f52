"""K-FAC as ACKTR uses it (Wu et al. 2017, section 3): natural gradients within a trust region.

The step is taken in NumPy, because LAPACK's eigendecomposition is many times faster than TensorFlow's own.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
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
_ONE = np.ones(1, np.float32)

Basis = tuple[np.ndarray, np.ndarray]  # A factor's eigenvalues and eigenvectors.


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
    return in_numpy(_step, state, list(gradients.values()), [factors[name] for name in gradients], dict(settings))


def in_numpy(step: Callable[..., Any], state: tuple, *others: Any) -> Assignments:
    """`step(*state, *others)` is given arrays, and returns the next values of the variables that `state` holds."""
    inputs, changing = (*state, *others), tf.nest.flatten(state)

    def flat_step(*arrays: np.ndarray) -> list[np.ndarray]:
        results = tf.nest.flatten(step(*tf.nest.pack_sequence_as(inputs, arrays)))
        return [np.asarray(result, np.float32) for result in results]

    results = tf.numpy_function(flat_step, tf.nest.flatten(inputs), [tf.float32] * len(changing))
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
    bases = [[(factor[-1], factor[factor.shape[1] : -1]) for factor in own] for own in factors]
    natural = list(map(preconditioned, gradients, bases))
    shares = clipping(gradients, settings["max_grad_norm"]), trust(natural, gradients, rate, settings["kfac_clip"])

    stepped = []
    for block, *steps, own in zip(blocks, gradients, natural, factors, strict=True):
        velocities = accelerated(block.velocities, steps, shares, (is_plain, is_natural))
        stepped.append(Block(block.weight - rate * (velocities[0] + (1 - _MOMENTUM) * velocities[1]), velocities, own))
    return number, stepped


def accelerated(
    velocities: np.ndarray,
    steps: Sequence[np.ndarray],
    shares: Sequence[float],
    are_taken: Sequence[bool],
    momentum: float = _MOMENTUM,
) -> np.ndarray:
    """The next velocities. Each argument but the last is a pair: of the plain step, and of the natural one."""
    velocities = momentum * velocities + np.array(list(map(operator.mul, shares, steps)), np.float32)
    velocities[np.logical_not(are_taken)] = 0
    return velocities


def clipping(gradients: Sequence[np.ndarray], longest: float) -> float:
    """The share of a plain step that is taken."""
    return _shrinking(math.sqrt(sum(map(np.vdot, gradients, gradients))), longest)


def trust(natural: Sequence[np.ndarray], gradients: Sequence[np.ndarray], rate: float, region: float) -> float:
    """The share of a natural step that is within the trust region."""
    return _shrinking(rate * math.sqrt(abs(sum(map(np.vdot, natural, gradients)))), math.sqrt(region))


def _shrinking(length: float, limit: float) -> float:
    return limit / length if length > limit else 1.0


def _tracked(factor: np.ndarray, of_batch: np.ndarray, number: float, refresh: bool) -> np.ndarray:
    factor, size = factor.copy(), len(of_batch)
    factor[:size] = running_mean(factor[:size], of_batch, number)
    if refresh and np.isfinite(factor[:size]).all():  # A NaN is left for the loss to report.
        factor[-1], factor[size:-1] = basis_of(factor[:size])
    return factor


def running_mean(
    mean: np.ndarray,
    of_batch: np.ndarray,
    number: float,
    first: int = _FIRST_NATURAL_STEP,
    decay: float = _FACTOR_DECAY,
) -> np.ndarray:
    """A factor after the batch of this `number`. It starts at 0, and the `first` batches count alike."""
    return mean + (of_batch / first if number <= first else (1 - decay) * (of_batch - mean))


def basis_of(factor: np.ndarray) -> Basis:
    values, vectors = np.linalg.eigh(factor)
    return np.where(values > _LEAST_EIGENVALUE, values, 0), vectors


def preconditioned(
    gradient: np.ndarray, bases: Sequence[Basis], damping: float = _DAMPING, damps_each: bool = False
) -> np.ndarray:
    """The gradient divided by the damped Kronecker product of its factors. A bias has only that of the outputs.

    `damps_each` shares the damping between two factors by their traces (Martens and Grosse 2015, section 6.3).
    """
    if not bases:
        return gradient
    (in_values, in_vectors), (out_values, out_vectors) = [(_ONE, _ONE[None]), *bases][-2:]
    if damps_each and len(bases) == 2 and in_values.any() and out_values.any():
        root, balance = math.sqrt(damping), math.sqrt(in_values.mean() / out_values.mean())
        in_values, out_values, damping = in_values + root * balance, out_values + root / balance, 0.0
    rotated = in_vectors.T @ gradient.reshape(len(in_values), -1) @ out_vectors
    return (in_vectors @ (rotated / (np.outer(in_values, out_values) + damping)) @ out_vectors.T).reshape(
        gradient.shape
    )
