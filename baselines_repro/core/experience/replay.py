"""Replay buffers: the latest steps, in arrays that are allocated when the first one arrives."""

import itertools
import random
from collections.abc import Sequence
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.columns import Column, check_memory
from baselines_repro.core.experience.frames import FramePool, StackColumn, is_stack
from baselines_repro.core.experience.priorities import PriorityTree
from baselines_repro.core.nests import Nest, have_same_parts, leaves, map_nest

_CANDIDATES_PER_RUN = 8
_UNLIKE_PARTS = "A replay buffer's observations must all have the same parts, and so must its actions."


def _draw_below(bound: int, count: int) -> np.ndarray:
    """What `count` calls of `random.randint(0, bound - 1)` give, at a fifth of their cost."""
    draws = map(random.getrandbits, itertools.repeat(bound.bit_length()))
    return np.fromiter(filter(bound.__gt__, draws), np.int64, count)


def _as_nest(part: Nest) -> Nest:
    """A tuple of numbers is one vector, as it was in the originals."""
    is_vector = type(part) is tuple and all(isinstance(item, int | float | np.generic) for item in part)
    return np.array(part) if is_vector else part


class ReplayBuffer:
    """The last `size` steps. Observations and actions may be dictionaries and tuples of arrays.

    Whatever reads steps returns `(observations, actions, rewards, next observations, dones)`. Draws come from Python's
    `random`, as in the originals.
    """

    _more_bytes_per_step = 0

    def __init__(self, size: int) -> None:
        self._capacity = check.count("buffer_size", size)
        ReplayBuffer.clear(self)

    def clear(self) -> None:
        """Forget every step, and give the memory back."""
        self._columns: Any = None  # Nested as a step is.
        self._leaves: list[Column] = []
        self._filled = self._cursor = 0

    def __len__(self) -> int:
        return self._filled

    def add(self, obs_t: Nest, action: Nest, reward: SupportsFloat | ArrayLike, obs_tp1: Nest, done: ArrayLike) -> None:
        are_arrays = type(obs_t) is type(action) is type(obs_tp1) is np.ndarray and type(reward) is type(done) is float
        step = (obs_t, action, reward, obs_tp1, done)
        step = step if are_arrays else (_as_nest(obs_t), _as_nest(action), reward, _as_nest(obs_tp1), done)
        if self._columns is None:
            self._allocate(step)
        if (self._is_nested or not are_arrays) and not have_same_parts(self._columns, step):
            raise UsageError(_UNLIKE_PARTS)
        parts: Sequence[Any] = leaves(step) if self._is_nested else step
        # All are checked before any is written, so that a step that is refused spoils no other.
        for column, part in [(column, column.checked(part)) for column, part in zip(self._leaves, parts, strict=True)]:
            column.write(self._cursor, part)
        self._filled = max(self._filled, self._cursor + 1)
        self._cursor = (self._cursor + 1) % self._capacity

    def _allocate(self, step: tuple) -> None:
        before, action, reward, after, done = map_nest(np.asarray, step)
        if not have_same_parts(before, after):
            raise UsageError(_UNLIKE_PARTS)

        def both_columns(first: np.ndarray, second: np.ndarray) -> list[Column]:
            if not (is_stack(first) and first.shape == second.shape):
                return [Column(first, self._capacity) for _ in range(2)]
            pool = FramePool(first, second, self._capacity)
            return [StackColumn(first, self._capacity, pool, owner) for owner in (True, False)]

        pairs = map_nest(both_columns, before, after)
        actions, rewards, dones = map_nest(lambda part: Column(part, self._capacity), (action, reward, done))
        columns = map_nest(lambda pair: pair[0], pairs), actions, rewards, map_nest(lambda pair: pair[1], pairs), dones
        needed = sum(column.nbytes for column in leaves(columns)) + self._more_bytes_per_step * self._capacity
        # The originals' buffer was a list, so their scripts often name a size that the run never reaches.
        check_memory(needed, f"A replay buffer of {self._capacity:,} steps", only_warn=originals.in_force())
        map_nest(lambda column: column.allocate(), columns)
        self._columns, self._leaves = columns, leaves(columns)
        self._is_nested = not all(isinstance(column, Column) for column in columns)

    def sample(self, batch_size: int) -> tuple:
        """Steps drawn uniformly, with replacement."""
        self.refuse_if_empty()
        return self.read(_draw_below(self._filled, batch_size))

    def sample_sequences(self, batch_size: int, length: int, within_episodes: bool = False) -> tuple:
        """Runs of `length` steps in the order they were added, as [batch, time, ...].

        With `within_episodes`, only a run's last step may end an episode.
        """
        batch_size, length = check.count("batch_size", batch_size), check.count("length", length)
        if length > self._filled:
            raise UsageError(f"The replay buffer has {self._filled} steps, too few for a run of {length}. Add more.")
        candidates, offsets = self._filled - length + 1, np.arange(length)
        if not within_episodes:
            return self.read(self._slots(_draw_below(candidates, batch_size)[:, None] + offsets))
        starts = _draw_below(candidates, _CANDIDATES_PER_RUN * batch_size)
        starts = starts[~self._dones(starts[:, None] + offsets[:-1]).any(axis=1)][:batch_size]
        if len(starts) < batch_size:  # Whole runs are rare, so they are worth a pass over the buffer.
            whole = self._starts_of_whole_runs(length)
            starts = whole[_draw_below(len(whole), batch_size)]
        return self.read(self._slots(starts[:, None] + offsets))

    def _dones(self, ages: np.ndarray) -> np.ndarray:
        return self._columns[-1].read(self._slots(ages)).reshape(ages.shape).astype(bool)

    def _starts_of_whole_runs(self, length: int) -> np.ndarray:
        endings_before = np.concatenate([[0], self._dones(np.arange(self._filled - 1)).cumsum()])
        starts = np.flatnonzero(endings_before[length - 1 :] == endings_before[: self._filled - length + 1])
        if not len(starts):
            raise UsageError(f"No episode in the replay buffer has {length} steps. Ask for shorter runs.")
        return starts

    def read_all(self) -> tuple:
        """Every step, oldest first."""
        self.refuse_if_empty()
        return self.read(self._slots(np.arange(self._filled)))

    def _slots(self, ages: np.ndarray) -> np.ndarray:
        """Where the steps are that come so many after the oldest."""
        return (ages + self._cursor) % self._filled

    def read(self, slots: np.ndarray) -> tuple:
        """The steps in these slots, which are filled in turn from 0 and then again."""
        if self._is_nested:
            return map_nest(lambda column: column.read(slots), self._columns)
        return tuple([column.read(slots) for column in self._columns])

    def read_next(self, slots: np.ndarray, key: str) -> np.ndarray:
        """Only one part of their next observations."""
        return self._columns[3][key].read(slots)

    def refuse_if_empty(self) -> None:
        if not self._filled:
            raise UsageError("The replay buffer is empty. Add steps before reading any.")

    def state_dict(self) -> dict[str, Any]:
        if not self._filled:
            return {"filled": 0}
        return {
            "filled": self._filled,
            "cursor": self._cursor,
            "example": self.read(np.zeros(1, int)),
            "columns": [column.state_dict(self._filled) for column in self._leaves],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.clear()
        if state["filled"]:
            self._allocate(map_nest(lambda rows: rows[0], state["example"]))
            self._filled, self._cursor = state["filled"], state["cursor"]
            for column, saved in zip(self._leaves, state["columns"], strict=True):
                column.load_state_dict(saved)


class PrioritizedReplayBuffer(ReplayBuffer):
    """Draws a step in proportion to its priority to the power `alpha`. A new step gets the highest priority so far.

    Without `sample_last_slot` it never draws the last slot that has been filled, as the originals did not.
    """

    _more_bytes_per_step = 64  # At most, for the tree.

    @originals.switches
    def __init__(self, size: int, alpha: float, *, sample_last_slot: bool = True) -> None:
        super().__init__(size)
        self._alpha = check.number("prioritized_replay_alpha", alpha, 0)
        self._sample_last_slot = check.switch("sample_last_slot", sample_last_slot)
        self.clear()

    def clear(self) -> None:
        super().clear()
        self._tree: Any = None
        self._max_priority = 1.0

    def _allocate(self, step: tuple) -> None:
        super()._allocate(step)
        self._tree = PriorityTree(self._capacity)

    def add(self, *args: Any, **kwargs: Any) -> None:
        slot = self._cursor
        super().add(*args, **kwargs)
        self._tree.set(np.array([slot]), np.array([self._max_priority**self._alpha]))

    def sample(self, batch_size: int, beta: float) -> tuple:  # type: ignore[override]
        """The steps, their importance weights, and their slots for `update_priorities`.

        With `beta` at 1 the weights undo the bias of the priorities, and at 0 they are all 1.
        """
        self.refuse_if_empty()
        if not beta >= 0:
            raise UsageError(f"beta must be a number of at least 0, not {beta!r}.")
        slots = self._draw(batch_size)
        return *self.read(slots), (self._tree[slots] / self._tree.smallest) ** -beta, slots

    def _draw(self, batch_size: int) -> np.ndarray:
        return self._tree.find(self._shares(batch_size), max(1, self._filled - (not self._sample_last_slot)))

    def _shares(self, batch_size: int) -> np.ndarray:
        """Where in the total mass to look: once in each of equal parts."""
        return (np.arange(batch_size) + [random.random() for _ in range(batch_size)]) / batch_size

    def update_priorities(self, idxes: Sequence[int] | np.ndarray, priorities: Sequence[float] | np.ndarray) -> None:
        slots, values = np.ravel(idxes).astype(np.int64), np.ravel(priorities).astype(float)
        if len(slots) != len(values):
            raise UsageError(f"{len(slots)} slots need as many priorities, not {len(values)}.")
        if not len(slots):
            return
        if not 0 <= slots.min() <= slots.max() < self._filled:
            raise UsageError(f"The slots must be from 0 to {self._filled - 1}, as those that sample returns are.")
        if not 0 < values.min() <= (highest := values.max()) < np.inf:
            raise UsageError("Priorities must be finite and above 0. Add a small number to the absolute errors.")
        self._tree.set(slots, values**self._alpha)
        self._max_priority = max(self._max_priority, float(highest))

    def state_dict(self) -> dict[str, Any]:
        masses = self._tree[np.arange(self._filled)] if self._filled else None
        return {**super().state_dict(), "masses": masses, "max_priority": self._max_priority}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._max_priority = state["max_priority"]
        if self._filled:
            self._tree.set(np.arange(self._filled), state["masses"])
