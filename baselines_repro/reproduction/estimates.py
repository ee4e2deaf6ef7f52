"""Means with 95% percentile-bootstrap intervals. They are seeded, so equal scores give equal intervals."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 10_000


def mean_interval(scores: Sequence[float]) -> list[float] | None:
    return _interval(_resample(scores, np.random.default_rng(0)).mean(axis=-1)) if len(scores) > 1 else None


def interquartile_mean(tasks: Sequence[Sequence[float]]) -> tuple[float, list[float] | None]:
    """Over all runs of all tasks, with seeds resampled within each task (Agarwal et al. 2021)."""
    generator = np.random.default_rng(0)
    resampled = np.concatenate([_resample(scores, generator) for scores in tasks], axis=-1)
    interval = _interval(_middle_half(resampled)) if min(map(len, tasks)) > 1 else None
    return float(_middle_half(np.concatenate(tasks))), interval


def _resample(scores: Sequence[float], generator: np.random.Generator) -> np.ndarray:
    return generator.choice(np.asarray(scores, float), (_RESAMPLES, len(scores)))


def _middle_half(values: np.ndarray) -> np.ndarray:
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1)


def _interval(estimates: np.ndarray) -> list[float]:
    return np.percentile(estimates, [2.5, 97.5]).tolist()
