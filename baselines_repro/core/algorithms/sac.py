"""Soft actor-critic (Haarnoja et al. 2018): the settings and the agent. `sac_graph` has the losses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.agents import continuous
from baselines_repro.core.agents.off_policy import Memory
from baselines_repro.core.nests import Nest
from baselines_repro.core.schedules import Schedule, value_at


@dataclass(frozen=True, kw_only=True)
class Config(continuous.Config):
    gamma: float  # discount
    learning_rate: Schedule
    tau: float  # how far the target moves towards its source
    target_update_interval: int  # steps between such moves

    def __post_init__(self) -> None:
        super().__post_init__()
        self._count("target_update_interval")
        for name in ("gamma", "tau"):
            check.number(name, getattr(self, name), 0, 1)
        check.schedule("learning_rate", self.learning_rate)


# (the step of this run, the learning rate, whether to move the target after, the next observations) -> statistics
Train = Callable[[int, float, bool, Nest], dict[str, float]]


class Agent(continuous.Agent):
    """`draw` gives the policy's actions."""

    config: Config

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
        super().__init__(config, env, memory, generator, action_noise, steps_before)
        self._policy, self._train, self._model = draw, train, model

    def _draw(self, observations: Nest) -> np.ndarray:
        return self._policy(observations)

    def _train_round(self, observations: Nest, remaining: float) -> list[dict[str, float]]:
        config = self.config
        self.learning_rate = rate = value_at(config.learning_rate, remaining)
        return [
            self._train(self.step, rate, (self.step + index) % config.target_update_interval == 0, observations)
            for index in range(config.gradient_steps)
        ]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"model": self._model.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._model.load_state_dict(state["model"])
