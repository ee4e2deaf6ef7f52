"""GAIL with PPO as its generator."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gymnasium import Env

from baselines_repro.core import settings as check
from baselines_repro.core.algorithms import ppo1
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import Budget
from gail.adversary import TransitionClassifier
from gail.dataset import Mujoco_Dset
from gail.demonstrations import write_episodes
from gail.imitation import Config, Folder, PolicyFn, evaluate, imitate, play, starting_file

__all__ = ["evaluate", "learn"]


@described_by(ppo1.Config, Config, Budget, timesteps_per_batch="nsteps")
def learn(
    env: Env | VecEnv,
    policy_fn: PolicyFn,
    discriminator: TransitionClassifier,
    dataset: Mujoco_Dset,
    g_step: int = 3,
    d_step: int = 1,
    pretrained: bool = False,
    pretrained_weight: Location | None = None,
    timesteps_per_batch: int = 1024,
    max_timesteps: float = 0,
    entcoeff: float = 0.0,
    ckpt_dir: Folder = None,
    log_dir: Folder = None,
    save_per_iter: int | None = 100,
    load_model_path: Location | None = None,
    task_name: str | None = None,
    *,
    embedding_z: object = None,
    task: str = "train",
    sample_stochastic: bool = False,
    number_trajs: int = 10,
    clip_param: float = 0.2,
    gamma: float = 0.99,
    lam: float = 0.95,
    optim_epochs: int = 10,
    optim_batchsize: int | None = 64,
    optim_stepsize: float = 3e-4,
    adam_epsilon: float = 1e-5,
    schedule: str = "linear",
    d_stepsize: float | None = None,
    max_episodes: int = 0,
    max_iters: int = 0,
    seed: int | None = None,
    callback: Callable[[dict, dict], object] | None = None,
    count_every_step: bool = True,
    bootstrap_time_limits: bool = False,
    freeze_statistics: bool = False,
    compile_updates: bool | None = None,
) -> Any:
    """As `trpo_mpi.learn`, with the settings of `pposgd_simple.learn`.

    With `task="sample_trajectory"` it instead plays `load_model_path` for `number_trajs` episodes of at most
    `timesteps_per_batch` steps, and returns the path of the demonstrations: `deterministic.<task_name>.npz`, or with
    `sample_stochastic`, `stochastic.<task_name>.npz`.
    """
    if check.one_of("task", task, ("train", "sample_trajectory", "sample")) != "train":
        if embedding_z is not None:
            raise UsageError("Sampling takes no embedding_z. Play a conditioned policy with python -m gail.vae play.")
        if load_model_path is None:
            raise UsageError("To sample, give the load_model_path of the policy to play.")
        kind, rank = "stochastic" if sample_stochastic else "deterministic", launched_rank()
        path = Path(f"{kind}.{task_name or 'gail'}{f'-rank{rank:03d}' if rank else ''}.npz")
        if path.exists():
            raise UsageError(f"{path} is there already. Give another task_name for the new demonstrations.")
        write_episodes(
            path, play(env, policy_fn, load_model_path, timesteps_per_batch, number_trajs, sample_stochastic)
        )
        return path
    config = ppo1.Config(
        nsteps=check.count("timesteps_per_batch", timesteps_per_batch, least=2),
        gamma=gamma,
        lam=lam,
        clip_actions=True,
        bootstrap_time_limits=bootstrap_time_limits,
        clip_param=clip_param,
        entcoeff=entcoeff,
        optim_epochs=optim_epochs,
        optim_stepsize=optim_stepsize,
        optim_batchsize=optim_batchsize,
        adam_epsilon=adam_epsilon,
        schedule=schedule,
        compile_updates=compile_updates,
    )
    own = Config(g_step, d_step, d_stepsize, save_per_iter, freeze_statistics, ckpt_dir, log_dir, task_name)
    update = functools.partial(ppo1.PolicyUpdate, config=config)
    budget = Budget(max_timesteps, max_episodes, max_iters, count_every_step=count_every_step)
    start = starting_file(pretrained, pretrained_weight, load_model_path)
    return imitate(env, policy_fn, discriminator, dataset, update, own, budget, start, embedding_z, seed, callback)
