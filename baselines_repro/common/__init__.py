"""Baselines' helpers, at their old paths."""

from baselines_repro.core.experience.rollout import explained_variance
from baselines_repro.core.seeding import set_global_seeds

__all__ = ["explained_variance", "set_global_seeds"]
