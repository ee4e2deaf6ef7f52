"""Minibatches out of arrays of one length. Shuffles come from NumPy's global generator."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError

__all__ = ["Dataset", "iterbatches"]

_Batch = dict[Any, np.ndarray]


class Dataset:
    """The arrays in `data_map` are replaced by shuffled ones, at once and before each pass."""

    def __init__(self, data_map: _Batch, deterministic: bool = False, shuffle: bool = True) -> None:
        self.data_map, self.deterministic, self.enable_shuffle = data_map, deterministic, shuffle
        self.n, self._next_id = len(next(iter(data_map.values()))), 0
        self.shuffle()

    def _rows(self, rows: Any) -> _Batch:
        return {key: values[rows] for key, values in self.data_map.items()}

    def shuffle(self) -> None:
        if not self.deterministic:
            self.data_map.update(self._rows(np.random.permutation(self.n)))
            self._next_id = 0

    def next_batch(self, batch_size: int) -> _Batch:
        """The last of a pass may be smaller."""
        if self._next_id >= self.n and self.enable_shuffle:
            self.shuffle()
        first, self._next_id = self._next_id, min(self._next_id + batch_size, self.n)
        return self._rows(slice(first, self._next_id))

    def iterate_once(self, batch_size: int) -> Iterator[_Batch]:
        """One pass, without any remainder."""
        if self.enable_shuffle:
            self.shuffle()
        while self._next_id + batch_size <= self.n:
            yield self.next_batch(batch_size)
        self._next_id = 0

    def subset(self, num_elements: int, deterministic: bool = True) -> "Dataset":
        return Dataset(self._rows(slice(num_elements)), deterministic)


def iterbatches(
    arrays: Sequence[Any],
    *,
    num_batches: int | None = None,
    batch_size: int | None = None,
    shuffle: bool = True,
    include_final_partial_batch: bool = True,
) -> Iterator[tuple[np.ndarray, ...]]:
    columns = [np.asarray(array) for array in arrays]
    if (num_batches is None) == (batch_size is None) or len(set(map(len, columns))) != 1:
        raise UsageError("iterbatches takes arrays of one length, and either num_batches or batch_size.")
    count = len(columns[0])
    order = np.random.permutation(count) if shuffle else np.arange(count)
    for rows in np.array_split(order, range(batch_size, count, batch_size) if batch_size else num_batches or 0):
        if include_final_partial_batch or len(rows) == batch_size:
            yield tuple(column[rows] for column in columns)
