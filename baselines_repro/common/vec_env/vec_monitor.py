"""Baselines' path to VecMonitor."""

from baselines_repro.core.envs.vector.observers import VecMonitor

__all__ = ["VecMonitor"]
