"""Recording episodes."""

from baselines_repro.core.envs.wrappers.monitor import Monitor

__all__ = ["Monitor"]
