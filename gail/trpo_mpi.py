"""GAIL with TRPO as its generator."""

import functools
from collections.abc import Callable
from typing import Any

from gymnasium import Env

from baselines_repro.core import settings as check
from baselines_repro.core.algorithms import trpo
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import Budget
from gail.adversary import TransitionClassifier
from gail.dataset import Mujoco_Dset
from gail.imitation import Config, Folder, PolicyFn, evaluate, imitate, starting_file

__all__ = ["evaluate", "learn"]


@described_by(trpo.Config, Config, Budget, timesteps_per_batch="nsteps", entcoeff="ent_coef")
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
    max_kl: float = 0.01,
    cg_iters: int = 10,
    cg_damping: float = 0.1,
    gamma: float = 0.995,
    lam: float = 0.97,
    vf_iters: int = 5,
    vf_stepsize: float = 1e-3,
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
    """Imitate in the default graph and session, on all ranks together, and return the policy.

    policy_fn: `policy_fn(name, ob_space, ac_space)` builds a policy such as `ppo1.mlp_policy.MlpPolicy`.
    discriminator, dataset: a TransitionClassifier and a Mujoco_Dset.
    pretrained_weight, load_model_path: a file to start from, of `behavior_clone.learn` or of an earlier run.
    ckpt_dir: A folder in which to save the policy.
    task_name: The name of the policy's file in `ckpt_dir`.
    log_dir: log to `log_dir/task_name`, instead of where the logger does.
    embedding_z: for conditional GAIL, an encoder, or an embedding for each demonstration, or one for all. Each episode
        draws a demonstration, whose embedding then ends the observations of the policy, value and discriminator.
    seed: rank r is seeded with `seed + 10000 r`.
    callback: `callback(locals, globals)` is called before each iteration, and after the last.
    """
    config = trpo.Config(
        nsteps=check.count("timesteps_per_batch", timesteps_per_batch, least=2),
        gamma=gamma,
        lam=lam,
        clip_actions=True,
        bootstrap_time_limits=bootstrap_time_limits,
        max_kl=max_kl,
        cg_iters=cg_iters,
        cg_damping=cg_damping,
        ent_coef=entcoeff,
        vf_stepsize=vf_stepsize,
        vf_iters=vf_iters,
        vf_batch_size=128,
        vf_updates_statistics=True,
        compile_updates=compile_updates,
    )
    own = Config(g_step, d_step, d_stepsize, save_per_iter, freeze_statistics, ckpt_dir, log_dir, task_name)
    update = functools.partial(trpo.PolicyUpdate, config=config)
    budget = Budget(max_timesteps, max_episodes, max_iters, count_every_step=count_every_step)
    start = starting_file(pretrained, pretrained_weight, load_model_path)
    return imitate(env, policy_fn, discriminator, dataset, update, own, budget, start, embedding_z, seed, callback)
