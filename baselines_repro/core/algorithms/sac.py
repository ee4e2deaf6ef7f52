"""Soft actor-critic (Haarnoja et al. 2018): the settings and the agent. `sac_graph` has the losses."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.off_policy import Memory, ReplayAgent
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.choices import Squashed
from baselines_repro.core.nests import Nest
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.spaces import as_gymnasium


@dataclass(frozen=True, kw_only=True)
class Config:
    gamma: float  # discount
    learning_rate: Schedule
    buffer_size: int
    batch_size: int
    learning_starts: int  # steps with uniformly random actions, before any training
    train_freq: int  # steps between bouts of training
    gradient_steps: int  # in each bout
    tau: float  # how far the target moves towards its source
    target_update_interval: int  # steps between such moves
    random_exploration: float  # the chance of a uniformly random action later on
    bootstrap_time_limits: bool = False  # whether an episode that is cut short is worth its next value, or nothing
    compile_updates: bool | None = None  # None to compile when that pays

    def __post_init__(self) -> None:
        for name in ("buffer_size", "batch_size", "train_freq", "target_update_interval"):
            object.__setattr__(self, name, check.count(name, getattr(self, name)))
        for name in ("learning_starts", "gradient_steps"):
            object.__setattr__(self, name, check.count(name, getattr(self, name), least=0))
        for name in ("gamma", "tau", "random_exploration"):
            check.number(name, getattr(self, name), 0, 1)
        check.schedule("learning_rate", self.learning_rate)
        check.switch("bootstrap_time_limits", self.bootstrap_time_limits)
        if self.compile_updates is not None:
            check.switch("compile_updates", self.compile_updates)
        if self.batch_size > self.buffer_size:
            raise UsageError(f"buffer_size={self.buffer_size} never holds a batch of {self.batch_size}. Raise it.")


# (the step of this run, the learning rate, whether to move the target after, the next observations) -> statistics
Train = Callable[[int, float, bool, Nest], dict[str, float]]


class Agent(ReplayAgent):
    """`draw` gives the policy's actions, from -1 to 1, which is also how they are stored."""

    def __init__(
        self,
        config: Config,
        env: Any,
        memory: Memory,
        *,
        draw: Callable[[Nest], np.ndarray],
        train: Train,
        generator: np.random.Generator,
        action_noise: Any,
        model: Any,  # with `state_dict` and `load_state_dict`
        steps_before: int = 0,
    ) -> None:
        super().__init__(env, memory, config.bootstrap_time_limits, steps_before)
        self.config, self._draw, self._train, self._model = config, draw, train, model
        self._generator, self._noise, self._first_step = generator, action_noise, steps_before
        self._squashed = Squashed(as_gymnasium(env.action_space))
        self._width = self._squashed.space.low.size
        if (mean := getattr(action_noise, "_mu", None)) is not None and np.size(mean) not in (1, self._width):
            raise UsageError(f"action_noise has {np.size(mean)} dimensions, but the actions have {self._width}.")
        self.learning_rate: float | None = None
        self.stats: dict[str, float] = {}  # the means of the last bout

    def choose(self, observations: Nest) -> tuple[Any, np.ndarray]:
        chance = self.config.random_exploration
        if self._noise is not None and (self.done or self.steps == self._first_step):
            self._noise.reset()
        if self.steps < self.config.learning_starts or (chance and self._generator.random() < chance):
            actions = self._generator.uniform(-1, 1, (1, self._width)).astype(np.float32)
        else:
            actions = np.asarray(self._draw(observations)).reshape(1, self._width)
            if self._noise is not None:
                actions = np.clip(actions + np.ravel(self._noise()), -1, 1).astype(np.float32)
        return actions[0], self._squashed.stretch(actions)

    @property
    def step(self) -> int:
        """The number of the step just taken, counting from 0 in this run."""
        return self.steps - self._first_step - 1

    @property
    def is_due(self) -> bool:
        return self.steps % self.config.train_freq == 0

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        config = self.config
        ready = self.steps >= config.learning_starts and self.memory.can_sample(config.batch_size)
        if not (self.is_due and ready and config.gradient_steps):
            return {}
        self.learning_rate = rate = value_at(config.learning_rate, remaining)
        bout = [
            self._train(self.step, rate, (self.step + index) % config.target_update_interval == 0, observations)
            for index in range(config.gradient_steps)
        ]
        self.training_steps += len(bout)
        self.stats = {name: fmean(stats[name] for stats in bout) for name in bout[0]} if bout[1:] else bout[0]
        return self.stats

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            "model": self._model.state_dict(),
            "generator": self._generator.bit_generator.state,
            "action_noise": getattr(self._noise, "noise_prev", None),
            "training_steps": self.training_steps,
            "stats": self.stats,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._model.load_state_dict(state["model"])
        self._generator.bit_generator.state = state["generator"]
        self.training_steps, self.stats = state["training_steps"], state["stats"]
        if state["action_noise"] is not None:
            self._noise.noise_prev = state["action_noise"]
