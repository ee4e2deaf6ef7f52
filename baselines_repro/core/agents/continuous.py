"""What SAC, DDPG and TD3 share: actions from -1 to 1, and a bout of training after every so many steps."""

from abc import abstractmethod
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.acting.noise import with_noise
from baselines_repro.core.agents.off_policy import Memory, ReplayAgent
from baselines_repro.core.envs.vector.base import VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_gymnasium


@dataclass(frozen=True, kw_only=True)
class Config:
    buffer_size: int
    batch_size: int
    train_freq: int  # steps between bouts of training
    gradient_steps: int  # in each bout
    learning_starts: int = 0  # steps with uniformly random actions, before any training
    random_exploration: float = 0.0  # the chance of a uniformly random action later on
    bootstrap_time_limits: bool = False  # whether an episode that is cut short is worth its next value, or nothing
    compile_updates: bool | None = None  # None to compile when that pays

    def __post_init__(self) -> None:
        self._count("buffer_size", "batch_size", "train_freq")
        self._count("learning_starts", "gradient_steps", least=0)
        check.number("random_exploration", self.random_exploration, 0, 1)
        check.switch("bootstrap_time_limits", self.bootstrap_time_limits)
        if self.compile_updates is not None:
            check.switch("compile_updates", self.compile_updates)
        if self.batch_size > self.buffer_size:
            raise UsageError(f"buffer_size={self.buffer_size} never holds a batch of {self.batch_size}. Raise it.")

    def _count(self, *names: str, least: int = 1) -> None:
        for name in names:
            object.__setattr__(self, name, check.count(name, getattr(self, name), least))

    def training_steps(self, steps: int, steps_before: int) -> float:
        """About how many a run of so many more steps takes."""
        return min(steps, steps + steps_before - self.learning_starts) / self.train_freq * self.gradient_steps


class Agent(ReplayAgent):
    """Its actions are stored from -1 to 1, and stretched over the task's Box."""

    def __init__(
        self,
        config: Config,
        env: Any,
        memory: Memory,
        generator: np.random.Generator,
        action_noise: Any,
        steps_before: int,
    ) -> None:
        super().__init__(env, memory, config.bootstrap_time_limits, steps_before)
        self.config, self._generator, self._noise, self._first_step = config, generator, action_noise, steps_before
        self._squashed = Squashed(as_gymnasium(env.action_space))
        self._shape = _, width = env.num_envs, self._squashed.space.low.size
        mean = getattr(action_noise, "_mu", 0)
        if np.size(mean) not in (1, width) and np.shape(mean) != self._shape:
            raise UsageError(f"action_noise has {np.size(mean)} dimensions, but the actions have {width}.")
        self.actions = np.zeros(self._shape, np.float32)  # the latest of each environment
        self.learning_rate: float | None = None
        self.stats: dict[str, float] = {}  # the means of the last bout

    @abstractmethod
    def _draw(self, observations: Nest) -> np.ndarray:
        """The policy's actions, before any action noise."""

    @abstractmethod
    def _train_round(self, observations: Nest, remaining: float) -> list[dict[str, float]]:
        """Take the training steps, and return the statistics of each."""

    def _restart_noise(self) -> None:
        if self._noise is not None:
            self._noise.reset()

    def choose(self, observations: Nest) -> tuple[Any, np.ndarray]:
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
        train_round = self._train_round(observations, remaining)
        self.training_steps += len(train_round)
        names = dict.fromkeys(name for stats in train_round for name in stats)
        self.stats = (
            {name: fmean(own[name] for own in train_round if name in own) for name in names}
            if train_round[1:]
            else train_round[0]
        )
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
