"""Settings that change over a run. A schedule maps the share of the run that remains, from 1 to 0, to a value."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from baselines_repro.core.errors import UsageError, suggestion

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


class StepSchedule:
    """The originals' other kind of schedule, which goes by the number of the step."""

    def value(self, t: float) -> float:
        raise NotImplementedError


class ConstantSchedule(StepSchedule):
    def __init__(self, value: float) -> None:
        self._value = value

    def value(self, t: float) -> float:
        return self._value


def linear_interpolation(l: float, r: float, alpha: float) -> float:  # noqa: E741
    return l + alpha * (r - l)


class LinearSchedule(StepSchedule):
    """Moves from `initial_p` to `final_p` in `schedule_timesteps` steps, and stays there."""

    def __init__(self, schedule_timesteps: float, final_p: float, initial_p: float = 1.0) -> None:
        self.schedule_timesteps, self.final_p, self.initial_p = schedule_timesteps, final_p, initial_p

    def value(self, t: float) -> float:
        share = min(t / self.schedule_timesteps, 1.0) if self.schedule_timesteps else 1.0
        return linear_interpolation(self.initial_p, self.final_p, share)


class PiecewiseSchedule(StepSchedule):
    """Passes through `endpoints`, which are (step, value), and is `outside_value` before them and from the last on."""

    def __init__(
        self,
        endpoints: Sequence[tuple[float, float]],
        interpolation: Callable[[float, float, float], float] = linear_interpolation,
        outside_value: float | None = None,
    ) -> None:
        self._pieces = list(itertools.pairwise(endpoints))
        if any(start > end for (start, _), (end, _) in self._pieces):
            raise UsageError(f"A schedule's endpoints must be in the order of their steps, not {list(endpoints)}.")
        self._interpolation, self._outside_value = interpolation, outside_value

    def value(self, t: float) -> float:
        for (start, first), (end, last) in self._pieces:
            if start <= t < end:
                return self._interpolation(first, last, (t - start) / (end - start))
        if self._outside_value is None:
            raise UsageError(f"Step {t} is outside the schedule's endpoints. Give it an outside_value.")
        return self._outside_value


def constant(p: float) -> float:
    return 1.0


def linear(p: float) -> float:
    return 1.0 - p


def middle_drop(p: float) -> float:
    return 1.0 - p if p <= 0.25 else 0.075


def double_linear_con(p: float) -> float:
    return max(1.0 - 2 * p, 0.125)


def double_middle_drop(p: float) -> float:
    return middle_drop(p) if p <= 0.75 else 0.125


# A2C's schedules. Each maps the share of the run that is done to a factor.
SHAPES = {shape.__name__: shape for shape in (constant, linear, middle_drop, double_linear_con, double_middle_drop)}


class Scheduler:
    """`v` times a shape, over `nvalues` steps. If `v` is a function of the share that remains, it needs no shape."""

    def __init__(self, v: Schedule, nvalues: float, schedule: str | Callable[[float], float]) -> None:
        if not callable(schedule) and str(schedule).lower() not in SHAPES:
            raise UsageError(f"There is no schedule called {schedule!r}. {suggestion(str(schedule), SHAPES)}")
        self.n, self.v, self.nvalues = 0, v, nvalues
        self.schedule = schedule if callable(schedule) else SHAPES[schedule.lower()]
        if callable(v) and self.schedule not in (constant, linear):
            raise UsageError("The learning rate is a schedule already. Give a number, or leave the other schedule out.")

    def value(self, steps: int = 1) -> float:
        """Count so many steps, and give the value at the last of them."""
        self.n += steps
        return self.value_steps(self.n - 1)

    def value_steps(self, steps: float) -> float:
        done = min(steps / self.nvalues, 1.0) if self.nvalues else 0.0
        return float(self.v(1.0 - done) if callable(self.v) else self.v * self.schedule(done))
