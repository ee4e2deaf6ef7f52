"""The replay buffers, with the private names that scripts and subclasses read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from baselines_repro.core.experience import replay
from baselines_repro.core.nests import map_nest

__all__ = ["PrioritizedReplayBuffer", "ReplayBuffer"]


class _Steps(Sequence):
    """A buffer's slots, to be read as the list of tuples that they were."""

    def __init__(self, buffer: replay.ReplayBuffer) -> None:
        self._buffer = buffer

    def __len__(self) -> int:
        return len(self._buffer)

    def __getitem__(self, index: Any) -> Any:
        slots = range(len(self))[index]
        if isinstance(slots, range):
            return [self[slot] for slot in slots]
        return map_nest(lambda column: column[0], self._buffer.read(np.array([slots])))


class ReplayBuffer(replay.ReplayBuffer):
    _storage = property(_Steps)
    _maxsize = property(lambda self: self._capacity)
    _next_idx = property(lambda self: self._cursor)

    def _encode_sample(self, idxes: Sequence[int]) -> tuple:
        return self.read(np.asarray(idxes))


class PrioritizedReplayBuffer(replay.PrioritizedReplayBuffer, ReplayBuffer):
    pass
