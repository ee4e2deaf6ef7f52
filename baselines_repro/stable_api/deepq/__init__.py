"""Stable Baselines' DQN and its policies."""

from baselines_repro.deepq import wrap_atari_dqn
from baselines_repro.stable_api.common.buffers import PrioritizedReplayBuffer, ReplayBuffer
from baselines_repro.stable_api.deepq.dqn import DQN
from baselines_repro.stable_api.deepq.policies import CnnPolicy, LnCnnPolicy, LnMlpPolicy, MlpPolicy

__all__ = [
    "DQN",
    "CnnPolicy",
    "LnCnnPolicy",
    "LnMlpPolicy",
    "MlpPolicy",
    "PrioritizedReplayBuffer",
    "ReplayBuffer",
    "wrap_atari_dqn",
]
