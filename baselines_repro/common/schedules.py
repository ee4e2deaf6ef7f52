"""Values that go by the number of the step."""

from baselines_repro.core.schedules import ConstantSchedule, LinearSchedule, PiecewiseSchedule, linear_interpolation
from baselines_repro.core.schedules import StepSchedule as Schedule

__all__ = ["ConstantSchedule", "LinearSchedule", "PiecewiseSchedule", "Schedule", "linear_interpolation"]
