"""Baselines' path to ShmemVecEnv."""

from baselines_repro.core.envs.vector.workers import ShmemVecEnv

__all__ = ["ShmemVecEnv"]
