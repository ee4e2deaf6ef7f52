"""Normalising by running statistics inside a graph, and Pop-Art (van Hasselt et al. 2016)."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor, Variable

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import calls_of

Range = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)


def checked_range(name: str, value: object) -> Range:
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != 2:
        raise UsageError(f"{name} must be a lowest and a highest value, such as (-5, 5), not {value!r}.")
    low = check.number(f"The start of {name}", value[0])
    return low, check.number(f"The end of {name}", value[1], low)


def within(x: Tensor, bounds: Range) -> Tensor:
    return x if bounds == UNBOUNDED else tf.clip_by_value(x, *bounds)


def normalize(x: Tensor, stats: RunningMeanStd | None) -> Tensor:
    return x if stats is None else (x - stats.mean) / (stats.std + 1e-8)


def denormalize(x: Tensor, stats: RunningMeanStd | None) -> Tensor:
    return x if stats is None else x * stats.std + stats.mean


class PopArt:
    """Follows the scale of the targets, and leaves the outputs of each of `critics`, its variables, as they were."""

    def __init__(self, returns: RunningMeanStd, critics: Sequence[Sequence[Variable]]) -> None:
        self._returns = returns
        self._old = mean, std = [tf.placeholder(tf.float32, [], name) for name in ("old_mean", "old_std")]
        changes = []
        for variables in critics:
            last = [variable for variable in variables if variable.trainable][-2:]
            if [variable.shape.as_list()[-1:] for variable in last] != [[1], [1]]:
                raise UsageError("Pop-Art rescales the critic's last layer, which must be linear, with a bias.")
            kernel, bias = last
            changes += [
                kernel.assign(kernel * std / returns.std),
                bias.assign((bias * std + mean - returns.mean) / returns.std),
            ]
        self._rescale = tf.group(changes)

    def adapt(self, session: tf.Session, targets: np.ndarray) -> None:
        """Every rank must call this."""
        calls = calls_of(session)
        old = calls.run({}, [self._returns.mean, self._returns.std])
        self._returns.update(targets)
        calls.run(dict(zip(self._old, old, strict=True)), [], [self._rescale])
