"""Batches of environments with Stable Baselines' arguments. They are Baselines' classes, so the two kinds mix."""

import multiprocessing
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gymnasium import Env

from baselines_repro.core.envs.vector import dummy, observations, observers, workers
from baselines_repro.core.envs.vector.base import AlreadySteppingError, NotSteppingError, VecEnv, VecEnvWrapper
from baselines_repro.core.envs.vector.observers import VecCheckNan
from baselines_repro.stable_api.common.aliases import alias
from baselines_repro.stable_api.common.vec_env.vec_normalize import (
    VecNormalize,
    sync_envs_normalization,
    unwrap_vec_normalize,
)

__all__ = [
    "AlreadySteppingError",
    "CloudpickleWrapper",
    "DummyVecEnv",
    "NotSteppingError",
    "SubprocVecEnv",
    "VecCheckNan",
    "VecEnv",
    "VecEnvWrapper",
    "VecFrameStack",
    "VecNormalize",
    "VecVideoRecorder",
    "sync_envs_normalization",
    "unwrap_vec_normalize",
]


class CloudpickleWrapper(workers.CloudpickleWrapper):
    var = alias("x")

    def __init__(self, var: object) -> None:
        super().__init__(var)


class DummyVecEnv(dummy.DummyVecEnv):
    """An episode's last observation is also in its last `info`, as "terminal_observation"."""

    _final_observation_key = "terminal_observation"


class SubprocVecEnv(workers.SubprocVecEnv):
    """A process for each environment. With any `start_method` but "fork", a script needs a `__main__` guard."""

    _batch_class = DummyVecEnv

    def __init__(self, env_fns: Sequence[Callable[[], Env]], start_method: str | None = None) -> None:
        default = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
        super().__init__(env_fns, context=start_method or default)


class VecFrameStack(observations.VecFrameStack):
    def __init__(self, venv: VecEnv, n_stack: int | Mapping[Any, int]) -> None:
        super().__init__(venv, n_stack)
        self.n_stack = n_stack


class VecVideoRecorder(observers.VecVideoRecorder):
    video_folder = property(lambda self: str(self.directory))

    def __init__(
        self,
        venv: VecEnv,
        video_folder: str | os.PathLike[str],
        record_video_trigger: Callable[[int], bool],
        video_length: int = 200,
        name_prefix: str = "rl-video",
    ) -> None:
        super().__init__(venv, video_folder, record_video_trigger, video_length)
        self.name_prefix = name_prefix

    def _file_name(self) -> str:
        return f"{self.name_prefix}-step-{self.step_id}-to-step-{self.step_id + self.video_length}.mp4"
