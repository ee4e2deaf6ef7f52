"""DeepMind's preprocessing of Atari games."""

from typing import Any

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


def FrameStack(env: Any, n_frames: int) -> atari.FrameStack:
    return atari.FrameStack(env, n_frames)
