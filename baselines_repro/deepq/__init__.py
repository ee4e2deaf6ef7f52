"""Baselines' DQN, in its last form and in the earlier one that most scripts use."""

from gymnasium import Env

from baselines_repro.common.atari_wrappers import wrap_deepmind
from baselines_repro.common.schedules import LinearSchedule
from baselines_repro.deepq import models
from baselines_repro.deepq.act_wrapper import ActWrapper, load, load_act
from baselines_repro.deepq.build_graph import build_act, build_train
from baselines_repro.deepq.deepq import learn
from baselines_repro.deepq.replay_buffer import PrioritizedReplayBuffer, ReplayBuffer
from baselines_repro.deepq.utils import BatchInput, ObservationInput

__all__ = [
    "ActWrapper",
    "BatchInput",
    "LinearSchedule",
    "ObservationInput",
    "PrioritizedReplayBuffer",
    "ReplayBuffer",
    "build_act",
    "build_train",
    "learn",
    "load",
    "load_act",
    "models",
    "wrap_atari_dqn",
]


def wrap_atari_dqn(env: Env) -> Env:
    return wrap_deepmind(env, frame_stack=True, scale=False)
