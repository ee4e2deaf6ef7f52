"""Hindsight experience replay (Andrychowicz et al. 2017): a step is replayed as if its goal had been one it came to.

The originals differ in when. Baselines relabels steps as they are drawn, which is `HindsightBuffer`. Stable Baselines
stores relabelled copies once an episode has ended, which is `HindsightCopies`. Both choose by `choose_goal_steps`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from baselines_repro.core import settings as check
from baselines_repro.core.experience.columns import check_memory
from baselines_repro.core.experience.replay import ReplayBuffer
from baselines_repro.core.nests import Nest, map_nest

STRATEGIES = ("future", "final", "episode", "random")

# A goal task's: (achieved goal, desired goal, info) -> reward.
ComputeReward = Callable[[Any, Any, Any], Any]


class Step(NamedTuple):
    before: Nest
    action: Any
    reward: float
    after: Nest
    done: float
    info: Mapping[str, Any]


def choose_goal_steps(
    strategy: str, soonest: np.ndarray, episode: tuple[Any, Any], kept: tuple[int, int]
) -> np.ndarray:
    """For each step to relabel, the number of the step whose achieved goal it takes. [B] -> [B].

    `soonest` is the first that counts as its future. `episode` and `kept` are the first and last steps of its episode,
    and of all that are stored.
    """
    last = episode[1]
    low, high = {"future": (soonest, last), "final": (last, last), "episode": episode, "random": kept}[strategy]
    return np.random.randint(low, np.add(high, 1), len(soonest))


class HindsightBuffer:
    """The last `size` steps of whole episodes, of any lengths. Observations are a goal task's dictionaries.

    Of the steps drawn, `replay_k` are relabelled for each that is not, on average. `compute_reward` is given the whole
    batch, with the numbers in its infos as a dictionary of arrays.
    """

    def __init__(self, size: int, strategy: str, replay_k: float, compute_reward: ComputeReward) -> None:
        self._steps, self._capacity = ReplayBuffer(size), int(size)
        self._strategy, self._compute_reward = check.one_of("The goal strategy", strategy, STRATEGIES), compute_reward
        self._share = check.number("replay_k", replay_k, 0) / (replay_k + 1)
        self._added = 0  # Steps are numbered as they come, and step n is in slot n % size.
        check_memory(16 * self._capacity, f"A replay buffer of {self._capacity:,} steps")
        self._episodes = np.zeros((self._capacity, 2), np.int64)  # by slot: the first and last steps of its episode
        self._infos: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._steps)

    def add_episode(self, steps: Sequence[Step]) -> None:
        episode = self._added, self._added + len(steps) - 1
        for step in steps:
            self._steps.add(*step[:-1])
            slot, self._added = self._added % self._capacity, self._added + 1
            self._episodes[slot] = episode
            self._store_info(slot, step.info)

    def _store_info(self, slot: int, info: Mapping[str, Any]) -> None:
        for name, value in info.items():
            if name not in self._infos and isinstance(value, int | float | list | tuple | np.generic | np.ndarray):
                example = _numbers(value)
                if example is not None:
                    self._infos[name] = np.zeros((self._capacity, *example.shape), np.float32)
        for name, column in self._infos.items():
            value = _numbers(info.get(name, 0))
            column[slot] = value if value is not None and value.shape == column.shape[1:] else 0

    def sample(self, batch_size: int, latest: int | None = None) -> tuple:
        """As `ReplayBuffer.sample`, or from only so many of the `latest` steps. No relabelled step is done."""
        self._steps.refuse_if_empty()
        oldest, newest = self._added - len(self), self._added - 1
        numbers = np.random.randint(max(oldest, self._added - (latest or len(self))), self._added, batch_size)
        slots, relabelled = numbers % self._capacity, np.random.random(batch_size) < self._share
        before, actions, _, after, dones = self._steps.read(slots)
        first, last = self._episodes[slots[relabelled]].T
        sources = choose_goal_steps(
            self._strategy, numbers[relabelled], (np.maximum(first, oldest), last), (oldest, newest)
        )
        goals = self._steps.read_next(sources % self._capacity, "achieved_goal")
        before["desired_goal"][relabelled] = after["desired_goal"][relabelled] = goals
        infos = {name: column[slots] for name, column in self._infos.items()}
        rewards = self._compute_reward(after["achieved_goal"], before["desired_goal"], infos)
        return before, actions, np.asarray(rewards, np.float32), after, np.where(relabelled, 0, dones)

    def state_dict(self) -> dict[str, Any]:
        by_slot = {"episodes": self._episodes, "infos": self._infos}
        filled = map_nest(lambda column: column[: len(self)].copy(), by_slot)
        return {"steps": self._steps.state_dict(), "added": self._added, **filled}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        def padded(rows: np.ndarray) -> np.ndarray:
            column = np.zeros((self._capacity, *rows.shape[1:]), rows.dtype)
            column[: len(rows)] = rows
            return column

        self._steps.load_state_dict(state["steps"])
        self._added = state["added"]
        self._episodes, self._infos = map_nest(padded, (state["episodes"], state["infos"]))


def _numbers(value: object) -> np.ndarray | None:
    try:
        array = np.asarray(value)
    except ValueError:  # Its rows are of unequal lengths.
        return None
    return array if array.dtype.kind in "buif" else None


class GoalLayout(Protocol):
    """Turns vectors into a goal task's dictionaries, and back."""

    def split(self, vectors: np.ndarray, /) -> dict[str, np.ndarray]: ...

    def join(self, parts: dict[str, np.ndarray], /) -> np.ndarray: ...


class HindsightCopies:
    """Wraps a replay buffer, to which it gives each step of an episode and then so many relabelled `copies`.

    Goals are taken from after the chosen steps. Without `use_last_observation` they are taken from before, so an
    episode's last observation is never one. `compute_reward` is given one step at a time, with its own info.
    """

    def __init__(
        self,
        replay_buffer: ReplayBuffer,
        strategy: str,
        copies: int,
        layout: GoalLayout,
        compute_reward: ComputeReward,
        use_last_observation: bool = True,
    ) -> None:
        self.replay_buffer, self._layout, self._compute_reward = replay_buffer, layout, compute_reward
        self._strategy, self._copies = check.one_of("The goal strategy", strategy, STRATEGIES), copies
        self._from_after = check.switch("use_last_observation", use_last_observation)
        self.episode_transitions: list[Step] = []

    def add(
        self,
        obs_t: ArrayLike,
        action: ArrayLike,
        reward: float,
        obs_tp1: ArrayLike,
        done: float,
        info: Mapping[str, Any] | None = None,
    ) -> None:
        step = Step(np.array(obs_t), np.array(action), reward, np.array(obs_tp1), done, dict(info or {}))
        self.episode_transitions.append(step)
        # A step that is bootstrapped through a time limit is not done, but its episode is.
        if done or step.info.get("TimeLimit.truncated"):
            self.end_episode()

    def end_episode(self) -> None:
        """Store the steps that are waiting."""
        steps, self.episode_transitions = self.episode_transitions, []
        if not steps:
            return
        before, after = np.array([step.before for step in steps]), np.array([step.after for step in steps])
        without_future = self._strategy == "future" and not self._from_after
        rows = np.repeat(np.arange(len(steps) - without_future), self._copies)
        goals = self._goals(rows, after if self._from_after else before)
        relabelled = [self._layout.split(each[rows]) | {"desired_goal": goals} for each in (before, after)]
        achieved, (before, after) = relabelled[1]["achieved_goal"], map(self._layout.join, relabelled)
        for row, step in enumerate(steps):
            self.replay_buffer.add(*step[:-1])
            for copy in range(row * self._copies, min((row + 1) * self._copies, len(rows))):
                reward = np.asarray(self._compute_reward(achieved[copy], goals[copy], step.info), float).item()
                self.replay_buffer.add(before[copy], step.action, reward, after[copy], False)

    def _goals(self, rows: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """The episode's steps are numbered from 0, and those in the buffer below that."""
        last, stored = len(observations) - 1, len(self.replay_buffer)
        sources = choose_goal_steps(self._strategy, rows + (not self._from_after), (0, last), (-stored, last))
        chosen, earlier = observations[np.maximum(sources, 0)], sources < 0
        if earlier.any():
            chosen[earlier] = self.replay_buffer.read(sources[earlier] + stored)[3 if self._from_after else 0]
        return self._layout.split(chosen)["achieved_goal"]

    def __len__(self) -> int:
        return len(self.replay_buffer)

    def state_dict(self) -> dict[str, Any]:
        return {"stored": self.replay_buffer.state_dict(), "waiting": list(map(tuple, self.episode_transitions))}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.replay_buffer.load_state_dict(state["stored"])
        self.episode_transitions = [Step(*step) for step in state["waiting"]]
