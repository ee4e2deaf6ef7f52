"""The environments and flags of the scripts that each algorithm had before there was one command."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from baselines_repro import logger
from baselines_repro.common import cmd_util
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.seeding import set_global_seeds
from baselines_repro.legacy.gym import registration
from baselines_repro.legacy.gym.wrappers import FlattenDictWrapper
from baselines_repro.legacy.openai.vec_env import SubprocVecEnv

__all__ = ["atari_arg_parser", "make_atari_env", "make_robotics_env", "mujoco_arg_parser", "robotics_arg_parser"]


def make_atari_env(
    env_id: str, num_env: int, seed: int | None, wrapper_kwargs: Mapping[str, Any] | None = None, start_index: int = 0
) -> Any:
    settings: dict[str, Any] = {"start_index": start_index, "vec_env_cls": SubprocVecEnv}
    return cmd_util.make_vec_env(env_id, "atari", num_env, seed, wrapper_kwargs, **settings)


def goal_as_vector(env_id: str) -> Any:
    """A goal task that shows the observation and the desired goal as one vector."""
    return FlattenDictWrapper(registration.make(env_id), ["observation", "desired_goal"])


def make_robotics_env(env_id: str, seed: int | None, rank: int = 0) -> Any:
    set_global_seeds(seed)
    folder = logger.get_dir()
    env = Monitor(goal_as_vector(env_id), folder and Path(folder, str(rank)), info_keywords=["is_success"])
    env.seed(seed)
    return env


def _parser(env: str, steps: int) -> argparse.ArgumentParser:
    """The last flags, with the earlier spelling and defaults."""
    parser = cmd_util.common_arg_parser()
    parser.add_argument("--num-timesteps", type=lambda text: int(float(text)), help="the same as --num_timesteps")
    parser.set_defaults(env=env, seed=0, num_timesteps=steps)
    return parser


def atari_arg_parser() -> argparse.ArgumentParser:
    return _parser("BreakoutNoFrameskip-v4", 10_000_000)


def mujoco_arg_parser() -> argparse.ArgumentParser:
    return _parser("Reacher-v2", 1_000_000)


def robotics_arg_parser() -> argparse.ArgumentParser:
    return _parser("FetchReach-v0", 1_000_000)
