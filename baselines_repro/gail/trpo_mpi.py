"""GAIL with Baselines' signature."""

from typing import Any

from gymnasium import Env

from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from gail import imitation, trpo_mpi
from gail.adversary import TransitionClassifier
from gail.dataset import Mujoco_Dset
from gail.imitation import PolicyFn

__all__ = ["learn"]

_play = imitation.play  # For the launcher, which reaches the package gail only through here.


def learn(
    env: Env | VecEnv,
    policy_func: PolicyFn,
    reward_giver: TransitionClassifier,
    expert_dataset: Mujoco_Dset,
    rank: int,
    pretrained: bool,
    pretrained_weight: Location | None,
    *,
    cg_damping: float = 1e-2,
    vf_stepsize: float = 3e-4,
    vf_iters: int = 3,
    **settings: Any,
) -> Any:
    """`settings` are those of `gail.trpo_mpi.learn`, and `rank` is this process's."""
    if rank != launched_rank():
        raise UsageError(f"This process is rank {launched_rank()}, not {rank}. Pass MPI.COMM_WORLD.Get_rank().")
    settings |= {"cg_damping": cg_damping, "vf_stepsize": vf_stepsize, "vf_iters": vf_iters}
    start: dict[str, Any] = {"pretrained": pretrained, "pretrained_weight": pretrained_weight}
    return trpo_mpi.learn(env, policy_func, reward_giver, expert_dataset, **start, **settings)
