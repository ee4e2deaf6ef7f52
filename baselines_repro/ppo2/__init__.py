"""Baselines' PPO2."""

from typing import TYPE_CHECKING

from baselines_repro.core.lazy import lazy_exports

if TYPE_CHECKING:
    from baselines_repro.ppo2.ppo2 import learn

__all__ = ["learn"]

__getattr__ = lazy_exports(__name__, {"learn": ".ppo2"})
