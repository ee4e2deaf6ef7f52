"""The value normaliser: the critic's output is multiplied by the running deviation of its targets.

No mean is added, and the last layer is not rescaled when the deviation moves.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.envs.running_stats import update_mean_var_count_from_moments
from baselines_repro.core.experience.rollout import VALUE_SCALE
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.weights import Weights

_MOMENTS = "normalize_values/moments"  # The targets' mean, variance and count.
_LEAST_DEVIATION = 1e-6


class ValueScale:
    """Its statistics are variables of the current scope, so they are saved, loaded and copied with the weights."""

    def __init__(self, session: tf.Session) -> None:
        # The scale is 1 until it has seen targets, so that weights which were trained without it mean the same.
        self.variable = tf.get_variable(VALUE_SCALE, initializer=np.ones((), np.float32), trainable=False)
        moments = tf.get_variable(_MOMENTS, initializer=np.zeros(3), trainable=False)
        self._weights = Weights(session, {"scale": self.variable, "moments": moments})

    def get(self) -> np.ndarray:
        return self._weights.get()["scale"]

    def absorb(self, targets: np.ndarray, ranks: Ranks) -> None:
        """Count each rank's targets. Every rank must call this, and all get the same bits."""
        mean, var, count = self._weights.get()["moments"]
        for more in ranks.gather((targets.mean(dtype=float), targets.var(dtype=float), len(targets))):
            mean, var, count = update_mean_var_count_from_moments(mean, var, count, *more)
        self._weights.set_all({"scale": max(np.sqrt(var), _LEAST_DEVIATION), "moments": (mean, var, count)})

    def clip(self, targets: np.ndarray, deviations: float) -> np.ndarray:
        statistics = self._weights.get()
        mean, reach = float(statistics["moments"][0]), deviations * float(statistics["scale"])
        return targets.clip(mean - reach, mean + reach)


def is_statistic(name: str) -> bool:
    """Whether a variable is one of a ValueScale's, which a file from before it was switched on lacks."""
    return VALUE_SCALE in name or _MOMENTS in name


def in_true_units(function: Callable[..., Any], scale: Callable[[], np.ndarray] | None) -> Callable[..., Any]:
    """A policy's `step` or `value`, with the values that it gives multiplied by the scale, if there is one."""
    if scale is None:
        return function

    def scaled(*arguments: object, **keywords: object) -> Any:
        result = function(*arguments, **keywords)
        if isinstance(result, tuple | list):
            return result[0], result[1] * scale(), *result[2:]
        return result * scale()

    return scaled
