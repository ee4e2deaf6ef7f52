"""ACER's replay: whole rollouts of each environment, with the policy that acted in them."""

from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core.experience.frames import StackColumn
from baselines_repro.core.experience.replay import ReplayBuffer
from baselines_repro.core.nests import Nest, leaves, map_nest


class Trajectories(NamedTuple):
    """T steps of N environments, in the order in which both originals pass them."""

    observations: Nest  # [N, T + 1, ...]
    actions: np.ndarray  # [N, T]
    rewards: np.ndarray  # [N, T]
    dones: np.ndarray  # [N, T]
    probabilities: np.ndarray  # [N, T, A]
    state: Any  # [N, ...] from before the first step, or None
    starts: np.ndarray  # [N, T + 1]

    def flattened(self) -> list[Any]:
        """As rows, environment by environment."""
        *by_step, starts = map_nest(lambda part: part.reshape(-1, *part.shape[2:]), (*self[:5], self.starts))
        return [*by_step, self.state, starts]


class RolloutBuffer(ReplayBuffer):
    """The last `size` steps of each environment, rounded down to whole rollouts. Stacked frames are stored once."""

    def __init__(self, size: int, num_envs: int, steps: int) -> None:
        super().__init__(size // steps * steps * num_envs)
        self._shape = (num_envs, steps)

    @property
    def rollouts(self) -> int:
        return len(self) // (self._shape[0] * self._shape[1])

    def add_rollout(self, rollout: Trajectories) -> None:
        def rows(nest: Nest, first: int = 0) -> Any:
            return map_nest(lambda part: np.concatenate(part[:, first : first + self._shape[1]]), nest)

        acted = rows({name: getattr(rollout, name) for name in ("actions", "probabilities", "starts")})
        if rollout.state is not None:
            acted["state"] = np.repeat(rollout.state, self._shape[1], axis=0)
        before, after = rows(rollout.observations), rows(rollout.observations, first=1)
        self._add_block((before, acted, rows(rollout.rewards), after, rows(rollout.dones)))

    def _add_block(self, block: tuple) -> None:
        """The capacity is a whole number of blocks, so none goes round the end."""
        count = len(block[-1])
        if self._columns is None:
            self._allocate(map_nest(lambda rows: rows[0], block))
        if any(isinstance(column, StackColumn) for column in self._leaves):  # Frames are shared from step to step.
            for index in range(count):
                self.add(*map_nest(itemgetter(index), block))
            return
        end = self._cursor + count
        for column, rows in zip(self._leaves, leaves(block), strict=True):
            column.write(slice(self._cursor, end), rows)
        self._filled, self._cursor = max(self._filled, end), end % self._capacity

    def sample_rollout(self) -> Trajectories:
        """One of each environment's own, drawn from NumPy's global generator as in the originals."""
        num_envs, steps = self._shape
        firsts = (np.random.randint(0, self.rollouts, num_envs) * num_envs + np.arange(num_envs)) * steps
        before, acted, rewards, after, dones = self.read(firsts[:, None] + np.arange(steps))
        observations = map_nest(lambda first, last: np.concatenate([first, last[:, -1:]], axis=1), before, after)
        state, starts = acted["state"][:, 0] if "state" in acted else None, np.hstack([acted["starts"][:, :1], dones])
        return Trajectories(observations, acted["actions"], rewards, dones, acted["probabilities"], state, starts)
