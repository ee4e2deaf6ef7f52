"""A mean and variance that are updated as data arrive."""

from typing import Any

import numpy as np


def update_mean_var_count_from_moments(
    mean: Any, var: Any, count: float, batch_mean: Any, batch_var: Any, batch_count: float
) -> tuple[Any, Any, float]:
    """The moments of two samples together (Chan et al. 1979)."""
    total = count + batch_count
    old, new = count / total, batch_count / total
    shift = batch_mean - mean
    return mean + shift * new, var * old + batch_var * new + shift * shift * (old * new), total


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

    def update_from_moments(self, batch_mean: Any, batch_var: Any, batch_count: float) -> None:
        self.mean, self.var, self.count = update_mean_var_count_from_moments(
            self.mean, self.var, self.count, batch_mean, batch_var, batch_count
        )

    def state_dict(self) -> dict[str, Any]:
        return {"mean": np.array(self.mean), "var": np.array(self.var), "count": float(self.count)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.mean, self.var, self.count = np.array(state["mean"]), np.array(state["var"]), float(state["count"])


def standardize(values: np.ndarray, mean: Any, var: Any, epsilon: float, clip: float) -> np.ndarray:
    return np.minimum(np.maximum((values - mean) / np.sqrt(var + epsilon), -clip), clip)
