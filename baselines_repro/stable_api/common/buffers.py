"""The replay buffers, with Stable Baselines' additions."""

from collections.abc import Iterable

import numpy as np

from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.experience import replay
from baselines_repro.core.nests import Nest, map_nest

__all__ = ["PrioritizedReplayBuffer", "ReplayBuffer"]


class ReplayBuffer(replay.ReplayBuffer):
    @property
    def buffer_size(self) -> int:
        return self._capacity

    @property
    def storage(self) -> list[tuple]:
        """A copy of the steps, oldest first."""
        steps = self.read_all() if len(self) else ()
        return [tuple(_row(part, slot) for part in steps) for slot in range(len(self))]

    _storage, _maxsize = storage, buffer_size

    def can_sample(self, n_samples: int) -> bool:
        return len(self) >= n_samples

    def is_full(self) -> bool:
        return len(self) == self.buffer_size

    def extend(self, obs_t: Iterable, action: Iterable, reward: Iterable, obs_tp1: Iterable, done: Iterable) -> None:
        for step in zip(obs_t, action, reward, obs_tp1, done, strict=True):
            self.add(*step)

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> tuple:
        """With a VecNormalize as `env`, the steps are normalised by its statistics as they are now."""
        return _normalized(super().sample(batch_size), env)


class PrioritizedReplayBuffer(replay.PrioritizedReplayBuffer, ReplayBuffer):
    def sample(self, batch_size: int, beta: float = 0, env: VecNormalize | None = None) -> tuple:  # type: ignore[override]
        return _normalized(super().sample(batch_size, beta), env)

    def _shares(self, batch_size: int) -> np.ndarray:
        return np.random.random(batch_size)


def _row(rows: Nest, slot: int) -> Nest:
    """The numbers in a Tuple stay arrays, or `add` would take them for one vector."""
    return rows[slot] if isinstance(rows, np.ndarray) else map_nest(lambda part: part[slot, ...], rows)


def _normalized(batch: tuple, env: VecNormalize | None) -> tuple:
    if env is None:
        return batch
    before, actions, rewards, after, *rest = batch
    return env.normalize_obs(before), actions, env.normalize_reward(rewards), env.normalize_obs(after), *rest
