"""Baselines' path to the running statistics that all ranks share."""

from baselines_repro.core.runtime.running_sums import RunningMeanStd

__all__ = ["RunningMeanStd"]
