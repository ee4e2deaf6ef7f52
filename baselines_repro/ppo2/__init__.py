"""Baselines' PPO2."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baselines_repro.ppo2.ppo2 import learn

__all__ = ["learn"]


def __getattr__(name: str) -> Any:
    if name != "learn":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from baselines_repro.ppo2.ppo2 import learn  # Late, because it imports TensorFlow.

    return learn
