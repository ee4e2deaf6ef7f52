"""Baselines' path to explained_variance."""

from baselines_repro.core.experience.rollout import explained_variance

__all__ = ["explained_variance"]
