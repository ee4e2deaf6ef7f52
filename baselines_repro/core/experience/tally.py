"""Episodes' returns and lengths, for environments that have no Monitor to report them."""

import time

import numpy as np


class Tally:
    def __init__(self, num_envs: int) -> None:
        self.under_way = np.zeros((2, num_envs))  # each environment's return and length so far
        self._started = time.time()

    def add(self, rewards: np.ndarray, dones: np.ndarray, steps: int = 1) -> list[dict[str, float]]:
        """Count so many steps of each environment. Returns the episodes that they ended, as a Monitor gives them."""
        self.under_way[0] += np.ravel(rewards)
        self.under_way[1] += steps
        return [self._end(index) for index, done in enumerate(dones) if done]

    def _end(self, index: int) -> dict[str, float]:
        score, length = self.under_way[:, index].tolist()
        self.under_way[:, index] = 0
        return {"r": round(score, 6), "l": int(length), "t": round(time.time() - self._started, 6)}
