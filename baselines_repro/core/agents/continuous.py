"""What SAC, DDPG and TD3 share: actions from -1 to 1, and a round of training steps after every so many steps."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Box
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.acting.noise import ActionNoise, with_noise
from baselines_repro.core.agents import off_policy
from baselines_repro.core.agents.off_policy import Memory, ReplayAgent
from baselines_repro.core.envs.vector.base import VecEnv, VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.settings import setting
from baselines_repro.core.spaces import as_gymnasium


@dataclass(frozen=True, kw_only=True)
class Config(off_policy.Config):
    learning_starts: int = setting(check.at_least(0), "Training waits for this many steps of random actions.", 0)
    gradient_steps: int = setting(check.at_least(0), "Each round of training has this many training steps.")
    random_exploration: float = setting(check.share, "This is the chance that an action is uniformly random.", 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size > self.buffer_size:
            raise UsageError(f"buffer_size={self.buffer_size} never holds a batch of {self.batch_size}. Raise it.")

    def training_steps(self, steps: int, steps_before: int) -> float:
        """About how many training steps there are in so many more steps of the environment."""
        return min(steps, steps + steps_before - self.learning_starts) / self.train_freq * self.gradient_steps


def action_box(env: VecEnv) -> Box:
    """The action space, which `check_env` has found to be a Box."""
    return cast(Box, as_gymnasium(env.action_space))


def means(each: list[dict[str, float]]) -> dict[str, float]:
    """Of each statistic, over the training steps that have it."""
    names = dict.fromkeys(name for stats in each for name in stats)
    return {name: fmean(stats[name] for stats in each if name in stats) for name in names}


class Agent(ReplayAgent):
    """Its actions are stored from -1 to 1, and stretched over the task's Box."""

    def __init__(
        self,
        config: Config,
        env: VecEnv,
        memory: Memory,
        generator: np.random.Generator,
        action_noise: ActionNoise | None,
        steps_before: int,
    ) -> None:
        super().__init__(env, memory, config.bootstrap_time_limits, steps_before)
        self.config, self._generator, self._first_step = config, generator, steps_before
        self._noise: Any = action_noise  # A user's own may have only some of the attributes.
        self._squashed = Squashed(action_box(env))
        self._shape = _, width = env.num_envs, self._squashed.space.low.size
        mean = getattr(action_noise, "_mu", 0)
        if np.size(mean) not in (1, width) and np.shape(mean) != self._shape:
            raise UsageError(f"action_noise has {np.size(mean)} dimensions, but the actions have {width}.")
        self.actions = np.zeros(self._shape, np.float32)  # the latest of each environment
        self.learning_rate: float | None = None
        self.stats: dict[str, float] = {}  # the means of the last round of training
        self.feed: Mapping[Tensor, Any] = {}  # of the last training step, for summaries

    @abstractmethod
    def plan(self, steps: int) -> str:
        """Choose whether to compile the training in so many steps, and say which way was chosen."""

    @abstractmethod
    def _draw(self, observations: Nest) -> np.ndarray:
        """The policy's actions, before any action noise."""

    @abstractmethod
    def _train_round(self, remaining: float) -> list[dict[str, float]]:
        """Take the training steps, and return the statistics of each."""

    def _restart_noise(self) -> None:
        if self._noise is not None:
            self._noise.reset()

    def choose(self, observations: Nest) -> tuple[np.ndarray, np.ndarray]:
        chance = self.config.random_exploration
        if self.steps == self._first_step:
            self._restart_noise()
        if self.steps < self.config.learning_starts or (chance and self._generator.random() < chance):
            self.actions = self._generator.uniform(-1, 1, self._shape).astype(np.float32)
        else:
            self.actions = self._explore(observations)
        return self.actions[0], self._squashed.stretch(self.actions)

    def _explore(self, observations: Nest) -> np.ndarray:
        return with_noise(np.asarray(self._draw(observations)).reshape(self._shape), self._noise)

    def observe(self, step: VecStep) -> None:
        super().observe(step)
        if self.done and len(self.actions) == 1:
            self._restart_noise()

    @property
    def step(self) -> int:
        """The number of the step just taken, counting from 0 in this run."""
        return self.steps - self._first_step - 1

    @property
    def is_due(self) -> bool:
        return self.steps % self.config.train_freq == 0

    def _can_sample(self) -> bool:
        return self.memory.can_sample(self.config.batch_size)

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        config = self.config
        if not (self.is_due and config.gradient_steps and self.steps >= config.learning_starts and self._can_sample()):
            return {}
        each = self._train_round(remaining)
        self.training_steps += len(each)
        self.stats = each[0] if len(each) == 1 else means(each)
        return self.stats

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            "generator": self._generator.bit_generator.state,
            "action_noise": getattr(self._noise, "noise_prev", None),
            "training_steps": self.training_steps,
            "stats": self.stats,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._generator.bit_generator.state = state["generator"]
        self.training_steps, self.stats = state["training_steps"], state["stats"]
        if state["action_noise"] is not None:
            self._noise.noise_prev = state["action_noise"]
