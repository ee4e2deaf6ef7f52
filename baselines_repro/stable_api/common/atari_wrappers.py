"""DeepMind's preprocessing of Atari games."""

from gymnasium import Env

from baselines_repro.core.envs.wrappers import atari
from baselines_repro.core.envs.wrappers.atari import (
    ClipRewardEnv,
    EpisodicLifeEnv,
    FireResetEnv,
    LazyFrames,
    MaxAndSkipEnv,
    NoopResetEnv,
    ScaledFloatFrame,
    WarpFrame,
    make_atari,
    wrap_deepmind,
)

__all__ = [
    "ClipRewardEnv",
    "EpisodicLifeEnv",
    "FireResetEnv",
    "FrameStack",
    "LazyFrames",
    "MaxAndSkipEnv",
    "NoopResetEnv",
    "ScaledFloatFrame",
    "WarpFrame",
    "make_atari",
    "wrap_deepmind",
]


def FrameStack(env: Env, n_frames: int) -> atari.FrameStack:
    return atari.FrameStack(env, n_frames)
