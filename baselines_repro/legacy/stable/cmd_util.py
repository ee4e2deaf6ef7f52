"""The environments and flags of Stable Baselines' example scripts."""

import argparse
from pathlib import Path
from typing import Any

from baselines_repro import logger
from baselines_repro.common.cmd_util import arg_parser
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.seeding import RANK_STRIDE, set_global_seeds
from baselines_repro.legacy.gym import registration
from baselines_repro.legacy.openai.cmd_util import goal_as_vector
from baselines_repro.stable_api.bench import Monitor

__all__ = [
    "arg_parser",
    "atari_arg_parser",
    "make_mujoco_env",
    "make_robotics_env",
    "mujoco_arg_parser",
    "robotics_arg_parser",
]


def _monitored(env: Any, seed: int, rank: int, **settings: Any) -> Any:
    folder = logger.get_dir() if logger.Logger.CURRENT else None
    env = Monitor(env, folder and Path(folder, str(rank)), **settings)
    env.seed(seed)
    return env


def make_mujoco_env(env_id: str, seed: int, allow_early_resets: bool = True) -> Any:
    set_global_seeds(seed + RANK_STRIDE * launched_rank())
    env = registration.make(env_id)
    return _monitored(env, seed, launched_rank(), allow_early_resets=allow_early_resets)


def make_robotics_env(env_id: str, seed: int, rank: int = 0, allow_early_resets: bool = True) -> Any:
    set_global_seeds(seed)
    env = goal_as_vector(env_id)
    return _monitored(env, seed, rank, allow_early_resets=allow_early_resets, info_keywords=("is_success",))


def _parser(env_id: str, steps: int) -> argparse.ArgumentParser:
    parser = arg_parser()
    parser.add_argument("--env", default=env_id, help="the task's id")
    parser.add_argument("--seed", type=int, default=0, help="the random seed")
    parser.add_argument("--num-timesteps", type=int, default=steps, help="how long to train")
    return parser


def atari_arg_parser() -> argparse.ArgumentParser:
    return _parser("BreakoutNoFrameskip-v4", 10_000_000)


def mujoco_arg_parser() -> argparse.ArgumentParser:
    parser = _parser("Reacher-v2", 1_000_000)
    parser.add_argument("--play", action="store_true", help="show the trained policy")
    return parser


def robotics_arg_parser() -> argparse.ArgumentParser:
    return _parser("FetchReach-v0", 1_000_000)
