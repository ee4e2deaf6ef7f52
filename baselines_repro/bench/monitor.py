"""Recording episodes."""

from baselines_repro.core.envs.wrappers.monitor import Monitor, ResultsWriter

__all__ = ["Monitor", "ResultsWriter"]
