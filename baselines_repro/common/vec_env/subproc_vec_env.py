"""Baselines' path to SubprocVecEnv."""

from baselines_repro.core.envs.vector.workers import SubprocVecEnv

__all__ = ["SubprocVecEnv"]
