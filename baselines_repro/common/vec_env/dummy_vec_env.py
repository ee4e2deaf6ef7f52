"""Baselines' path to DummyVecEnv."""

from baselines_repro.core.envs.vector.dummy import DummyVecEnv

__all__ = ["DummyVecEnv"]
