"""Collecting a rollout one step at a time, and its advantages and returns."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from baselines_repro.core.acting.dense import DenseNetwork, noisy_forward
from baselines_repro.core.acting.policy import Policy
from baselines_repro.core.jit import compiled
from baselines_repro.core.nests import Nest, leaves, map_nest
from baselines_repro.core.overrides import Override

_Numbers = TypeVar("_Numbers")
VALUE_SCALE = "normalize_values/scale"  # The variable by which a critic's output is multiplied, if a model has it.


def generalized_advantages(
    rewards: np.ndarray, values: np.ndarray, dones: np.ndarray, gamma: float, lam: float
) -> np.ndarray:
    """GAE (Schulman et al. 2016, eq. 16) for N environments. [N, T], [N, T + 1], [N, T] -> [N, T].

    `dones[:, t]` says that step t ended its episode. A time limit counts: nothing is bootstrapped through it.
    """
    discounts = gamma * (1.0 - dones)
    errors = rewards + discounts * values[:, 1:] - values[:, :-1]
    decays = lam * discounts
    decays[:, -1] = 0.0  # So that all environments can be run through as one sequence.
    backwards = zip(errors.ravel()[::-1].tolist(), decays.ravel()[::-1].tolist(), strict=True)
    sums = itertools.accumulate(backwards, lambda later, step: step[0] + step[1] * later, initial=0.0)
    return np.fromiter(sums, np.float32)[:0:-1].reshape(rewards.shape)


def explained_variance(ypred: np.ndarray, y: np.ndarray) -> float:
    """1 for a perfect prediction of `y`, 0 for one no better than a constant, and NaN if `y` is constant."""
    variance = np.var(y)
    return float("nan") if variance == 0 else float(1 - np.var(y - ypred) / variance)


def standardized(advantages: _Numbers, mean: Callable[[Any], Any] = np.mean) -> _Numbers:
    """Mean 0 and deviation 1, for an array, or with `tf.reduce_mean` for a tensor."""
    centred = advantages - mean(advantages)
    return centred / (mean(centred * centred) ** 0.5 + 1e-8)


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
        return (
            generalized_advantages(self.rewards.reshape(by_env), values, self.dones, gamma, lam).ravel() + self.values
        )

    @property
    def dones(self) -> np.ndarray:
        """Whether each step ended its episode. [N, T]."""
        return np.column_stack([self.episode_starts.reshape(len(self.last_dones), -1)[:, 1:], self.last_dones])

    def as_tuple(self, gamma: float, lam: float) -> tuple[Any, ...]:
        """In the order in which both originals pass a batch around."""
        arrays = (self.episode_starts, self.actions, self.values, self.neglogp, self.initial_state)
        return self.observations, self.returns(gamma, lam), *arrays

    def of_envs(self, envs: list[int]) -> "Rollout":
        """A copy with these environments only, any of which may come more than once."""
        return self._mapped(lambda rows: _rows(rows.reshape(len(self.last_dones), -1, *rows.shape[1:])[envs]))

    def beside(self, other: "Rollout") -> "Rollout":
        """With the other's environments after its own."""
        return self._mapped(lambda *parts: np.concatenate(parts), other)

    def _mapped(self, function: Callable[..., np.ndarray], *others: "Rollout") -> "Rollout":
        parts = ([getattr(each, field.name) for each in (self, *others)] for field in fields(self))
        return Rollout(*(None if own[0] is None else map_nest(function, *own) for own in parts))  # type: ignore[arg-type]


class GivenRollout(Rollout):
    """One from a runner, which has its returns in place of its rewards."""

    def returns(self, gamma: float, lam: float) -> np.ndarray:
        return self.rewards


def value_scale_in(weights: Mapping[str, np.ndarray]) -> float:
    return next((float(value) for name, value in weights.items() if VALUE_SCALE in name), 1.0)


def _rows(by_env: np.ndarray) -> np.ndarray:
    """[N, T, ...] -> [N * T, ...]."""
    return by_env.reshape(-1, *by_env.shape[2:])


class Collector(ABC):
    """Call `begin`, then `act` and `observe` in turn for each step, then `finish`. Its tables are [N, T, ...]."""

    state: Any = None  # The recurrent state, which carries over from one rollout to the next.
    observations: Nest
    actions: Any

    def begin(self, steps: int, num_envs: int) -> None:
        self._step, self._shape, self._initial_state = 0, (num_envs, steps), self.state
        self._starts = np.empty(self._shape, bool)
        self._rewards, self._scores, self._values, self._neglogp = np.empty((4, *self._shape), np.float32)
        self._extra = np.zeros(self._shape, np.float32)

    @property
    def earned(self) -> np.ndarray:
        """The rewards as the environments gave them, before anything was added."""
        return _rows(self._rewards)

    @property
    def scores(self) -> np.ndarray:
        """The rewards that a log adds up. They differ from those `earned` behind a normaliser."""
        return _rows(self._scores)

    @property
    def added(self) -> np.ndarray:
        """What was added to the rewards."""
        return _rows(self._extra)

    @abstractmethod
    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray: ...

    def observe(self, step: tuple, scores: np.ndarray | None = None) -> None:
        self._rewards[:, self._step] = step[1]
        self._scores[:, self._step] = step[1] if scores is None else scores
        self._step += 1

    def bootstrap(
        self, observations: Nest, cut_short: Mapping[int, Nest], gamma: float, step: int | None = None
    ) -> None:
        """Add to a step's rewards, by default the last, what the episodes that were `cut_short` were still worth."""
        batch = map_nest(np.array, observations)
        for index, final in cut_short.items():
            map_nest(lambda rows, row, index=index: rows.__setitem__(index, row), batch, final)
        values = self._values_of(batch, np.zeros(self._shape[0], bool))
        is_cut = np.isin(np.arange(len(values)), list(cut_short))
        self._extra[:, self._step - 1 if step is None else step] += gamma * values * is_cut

    def add_to_rewards(self, extra: np.ndarray) -> None:
        self._extra[:, self._step - 1] += extra

    def finish(self, observations: Nest, starts: np.ndarray) -> Rollout:
        return Rollout(
            observations=map_nest(_rows, self.observations),
            episode_starts=_rows(self._starts),
            actions=_rows(self.actions),
            rewards=_rows(self._rewards + self._extra),
            values=_rows(self._values),
            neglogp=_rows(self._neglogp),
            last_values=np.asarray(self._values_of(observations, starts)),
            last_dones=np.array(starts, bool),
            initial_state=self._initial_state,
        )

    def notice_new_weights(self) -> None:  # noqa: B027
        """Say that the weights may have been set in mid-rollout."""

    def notice_overrides(self) -> None:  # noqa: B027
        """Say that a model's methods may have been replaced in mid-rollout."""

    def latest(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The last step's unclipped actions, values and negative log-probabilities."""
        return self.actions[:, self._step - 1], self._values[:, self._step - 1], self._neglogp[:, self._step - 1]

    @abstractmethod
    def reach_network_through(self, decorator: Callable[[Any], Any]) -> None:
        """Decorate each function by which it uses the network's weights."""

    @abstractmethod
    def _values_of(self, observations: Nest, starts: np.ndarray) -> np.ndarray: ...

    def _table_for(self, batch: Any) -> np.ndarray:
        array = np.asarray(batch)
        return np.empty((*self._shape, *array.shape[1:]), array.dtype)


class StepCollector(Collector):
    """Calls a model's `step` for each step. Both functions take `(observations, state, episode_starts)`."""

    def __init__(self, step: Callable[..., Any], value: Callable[..., Any], initial_state: np.ndarray | None) -> None:
        self._model_step, self._model_value, self.state = step, value, initial_state

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        step = self._step
        actions, values, self.state, neglogp = self._model_step(observations, self.state, starts)
        if step == 0:
            self.observations, self.actions = map_nest(self._table_for, observations), self._table_for(actions)
        for table, column in zip(leaves(self.observations), leaves(observations), strict=True):
            table[:, step] = column
        self._starts[:, step], self.actions[:, step] = starts, actions
        self._values[:, step], self._neglogp[:, step] = values, neglogp
        return actions

    def reach_network_through(self, decorator: Callable[[Any], Any]) -> None:
        self._model_step, self._model_value = decorator(self._model_step), decorator(self._model_value)

    def _values_of(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        return self._model_value(observations, self.state, starts)


class SnapshotCollector(StepCollector):
    """Acts from a snapshot of a dense network. Values and log-probabilities wait, to be computed as one batch.

    It gives way to `step` and `value` while `step` is needed.
    """

    observations: np.ndarray
    kernel: tuple | None  # All the arguments of `noisy_forward` but the step; None if the kernel is not to be used.

    def __init__(
        self,
        step: Override,
        value: Callable[..., Any],
        policy: Policy,
        layout: Mapping[str, Any],
        read_weights: Callable[[], dict[str, np.ndarray]],
    ) -> None:
        super().__init__(step, value, None)
        self._policy, self._sampler, self._is_overridden = policy, policy.sampler, step.is_needed
        self._layout, self._read_weights = layout, read_weights

    def begin(self, steps: int, num_envs: int) -> None:
        super().begin(steps, num_envs)
        self._gives_way, self.kernel = self._is_overridden(), None
        if self._gives_way:
            return
        self.observations = np.empty((*self._shape, *(self._policy.observation_space.shape or ())), np.float32)
        self.actions = self._table_for(self._sampler.choose(np.zeros((1, self._sampler.width), np.float32)))
        self._estimated_steps = 0
        self._use(self._read_weights())

    def reach_network_through(self, decorator: Callable[[Any], Any]) -> None:
        super().reach_network_through(decorator)
        self._read_weights = decorator(self._read_weights)

    def _use(self, weights: dict[str, np.ndarray]) -> None:
        self._value_scale = value_scale_in(weights)
        self._weights, self._network = weights, DenseNetwork(self._layout, weights)
        shape = (*reversed(self._shape), self._sampler.width)
        self._noise = self._sampler.noise(self._policy.generator, shape, self._network.logstd).astype(np.float32)
        packed = self._network.head.packed(rows=self._shape[0])
        self.kernel = packed and (*packed, self.observations.reshape(*self._shape, -1), self._noise)

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        if self._gives_way:
            return super().act(observations, starts)
        step = self._step
        self.observations[:, step], self._starts[:, step] = observations, starts
        if self.kernel:
            scores = compiled(noisy_forward)(*self.kernel, step)
        else:
            scores = self._network.head(self.observations[:, step]) + self._noise[step]
        self.actions[:, step] = actions = self._sampler.choose(scores)
        return actions

    def record(self, rewards: np.ndarray, scores: np.ndarray, starts: np.ndarray) -> None:
        """`observe` for the first steps, [T, N], whose observations and actions are in the tables."""
        self._step = len(rewards)
        for table, given in ((self._rewards, rewards), (self._scores, scores), (self._starts, starts)):
            table[:, : self._step] = given.T

    def notice_overrides(self) -> None:
        if not self._gives_way and self._is_overridden():
            self._estimate_from(self._estimated_steps)
            self._gives_way = True

    def notice_new_weights(self) -> None:
        if self._gives_way:
            return
        weights = self._read_weights()
        if not all(np.array_equal(weights[name], old) for name, old in self._weights.items()):
            self._estimate_from(self._estimated_steps)  # The steps so far are judged by the weights that took them.
            self._estimated_steps = self._step
            self._use(weights)

    def latest(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not self._gives_way:
            self._estimate_from(max(self._step - 1, self._estimated_steps))
        return super().latest()

    def finish(self, observations: Nest, starts: np.ndarray) -> Rollout:
        if not self._gives_way:
            self._estimate_from(self._estimated_steps)
        return super().finish(observations, starts)

    def _estimate_from(self, first_step: int) -> None:
        if first_step < self._step:
            steps = np.s_[:, first_step : self._step]
            head, logstd, values, _ = self._network(_rows(self.observations[steps]))
            neglogp = self._sampler.neglogp(head, logstd, _rows(self.actions[steps]))
            self._values[steps], self._neglogp[steps] = (
                array.reshape(self._shape[0], -1) for array in (values * self._value_scale, neglogp)
            )

    def _values_of(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        if self._gives_way:
            return super()._values_of(observations, starts)
        return self._network(np.asarray(observations)).values * self._value_scale
