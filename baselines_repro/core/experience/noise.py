"""Noise that is added to actions. It draws from NumPy's global generator, as the originals' did."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np


class ActionNoise(ABC):
    @abstractmethod
    def __call__(self) -> np.ndarray: ...

    def reset(self) -> None:  # noqa: B027
        """Called when an episode starts."""


class NormalActionNoise(ActionNoise):
    def __init__(self, mean: Any, sigma: Any) -> None:
        self._mu, self._sigma = np.asarray(mean, float), np.asarray(sigma, float)

    def __call__(self) -> np.ndarray:
        return np.random.normal(self._mu, self._sigma)

    def __repr__(self) -> str:
        return f"NormalActionNoise(mu={self._mu}, sigma={self._sigma})"


class OrnsteinUhlenbeckActionNoise(ActionNoise):
    """A random walk that is drawn back to `mean` at the rate `theta`, in steps of time `dt`."""

    noise_prev: np.ndarray

    def __init__(self, mean: Any, sigma: Any, theta: float = 0.15, dt: float = 1e-2, initial_noise: Any = None) -> None:
        self._mu, self._sigma = np.asarray(mean, float), np.asarray(sigma, float)
        self._theta, self._dt, self.initial_noise = theta, dt, initial_noise
        self.reset()

    def __call__(self) -> np.ndarray:
        pull = self._theta * (self._mu - self.noise_prev) * self._dt
        self.noise_prev = self.noise_prev + pull + self._sigma * self._dt**0.5 * np.random.normal(size=self._mu.shape)
        return self.noise_prev

    def reset(self) -> None:
        self.noise_prev = np.zeros_like(self._mu) if self.initial_noise is None else self.initial_noise

    def __repr__(self) -> str:
        return f"OrnsteinUhlenbeckActionNoise(mu={self._mu}, sigma={self._sigma})"


def describe_noise(noise: Any) -> dict[str, Any] | None:
    """One of these two as plain data, and None for anything else."""
    if type(noise) is NormalActionNoise:
        return {"noise": "normal", "arguments": [noise._mu, noise._sigma]}
    if type(noise) is OrnsteinUhlenbeckActionNoise:
        return {"noise": "ou", "arguments": [noise._mu, noise._sigma, noise._theta, noise._dt, noise.initial_noise]}
    return None


NOISES = {"normal": NormalActionNoise, "ou": OrnsteinUhlenbeckActionNoise}
