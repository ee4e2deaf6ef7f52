"""Behaviour cloning with Baselines' signature."""

from typing import Any

from gymnasium import Env

from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from gail import behavior_clone
from gail.dataset import Mujoco_Dset
from gail.imitation import Folder, PolicyFn

__all__ = ["learn"]


def learn(
    env: Env | VecEnv,
    policy_func: PolicyFn,
    dataset: Mujoco_Dset,
    optim_batch_size: int = 128,
    max_iters: float = 1e4,
    adam_epsilon: float = 1e-5,
    optim_stepsize: float = 3e-4,
    ckpt_dir: Folder = None,
    log_dir: Folder = None,
    task_name: str | None = None,
    verbose: bool = False,
) -> str:
    """Returns the path of the saved policy."""
    adam: dict[str, Any] = {
        "optim_batch_size": optim_batch_size,
        "optim_stepsize": optim_stepsize,
        "adam_epsilon": adam_epsilon,
    }
    with SetVerbosity(int(verbose)):
        return behavior_clone.learn(env, policy_func, dataset, max_iters, False, ckpt_dir, log_dir, task_name, **adam)
