"""Estimates over seeds, with 95% intervals. SciPy takes half a second to import, so each function imports it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_RESAMPLES = 10_000
_UPPER = 0.975


class Sample(NamedTuple):
    deviation: float
    size: int

    @classmethod
    def of(cls, scores: Sequence[float]) -> "Sample":
        return cls(float(np.std(scores, ddof=1)), len(scores))


def margin_of_difference(ours: Sample, theirs: Sample | None, quantile: float = _UPPER) -> float:
    """How far a bound lies from the difference of two means, by Welch's t. None stands for an exact mean.

    The deviation of a single run cannot have been estimated from it, and is taken as known.
    """
    from scipy import stats

    parts = [(own.deviation**2 / own.size, own.size - 1) for own in (ours, theirs) if own]
    if not (variance := sum(part for part, _ in parts)):
        return 0.0
    inverse_freedom = sum((part / variance) ** 2 / freedom for part, freedom in parts if freedom)
    return float(stats.t.ppf(quantile, 1 / inverse_freedom if inverse_freedom else math.inf)) * math.sqrt(variance)


def mean_interval(scores: Sequence[float]) -> list[float] | None:
    """By Student's t."""
    return _around(np.mean(scores), margin_of_difference(Sample.of(scores), None)) if len(scores) > 1 else None


def difference_interval(scores: Sequence[float], others: Sequence[float]) -> list[float] | None:
    """Of the first mean less the second."""
    if min(len(scores), len(others)) < 2:
        return None
    return _around(np.mean(scores) - np.mean(others), margin_of_difference(Sample.of(scores), Sample.of(others)))


def probability_of_improvement(scores: Sequence[float], others: Sequence[float]) -> float:
    """That a run of the first kind scores more than one of the second. A tie counts as half (Mann and Whitney)."""
    return float((np.sign(np.subtract.outer(scores, others)).mean() + 1) / 2)


def trimmed_interval(scores: Sequence[float]) -> list[float] | None:
    """Of one task's interquartile mean, by Tukey and McLaughlin's t. A bootstrap of a few seeds is too narrow."""
    from scipy.stats import mstats

    if len(scores) < 2:
        return None
    cut = len(scores) // 4
    spread = Sample.of(mstats.winsorize(np.array(scores, float), (0.25, 0.25))).deviation
    kept = len(scores) - 2 * cut
    deviation = spread * math.sqrt((len(scores) - 1) / (kept - 1))  # Yuen's form, which suits small samples.
    return _around(_middle_half(np.array(scores)), margin_of_difference(Sample(deviation, kept), None))


def interquartile_mean(tasks: Sequence[Sequence[float]]) -> tuple[float, list[float] | None]:
    """Over all runs of all tasks, with a seeded bootstrap of the seeds within each task (Agarwal et al. 2021)."""
    generator = np.random.default_rng(0)
    resampled = np.hstack([generator.choice(np.asarray(own, float), (_RESAMPLES, len(own))) for own in tasks])
    interval = np.quantile(_middle_half(resampled), [1 - _UPPER, _UPPER]).tolist()
    return float(_middle_half(np.concatenate(tasks))), interval if min(map(len, tasks)) > 1 else None


def _middle_half(values: np.ndarray) -> np.ndarray:
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1)


def _around(centre: float | np.floating | np.ndarray, margin: float) -> list[float]:
    return [float(centre - margin), float(centre + margin)]
