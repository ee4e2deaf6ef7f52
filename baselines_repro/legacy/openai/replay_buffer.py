"""The replay buffers, with the private names that scripts and subclasses read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from baselines_repro.core.experience import replay
from baselines_repro.core.experience.priorities import PriorityTree
from baselines_repro.core.nests import map_nest
from baselines_repro.legacy.openai.segment_tree import MinSegmentTree, SegmentTree, SumSegmentTree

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
    def __getattr__(self, name: str) -> SegmentTree:
        """Subclasses read and write `_it_sum` and `_it_min`, so those share the memory of the buffer's own tree."""
        if name not in ("_it_sum", "_it_min"):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        own = self._tree = self._tree or PriorityTree(self._capacity)
        tree, nodes = (SumSegmentTree(1), own._sums) if name == "_it_sum" else (MinSegmentTree(1), own._minima)
        tree._capacity, tree._value = own._leaves, nodes
        return tree

    def _sample_proportional(self, batch_size: int) -> list[int]:
        return super()._draw(batch_size).tolist()

    def _draw(self, batch_size: int) -> np.ndarray:
        return np.asarray(self._sample_proportional(batch_size))
