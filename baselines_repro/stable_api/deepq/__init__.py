"""Stable Baselines' DQN and its policies."""

from baselines_repro.stable_api.deepq.dqn import DQN
from baselines_repro.stable_api.deepq.policies import CnnPolicy, LnCnnPolicy, LnMlpPolicy, MlpPolicy

__all__ = ["DQN", "CnnPolicy", "LnCnnPolicy", "LnMlpPolicy", "MlpPolicy"]
