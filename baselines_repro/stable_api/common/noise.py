"""Noise for SAC's `action_noise`."""

from baselines_repro.core.experience.noise import ActionNoise, NormalActionNoise, OrnsteinUhlenbeckActionNoise

__all__ = ["ActionNoise", "NormalActionNoise", "OrnsteinUhlenbeckActionNoise"]
