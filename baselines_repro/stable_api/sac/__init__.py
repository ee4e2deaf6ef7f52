"""Stable Baselines' SAC and its policies."""

from baselines_repro.stable_api.sac.policies import CnnPolicy, LnCnnPolicy, LnMlpPolicy, MlpPolicy
from baselines_repro.stable_api.sac.sac import SAC

__all__ = ["SAC", "CnnPolicy", "LnCnnPolicy", "LnMlpPolicy", "MlpPolicy"]
