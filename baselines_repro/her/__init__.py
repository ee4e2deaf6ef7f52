"""Baselines' HER: DDPG with hindsight, for goal tasks."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baselines_repro.her.her import learn

__all__ = ["learn"]


def __getattr__(name: str) -> Any:
    if name != "learn":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from baselines_repro.her.her import learn  # Late, because it imports TensorFlow.

    return learn
