"""An Adam for users' own graphs, whose gradients are averaged over ranks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.optimizer import flat, unflat

__all__ = ["MpiAdamOptimizer", "check_synced"]

_STEPS_BETWEEN_CHECKS = 100


class MpiAdamOptimizer(tf.train.AdamOptimizer):
    """`grad_clip` limits each rank's gradient. Without `clip_as_given` the limit is 1, as it was in Baselines."""

    def __init__(
        self,
        comm: Any,
        grad_clip: float | None = None,
        mpi_rank_weight: float = 1,
        *,
        clip_as_given: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.comm, self.grad_clip, self.mpi_rank_weight = comm, grad_clip, mpi_rank_weight
        self._ranks, self._steps = Ranks.join(comm, mpi_rank_weight), 0
        self._longest = grad_clip if clip_as_given or grad_clip is None else 1.0

    def compute_gradients(self, loss: Any, var_list: Sequence[Any] | None = None, **kwargs: Any) -> list[tuple]:
        pairs = [pair for pair in super().compute_gradients(loss, var_list, **kwargs) if pair[0] is not None]
        gradients, variables = zip(*pairs, strict=True)
        own = flat([tf.convert_to_tensor(gradient) for gradient in gradients])
        own = own if self._longest is None else tf.clip_by_norm(own, self._longest)
        if self._ranks.size > 1:
            own = tf.reshape(tf.py_func(self._average, [own, tf.reduce_sum(variables[0])], own.dtype), own.shape)
        return list(zip(unflat(own, variables), variables, strict=True))

    def _average(self, gradient: np.ndarray, sum_of_weights: np.ndarray) -> np.ndarray:
        if self._steps % _STEPS_BETWEEN_CHECKS == 0:
            check_synced(sum_of_weights, self.comm)
        self._steps += 1
        return self._ranks.average(gradient)


def check_synced(localval: Any, comm: Any = None) -> None:
    """Assert that all ranks have the same value."""
    first, *others = Ranks.join(comm).gather(localval)
    if not all(np.array_equal(first, other) for other in others):
        raise AssertionError("The ranks' weights differ. Call sync_from_root after initialising or loading them.")
