"""Sampling actions that cannot leave a Box: Beta, TanhNormal and RealNVP. `core.networks.bounded` has their losses.

Each is a distribution from -1 to 1 in every dimension, stretched over the Box, and the network's head is all of it.
A dimension whose bounds are equal has that one value, and is no part of the distribution.
"""

import math
import re
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from baselines_repro.core.acting.flow import LOGSTD_RANGE, Flow
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.spaces import as_gymnasium, short_name

# The range of the centre, before tanh. A draw beyond `edge` (6.1 before tanh) is scored as if it were on the edge.
# A centre further out would put every draw there, scored as far less likely than it was, and the loss would blow up.
CENTRE_RANGE = (-5.0, 5.0)
_WIDEST = 1e30  # Wider bounds count as infinite.
_lgamma = np.vectorize(math.lgamma, [float])


class Bounded(ABC):
    """It stands in for a Sampler, but has no `logstd` beside its head, and does not add its noise to the head."""

    name: ClassVar[str]
    # An action nearer to a bound than this counts as being here, which keeps its log-probability finite.
    edge: ClassVar[float] = 1 - 1e-5

    def __init__(self, space: spaces.Box) -> None:
        low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        if not np.all((low > -_WIDEST) & (high < _WIDEST)) or np.all(low == high):
            raise UsageError(
                f"distribution={self.name} needs finite bounds on every action, and room between them on some, but "
                f"this task has {space}. Set some, or use distribution=gaussian."
            )
        self.space, self.free = space, np.flatnonzero(low < high)
        self.dimensions = len(self.free)
        # For each number in an action, the dimension that moves it. Any will do for one that has no half_range.
        self.moved_by = np.maximum(np.cumsum(low < high) - 1, 0)
        self.middle, self.half_range = np.array([(high + low) / 2, (high - low) / 2], np.float32)
        self.log_stretch = float(np.log(self.half_range[self.free]).sum())

    def choose(self, head: np.ndarray) -> np.ndarray:
        return self._stretched(self._centre(*self.parameters(head)))

    def sample(self, generator: np.random.Generator, head: np.ndarray, logstd: None = None) -> np.ndarray:
        return self._stretched(self._draw(generator, *self.parameters(head)))

    def neglogp(self, head: np.ndarray, logstd: None, actions: np.ndarray) -> np.ndarray:
        return -self.log_density(self.parameters(head), actions)

    def log_density(self, parameters: list[np.ndarray], actions: np.ndarray) -> np.ndarray:
        """In the task's units. It starts from the same rounded actions as the loss does, so that the two agree."""
        offsets = actions.reshape(len(actions), -1).astype(np.float32) - self.middle
        units = offsets.take(self.free, axis=1) / self.half_range[self.free]
        return self._log_density(units.clip(-self.edge, self.edge).astype(float), *parameters) - self.log_stretch

    def _stretched(self, units: np.ndarray) -> np.ndarray:
        actions = self.middle + self.half_range * units.clip(-self.edge, self.edge).take(self.moved_by, axis=1)
        # In a narrow Box far from 0, rounding alone can pass a bound.
        return actions.astype(np.float32).reshape(-1, *self.space.shape).clip(self.space.low, self.space.high)

    @abstractmethod
    def parameters(self, head: np.ndarray, logstd: None = None) -> list[np.ndarray]:
        """Two arrays, which the next three methods take."""

    @abstractmethod
    def _centre(self, first: np.ndarray, second: np.ndarray, /) -> np.ndarray:
        """The deterministic action."""

    @abstractmethod
    def _draw(self, generator: np.random.Generator, first: np.ndarray, second: np.ndarray, /) -> np.ndarray: ...

    @abstractmethod
    def _log_density(self, units: np.ndarray, first: np.ndarray, second: np.ndarray, /) -> np.ndarray: ...


class Beta(Bounded):
    """Chou et al. 2017. Both parameters are above 1, so that it has one peak."""

    name, edge = "beta", 1 - 1e-4

    def parameters(self, head: np.ndarray, logstd: None = None) -> list[np.ndarray]:
        return np.split(1 + np.logaddexp(0, head), 2, axis=1)

    def _centre(self, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
        return (alpha - beta) / (alpha + beta)

    def _draw(self, generator: np.random.Generator, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
        return 2 * generator.beta(alpha, beta) - 1

    def _log_density(self, units: np.ndarray, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
        shape = (alpha - 1) * np.log((1 + units) / 2) + (beta - 1) * np.log((1 - units) / 2)
        return np.sum(shape + _lgamma(alpha + beta) - _lgamma(alpha) - _lgamma(beta) - math.log(2), axis=1)


class TanhNormal(Bounded):
    """A Gaussian through tanh. Its parameters are the mean and the standard deviation before that."""

    name = "tanh_normal"

    def parameters(self, head: np.ndarray, logstd: None = None) -> list[np.ndarray]:
        mean, spread = np.split(head, 2, axis=1)
        return [mean.clip(*CENTRE_RANGE), np.exp(spread.clip(*LOGSTD_RANGE))]

    def _centre(self, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        return np.tanh(mean)

    def _draw(self, generator: np.random.Generator, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        return np.tanh(mean + std * generator.standard_normal(mean.shape))

    def _log_density(self, units: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        return _through_tanh(units, (np.arctanh(units) - mean) / std) - np.log(std).sum(axis=1)


class RealNVP(Bounded):
    """A flow through tanh. Each row of the head is a context and then the flow's weights, which are alike in all.

    So whatever runs the network, such as a saved graph or a lagging copy, gives the weights that go with it.
    """

    name = "real_nvp"

    def __init__(self, space: spaces.Box) -> None:
        super().__init__(space)
        self.flow = Flow(self.dimensions)

    def parameters(self, head: np.ndarray, logstd: None = None) -> list[np.ndarray]:
        return np.split(head, [self.flow.context_width], axis=1)

    def _centre(self, context: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.tanh(self.flow.centre(context, self.flow.unpacked(weights[0])).clip(*CENTRE_RANGE))

    def _draw(self, generator: np.random.Generator, context: np.ndarray, weights: np.ndarray) -> np.ndarray:
        noise, layers = generator.standard_normal((len(context), self.dimensions)), self.flow.unpacked(weights[0])
        return np.tanh(self.flow.from_noise(noise, context, layers)[0] - self._overshoot(context, layers))

    def _log_density(self, units: np.ndarray, context: np.ndarray, weights: np.ndarray) -> np.ndarray:
        layers = self.flow.unpacked(weights[0])
        noise, log_slope = self.flow.to_noise(np.arctanh(units) + self._overshoot(context, layers), context, layers)
        return _through_tanh(units, noise) + log_slope

    def _overshoot(self, context: np.ndarray, layers: list[np.ndarray]) -> np.ndarray:
        """How far the flow's points are shifted back, to bring its centre within range."""
        centre = self.flow.centre(context, layers)
        return centre - centre.clip(*CENTRE_RANGE)


def _through_tanh(units: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The log-density of standard normal noise, less the log of tanh's slope where it gives `units`."""
    return -np.sum(0.5 * noise**2 + 0.5 * math.log(2 * math.pi) + np.log1p(-(units**2)), axis=1)


BOUNDED: dict[str, type[Bounded]] = {"beta": Beta, "tanh_normal": TanhNormal, "real_nvp": RealNVP}
_NAMES = ("gaussian", *BOUNDED)
_SPELLINGS = {name.replace("_", ""): name for name in _NAMES} | {"normal": "gaussian"}


def distribution_name(distribution: object) -> str:
    """What the setting `distribution` names, however it is spelt."""
    name = _SPELLINGS.get(re.sub(r"[-_ ]", "", str(distribution).lower()))
    if name is None:
        raise UsageError(f"There is no distribution called {distribution!r}. {suggestion(str(distribution), _NAMES)}")
    return name


def bounded_sampler(distribution: str | None, action_space: spaces.Space) -> Bounded | None:
    """For the setting `distribution`. None for the usual one of these actions."""
    if distribution is None:
        return None
    name, space = distribution_name(distribution), as_gymnasium(action_space)
    if not isinstance(space, spaces.Box):
        raise UsageError(
            f"distribution={name} is for Box actions, but this task has {short_name(space)}. Leave it out."
        )
    return BOUNDED[name](space) if name in BOUNDED else None
