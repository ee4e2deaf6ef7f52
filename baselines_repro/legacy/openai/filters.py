"""The running filter of observations that came with the earlier ACKTR, and that other projects borrowed."""

from typing import Any

import numpy as np

from baselines_repro.core.envs.running_stats import RunningMeanStd

__all__ = ["RunningStat", "ZFilter"]


class RunningStat:
    """Of single samples. `var` is the unbiased estimate, or the square of the mean until there are two."""

    def __init__(self, shape: Any) -> None:
        self._moments = RunningMeanStd(0, shape)

    def push(self, x: Any) -> None:
        self._moments.update(np.asarray(x)[None])

    n = property(lambda self: self._moments.count)
    mean = property(lambda self: self._moments.mean)
    var = property(lambda self: self._moments.var * self.n / (self.n - 1) if self.n > 1 else np.square(self.mean))
    std = property(lambda self: np.sqrt(self.var))
    shape = property(lambda self: self.mean.shape)


class ZFilter:
    """Standardises each sample by those so far, and clips it."""

    def __init__(self, shape: Any, demean: bool = True, destd: bool = True, clip: float | None = 10.0) -> None:
        self.demean, self.destd, self.clip, self.rs = demean, destd, clip, RunningStat(shape)

    def __call__(self, x: Any, update: bool = True) -> np.ndarray:
        if update:
            self.rs.push(x)
        x = (x - self.rs.mean * self.demean) / (self.rs.std + 1e-8 if self.destd else 1)
        return np.clip(x, -self.clip, self.clip) if self.clip else x

    def output_shape(self, input_space: Any) -> Any:
        return input_space.shape
