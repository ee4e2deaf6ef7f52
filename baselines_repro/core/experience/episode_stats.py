"""Episodes' returns as the learner saw them, with or without a Monitor."""

from collections import deque
from typing import Any

import numpy as np

_RECENT = 40


class EpisodeStats:
    """The mean length and return of the last 40 episodes, or 0 before any."""

    def __init__(self, nsteps: int, nenvs: int) -> None:
        self.nsteps, self.nenvs = nsteps, nenvs
        self.lenbuffer: deque[float] = deque(maxlen=_RECENT)
        self.rewbuffer: deque[float] = deque(maxlen=_RECENT)
        self._under_way = np.zeros((nenvs, 2))

    def feed(self, rewards: Any, masks: Any) -> None:
        """A rollout's rewards, and where its episodes ended, environment by environment."""
        shape = (self.nenvs, self.nsteps)
        for sums, earned, ends in zip(
            self._under_way, np.reshape(rewards, shape), np.reshape(masks, shape), strict=True
        ):
            for index, part in enumerate(np.split(earned, np.flatnonzero(ends) + 1)):
                if index:
                    self.lenbuffer.append(float(sums[0]))
                    self.rewbuffer.append(float(sums[1]))
                    sums[:] = 0
                sums += len(part), part.sum()

    def abandon(self) -> None:
        """Forget the episodes under way."""
        self._under_way[:] = 0

    def mean_length(self) -> float:
        return float(np.mean(self.lenbuffer or 0))

    def mean_reward(self) -> float:
        return float(np.mean(self.rewbuffer or 0))

    def state_dict(self) -> list[Any]:
        return [list(self.lenbuffer), list(self.rewbuffer), self._under_way.copy()]

    def load_state_dict(self, state: list[Any]) -> None:
        self.lenbuffer, self.rewbuffer = (deque(recent, maxlen=_RECENT) for recent in state[:2])
        self._under_way[:] = state[2]
