"""Segment trees for any operation, for scripts with a prioritised buffer of their own."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

__all__ = ["MinSegmentTree", "SegmentTree", "SumSegmentTree"]


class SegmentTree:
    """An array whose ranges reduce in logarithmic time. The root is node 1, and the children of n are 2n and 2n + 1.

    An index may also be an array of them, as in Stable Baselines.
    """

    def __init__(self, capacity: int, operation: Callable[[Any, Any], Any], neutral_element: Any) -> None:
        if capacity <= 0 or capacity & (capacity - 1):
            raise AssertionError(f"A segment tree's capacity must be a power of 2, not {capacity}.")
        self._capacity, self._operation, self.neutral_element = capacity, operation, neutral_element
        self._value: Any = [neutral_element] * (2 * capacity)

    def reduce(self, start: int = 0, end: int | None = None) -> Any:
        """The operation over `self[start:end]`, in order."""
        low, high = (self._capacity + int(edge) for edge in slice(start, end).indices(self._capacity)[:2])
        left = right = self.neutral_element
        while low < high:
            if low % 2:
                left = self._operation(left, self._value[low])
            if high % 2:
                right = self._operation(self._value[high - 1], right)
            low, high = (low + 1) // 2, high // 2
        return self._operation(left, right)

    def _leaf(self, index: int) -> int:
        if not 0 <= index < self._capacity:
            raise IndexError(f"{index} is outside a tree of {self._capacity}.")
        return self._capacity + int(index)

    def __setitem__(self, idx: Any, val: Any) -> None:
        if isinstance(idx, np.ndarray | list):
            for index, value in np.broadcast(idx, val):
                self[index] = value
            return
        node, values = self._leaf(idx), self._value
        values[node] = val
        while node := node // 2:
            values[node] = self._operation(values[2 * node], values[2 * node + 1])

    def __getitem__(self, idx: Any) -> Any:
        if isinstance(idx, np.ndarray | list):
            return np.array([self[index] for index in np.ravel(idx)]).reshape(np.shape(idx))
        return self._value[self._leaf(idx)]


class SumSegmentTree(SegmentTree):
    def __init__(self, capacity: int) -> None:
        super().__init__(capacity, operator.add, 0.0)

    def sum(self, start: int = 0, end: int | None = None) -> float:
        return self.reduce(start, end)

    def find_prefixsum_idx(self, prefixsum: Any) -> Any:
        """The highest index before which the sum is at most `prefixsum`."""
        if isinstance(prefixsum, np.ndarray | list | tuple):
            return np.vectorize(self.find_prefixsum_idx, otypes=[int])(prefixsum)
        if not 0 <= prefixsum <= self._value[1] + 1e-5:
            raise AssertionError(f"{prefixsum} is outside the tree's sum, from 0 to {self._value[1]}.")
        node = 1
        while node < self._capacity:
            node *= 2
            if self._value[node] <= prefixsum:
                prefixsum, node = prefixsum - self._value[node], node + 1
        return node - self._capacity


class MinSegmentTree(SegmentTree):
    def __init__(self, capacity: int) -> None:
        super().__init__(capacity, min, math.inf)

    def min(self, start: int = 0, end: int | None = None) -> float:
        return self.reduce(start, end)
