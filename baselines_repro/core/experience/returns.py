"""Returns and advantages."""

import itertools

import numpy as np


def generalized_advantages(
    rewards: np.ndarray, values: np.ndarray, dones: np.ndarray, gamma: float, lam: float
) -> np.ndarray:
    """GAE (Schulman et al. 2016, eq. 16) for N environments. [N, T], [N, T + 1], [N, T] -> [N, T].

    `dones[:, t]` says that step t ended its episode. A time limit counts: nothing is bootstrapped through it.
    """
    discounts = gamma * (1.0 - dones)
    errors = rewards + discounts * values[:, 1:] - values[:, :-1]
    decays = lam * discounts
    decays[:, -1] = 0.0  # So that all environments can be run through as one sequence.
    backwards = zip(errors.ravel()[::-1].tolist(), decays.ravel()[::-1].tolist(), strict=True)
    sums = itertools.accumulate(backwards, lambda later, step: step[0] + step[1] * later, initial=0.0)
    return np.fromiter(sums, np.float32)[:0:-1].reshape(rewards.shape)


def explained_variance(ypred: np.ndarray, y: np.ndarray) -> float:
    """1 for a perfect prediction of `y`, 0 for one no better than a constant, and NaN if `y` is constant."""
    variance = np.var(y)
    return float("nan") if variance == 0 else float(1 - np.var(y - ypred) / variance)
