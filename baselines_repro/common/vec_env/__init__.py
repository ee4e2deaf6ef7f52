"""Batches of environments, and wrappers around them."""

from baselines_repro.core.envs.vector.base import (
    AlreadySteppingError,
    NotSteppingError,
    VecEnv,
    VecEnvObservationWrapper,
    VecEnvWrapper,
)
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.envs.vector.observations import VecExtractDictObs, VecFrameStack
from baselines_repro.core.envs.vector.observers import VecMonitor, VecVideoRecorder
from baselines_repro.core.envs.vector.workers import CloudpickleWrapper, ShmemVecEnv, SubprocVecEnv

__all__ = [
    "AlreadySteppingError",
    "CloudpickleWrapper",
    "DummyVecEnv",
    "NotSteppingError",
    "ShmemVecEnv",
    "SubprocVecEnv",
    "VecEnv",
    "VecEnvObservationWrapper",
    "VecEnvWrapper",
    "VecExtractDictObs",
    "VecFrameStack",
    "VecMonitor",
    "VecNormalize",
    "VecVideoRecorder",
]
