"""Stable Baselines' DDPG, its policies and its noise."""

from baselines_repro.stable_api.common.noise import (
    AdaptiveParamNoiseSpec,
    NormalActionNoise,
    OrnsteinUhlenbeckActionNoise,
)
from baselines_repro.stable_api.ddpg.ddpg import DDPG
from baselines_repro.stable_api.ddpg.policies import CnnPolicy, LnCnnPolicy, LnMlpPolicy, MlpPolicy

__all__ = [
    "DDPG",
    "AdaptiveParamNoiseSpec",
    "CnnPolicy",
    "LnCnnPolicy",
    "LnMlpPolicy",
    "MlpPolicy",
    "NormalActionNoise",
    "OrnsteinUhlenbeckActionNoise",
]
