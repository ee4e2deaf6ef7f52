"""Environments as Baselines' command line made them, and its argument parsers."""

import argparse
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gymnasium import Env, Space, spaces

from baselines_repro import logger
from baselines_repro.core import flags
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.vector.workers import SubprocVecEnv
from baselines_repro.core.envs.wrappers.atari import make_atari, wrap_deepmind
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper, FlattenObservation, RewardScaler
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.errors import UsageError
from baselines_repro.core.flags import parse_unknown_args
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.masks import has_mask
from baselines_repro.core.seeding import RANK_STRIDE, set_global_seeds
from baselines_repro.core.spaces import as_gymnasium, is_image

__all__ = [
    "arg_parser",
    "atari_arg_parser",
    "common_arg_parser",
    "make_env",
    "make_mujoco_env",
    "make_vec_env",
    "mujoco_arg_parser",
    "parse_unknown_args",
]


def make_vec_env(
    env_id: str,
    env_type: str | None,
    num_env: int,
    seed: int | None,
    wrapper_kwargs: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    start_index: int = 0,
    reward_scale: float = 1.0,
    flatten_dict_observations: bool = True,
    gamestate: None = None,
    initializer: Callable[..., object] | None = None,
    force_dummy: bool = False,
    *,
    wrappers: Sequence[str] = (),
    vec_env_cls: Callable[[list], VecEnv] = SubprocVecEnv,
) -> VecEnv:
    """`num_env` of `make_env`, monitored in the log folder, in a `vec_env_cls` unless there is only one."""
    rank = launched_rank()
    make = functools.partial(
        make_env,
        catalogue.current_id(env_id, logger.info),
        env_type,
        rank,
        seed=None if seed is None else seed + RANK_STRIDE * rank,
        reward_scale=reward_scale,
        gamestate=gamestate,
        flatten_dict_observations=flatten_dict_observations,
        wrapper_kwargs=wrapper_kwargs,
        env_kwargs=env_kwargs,
        logger_dir=logger.get_dir(),
        initializer=initializer,
        wrappers=wrappers,
    )
    if seed is not None:
        set_global_seeds(seed + RANK_STRIDE * rank)
    makers = [functools.partial(make, start_index + index) for index in range(num_env)]
    return DummyVecEnv(makers) if force_dummy or num_env == 1 else vec_env_cls(makers)


def make_env(
    env_id: str,
    env_type: str | None,
    mpi_rank: int = 0,
    subrank: int = 0,
    seed: int | None = None,
    reward_scale: float = 1.0,
    gamestate: None = None,
    flatten_dict_observations: bool = True,
    wrapper_kwargs: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    logger_dir: str | None = None,
    initializer: Callable[..., object] | None = None,
    *,
    wrappers: Sequence[str] = (),
) -> Env:
    """One seeded, monitored environment that clips its actions. `wrappers` are `module:Class`, innermost first."""
    if gamestate is not None or env_type == "retro":
        raise UsageError(flags.NO_RETRO)
    if wrapper_kwargs and env_type != "atari":
        raise UsageError("wrapper_kwargs are the arguments of wrap_deepmind, so they need env_type='atari'.")
    if initializer is not None:
        initializer(mpi_rank=mpi_rank, subrank=subrank)
    if env_type == "atari":
        env = make_atari(env_id, env_kwargs=dict(env_kwargs or {}), wrappers=wrappers)
    else:
        env = catalogue.make(env_id, env_kwargs, wrappers)
    if flatten_dict_observations and _is_dict_of_vectors(as_gymnasium(env.observation_space)):
        env = FlattenObservation(env)
    env = Monitor(env, logger_dir and Path(logger_dir, f"{mpi_rank}.{subrank}"), allow_early_resets=True)
    env.seed(None if seed is None else seed + subrank)
    if env_type == "atari":
        env = wrap_deepmind(env, **(wrapper_kwargs or {}))
    if isinstance(env.action_space, spaces.Box):
        env = ClipActionsWrapper(env)
    return env if reward_scale == 1 else RewardScaler(env, reward_scale)


def _is_dict_of_vectors(space: Space) -> bool:
    """Flattening an image would lose its layout, and flattening a mask its effect."""
    return isinstance(space, spaces.Dict) and not is_image(space) and not has_mask(space)


def make_mujoco_env(env_id: str, seed: int | None, reward_scale: float = 1.0) -> Env:
    rank = launched_rank()
    if seed is not None:
        set_global_seeds(seed + 1000 * rank)
    folder = logger.get_dir()
    task = catalogue.make(catalogue.current_id(env_id, logger.info))
    env = Monitor(task, folder and Path(folder, str(rank)), allow_early_resets=True)
    env.seed(seed)
    return env if reward_scale == 1 else RewardScaler(env, reward_scale)


def arg_parser() -> argparse.ArgumentParser:
    return argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)


def common_arg_parser() -> argparse.ArgumentParser:
    """A parser with the flags of Baselines' `run`."""
    return flags.add_baselines_flags(arg_parser())


atari_arg_parser = mujoco_arg_parser = common_arg_parser
