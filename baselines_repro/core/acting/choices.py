"""How the off-policy algorithms turn a network's outputs into actions, greedily or exploring."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core import originals
from baselines_repro.core.acting.noise import describe_noise, noise_from_description, with_noise
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.acting.sampling import Categorical
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import legal_actions

_NORMAL = NormalDist()


class EpsilonGreedy:
    """The best-valued of Discrete actions, or of each branch of MultiDiscrete ones. Each explores on its own.

    If it is `masked`, an action whose value is minus infinity is illegal. That is for Discrete actions.
    """

    def __init__(
        self, space: spaces.Discrete | spaces.MultiDiscrete, epsilon: float = 0.0, masked: bool = False
    ) -> None:
        self.space, self.epsilon, self.masked = space, epsilon, masked
        self._best = Categorical(space).choose
        self.sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec

    def choose(self, head: np.ndarray) -> np.ndarray:
        if self.masked:
            legal_actions(head != -np.inf, self.space)
        return for_env(self._best(head), self.space)

    def sample(self, generator: np.random.Generator, head: np.ndarray, logstd: None = None) -> np.ndarray:
        actions = self.choose(head)
        explores = generator.random(actions.shape) < self.epsilon
        if not explores.any():
            return actions
        if self.masked:
            scores = np.where(head == -np.inf, -np.inf, generator.random(head.shape))
            return np.where(explores, self._best(scores), actions)
        return np.where(explores, generator.integers(self.sizes, size=actions.shape) + self.space.start, actions)

    def describe(self) -> dict[str, Any]:
        return {"kind": "greedy", "epsilon": self.epsilon} | ({"masked": True} if self.masked else {})


class Bins:
    """A bounded Box as a branch for each dimension, with `count` evenly spaced values from its low to its high."""

    def __init__(self, space: spaces.Box, count: int, epsilon: float = 0.0, std: float = 0.0) -> None:
        self.space, self.count, self.std = space, count, std
        self.indices = EpsilonGreedy(spaces.MultiDiscrete([count] * space.low.size), epsilon)
        self._low = space.low.astype(float).ravel()
        self.widths = (space.high.astype(float).ravel() - self._low) / (count - 1)

    def actions_at(self, indices: np.ndarray) -> np.ndarray:
        """[B, N] -> [B, *space.shape]."""
        return for_env((self._low + indices * self.widths).reshape(-1, *self.space.shape), self.space)

    def nearest_indices(self, actions: np.ndarray) -> np.ndarray:
        """[B, *space.shape] -> [B, N]."""
        positions = (actions.reshape(len(actions), -1) - self._low) / np.where(self.widths > 0, self.widths, 1)
        return np.rint(positions).clip(0, self.count - 1).astype(np.int64)

    def choose(self, head: np.ndarray) -> np.ndarray:
        return self.actions_at(self.indices.choose(head))

    def sample(self, generator: np.random.Generator, head: np.ndarray, logstd: None = None) -> np.ndarray:
        return self.blur(generator, self.indices.sample(generator, head), self.std)

    def blur(self, generator: np.random.Generator, indices: np.ndarray, std: float) -> np.ndarray:
        """The bins' actions plus Gaussian noise, given that the result rounds to some bin.

        The original drew until the result did, which can take for ever. The inverse CDF needs only one draw.
        """
        if not std:
            return self.actions_at(indices)
        cdf, inverse = np.vectorize(_NORMAL.cdf, [float]), np.vectorize(_NORMAL.inv_cdf, [float])
        least, most = (cdf((edge - indices) * self.widths / std) for edge in (-0.5, self.count - 0.5))
        noise = std * inverse(generator.uniform(least, most).clip(1e-15, 1 - 1e-15))
        blurred = self.actions_at(indices) + noise.reshape(-1, *self.space.shape)
        # The original let them pass the bounds, by up to half a bin.
        return blurred.astype(self.space.dtype) if originals.in_force() else for_env(blurred, self.space)

    def describe(self) -> dict[str, Any]:
        return {"kind": "bins", "count": self.count, "epsilon": self.indices.epsilon, "std": self.std}


class Squashed:
    """A Gaussian through tanh, stretched over a Box. If not `gaussian`, the head is an action from -1 to 1 already."""

    def __init__(self, space: spaces.Box, gaussian: bool = True) -> None:
        self.space, self.gaussian = space, gaussian
        self._middle, self._half_range = (
            (space.high / 2 + space.low / 2).ravel(),
            (space.high / 2 - space.low / 2).ravel(),
        )

    def stretch(self, actions: np.ndarray) -> np.ndarray:
        """[B, D] from -1 to 1 -> [B, *space.shape] in the task's units."""
        return for_env((self._middle + self._half_range * actions).reshape(-1, *self.space.shape), self.space)

    def choose(self, head: np.ndarray) -> np.ndarray:
        return self.stretch(np.tanh(head) if self.gaussian else head)

    def sample(self, generator: np.random.Generator, head: np.ndarray, logstd: np.ndarray) -> np.ndarray:
        if not self.gaussian:
            raise UsageError(
                "This policy draws its actions with code that its file does not hold. Act deterministically."
            )
        return self.stretch(squashed_draw(generator, head, logstd))

    def describe(self) -> dict[str, Any]:
        return {"kind": "squashed", "gaussian": self.gaussian}


class Deterministic:
    """The head is actions from -1 to 1, perhaps followed by those of a perturbed actor, which are then for exploring.

    A batch takes one draw of the noise after another. `noise` is False for any that a file could not hold.
    """

    def __init__(self, space: spaces.Box, noise: Any) -> None:
        self.space, self._noise, self._squashed = space, noise, Squashed(space)

    def choose(self, head: np.ndarray) -> np.ndarray:
        return self._squashed.stretch(head[:, : self.space.low.size])

    def sample(self, generator: np.random.Generator, head: np.ndarray, logstd: None = None) -> np.ndarray:
        if self._noise is False:
            raise UsageError(
                "This policy explores with noise whose code its file does not hold. Act deterministically."
            )
        if self._noise is not None:
            self._noise._generator = generator
        rows = head[:, None, -self.space.low.size :]
        return self._squashed.stretch(np.concatenate([with_noise(row, self._noise) for row in rows]))

    def describe(self) -> dict[str, Any]:
        return {"kind": "deterministic", "noise": self._noise and (describe_noise(self._noise) or False)}


def squashed_draw(generator: np.random.Generator, mean: np.ndarray, logstd: np.ndarray) -> np.ndarray:
    return np.tanh(mean + np.exp(logstd) * generator.standard_normal(mean.shape, np.float32))


def choice_from_description(description: Mapping[str, Any], space: Any) -> Any:
    match description:
        case {"kind": "greedy", "epsilon": epsilon}:
            return EpsilonGreedy(space, float(epsilon), bool(description.get("masked")))
        case {"kind": "bins", "count": count, "epsilon": epsilon, "std": std}:
            return Bins(space, count, float(epsilon), float(std))
        case {"kind": "squashed", "gaussian": gaussian}:
            return Squashed(space, gaussian)
        case {"kind": "deterministic", "noise": noise}:
            return Deterministic(space, noise and noise_from_description(noise))
    raise ValueError("an unknown way of choosing actions")
