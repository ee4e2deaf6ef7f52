"""The settings that PPO2, A2C and ACKTR have beyond the originals'. Every interface takes them from this one list."""

import dataclasses
import inspect
from collections.abc import Callable, MutableMapping
from typing import Any, TypeVar

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError

_Function = TypeVar("_Function", bound=Callable[..., Any])
# A setting -> the one without which it would do nothing.
_NEEDS = {
    **dict.fromkeys(("clip_value_targets", "freeze_values_after"), "normalize_values"),
    **dict.fromkeys(
        ("virtual_goal_beta", "min_segment_steps", "min_segment_speed", "keep_log_probabilities"), "num_virtual_goals"
    ),
}
# A whole number -> its least, and any most.
_COUNTS = {"update_period": (1,), "warm_up_steps": (0,), "num_virtual_goals": (0, 4096), "min_segment_steps": (1,)}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Extras:
    normalize_values: bool = False  # whether the critic's output is in units of its targets' deviation
    clip_value_targets: float | None = None  # how many of those deviations a target may be from their mean
    freeze_values_after: int | None = None  # steps of each rank, after which those statistics stay as they are
    update_period: int = 1  # updates between refreshes of the weights that act
    warm_up_steps: int = 0  # of each rank, which only the normalisers learn from
    num_virtual_goals: int = 0  # drawn from each rollout, for hindsight
    virtual_goal_beta: float = 0.0  # step j of a rollout is drawn in proportion to exp(beta * j)
    min_segment_steps: int = 2  # on the way to a virtual goal
    min_segment_speed: float = 0.0  # how far the achieved goal must move in a step, on average
    keep_log_probabilities: bool = False  # whether PPO's ratio is to the policy as it acted, for the real goal

    def __post_init__(self) -> None:
        for name in ("normalize_values", "keep_log_probabilities"):
            check.switch(name, getattr(self, name))
        for name, bounds in _COUNTS.items():
            object.__setattr__(self, name, check.count(name, getattr(self, name), *bounds))
        if self.freeze_values_after is not None:
            check.count("freeze_values_after", self.freeze_values_after, least=0)
        check.limit("clip_value_targets", self.clip_value_targets)
        check.number("virtual_goal_beta", self.virtual_goal_beta, -1e6, 1e6)
        check.number("min_segment_speed", self.min_segment_speed, 0)
        for name in self.chosen:
            if name in _NEEDS and not getattr(self, _NEEDS[name]):
                raise UsageError(f"{name} has an effect only with {_NEEDS[name]}. Set that too, or leave {name} out.")

    @classmethod
    def take(cls, keywords: MutableMapping[str, Any]) -> "Extras":
        """Remove ours from among other keyword arguments."""
        return cls(**{name: keywords.pop(name) for name in NAMES if name in keywords})

    @property
    def chosen(self) -> list[str]:
        """The names of those that are not at their defaults."""
        return [field.name for field in dataclasses.fields(self) if getattr(self, field.name) != field.default]

    def refuse(self, obstacle: str, only: str | None = None) -> None:
        """For code of the user's that stands where these, or `only` one of them, would take effect."""
        if blocked := [name for name in self.chosen if only in (None, name)]:
            raise UsageError(f"{blocked[0]} cannot work through {obstacle}. Leave one of them out.")


NAMES = tuple(field.name for field in dataclasses.fields(Extras))


def with_extras(function: _Function) -> _Function:
    """Show the settings in the signature of a function that takes them as `**keywords`, for `help` and for `run`."""
    signature = inspect.signature(function)
    *named, keywords = signature.parameters.values()
    parameters = [*named, *inspect.signature(Extras).parameters.values(), keywords]
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return function
