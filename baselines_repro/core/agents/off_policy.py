"""What the agents that learn from replay share. For the loop, an update is as a rule one step of one environment."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.envs.vector.base import VecEnv, VecStep, vec_layers
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.envs.vector.observers import VecObserver
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.episode_stats import RECENT_EPISODES
from baselines_repro.core.launch import launched_size
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.settings import BaseConfig, setting
from baselines_repro.core.training import finite
from baselines_repro.core.training.loop import Agent, Hook, Loop


@dataclass(frozen=True, kw_only=True)
class Config(BaseConfig):
    buffer_size: int = setting(check.count, "The replay buffer keeps this many of the latest steps.")
    batch_size: int = setting(check.count, "Each training step draws this many steps from the replay buffer.")
    learning_starts: float = setting(check.nonnegative, "Training begins after this many steps.", 0)
    train_freq: int = setting(check.count, "The agent trains once in every so many steps.")
    bootstrap_time_limits: bool = setting(
        check.switch, "Value an episode that a time limit cuts short by its last observation, not at zero.", False
    )
    compile_updates: bool | None = setting(
        check.optional(check.switch), "Compile the updates. None compiles them if that saves time.", None
    )


class Memory:
    """A replay buffer as an agent uses it. If there is a `normalizer`, the buffer stores unnormalised steps."""

    normalizer: VecNormalize | None = None

    def __init__(self, buffer: Any) -> None:
        self.buffer = buffer

    def add(
        self, before: Nest, action: ArrayLike, reward: float, after: Nest, done: float, info: dict[str, Any]
    ) -> None:
        self.buffer.add(before, action, reward, after, done)

    def can_sample(self, batch_size: int) -> bool:
        return len(self.buffer) >= batch_size

    def sample(self, batch_size: int, **settings: float) -> tuple:
        return self.buffer.sample(batch_size, **settings)


def row_of(batch: Nest, index: int = 0) -> Nest:
    """A copy of one row, in no more precision than a network takes."""

    if type(batch) is np.ndarray and batch.ndim > 1:
        return batch[index].astype(np.float32 if batch.dtype.char == "d" else batch.dtype)

    def copied(part: ArrayLike) -> np.ndarray:
        row = np.asarray(part)[index]
        return np.array(row, np.float32 if row.dtype == float else None)

    return map_nest(copied, batch)


def _keeps_final_observations(env: VecEnv) -> bool:
    """A user's own vector wrapper would pass on those of the layer below it, unprocessed."""
    return all("final_observations" in dir(layer) or isinstance(layer, VecObserver) for layer in vec_layers(env))


class ReplayAgent(Agent, ABC):
    """Stores every step. A subclass chooses the actions, and learns in `update`."""

    reward_scale = 1.0  # of what is stored

    def __init__(self, env: VecEnv, memory: Memory, bootstrap_time_limits: bool, steps_before: int = 0) -> None:
        self.ranks, self.memory = Ranks(), memory
        self._source = memory.normalizer.venv if memory.normalizer else env
        self._has_finals, self._bootstrap = _keeps_final_observations(self._source), bootstrap_time_limits
        if bootstrap_time_limits and not self._has_finals:
            raise UsageError("bootstrap_time_limits needs the final observations of DummyVecEnv or SubprocVecEnv.")
        self.steps, self.training_steps = steps_before, 0
        self.episode_rewards = [0.0]  # The last is of the episode under way.
        self.episode_successes: list[float] = []
        # The latest step, as it was stored.
        self.before: Any = None
        self.after: Any = None
        self.action: Any = None
        self.reward, self.done = 0.0, False
        self.info: dict[str, Any] = {}

    @abstractmethod
    def choose(self, observations: Nest) -> tuple[Any, np.ndarray]:
        """The action to store, and a batch of one for the environment."""

    @abstractmethod
    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]: ...

    @property
    @abstractmethod
    def is_due(self) -> bool:
        """Whether the step just taken is one after which it trains."""

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        normalizer = self.memory.normalizer
        self.before = row_of(normalizer.old_obs if normalizer else observations)
        self.action, actions = self.choose(observations)
        return actions

    def _store(self, step: VecStep, index: int) -> None:
        """One environment's part of the step, which followed `before` and `action`."""
        observations, rewards, dones, infos = step
        if normalizer := self.memory.normalizer:
            observations, rewards = normalizer.old_obs, normalizer.old_rews
        self.reward, self.done, self.info = float(rewards[index]), bool(dones[index]), infos[index]
        if self.done and self._has_finals:
            self.after = row_of(map_nest(lambda part: np.asarray(part)[None], self._source.final_observations[index]))
            finite.check_step(self.steps + 1, self.after)
        else:
            self.after = row_of(observations, index)
        is_over = self.done and not (self._bootstrap and self._source.truncated[index])
        self.memory.add(
            self.before, self.action, self.reward * self.reward_scale, self.after, float(is_over), self.info
        )

    def observe(self, step: VecStep) -> None:
        self._store(step, 0)
        self.steps += 1
        self.episode_rewards[-1] += self.reward
        if self.done:
            self.episode_rewards.append(0.0)
            if self.info.get("is_success") is not None:
                self.episode_successes.append(float(self.info["is_success"]))

    @property
    def episodes(self) -> int:
        """How many have ended."""
        return len(self.episode_rewards) - 1

    @property
    def recent_return(self) -> float:
        """The mean of the latest episodes, rounded as the originals log and compare it."""
        recent = self.episode_rewards[-RECENT_EPISODES - 1 : -1]
        return round(float(np.mean(recent)), 1) if recent else -np.inf

    def log_returns(self) -> None:
        logger.logkv("mean 100 episode reward", self.recent_return)
        if self.episode_successes:
            logger.logkv("success rate", np.mean(self.episode_successes[-RECENT_EPISODES:]))

    def abandon_episodes(self) -> None:
        self.episode_rewards[-1] = 0.0

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "done": self.done,
            "episode_rewards": np.array(self.episode_rewards),
            "episode_successes": np.array(self.episode_successes),
            "replay": self.memory.buffer.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps, self.done = state["steps"], state["done"]
        self.episode_rewards[:] = state["episode_rewards"].tolist()
        self.episode_successes[:] = state["episode_successes"].tolist()
        self.memory.buffer.load_state_dict(state["replay"])


class EveryEpisodes(Hook):
    """Calls a function when the episodes that have ended, plus `offset`, come to a multiple of `interval`."""

    def __init__(self, agent: ReplayAgent, interval: int, function: Callable[[Loop], object], offset: int = 0) -> None:
        self._agent, self._interval, self._function, self._offset = agent, interval, function, offset

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if self._agent.done and (self._agent.episodes + self._offset) % self._interval == 0:
            self._function(loop)


def announce(method: str, ranks: Ranks | None = None) -> None:
    """`ranks` are those that train together, if any do."""
    if launched_size() > 1 and (ranks is None or ranks.size == 1):
        logger.info("This algorithm shares nothing between ranks, so each trains a model of its own.")
    logger.info(f"Training steps are {method}.")
