"""Wrappers around one environment. Each answers in the interface, old or new, of what it wraps."""

from baselines_repro.core.envs.adapter import from_dm_control
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper, FlattenObservation, RewardScaler, TimeLimit

__all__ = ["ClipActionsWrapper", "FlattenObservation", "RewardScaler", "TimeLimit", "from_dm_control"]
