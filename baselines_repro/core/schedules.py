"""Settings that change over a run. A schedule maps the share of the run that remains, from 1 to 0, to a value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Schedule = float | Callable[[float], float]


@dataclass(frozen=True)
class LinearDecay:
    """Falls from `initial` to zero. Unlike a lambda it can be written down, as `lin_3e-4`."""

    initial: float

    def __call__(self, remaining: float) -> float:
        return self.initial * remaining

    def __str__(self) -> str:
        return f"lin_{self.initial}"


@dataclass(frozen=True, eq=False)
class Tabulated:
    """A function of the user's as it is saved: by its values at even steps from 0 to 1, with straight lines between."""

    values: np.ndarray

    @classmethod
    def of(cls, function: Callable[[float], float]) -> "Tabulated":
        # A schedule never sees 0, so it need not be defined there.
        return cls(np.array([function(max(step / 1000, 1e-12)) for step in range(1001)], float))

    def __call__(self, remaining: float) -> float:
        return float(np.interp(remaining, np.linspace(0, 1, len(self.values)), self.values))


def value_at(schedule: Schedule, remaining: float) -> float:
    return float(schedule(remaining) if callable(schedule) else schedule)


def parse_schedule(value: object) -> object:
    """`"lin_3e-4"` as a schedule; anything else as it is."""
    if isinstance(value, str) and value.lower().startswith("lin_"):
        try:
            return LinearDecay(float(value[4:]))
        except ValueError:
            pass
    return value
