"""Hooks that every algorithm can use."""

import builtins
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from baselines_repro.core import logger
from baselines_repro.core.training.loop import Hook, Loop

# What callbacks read from the `globals()` of the originals' learners.
CALLBACK_GLOBALS: Mapping[str, Any] = {"__builtins__": vars(builtins), "logger": logger, "np": np}


class Every(Hook):
    """Calls a function after the first update and after every `interval`-th, which is when the originals log."""

    def __init__(self, interval: int, function: Callable[[Loop, Mapping[str, float]], object]) -> None:
        self._interval, self._function = interval, function

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if loop.updates == 1 or loop.updates % self._interval == 0:
            self._function(loop, stats)


class SaveWith(Hook):
    """For a model that trains through another, so that hooks save the outer one."""

    def __init__(self, save: Callable[..., object]) -> None:
        self._save = save

    def on_start(self, loop: Loop) -> None:
        loop.save_policy = self._save


class AnnouncePlan(Hook):
    """Says what the budget comes to, since it is given per rank, and how it will be run."""

    def __init__(self, method: str) -> None:
        self._method = method

    def on_start(self, loop: Loop) -> None:
        ranks, envs, steps = loop.agent.ranks.size, loop.env_runner.env.num_envs, loop.agent.steps_per_update
        batch = loop.batch_size * ranks
        logger.info(
            f"Training for {batch * loop.total_updates} steps in total: {loop.total_updates} updates, each on an "
            f"effective batch of {batch} ({ranks} ranks x {envs} environments x {steps} steps)."
        )
        logger.info(self._method)
