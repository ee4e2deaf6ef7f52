"""Solving `A x = b` for a symmetric, positive definite A that is known only by its products."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.networks.layers import Tensor

RESIDUAL_TOLERANCE = 1e-10


def _advance(
    product: Callable[[Any], Any], total: Callable[[Any], Any], x: Any, residual: Any, direction: Any
) -> tuple:
    """One iteration, on arrays or on tensors."""
    bent, squared = product(direction), total(residual * residual)
    length = squared / total(direction * bent)
    residual = residual - length * bent
    return x + length * direction, residual, residual + total(residual * residual) / squared * direction


def solve(
    product: Callable[[np.ndarray], np.ndarray],
    b: np.ndarray,
    iterations: int,
    tolerance: float = RESIDUAL_TOLERANCE,
    watch: Callable[[np.ndarray, float], object] | None = None,
) -> np.ndarray:
    """From zero, until the squared residual is within the tolerance. `watch` is given each estimate with that."""
    x, residual, direction = np.zeros_like(b), b, b
    for _ in range(iterations if b.any() else 0):
        x, residual, direction = _advance(product, np.sum, x, residual, direction)
        if watch:
            watch(x, residual @ residual)
        if residual @ residual < tolerance:
            break
    return x


def solve_in_graph(product: Callable[[Tensor], Tensor], b: Tensor, iterations: Tensor) -> Tensor:
    def goes_on(done: Tensor, x: Tensor, residual: Tensor, direction: Tensor) -> Tensor:
        return (done < iterations) & ((done < 1) | (tf.reduce_sum(residual * residual) >= RESIDUAL_TOLERANCE))

    def advance(done: Tensor, *state: Tensor) -> tuple:
        return done + 1, *_advance(product, tf.reduce_sum, *state)

    return tf.while_loop(goes_on, advance, (0, tf.zeros_like(b), b, b))[1]
