"""HER's running statistics, for users' own graphs."""

import math
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.algorithms.her import RunningStatistics
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.session import SessionFinder

__all__ = ["IdentityNormalizer", "Normalizer"]


class IdentityNormalizer:
    """Has a Normalizer's methods, but its statistics never change."""

    def __init__(self, size: int, std: float = 1.0) -> None:
        self.size, self.mean, self.std = size, tf.zeros(size), std * tf.ones(size)

    def normalize(self, x: Tensor, clip_range: float | None = None) -> Tensor:
        scaled = (x - self.mean) / self.std
        return scaled if clip_range is None else tf.clip_by_value(scaled, -clip_range, clip_range)

    def denormalize(self, x: Tensor) -> Tensor:
        return self.mean + x * self.std

    def update(self, x: Any) -> None:
        pass

    def recompute_stats(self) -> None:
        pass


class Normalizer(IdentityNormalizer):
    """`update` only collects. The statistics change when all ranks call `recompute_stats`."""

    def __init__(self, size: int, eps: float = 1e-2, default_clip_range: float = math.inf, sess: Any = None) -> None:
        self.size, self.eps, self.default_clip_range = size, eps, default_clip_range
        self._statistics = RunningStatistics(tf.get_variable_scope(), size, eps)
        self.mean, self.std = self._statistics.variables["mean"], self._statistics.variables["std"]
        self._find_session, self._collected = SessionFinder(sess), [np.empty((0, size))]

    def update(self, v: Any) -> None:
        self._collected.append(np.array(v).reshape(-1, self.size))

    def recompute_stats(self) -> None:
        self._statistics.add(np.concatenate(self._collected), Ranks.join(), self._find_session())
        del self._collected[1:]

    def normalize(self, v: Tensor, clip_range: float | None = None) -> Tensor:
        return super().normalize(v, self.default_clip_range if clip_range is None else clip_range)

    def denormalize(self, v: Tensor) -> Tensor:
        return super().denormalize(v)
