"""Noise for exploring. Noise on actions draws from NumPy's global generator, as the originals' did."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError


class AdaptiveParamNoiseSpec:
    """The deviation of noise on an actor's weights, adapted so that it moves actions by `desired_action_stddev`."""

    def __init__(
        self, initial_stddev: float = 0.1, desired_action_stddev: float = 0.1, adoption_coefficient: float = 1.01
    ) -> None:
        self.current_stddev = self.initial_stddev = check.number("initial_stddev", initial_stddev, 0)
        self.desired_action_stddev = check.number("desired_action_stddev", desired_action_stddev, 0)
        self.adoption_coefficient = check.number("adoption_coefficient", adoption_coefficient, 1)

    def adapt(self, distance: float) -> None:
        if distance > self.desired_action_stddev:
            self.current_stddev /= self.adoption_coefficient
        else:
            self.current_stddev *= self.adoption_coefficient

    def get_stats(self) -> dict[str, float]:
        return {"param_noise_stddev": self.current_stddev}

    def __repr__(self) -> str:
        return (
            f"AdaptiveParamNoiseSpec(initial_stddev={self.initial_stddev}, "
            f"desired_action_stddev={self.desired_action_stddev}, adoption_coefficient={self.adoption_coefficient})"
        )


class ActionNoise(ABC):
    _generator: np.random.Generator | None = None  # in place of the global one

    @abstractmethod
    def __call__(self) -> np.ndarray: ...

    def reset(self) -> None:  # noqa: B027
        """Called when an episode starts."""


class NormalActionNoise(ActionNoise):
    def __init__(self, mean: ArrayLike, sigma: ArrayLike) -> None:
        self._mu, self._sigma = np.asarray(mean, float), np.asarray(sigma, float)

    def __call__(self) -> np.ndarray:
        return (self._generator or np.random).normal(self._mu, self._sigma)

    def __repr__(self) -> str:
        return f"NormalActionNoise(mu={self._mu}, sigma={self._sigma})"


class OrnsteinUhlenbeckActionNoise(ActionNoise):
    """A random walk that is drawn back to `mean` at the rate `theta`, in steps of time `dt`."""

    noise_prev: np.ndarray

    def __init__(
        self,
        mean: ArrayLike,
        sigma: ArrayLike,
        theta: float = 0.15,
        dt: float = 1e-2,
        initial_noise: np.ndarray | None = None,
    ) -> None:
        self._mu, self._sigma = np.asarray(mean, float), np.asarray(sigma, float)
        self._theta, self._dt, self.initial_noise = theta, dt, initial_noise
        self.reset()

    def __call__(self) -> np.ndarray:
        pull = self._theta * (self._mu - self.noise_prev) * self._dt
        draws = (self._generator or np.random).normal(size=self._mu.shape)
        self.noise_prev = self.noise_prev + pull + self._sigma * self._dt**0.5 * draws
        return self.noise_prev

    def reset(self) -> None:
        self.noise_prev = np.zeros_like(self._mu) if self.initial_noise is None else self.initial_noise

    def __repr__(self) -> str:
        return f"OrnsteinUhlenbeckActionNoise(mu={self._mu}, sigma={self._sigma})"


def with_noise(
    actions: np.ndarray, noise: Callable[[], ArrayLike] | None, bounds: tuple[float, float] = (-1, 1)
) -> np.ndarray:
    """[B, D], plus one draw. The draw has a row for each action, or else one for them all."""
    if noise is None:
        return actions
    draw = np.asarray(noise())
    draw = draw.reshape(-1, actions.shape[1]) if draw.size > 1 else draw.ravel()
    return np.clip(actions + (draw if len(draw) == len(actions) else draw[0]), *bounds).astype(np.float32)


def check_noises(action_noise: object, param_noise: object = None) -> None:
    if action_noise is not None and not (callable(action_noise) and hasattr(action_noise, "reset")):
        raise UsageError(f"action_noise is such as a NormalActionNoise from the noise module, not {action_noise!r}.")
    if param_noise is not None and not hasattr(param_noise, "adapt"):
        raise UsageError(f"param_noise is an AdaptiveParamNoiseSpec from the noise module, not {param_noise!r}.")


def parse_noise(text: str, shape: tuple[int, ...]) -> Any:
    """The noise written as normal_0.1, ou_0.5 or adaptive-param_0.2, with that deviation; or a ValueError."""
    kind, _, number = text.strip().lower().partition("_")
    deviation = check.number("The deviation of noise", float(number), 0)
    if kind == "adaptive-param":
        return AdaptiveParamNoiseSpec(deviation, deviation)
    if kind not in _ON_ACTIONS:
        raise ValueError(f"There is no noise called {kind}.")
    return _ON_ACTIONS[kind](np.zeros(shape), np.full(shape, deviation))


def describe_noise(noise: Any) -> dict[str, Any] | None:
    """Stock noise as plain data, and None for anything else."""
    call = getattr(type(noise), "__call__", None)  # noqa: B004
    if call is NormalActionNoise.__call__:
        return {"noise": "normal", "arguments": [noise._mu, noise._sigma]}
    if call is OrnsteinUhlenbeckActionNoise.__call__ and type(noise).reset is OrnsteinUhlenbeckActionNoise.reset:
        return {"noise": "ou", "arguments": [noise._mu, noise._sigma, noise._theta, noise._dt, noise.initial_noise]}
    if type(noise) is AdaptiveParamNoiseSpec:
        arguments = [noise.initial_stddev, noise.desired_action_stddev, noise.adoption_coefficient]
        return {"noise": "adaptive-param", "arguments": arguments, "current": noise.current_stddev}
    return None


def noise_from_description(description: Mapping[str, Any]) -> Any:
    if description["noise"] in _ON_ACTIONS:
        return _ON_ACTIONS[description["noise"]](*description["arguments"])
    noise = AdaptiveParamNoiseSpec(*description["arguments"])
    noise.current_stddev = float(description["current"])
    return noise


_ON_ACTIONS = {"normal": NormalActionNoise, "ou": OrnsteinUhlenbeckActionNoise}
