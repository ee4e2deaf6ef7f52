"""Baselines' path to VecNormalize."""

from baselines_repro.core.envs.vector.normalize import VecNormalize

__all__ = ["VecNormalize"]
