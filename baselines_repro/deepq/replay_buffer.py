"""Baselines' path to the replay buffers."""

from baselines_repro.core.experience.replay import PrioritizedReplayBuffer, ReplayBuffer

__all__ = ["PrioritizedReplayBuffer", "ReplayBuffer"]
