"""Stable Baselines' TD3, its policies and its noise."""

from baselines_repro.stable_api.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from baselines_repro.stable_api.td3.policies import CnnPolicy, LnCnnPolicy, LnMlpPolicy, MlpPolicy
from baselines_repro.stable_api.td3.td3 import TD3

__all__ = [
    "TD3",
    "CnnPolicy",
    "LnCnnPolicy",
    "LnMlpPolicy",
    "MlpPolicy",
    "NormalActionNoise",
    "OrnsteinUhlenbeckActionNoise",
]
