"""A policy for acting: a network's forward pass, joined to a sampler."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from baselines_repro.core.acting.sampling import MaskedCategorical, sampler_for
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import has_mask, playable
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.spaces import as_batch

State = np.ndarray | None  # A recurrent state, or None for a fresh one.
Starts = ArrayLike | None  # Which rows start an episode, or None if no row does.


class Prediction(NamedTuple):
    head: np.ndarray  # [B, width]: the mean, or the logits
    logstd: np.ndarray | None = None
    values: Any = None  # [B]
    state: np.ndarray | None = None  # [B, ...], for the next step


Forward = Callable[[Nest, Any, Any], Prediction]  # It takes observations, a State and Starts.


class Policy:
    """Each method takes one observation or a batch. With one of `choices` as its `sampler`, it can only `predict`."""

    def __init__(
        self,
        forward: Forward,
        observation_space: spaces.Space,
        action_space: Any,
        generator: np.random.Generator,
        sampler: Any = None,
    ) -> None:
        self.forward = forward
        self.observation_space = observation_space
        self.action_space = action_space
        self.sampler = sampler or (MaskedCategorical if has_mask(observation_space) else sampler_for)(action_space)
        self.generator = generator

    def step(
        self, observations: Nest, state: State = None, starts: Starts = None, deterministic: bool = False
    ) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """Batches of unclipped actions, values, next states and negative log-probabilities."""
        return self.step_from(self.evaluate(observations, state, starts), deterministic)

    def step_from(
        self, prediction: Prediction, deterministic: bool = False
    ) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        actions = self._choose(prediction, deterministic)
        neglogp = self.sampler.neglogp(prediction.head, prediction.logstd, actions)
        return actions, prediction.values, prediction.state, neglogp

    def evaluate(self, observations: Nest, state: State = None, starts: Starts = None) -> Prediction:
        return self.forward(as_batch(self.observation_space, observations)[0], state, starts)

    def value(self, observations: Nest, state: State = None, starts: Starts = None) -> np.ndarray:
        return self.evaluate(observations, state, starts).values

    def parameters(self, observations: Nest, state: State = None, starts: Starts = None) -> Any:
        """Batches of probabilities, or of means and standard deviations."""
        head, logstd, *_ = self.evaluate(observations, state, starts)
        return self.sampler.parameters(head, logstd)

    def predict(
        self, observations: Nest, state: State = None, starts: Starts = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """Actions within their bounds, one for one observation, and the next state."""
        batch, single = as_batch(self.observation_space, observations)
        prediction = self.forward(playable(batch, self.action_space), state, starts)
        return for_env(self._choose(prediction, deterministic), self.action_space, single), prediction.state

    def _choose(self, prediction: Prediction, deterministic: bool) -> np.ndarray:
        if deterministic:
            return self.sampler.choose(prediction.head)
        return self.sampler.sample(self.generator, prediction.head, prediction.logstd)


def for_env(actions: np.ndarray, space: spaces.Space, single: bool = False) -> np.ndarray:
    """The nearest batch of actions that is in the space, or with `single` its only one."""
    if isinstance(space, spaces.Box):
        actions = np.minimum(np.maximum(actions, space.low), space.high)
        if space.dtype.kind != "f" and actions.dtype.kind == "f":
            actions = np.rint(actions)
    if isinstance(space, spaces.Space):
        actions = np.asarray(actions, space.dtype)
    return actions[0] if single else actions


def recurrent_inputs(
    rows: int, state: ArrayLike | None, starts: Starts, initial_state: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """A state and episode starts for this many rows, whatever number of environments the policy was trained on."""
    fresh = np.asarray(initial_state)[:1]
    state = np.asarray(fresh if state is None else state)
    starts = np.zeros(1) if starts is None else np.ravel(starts)
    if len(state) != rows and np.array_equal(state, np.repeat(fresh, len(state), axis=0)):
        state, starts = np.repeat(fresh, rows, axis=0), np.zeros(1)
    if state.shape != (rows, *fresh.shape[1:]) or len(starts) not in (1, rows):
        raise UsageError(
            f"{rows} observations came with a state of shape {state.shape} and {len(starts)} masks. "
            "Pass the state that the last call returned, or None to start afresh."
        )
    return state, np.resize(starts, rows)


def in_batches_of(size: int, function: Callable[[Nest], Nest], inputs: Nest, rows: int) -> Nest:
    """Apply a function that takes exactly `size` rows to any number of them, by padding and splitting."""
    if rows == size:
        return function(inputs)
    padded_rows = np.minimum(np.arange(-(-rows // size) * size), rows - 1)
    outputs = [function(map_nest(lambda part, own=own: part[own], inputs)) for own in padded_rows.reshape(-1, size)]
    return map_nest(lambda *parts: np.concatenate(parts)[:rows], *outputs)
