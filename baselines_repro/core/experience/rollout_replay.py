"""ACER's replay: whole rollouts of each environment, with the policy that acted in them."""

from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core.experience.replay import ReplayBuffer
from baselines_repro.core.nests import Nest, map_nest


class Stretches(NamedTuple):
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

    def add_rollout(self, rollout: Stretches) -> None:
        for env, step in np.ndindex(self._shape):
            before, after = (
                map_nest(lambda part, at=(env, at, ...): part[at], rollout.observations) for at in (step, step + 1)
            )
            acted = {name: getattr(rollout, name)[env, step] for name in ("actions", "probabilities", "starts")}
            state = {} if rollout.state is None else {"state": rollout.state[env]}
            self.add(before, acted | state, rollout.rewards[env, step], after, rollout.dones[env, step])

    def sample_rollout(self) -> Stretches:
        """One of each environment's own, drawn from NumPy's global generator as in the originals."""
        num_envs, steps = self._shape
        firsts = (np.random.randint(0, self.rollouts, num_envs) * num_envs + np.arange(num_envs)) * steps
        before, acted, rewards, after, dones = self.read(firsts[:, None] + np.arange(steps))
        observations = map_nest(lambda first, last: np.concatenate([first, last[:, -1:]], axis=1), before, after)
        state, starts = acted["state"][:, 0] if "state" in acted else None, np.hstack([acted["starts"][:, :1], dones])
        return Stretches(observations, acted["actions"], rewards, dones, acted["probabilities"], state, starts)
