"""Collecting on-policy experience: a step at a time in, a whole batch out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselines_repro.core.experience.dense import DenseNetwork
from baselines_repro.core.experience.policy import Policy
from baselines_repro.core.experience.returns import generalized_advantages
from baselines_repro.core.nests import Nest, map_nest


@dataclass(frozen=True)
class Rollout:
    """T steps of N environments. Arrays have N * T rows, environment by environment."""

    observations: Nest
    episode_starts: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    values: np.ndarray
    neglogp: np.ndarray
    last_values: np.ndarray  # [N], of the observations that follow
    last_dones: np.ndarray  # [N]
    initial_state: Any  # [N, ...], or None without recurrence

    def returns(self, gamma: float, lam: float) -> np.ndarray:
        """The value targets: advantages by GAE, plus the values."""
        by_env = (len(self.last_values), -1)
        values = np.column_stack([self.values.reshape(by_env), self.last_values])
        dones = np.column_stack([self.episode_starts.reshape(by_env)[:, 1:], self.last_dones])
        return generalized_advantages(self.rewards.reshape(by_env), values, dones, gamma, lam).ravel() + self.values

    def as_tuple(self, gamma: float, lam: float) -> tuple[Any, ...]:
        """In the order in which both originals pass a batch around."""
        arrays = (self.episode_starts, self.actions, self.values, self.neglogp, self.initial_state)
        return self.observations, self.returns(gamma, lam), *arrays


def _rows(steps: list[Any], dtype: Any = None) -> Nest:
    """T arrays of [N, ...] -> [N * T, ...], environment by environment."""

    def join(*arrays: np.ndarray) -> np.ndarray:
        by_env = np.array(arrays, dtype).swapaxes(0, 1)
        return by_env.reshape(-1, *by_env.shape[2:])

    return map_nest(join, *steps)


class Collector(ABC):
    """Call `begin`, then `act` and `observe` in turn for each step, then `finish`."""

    state: Any = None  # The recurrent state, which carries over from one rollout to the next.

    def begin(self, steps: int, num_envs: int) -> None:
        self._initial_state = self.state
        self._observations: list[Nest] = []
        self._starts: list[np.ndarray] = []
        self._actions: list[np.ndarray] = []
        self._rewards: list[np.ndarray] = []
        self._values: list[np.ndarray] = []
        self._neglogp: list[np.ndarray] = []

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        # All are copied, since an environment may reuse its arrays or write to the actions.
        self._observations.append(map_nest(np.array, observations))
        self._starts.append(np.array(starts))
        actions = self._choose(observations, starts)
        self._actions.append(np.array(actions))
        return actions

    def observe(self, step: tuple) -> None:
        self._rewards.append(np.array(step[1], np.float32))

    def bootstrap(self, observations: Nest, cut_short: Mapping[int, Nest], gamma: float) -> None:
        """Add to the last rewards what the episodes that were `cut_short` at these observations were still worth."""
        batch = map_nest(np.array, observations)
        for index, final in cut_short.items():
            map_nest(lambda rows, row, index=index: rows.__setitem__(index, row), batch, final)
        values = self._values_of(batch, np.zeros(len(self._rewards[-1]), bool))
        self._rewards[-1][list(cut_short)] += gamma * values[list(cut_short)]

    def finish(self, observations: Nest, starts: np.ndarray) -> Rollout:
        self._catch_up()
        rollout = Rollout(
            observations=_rows(self._observations),
            episode_starts=_rows(self._starts, bool),
            actions=_rows(self._actions),
            rewards=_rows(self._rewards, np.float32),
            values=_rows(self._values, np.float32),
            neglogp=_rows(self._neglogp, np.float32),
            last_values=np.asarray(self._values_of(observations, starts)),
            last_dones=np.asarray(starts, bool),
            initial_state=self._initial_state,
        )
        self._observations.clear()
        return rollout

    def notice_new_weights(self) -> None:  # noqa: B027
        """Say that the weights may have been set in mid-rollout."""

    @abstractmethod
    def latest_estimates(self) -> tuple[np.ndarray, np.ndarray]:
        """The values and negative log-probabilities of the last step."""

    @abstractmethod
    def _choose(self, observations: Nest, starts: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _values_of(self, observations: Nest, starts: np.ndarray) -> np.ndarray: ...

    def _catch_up(self) -> None:  # noqa: B027
        """Fill in the values and negative log-probabilities that were put off."""


class StepCollector(Collector):
    """Calls a model's `step` for each step. Both functions take `(observations, state, episode_starts)`."""

    def __init__(self, step: Callable[..., Any], value: Callable[..., Any], initial_state: Any) -> None:
        self._step, self._value, self.state = step, value, initial_state

    def _choose(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        actions, values, self.state, neglogp = self._step(observations, self.state, starts)
        self._values.append(values)
        self._neglogp.append(neglogp)
        return actions

    def latest_estimates(self) -> tuple[np.ndarray, np.ndarray]:
        return self._values[-1], self._neglogp[-1]

    def _values_of(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        return self._value(observations, self.state, starts)


class SnapshotCollector(Collector):
    """Acts from a NumPy snapshot of a dense network. Values and log-probabilities wait, to be computed as a batch."""

    def __init__(self, policy: Policy, layout: Mapping[str, Any], read_weights: Callable[[], dict[str, np.ndarray]]):
        self._policy, self._sampler = policy, policy.sampler
        self._layout, self._read_weights = layout, read_weights

    def begin(self, steps: int, num_envs: int) -> None:
        super().begin(steps, num_envs)
        self._shape = (steps, num_envs, self._sampler.width)
        self._use(self._read_weights())

    def _use(self, weights: dict[str, np.ndarray]) -> None:
        self._weights, self._network = weights, DenseNetwork(self._layout, weights)
        self._noise = iter(self._sampler.noise(self._policy.generator, self._shape, self._network.logstd))

    def notice_new_weights(self) -> None:
        weights = self._read_weights()
        if not all(np.array_equal(weights[name], old) for name, old in self._weights.items()):
            self._catch_up()  # The steps so far are judged by the weights that took them.
            self._use(weights)

    def _choose(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        return self._sampler.choose(self._network.head(self._observations[-1]) + next(self._noise))

    def _estimate_from(self, first_step: int) -> tuple[np.ndarray, np.ndarray]:
        prediction = self._network(np.concatenate(self._observations[first_step:]))
        actions = np.concatenate(self._actions[first_step:])
        neglogp = self._sampler.neglogp(prediction.head, prediction.logstd, actions)
        return prediction.values.reshape(-1, self._shape[1]), neglogp.reshape(-1, self._shape[1])

    def _catch_up(self) -> None:
        if len(self._values) < len(self._actions):
            values, neglogp = self._estimate_from(len(self._values))
            self._values.extend(values)
            self._neglogp.extend(neglogp)

    def latest_estimates(self) -> tuple[np.ndarray, np.ndarray]:
        values, neglogp = self._estimate_from(-1)
        return values[0], neglogp[0]

    def _values_of(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        return self._network(np.asarray(observations)).values
