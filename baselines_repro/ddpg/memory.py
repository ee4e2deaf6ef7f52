"""DDPG's replay buffer, with Baselines' names."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.experience.replay import ReplayBuffer

__all__ = ["Memory", "RingBuffer", "array_min2d"]

_KEYS = ("obs0", "actions", "rewards", "obs1", "terminals1")


def array_min2d(x: ArrayLike) -> np.ndarray:
    """A vector as a column, and anything wider as it is."""
    array = np.array(x)
    return array if array.ndim > 1 else array.reshape(-1, 1)


class RingBuffer:
    """The last `maxlen` arrays, oldest first."""

    def __init__(self, maxlen: int, shape: Sequence[int], dtype: DTypeLike = "float32") -> None:
        self.maxlen, self._added = check.count("maxlen", maxlen), 0
        self.data = np.zeros((self.maxlen, *shape), dtype)

    def __len__(self) -> int:
        return min(self._added, self.maxlen)

    def __getitem__(self, idx: int) -> np.ndarray:
        if not 0 <= idx < len(self):
            raise KeyError(idx)
        return self.get_batch(idx)

    def get_batch(self, idxs: ArrayLike) -> np.ndarray:
        return self.data[(np.asarray(idxs) + self._added - len(self)) % self.maxlen]

    def append(self, v: ArrayLike) -> None:
        self.data[self._added % self.maxlen] = v
        self._added += 1


class Memory(ReplayBuffer):
    """Draws from NumPy's global generator. Without `sample_newest` it skips the newest two steps, as Baselines did."""

    @originals.switches
    def __init__(
        self, limit: int, action_shape: Sequence[int], observation_shape: Sequence[int], *, sample_newest: bool = True
    ) -> None:
        super().__init__(limit)
        self.limit, self._left_out = limit, 0 if check.switch("sample_newest", sample_newest) else 2
        self._shapes = (observation_shape, action_shape, (1,), observation_shape, (1,))

    @property
    def nb_entries(self) -> int:
        return len(self)

    def append(
        self,
        obs0: ArrayLike,
        action: ArrayLike,
        reward: ArrayLike,
        obs1: ArrayLike,
        terminal1: ArrayLike,
        training: bool = True,
    ) -> None:
        if training:
            parts = zip((obs0, action, reward, obs1, terminal1), self._shapes, strict=True)
            self.add(*(np.asarray(part, np.float32).reshape(shape) for part, shape in parts))

    def sample(self, batch_size: int) -> dict[str, np.ndarray]:  # type: ignore[override]
        self.refuse_if_empty()
        ages = np.random.randint(max(1, len(self) - self._left_out), size=batch_size)
        return dict(zip(_KEYS, map(array_min2d, self.read(self._slots(ages))), strict=True))


def _as_batch(sample: dict[str, np.ndarray]) -> tuple:
    return tuple(sample[key] for key in _KEYS)
