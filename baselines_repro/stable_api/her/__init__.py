"""Stable Baselines' HER, its replay wrapper and its environment wrapper."""

from baselines_repro.stable_api.her.her import HER
from baselines_repro.stable_api.her.replay_buffer import GoalSelectionStrategy, HindsightExperienceReplayWrapper
from baselines_repro.stable_api.her.utils import HERGoalEnvWrapper

__all__ = ["HER", "GoalSelectionStrategy", "HERGoalEnvWrapper", "HindsightExperienceReplayWrapper"]
