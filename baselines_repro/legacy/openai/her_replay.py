"""HER's store of whole episodes and its sampler, for scripts with a learner of their own."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.hindsight import choose_goal_steps

# By key, [episodes, steps, ...] or [steps, ...]. "o" and "ag" have one step more than the actions, "u".
_Arrays = dict[str, np.ndarray]
_Sampler = Callable[[_Arrays, int], _Arrays]


def make_sample_her_transitions(replay_strategy: str, replay_k: float, reward_fun: Callable[..., Any]) -> _Sampler:
    """For "future", `replay_k` steps get a later achieved goal for each that keeps its own. Rewards are computed."""
    share = replay_k / (replay_k + 1) * (check.one_of("replay_strategy", replay_strategy, ("future", "none")) != "none")

    def sample(episode_batch: _Arrays, batch_size_in_transitions: int) -> _Arrays:
        count, length = episode_batch["u"].shape[:2]
        episodes, steps = (np.random.randint(0, bound, batch_size_in_transitions) for bound in (count, length))
        batch = {key: values[episodes, steps] for key, values in episode_batch.items()}
        relabelled = np.random.uniform(size=batch_size_in_transitions) < share
        later = choose_goal_steps("future", steps[relabelled] + 1, (0, length), (0, length))
        batch["g"][relabelled] = episode_batch["ag"][episodes[relabelled], later]
        info = {key.removeprefix("info_"): values for key, values in batch.items() if key.startswith("info_")}
        return batch | {"r": reward_fun(ag_2=batch["ag_2"], g=batch["g"], info=info)}

    return sample


class ReplayBuffer:
    """Episodes of `T` steps. Once it is full, each new one replaces one at random."""

    def __init__(
        self, buffer_shapes: Mapping[str, Sequence[int]], size_in_transitions: int, T: int, sample_transitions: _Sampler
    ) -> None:
        self.buffer_shapes, self.T, self.sample_transitions = buffer_shapes, T, sample_transitions
        self.size, self.lock = int(size_in_transitions) // T, threading.Lock()
        self.buffers = {key: np.empty((self.size, *shape)) for key, shape in buffer_shapes.items()}
        self.current_size = self.n_transitions_stored = 0

    @property
    def full(self) -> bool:
        return self.current_size == self.size

    def store_episode(self, episode_batch: _Arrays) -> None:
        count = len(episode_batch["u"])
        with self.lock:
            slots = np.arange(self.current_size, self.current_size + count)
            slots[slots >= self.size] = np.random.randint(0, self.size, np.count_nonzero(slots >= self.size))
            for key, stored in self.buffers.items():
                stored[slots] = episode_batch[key]
            self.current_size = min(self.size, self.current_size + count)
            self.n_transitions_stored += count * self.T

    def sample(self, batch_size: int) -> _Arrays:
        if not self.current_size:
            raise UsageError("The replay buffer is empty. Call store_episode first.")
        with self.lock:
            filled = {key: stored[: self.current_size] for key, stored in self.buffers.items()}
        return self.sample_transitions(filled | {f"{key}_2": filled[key][:, 1:] for key in ("o", "ag")}, batch_size)

    def get_current_episode_size(self) -> int:
        return self.current_size

    def get_current_size(self) -> int:
        return self.current_size * self.T

    def get_transitions_stored(self) -> int:
        return self.n_transitions_stored

    def clear_buffer(self) -> None:
        self.current_size = 0
