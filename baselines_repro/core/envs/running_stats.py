"""A mean and variance that are updated as data arrive."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from baselines_repro.core.jit import compiled

Moment = np.ndarray | float


def update_mean_var_count_from_moments(
    mean: Moment, var: Moment, count: float, batch_mean: Moment, batch_var: Moment, batch_count: float
) -> tuple[Moment, Moment, float]:
    """The moments of two samples together (Chan et al. 1979)."""
    if _suits_a_kernel(batch_mean, mean, var) and type(mean) is np.ndarray and type(batch_var) is float:
        return compiled(_merged)(mean, var, float(count), batch_mean, batch_var, float(batch_count))
    return _merged(mean, var, count, batch_mean, batch_var, batch_count)


def _suits_a_kernel(values: Any, *moments: Any) -> bool:
    """A kernel gives the same bits as NumPy in a fifth of the time, but would not repay importing Numba."""
    if type(values) is not np.ndarray or values.dtype.char not in "fd" or not 0 < values.ndim <= 2:
        return False
    for moment in moments:
        is_vector = type(moment) is np.ndarray and moment.ndim == 1 and moment.dtype.char == "d"
        if not (is_vector or isinstance(moment, float)):
            return False
    return "numba" in sys.modules


def _merged(mean: Any, var: Any, count: float, batch_mean: Any, batch_var: Any, batch_count: float) -> tuple:
    total, shift = count + batch_count, batch_mean - mean
    squares = var * count + batch_var * batch_count + shift * shift * count * batch_count / total
    return mean + shift * batch_count / total, squares / total, total


class RunningMeanStd:
    """Starts as if it had seen `epsilon` samples of mean 0 and variance 1."""

    def __init__(self, epsilon: float = 1e-4, shape: tuple[int, ...] = ()) -> None:
        self.mean: Any = np.zeros(shape)
        self.var: Any = np.ones(shape)
        self.count = epsilon

    def update(self, x: np.ndarray) -> None:
        if len(x) == 1:  # The usual case, in which `mean` and `var` would cost more than all the rest.
            self.update_from_moments(x[0], 0.0, 1)
        else:
            self.update_from_moments(np.mean(x, axis=0), np.var(x, axis=0), len(x))

    def update_from_moments(self, batch_mean: Moment, batch_var: Moment, batch_count: float) -> None:
        self.mean, self.var, self.count = update_mean_var_count_from_moments(
            self.mean, self.var, self.count, batch_mean, batch_var, batch_count
        )

    def state_dict(self) -> dict[str, Any]:
        return {"mean": np.array(self.mean), "var": np.array(self.var), "count": float(self.count)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.mean, self.var, self.count = np.array(state["mean"]), np.array(state["var"]), float(state["count"])


class SharedMeanStd(RunningMeanStd):
    """One rank's. It keeps apart what it has counted since the ranks last met, so that nothing is counted twice."""

    def __init__(self, epsilon: float = 1e-4, shape: tuple[int, ...] = ()) -> None:
        super().__init__(epsilon, shape)
        self.load_state_dict(self.state_dict())

    def update_from_moments(self, batch_mean: Moment, batch_var: Moment, batch_count: float) -> None:
        super().update_from_moments(batch_mean, batch_var, batch_count)
        self._unshared.update_from_moments(batch_mean, batch_var, batch_count)

    def offer(self) -> tuple[dict[str, Any], RunningMeanStd]:
        """What the ranks last agreed on, and what is new here."""
        return self._agreed, self._unshared

    def merge(self, offers: Sequence[tuple[dict[str, Any], RunningMeanStd]]) -> None:
        """Given every rank's offer in order, every rank gets the same bits."""
        self.load_state_dict(offers[0][0])
        for _, new in offers:
            if new.count:
                super().update_from_moments(new.mean, new.var, new.count)
        self._agreed = self.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._agreed, self._unshared = self.state_dict(), RunningMeanStd(0.0, self.mean.shape)


def standardize(values: np.ndarray, mean: Moment, var: Moment, epsilon: float, clip: float) -> np.ndarray:
    if _suits_a_kernel(values, mean, var) and isinstance(clip, float) and (values.itemsize == 8 or np.ndim(mean)):
        return compiled(_standardized)(values, mean, var, float(epsilon), clip)
    return _standardized(values, mean, var, epsilon, clip)


def _standardized(values: np.ndarray, mean: Moment, var: Moment, epsilon: float, clip: float) -> np.ndarray:
    return np.minimum(np.maximum((values - mean) / np.sqrt(var + epsilon), -clip), clip)


def normalize_one_step(
    observation: np.ndarray, mean: np.ndarray, var: np.ndarray, numbers: np.ndarray, results: np.ndarray
) -> None:
    """A kernel: all that VecNormalize computes for one environment.

    `results` get the observations' new mean and variance, and the normalised observation. The first four `numbers`
    change in place, and the reward among them becomes the scaled one.
    """
    discounted, earned, return_mean, return_var, returns, count, epsilon, clip, reward_clip = numbers
    for index in range(len(mean)):
        value = observation[0, index]
        new_mean, new_var, _ = _merged(mean[index], var[index], count, value, 0.0, 1.0)
        results[0, index], results[1, index] = new_mean, new_var
        results[2, index] = _standardized(value, new_mean, new_var, epsilon, clip)
    numbers[0] = discounted + earned
    numbers[2], numbers[3], _ = _merged(return_mean, return_var, returns, numbers[0], 0.0, 1.0)
    numbers[1] = _standardized(earned, 0.0, numbers[3], epsilon, reward_clip)


ONE_STEP_HELPERS = (_merged, _standardized)


# The kernels below are VecNormalize, to the bit. Observations' `statistics` are [count, epsilon, clip, *mean, *var].


def sum_as_numpy(values: np.ndarray) -> float:
    """In the order in which NumPy adds up to 128 numbers. It spoils the array."""
    first = 1
    if len(values) >= 8:
        first = len(values) - len(values) % 8
        for index in range(8, first):
            values[index % 8] += values[index]
        for gap in (1, 2, 4):
            for index in range(0, 8, 2 * gap):
                values[index] += values[index + gap]
    total = values[0]
    for value in values[first:]:
        total += value
    return total


def absorb(observations: np.ndarray, statistics: np.ndarray) -> None:
    """Count a batch, [N, D]."""
    (rows, size), count = observations.shape, statistics[0]
    mean, var = statistics[3 : 3 + size], statistics[3 + size :]
    for index in range(size):
        total = squares = 0.0
        for value in observations[:, index]:
            total += value
        for value in observations[:, index]:
            squares += (value - total / rows) * (value - total / rows)
        moments = _merged(mean[index], var[index], count, total / rows, squares / rows, rows)
        mean[index], var[index], statistics[0] = moments


def standardize_into(result: np.ndarray, observation: np.ndarray, statistics: np.ndarray) -> None:
    epsilon, clip, size = statistics[1], statistics[2], len(observation)
    for index in range(size):
        value = (observation[index] - statistics[3 + index]) / math.sqrt(statistics[3 + size + index] + epsilon)
        result[index] = np.minimum(np.maximum(value, -clip), clip)


def scale_rewards(
    rewards: np.ndarray,
    ends: np.ndarray,
    discounted: np.ndarray,
    mean: Any,
    var: Any,
    count: float,
    gamma: float,
    epsilon: float,
    clip: float,
) -> tuple[np.ndarray, float, float, float]:
    """Rewards, [T, N], each scaled by the spread of the `discounted` returns so far; and those returns' new moments."""
    scaled, rows = np.empty(rewards.shape), len(discounted)
    for step in range(len(rewards)):
        for row in range(rows):
            discounted[row] = discounted[row] * gamma + rewards[step, row]
        centre = sum_as_numpy(discounted.copy()) / rows
        spread = sum_as_numpy((discounted - centre) * (discounted - centre)) / rows
        mean, var, count = _merged(mean, var, count, centre, spread, rows)
        for row in range(rows):
            scaled[step, row] = np.minimum(np.maximum(rewards[step, row] / math.sqrt(var + epsilon), -clip), clip)
            if ends[step, row]:
                discounted[row] = 0.0
    return scaled, mean, var, count


KERNELS = (_merged, sum_as_numpy, absorb, standardize_into)
