"""Noise for the `action_noise` of SAC, DDPG and TD3, and for DDPG's `param_noise`."""

from baselines_repro.core.acting.noise import (
    ActionNoise,
    AdaptiveParamNoiseSpec,
    NormalActionNoise,
    OrnsteinUhlenbeckActionNoise,
)

__all__ = ["ActionNoise", "AdaptiveParamNoiseSpec", "NormalActionNoise", "OrnsteinUhlenbeckActionNoise"]
