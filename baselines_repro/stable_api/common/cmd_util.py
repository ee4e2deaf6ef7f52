"""Making monitored, seeded batches of environments."""

import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gymnasium import Env

from baselines_repro import logger
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.vector import workers
from baselines_repro.core.envs.wrappers.atari import make_atari, wrap_deepmind
from baselines_repro.core.seeding import set_global_seeds
from baselines_repro.stable_api.bench import Monitor
from baselines_repro.stable_api.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv

__all__ = ["make_atari_env", "make_vec_env"]


def make_vec_env(
    env_id: str | Callable[..., Env],
    n_envs: int = 1,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: str | os.PathLike[str] | None = None,
    wrapper_class: Callable[[Env], Env] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    vec_env_cls: Callable[..., VecEnv] | None = None,
    vec_env_kwargs: Mapping[str, Any] | None = None,
) -> VecEnv:
    """`env_id` is an id or a class. Environment i is seeded with `seed + i`, and monitored inside `wrapper_class`."""
    task = env_id if callable(env_id) else catalogue.current_id(env_id, print)

    def make(index: int) -> Env:
        env = task(**(env_kwargs or {})) if callable(task) else catalogue.make(task, env_kwargs)
        env = Monitor(env, monitor_dir and Path(monitor_dir, str(index)))
        if seed is not None:
            env.seed(seed + index)
            env.action_space.seed(seed + index)
        return env if wrapper_class is None else wrapper_class(env)

    makers = [functools.partial(make, start_index + index) for index in range(n_envs)]
    venv = (vec_env_cls or DummyVecEnv)(makers, **(vec_env_kwargs or {}))
    if seed is not None and isinstance(venv, workers.SubprocVecEnv):
        venv.seed(seed + start_index)  # This also reaches the workers' global generators.
    return venv


def make_atari_env(
    env_id: str,
    num_env: int,
    seed: int,
    wrapper_kwargs: Mapping[str, Any] | None = None,
    start_index: int = 0,
    allow_early_resets: bool = True,
    start_method: str | None = None,
    use_subprocess: bool = False,
) -> VecEnv:
    """Games with DeepMind's preprocessing, monitored in the log folder if there is one. Add VecFrameStack."""
    game = catalogue.current_id(env_id, print)
    folder = logger.get_dir() if logger.Logger.CURRENT else None

    def make(index: int) -> Env:
        env = Monitor(make_atari(game), folder and Path(folder, str(index)), allow_early_resets)
        env.seed(seed + index)
        return wrap_deepmind(env, **(wrapper_kwargs or {}))

    set_global_seeds(seed)
    makers = [functools.partial(make, start_index + index) for index in range(num_env)]
    in_workers = num_env > 1 and (use_subprocess or start_method is not None)
    return SubprocVecEnv(makers, start_method) if in_workers else DummyVecEnv(makers)
