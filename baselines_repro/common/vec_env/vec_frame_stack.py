"""Baselines' path to VecFrameStack."""

from baselines_repro.core.envs.vector.observations import VecFrameStack

__all__ = ["VecFrameStack"]
