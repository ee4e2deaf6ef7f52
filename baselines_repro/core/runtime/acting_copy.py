"""Weights for acting that lag the learner's."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from baselines_repro.core.runtime.weights import Weights


class ActingCopy:
    """It is put into the model's own variables only while it acts, so it suits any network.

    Whatever else looks at the model, to save or evaluate it, finds the learner.
    """

    def __init__(self, weights: Weights, period: int) -> None:
        self._weights, self._period = weights, period
        self._held: dict[str, np.ndarray] | None = None  # None while it is the same as the learner.
        self._age, self._is_in_place = 0, False

    def before_update(self) -> None:
        self._age = (self._age + 1) % self._period
        self._held = (self._held or self._weights.get()) if self._age else None

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        if self._held is None or self._is_in_place:
            yield
            return
        learners = self._weights.get()
        try:
            self._is_in_place = True
            self._weights.set_all(self._held)
            yield
        finally:
            self._weights.set_all(learners)
            self._is_in_place = False

    def state_dict(self) -> dict[str, Any]:
        return {"held": self._held, "age": self._age}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._held, self._age = state["held"], state["age"]
