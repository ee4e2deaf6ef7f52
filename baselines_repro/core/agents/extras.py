"""The settings that PPO2, A2C and ACKTR have beyond the originals'. Every interface takes them from this one list."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, MutableMapping
from typing import Any, TypeVar

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.settings import BaseConfig, setting

_Function = TypeVar("_Function", bound=Callable[..., Any])
# A setting -> the one without which it would do nothing.
_NEEDS = {
    **dict.fromkeys(("clip_value_targets", "freeze_values_after"), "normalize_values"),
    **dict.fromkeys(
        ("virtual_goal_beta", "min_segment_steps", "min_segment_speed", "keep_log_probabilities"), "num_virtual_goals"
    ),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Extras(BaseConfig):
    normalize_values: bool = setting(check.switch, "Learn values in units of their targets' running deviation.", False)
    clip_value_targets: float | None = setting(
        check.limit, "How many deviations a normalised value's target may be from the mean.", None
    )
    freeze_values_after: int | None = setting(
        check.optional(check.at_least(0)), "Steps of each rank after which the values' statistics stay fixed.", None
    )
    update_period: int = setting(check.count, "Updates between refreshes of the lagging actor's weights.", 1)
    warm_up_steps: int = setting(check.at_least(0), "First steps of each rank that only the normalisers learn from.", 0)
    num_virtual_goals: int = setting(
        functools.partial(check.count, least=0, most=4096), "Goals that hindsight draws from each rollout.", 0
    )
    virtual_goal_beta: float = setting(
        functools.partial(check.number, least=-1e6, most=1e6),
        "Step j of a rollout becomes a virtual goal with a chance in proportion to exp(beta * j).",
        0.0,
    )
    min_segment_steps: int = setting(check.count, "The fewest steps on the way to a virtual goal.", 2)
    min_segment_speed: float = setting(
        check.nonnegative, "The least distance per step that the achieved goal must move in a segment.", 0.0
    )
    keep_log_probabilities: bool = setting(
        check.switch, "Take PPO's ratio for a virtual goal against the policy as it acted for the real goal.", False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.chosen:
            if name in _NEEDS and not getattr(self, _NEEDS[name]):
                raise UsageError(f"{name} has an effect only with {_NEEDS[name]}. Set that too, or leave {name} out.")

    @classmethod
    def take(cls, keywords: MutableMapping[str, Any]) -> "Extras":
        """Remove these settings from among other keyword arguments."""
        return cls(**{name: keywords.pop(name) for name in NAMES if name in keywords})

    @property
    def chosen(self) -> list[str]:
        """The names of the settings that are not at their defaults."""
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
