"""Baselines' path to VecVideoRecorder."""

from baselines_repro.core.envs.vector.observers import VecVideoRecorder

__all__ = ["VecVideoRecorder"]
