"""Baselines' path to the base classes."""

from baselines_repro.core.envs.vector.base import (
    AlreadySteppingError,
    NotSteppingError,
    VecEnv,
    VecEnvObservationWrapper,
    VecEnvWrapper,
)
from baselines_repro.core.envs.vector.workers import CloudpickleWrapper
from baselines_repro.core.launch import clear_mpi_env_vars

__all__ = [
    "AlreadySteppingError",
    "CloudpickleWrapper",
    "NotSteppingError",
    "VecEnv",
    "VecEnvObservationWrapper",
    "VecEnvWrapper",
    "clear_mpi_env_vars",
]
