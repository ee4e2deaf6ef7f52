"""Baselines' ways of smoothing a learning curve."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError

# Even steps, the smoothed values at them, and how much data each rests on.
_Resampled = tuple[np.ndarray, np.ndarray, np.ndarray]


def smooth(y: Any, radius: int, mode: str = "two_sided", valid_only: bool = False) -> np.ndarray:
    """The mean within `radius` on each side, or for "causal" of the last `radius`. `valid_only` makes the edges NaN."""
    causal = check.one_of("mode", mode, ("two_sided", "causal")) == "causal"
    values = np.asarray(y, float)
    if len(values) < 2 * radius + 1:
        return np.full_like(values, values.mean())
    window = np.ones(radius if causal else 2 * radius + 1)
    sums, counts = (np.convolve(each, window, "full" if causal else "same") for each in (values, np.ones_like(values)))
    means = (sums / counts)[: len(values)]
    if valid_only:
        means[:radius] = means[len(means) - (0 if causal else radius) :] = np.nan
    return means


def one_sided_ema(
    xolds: Any,
    yolds: Any,
    low: float | None = None,
    high: float | None = None,
    n: int = 512,
    decay_steps: float = 1.0,
    low_counts_threshold: float = 1e-8,
) -> _Resampled:
    """At `n` even steps, the mean of the points so far, whose weights fall by e in `decay_steps` of those steps."""
    xs, ys = np.asarray(xolds, float), np.asarray(yolds, float)
    low, high = xs[0] if low is None else low, xs[-1] if high is None else high
    if len(xs) != len(ys) or low < xs[0] or high > xs[-1]:
        raise UsageError(f"Give one y for each x, and a low and a high within the xs, from {xs[0]} to {xs[-1]}.")
    grid, period = np.linspace(low, high, n), (high - low) / (n - 1) * decay_steps or 1.0
    cells = np.searchsorted(grid, xs[xs <= high])
    weights = np.exp((xs[: len(cells)] - grid[cells]) / period)
    totals = np.column_stack([np.bincount(cells, each, n) for each in (weights * ys[: len(cells)], weights)])
    for step in range(1, n):
        totals[step] += totals[step - 1] * np.exp(-1 / decay_steps)
    return grid, _means(totals[:, 0], totals[:, 1], low_counts_threshold), totals[:, 1]


def symmetric_ema(
    xolds: Any,
    yolds: Any,
    low: float | None = None,
    high: float | None = None,
    n: int = 512,
    decay_steps: float = 1.0,
    low_counts_threshold: float = 1e-8,
) -> _Resampled:
    """`one_sided_ema` from both sides."""
    xs, ys = np.asarray(xolds, float), np.asarray(yolds, float)
    grid, *forwards = one_sided_ema(xs, ys, low, high, n, decay_steps, 0)
    backwards = [each[::-1] for each in one_sided_ema(-xs[::-1], ys[::-1], -grid[-1], -grid[0], n, decay_steps, 0)[1:]]
    sums = sum(np.where(counts > 0, means * counts, 0) for means, counts in (forwards, backwards))
    counts = forwards[1] + backwards[1]
    return grid, _means(sums, counts, low_counts_threshold), counts


def _means(sums: Any, counts: np.ndarray, least_count: float) -> np.ndarray:
    return np.divide(sums, counts, out=np.full(len(counts), np.nan), where=(counts > 0) & (counts >= least_count))


def rolling_window(a: Any, window: int) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(a, window, axis=-1)


def window_func(x: Any, y: Any, window: int, func: Callable[..., Any]) -> tuple[Any, np.ndarray]:
    """`func` of each whole window of `y`, at the window's last `x`."""
    return x[window - 1 :], func(rolling_window(y, window), axis=-1)
