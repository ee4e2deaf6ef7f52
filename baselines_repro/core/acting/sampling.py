"""Actions from a network's outputs, in NumPy, so that the noise can be seeded and a rollout needs no graph.

Each distribution is sampled the same way: add noise to the network's `head` (a mean, or logits), then choose. With no
noise that gives the mode. `core.networks.distributions` has the same distributions for losses.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import ILLEGAL_LOGIT, legal_actions
from baselines_repro.core.spaces import short_name


class Sampler(ABC):
    """Shapes: `head` and noise are [B, width], actions are [B, *space.shape]."""

    space: spaces.Space
    width: int

    @abstractmethod
    def noise(
        self, generator: np.random.Generator, shape: tuple[int, ...], logstd: np.ndarray | None
    ) -> np.ndarray: ...

    @abstractmethod
    def choose(self, scores: np.ndarray) -> np.ndarray: ...

    def sample(self, generator: np.random.Generator, head: np.ndarray, logstd: np.ndarray | None) -> np.ndarray:
        return self.choose(head + self.noise(generator, head.shape, logstd))

    @abstractmethod
    def neglogp(self, head: np.ndarray, logstd: np.ndarray | None, actions: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def parameters(self, head: np.ndarray, logstd: np.ndarray | None) -> Any:
        """The distribution in its usual terms: probabilities, or the mean and the standard deviation."""


class Gaussian(Sampler):
    space: spaces.Box

    def __init__(self, space: spaces.Box) -> None:
        self.space, self.width = space, math.prod(space.shape)
        self._is_vector = len(space.shape) == 1

    def noise(self, generator: np.random.Generator, shape: tuple[int, ...], logstd: Any) -> np.ndarray:
        return generator.standard_normal(shape, np.float32) * np.exp(logstd)

    def choose(self, scores: np.ndarray) -> np.ndarray:
        return scores if self._is_vector else scores.reshape(-1, *self.space.shape)

    def neglogp(self, head: np.ndarray, logstd: Any, actions: np.ndarray) -> np.ndarray:
        deviations = (actions.reshape(head.shape) - head) / np.exp(logstd)
        return np.sum(0.5 * deviations**2 + logstd + 0.5 * math.log(2 * math.pi), axis=-1)

    def parameters(self, head: np.ndarray, logstd: Any) -> Any:
        return [head, np.exp(logstd) + np.zeros_like(head)]


class Categorical(Sampler):
    """Discrete and MultiDiscrete actions, by the Gumbel-max trick."""

    space: spaces.Discrete | spaces.MultiDiscrete

    def __init__(self, space: spaces.Discrete | spaces.MultiDiscrete) -> None:
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self.space, self.width = space, int(sizes.sum())
        self._parts = [slice(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)]

    def noise(self, generator: np.random.Generator, shape: tuple[int, ...], logstd: np.ndarray | None) -> np.ndarray:
        return generator.gumbel(size=shape)

    def choose(self, scores: np.ndarray) -> np.ndarray:
        if not self.space.shape:
            return scores.argmax(axis=1) + self.space.start
        choices = np.stack([scores[:, part].argmax(axis=1) for part in self._parts], axis=1)
        return choices.reshape(-1, *self.space.shape) + self.space.start

    def neglogp(self, head: np.ndarray, logstd: np.ndarray | None, actions: np.ndarray) -> np.ndarray:
        choices = (actions - self.space.start).astype(int).reshape(len(head), -1)
        rows = np.arange(len(head))
        chosen = [_log_softmax(head[:, part])[rows, choices[:, index]] for index, part in enumerate(self._parts)]
        return -np.sum(chosen, axis=0)

    def parameters(self, head: np.ndarray, logstd: np.ndarray | None) -> Any:
        probabilities = [np.exp(_log_softmax(head[:, part])) for part in self._parts]
        return probabilities if self.space.shape else probabilities[0]


class MaskedCategorical(Categorical):
    """The network has already given illegal actions a logit that no noise makes up for."""

    def choose(self, scores: np.ndarray) -> np.ndarray:
        legal_actions(~(scores < ILLEGAL_LOGIT / 2), self.space)  # A NaN is not the mask's fault.
        return super().choose(scores)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


class Bernoulli(Sampler):
    space: spaces.MultiBinary

    def __init__(self, space: spaces.MultiBinary) -> None:
        self.space, self.width = space, math.prod(space.shape)

    def noise(self, generator: np.random.Generator, shape: tuple[int, ...], logstd: np.ndarray | None) -> np.ndarray:
        return generator.logistic(size=shape)

    def choose(self, scores: np.ndarray) -> np.ndarray:
        return (scores > 0).astype(self.space.dtype).reshape(-1, *self.space.shape)

    def neglogp(self, head: np.ndarray, logstd: np.ndarray | None, actions: np.ndarray) -> np.ndarray:
        return np.sum(np.logaddexp(0, head) - head * actions.reshape(head.shape), axis=-1)

    def parameters(self, head: np.ndarray, logstd: np.ndarray | None) -> Any:
        return np.exp(-np.logaddexp(0, -head))


def sampler_for(space: spaces.Space) -> Sampler:
    match space:
        case spaces.Box():
            return Gaussian(space)
        case spaces.Discrete() | spaces.MultiDiscrete():
            return Categorical(space)
        case spaces.MultiBinary():
            return Bernoulli(space)
    raise UsageError(
        f"Actions must be Box, Discrete, MultiDiscrete or MultiBinary, but this task has {short_name(space)}. "
        "Wrap it so that it takes one of those."
    )


def noise_generator(rank: int) -> np.random.Generator:
    """A rank's own generator for exploring. It follows NumPy's global seed, without drawing from the global one."""
    _, key, position, *_ = np.random.get_state()
    return np.random.default_rng(np.random.SeedSequence([*np.asarray(key).tolist(), int(position)], spawn_key=[rank]))
