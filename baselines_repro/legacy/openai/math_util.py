"""Baselines' arithmetic on arrays."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from baselines_repro.core.experience.rollout import explained_variance

__all__ = [
    "discount",
    "discount_with_boundaries",
    "discount_with_dones",
    "explained_variance",
    "explained_variance_2d",
    "flatten_arrays",
    "ncc",
    "unflatten_vector",
]


def _sums_from_each(values: Any, factors: Any) -> np.ndarray:
    """y[t] = values[t] + factors[t] * y[t + 1], along the first axis."""
    sums = np.array(values, np.result_type(np.asarray(values), np.float32))
    for step in reversed(range(len(sums) - 1)):
        sums[step] += factors[step] * sums[step + 1]
    return sums


def discount(x: Any, gamma: float) -> np.ndarray:
    """The discounted sum from each step to the end, along the first axis."""
    return _sums_from_each(np.asarray(x, float), np.full(len(x), gamma))


def discount_with_boundaries(X: Any, New: Any, gamma: float) -> np.ndarray:
    """`discount` within episodes, where `New` marks each one's first step."""
    return _sums_from_each(X, gamma * (1.0 - np.asarray(New)[1:]))


def discount_with_dones(rewards: Any, dones: Any, gamma: float) -> list[Any]:
    """`discount` within episodes, where `dones` marks each one's last step."""
    return list(_sums_from_each(rewards, gamma * (1.0 - np.asarray(dones))))


def explained_variance_2d(ypred: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each column of `y`, and 0 for a constant one. As in Baselines, the error's variance is over all columns."""
    variances = np.var(y, axis=0)
    return np.where(variances < 1e-10, 0.0, 1 - np.var(y - ypred) / np.maximum(variances, 1e-10))


def ncc(ypred: np.ndarray, y: np.ndarray) -> float:
    """The correlation of a prediction with the truth."""
    return np.corrcoef(ypred, y)[0, 1]


def flatten_arrays(arrs: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.ravel(array) for array in arrs])


def unflatten_vector(vec: np.ndarray, shapes: Sequence[Sequence[int]]) -> list[np.ndarray]:
    parts = np.split(vec, list(itertools.accumulate(map(math.prod, shapes))))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
