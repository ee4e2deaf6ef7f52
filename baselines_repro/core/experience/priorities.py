"""Drawing slots in proportion to their priorities (Schaul et al. 2016, appendix B.2.1)."""

import numpy as np

from baselines_repro.core.jit import compiled


class PriorityTree:
    """Binary trees of sums and of minima. The root is node 1, and the children of n are 2n and 2n + 1."""

    def __init__(self, capacity: int) -> None:
        self._leaves = 1 << (capacity - 1).bit_length()
        self._sums, self._minima = np.zeros(2 * self._leaves), np.full(2 * self._leaves, np.inf)

    @property
    def smallest(self) -> float:
        return self._minima[1]

    def __getitem__(self, slots: np.ndarray) -> np.ndarray:
        return self._sums[self._leaves + slots]

    def set(self, slots: np.ndarray, masses: np.ndarray) -> None:
        """Of a slot that is named twice, the last mass counts."""
        compiled(_set)(self._sums, self._minima, slots, masses)

    def find(self, shares: np.ndarray, count: int) -> np.ndarray:
        """The slots at which these shares, from 0 to 1, of the mass of the first `count` are reached."""
        return compiled(_find)(self._sums, shares, count)


def _set(sums: np.ndarray, minima: np.ndarray, slots: np.ndarray, masses: np.ndarray) -> None:
    for index in range(len(slots)):
        node = len(sums) // 2 + slots[index]
        sums[node] = minima[node] = masses[index]
        while node > 1:
            node //= 2
            sums[node] = sums[2 * node] + sums[2 * node + 1]
            minima[node] = min(minima[2 * node], minima[2 * node + 1])


def _find(sums: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    leaves = len(sums) // 2
    node = leaves + count - 1
    total = sums[node]
    while node > 1:
        total += sums[node - 1] if node % 2 else 0.0
        node //= 2
    # All go down a level together, so that their reads from memory overlap.
    masses, nodes, width = shares * total, np.ones(len(shares), np.int64), 1
    while width < leaves:
        for index in range(len(nodes)):
            left = sums[2 * nodes[index]]
            goes_right = left <= masses[index]
            masses[index] -= left * goes_right
            nodes[index] = 2 * nodes[index] + goes_right
        width *= 2
    return np.minimum(nodes - leaves, count - 1)
