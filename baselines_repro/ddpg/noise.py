"""Noise on actions and on weights, with Baselines' names for the arguments."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baselines_repro.core.acting import noise
from baselines_repro.core.acting.noise import ActionNoise, AdaptiveParamNoiseSpec

__all__ = ["ActionNoise", "AdaptiveParamNoiseSpec", "NormalActionNoise", "OrnsteinUhlenbeckActionNoise"]


def _alias(name: str) -> Any:
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))


class NormalActionNoise(noise.NormalActionNoise):
    mu, sigma = _alias("_mu"), _alias("_sigma")

    def __init__(self, mu: ArrayLike, sigma: ArrayLike) -> None:
        super().__init__(mu, sigma)


class OrnsteinUhlenbeckActionNoise(noise.OrnsteinUhlenbeckActionNoise):
    mu, sigma, theta, dt = map(_alias, ("_mu", "_sigma", "_theta", "_dt"))
    x0, x_prev = _alias("initial_noise"), _alias("noise_prev")

    def __init__(
        self, mu: ArrayLike, sigma: ArrayLike, theta: float = 0.15, dt: float = 1e-2, x0: np.ndarray | None = None
    ) -> None:
        super().__init__(mu, sigma, theta, dt, x0)
