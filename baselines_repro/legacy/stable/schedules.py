"""Schedules by the step, by the share of the run that remains, and by the share that is done."""

from collections.abc import Callable

from baselines_repro.core import schedules
from baselines_repro.core import settings as check
from baselines_repro.legacy.stable.renaming import renamed
from baselines_repro.stable_api.common.aliases import alias

__all__ = [
    "SCHEDULES",
    "ConstantSchedule",
    "LinearSchedule",
    "PiecewiseSchedule",
    "Schedule",
    "Scheduler",
    "constant",
    "constfn",
    "double_linear_con",
    "double_middle_drop",
    "get_schedule_fn",
    "linear_interpolation",
    "linear_schedule",
    "middle_drop",
]

linear_interpolation = renamed(schedules.linear_interpolation, "left right")
SCHEDULES = {
    name: renamed(shape, "_" if name == "constant" else "progress") for name, shape in schedules.SHAPES.items()
}
constant, linear_schedule, middle_drop = SCHEDULES["constant"], SCHEDULES["linear"], SCHEDULES["middle_drop"]
double_linear_con, double_middle_drop = SCHEDULES["double_linear_con"], SCHEDULES["double_middle_drop"]


class Schedule(schedules.StepSchedule):
    value = renamed(schedules.StepSchedule.value, "self step")


class ConstantSchedule(Schedule, schedules.ConstantSchedule):
    value = renamed(schedules.ConstantSchedule.value, "self step")


class LinearSchedule(Schedule, schedules.LinearSchedule):
    value = renamed(schedules.LinearSchedule.value, "self step")


class PiecewiseSchedule(Schedule, schedules.PiecewiseSchedule):
    value = renamed(schedules.PiecewiseSchedule.value, "self step")


class Scheduler(schedules.Scheduler):
    __init__ = renamed(schedules.Scheduler.__init__, "self initial_value n_values")
    step, initial_value = alias("n"), alias("v")


def constfn(val: float) -> Callable[[float], float]:
    return lambda _: val


def get_schedule_fn(value_schedule: schedules.Schedule) -> Callable[[float], float]:
    """A function as it is, and a number as a function."""
    if callable(value_schedule):
        return value_schedule
    return constfn(float(check.number("A schedule that is not a function", value_schedule)))
