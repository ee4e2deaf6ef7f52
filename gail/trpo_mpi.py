"""GAIL with TRPO as its generator."""

import functools
from collections.abc import Callable
from typing import Any

from baselines_repro.core import settings as check
from baselines_repro.core.algorithms import trpo
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.settings import described_by
from gail.imitation import Folder, PolicyFn, evaluate, imitate

__all__ = ["evaluate", "learn"]


@described_by(trpo.Config, timesteps_per_batch="nsteps", entcoeff="ent_coef")
def learn(
    env: Any,
    policy_fn: PolicyFn,
    discriminator: Any,
    dataset: Any,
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
    embedding_z: Any = None,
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
    compile_updates: bool | None = None,
) -> Any:
    """Imitate in the default graph and session, on all ranks together, and return the policy.

    policy_fn: `policy_fn(name, ob_space, ac_space)` builds a policy such as `ppo1.mlp_policy.MlpPolicy`.
    discriminator, dataset: a TransitionClassifier and a Mujoco_Dset.
    g_step, d_step: updates of the policy, and then of the discriminator, in each iteration.
    pretrained_weight, load_model_path: a file to start from, of `behavior_clone.learn` or of an earlier run.
    ckpt_dir, task_name, save_per_iter: the result is saved as `ckpt_dir/task_name`, and every so many iterations with
        their number after that.
    log_dir: log to `log_dir/task_name`, instead of where the logger does.
    embedding_z: for conditional GAIL, an encoder, or an embedding for each demonstration, or one for all. Each episode
        draws a demonstration, whose embedding then ends the observations of the policy, value and discriminator.
    d_stepsize: by default the discriminator's own `lr_rate`, or else 3e-4.
    seed: rank r is seeded with `seed + 10000 r`.

    The others are as in `baselines_repro.trpo_mpi.learn`.
    """
    given = dict(locals())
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
    return imitate(functools.partial(trpo.PolicyUpdate, config=config), given)
