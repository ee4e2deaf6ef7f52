"""Stable Baselines 2's interface: write `baselines_repro.stable_api` where a script had `stable_baselines`."""

from typing import TYPE_CHECKING, Any

import baselines_repro

if TYPE_CHECKING:
    from baselines_repro.stable_api.ppo2 import PPO2

__all__ = ["PPO2"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(baselines_repro, name)
