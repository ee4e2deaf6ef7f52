"""Counting the lengths and returns of episodes."""

import math
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

RECENT_EPISODES = 100


class EpisodeCounter:
    """Adds up each environment's episode. An episode is a row: its length, then its sum of each kind of reward."""

    def __init__(self, num_envs: int, reward_kinds: int = 1) -> None:
        self.under_way = np.zeros((num_envs, 1 + reward_kinds))

    def add_step(self, rewards: np.ndarray, dones: np.ndarray) -> list[list[float]]:
        """Count one step of every environment, and return the episodes that it ended. [N], [N]."""
        self.under_way[:, 0] += 1
        self.under_way[:, 1] += np.ravel(rewards)
        return [self._end(index) for index, done in enumerate(dones) if done]

    def add_rollout(self, rewards: ArrayLike, dones: np.ndarray, index: int = 0) -> list[list[float]]:
        """Count many steps of one environment, and return the episodes that they ended. [T] or [kinds, T], [T]."""
        columns, ended = np.vstack([np.ones(len(dones)), rewards]), []
        *whole, rest = np.split(columns, np.flatnonzero(dones) + 1, axis=1)
        for steps in whole:
            self.under_way[index] += steps.sum(axis=1)
            ended.append(self._end(index))
        self.under_way[index] += rest.sum(axis=1)
        return ended

    def _end(self, index: int) -> list[float]:
        episode = self.under_way[index].tolist()
        self.under_way[index] = 0
        return episode

    def abandon(self) -> None:
        """Forget the episodes under way."""
        self.under_way[:] = 0


def mean_or_nan(values: ArrayLike) -> float:
    return float(np.mean(np.asarray(values))) if np.size(values) else math.nan


class EpisodeLog:
    """The latest episodes, as a Monitor reports them. Without a Monitor, they are counted here."""

    def __init__(self, num_envs: int, is_monitored: bool) -> None:
        self.episodes: deque[dict[str, Any]] = deque(maxlen=RECENT_EPISODES)
        self.new_episodes: list[dict[str, Any]] = []  # Those of the current rollout.
        self._counter = None if is_monitored else EpisodeCounter(num_envs)
        self._last_reported: dict[int, str] = {}  # By environment.
        self._started = time.time()

    def note_episode(self, episode: object, done: bool = True, index: int = 0) -> None:
        """Keep the `info["episode"]` of environment `index`, but only once if the environment reuses its `info`."""
        if not (isinstance(episode, dict) and "r" in episode):  # A task may have its own use for that key.
            return
        if self._counter:  # There is a monitor of the user's own, and it knows best what an episode is.
            self._counter = None
            self.episodes.clear()
            self.new_episodes.clear()
        if done or self._last_reported.get(index) != repr(episode):
            self._last_reported[index] = repr(episode)
            self._keep([episode])

    def note_steps(self, rewards: np.ndarray, dones: np.ndarray) -> None:
        """Count many steps, [T, N], by the task's own rewards."""
        if self._counter and rewards.shape[1] == 1:
            self._keep_counted(self._counter.add_rollout(rewards[:, 0], dones[:, 0]))
        elif self._counter:
            for step in zip(rewards, dones, strict=True):
                self._keep_counted(self._counter.add_step(*step))

    def _keep_counted(self, episodes: list[list[float]]) -> None:
        for length, score in episodes:
            self._keep([{"r": round(score, 6), "l": int(length), "t": round(time.time() - self._started, 6)}])

    def _keep(self, episodes: Iterable[dict[str, Any]]) -> None:
        for episode in map(dict, episodes):
            self.episodes.append(episode)
            self.new_episodes.append(episode)

    def recent_mean(self, key: str) -> float:
        """The mean return ("r") or length ("l") of the latest episodes; NaN before any."""
        return mean_or_nan([episode[key] for episode in self.episodes])


class EpisodeStats(EpisodeCounter):
    """ACER's means of the last 40 episodes. They are 0 before any episode ends."""

    def __init__(self, nsteps: int, nenvs: int) -> None:
        super().__init__(nenvs)
        self.nsteps, self.nenvs = nsteps, nenvs
        self.lenbuffer: deque[float] = deque(maxlen=40)
        self.rewbuffer: deque[float] = deque(maxlen=40)

    def feed(self, rewards: ArrayLike, masks: ArrayLike) -> None:
        """A rollout's rewards, and where its episodes ended, environment by environment."""
        shape = (self.nenvs, self.nsteps)
        for index, (earned, dones) in enumerate(zip(np.reshape(rewards, shape), np.reshape(masks, shape), strict=True)):
            for length, score in self.add_rollout(earned, dones, index):
                self.lenbuffer.append(length)
                self.rewbuffer.append(score)

    def mean_length(self) -> float:
        return float(np.mean(self.lenbuffer or 0))

    def mean_reward(self) -> float:
        return float(np.mean(self.rewbuffer or 0))

    def state_dict(self) -> list[Any]:
        return [list(self.lenbuffer), list(self.rewbuffer), self.under_way.copy()]

    def load_state_dict(self, state: list[Any]) -> None:
        self.lenbuffer, self.rewbuffer = (deque(recent, self.lenbuffer.maxlen) for recent in state[:2])
        self.under_way[:] = state[2]
