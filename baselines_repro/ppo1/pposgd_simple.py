"""Baselines' `pposgd_simple.learn`: its arguments, translated for the core."""

import functools
from collections.abc import Callable
from typing import Any

from gymnasium import Env, Space

from baselines_repro.common.segment_model import SegmentModel
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.agents import segments
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import ppo1
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.masks import has_mask
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import Budget

__all__ = ["learn"]


@abort_on_exit()
@described_by(ppo1.Config, Budget, timesteps_per_actorbatch="nsteps")
@originals.switches
def learn(
    env: Env | VecEnv,
    policy_fn: Callable[..., Any],
    *,
    timesteps_per_actorbatch: int,
    clip_param: float,
    entcoeff: float,
    optim_epochs: int,
    optim_stepsize: float,
    optim_batchsize: int | None,
    gamma: float,
    lam: float,
    max_timesteps: float = 0,
    max_episodes: int = 0,
    max_iters: int = 0,
    max_seconds: float = 0,
    callback: Callable[[dict, dict], object] | None = None,
    adam_epsilon: float = 1e-5,
    schedule: str = "constant",
    seed: int | None = None,
    load_path: Location | None = None,
    anneal_clip: bool = True,
    count_every_step: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
) -> Any:
    """Train with PPO in the default graph and session, on all ranks together, and return the policy.

    policy_fn: `policy_fn(name, ob_space, ac_space)` builds a policy such as `mlp_policy.MlpPolicy`.

    The others are as in `trpo_mpi.learn`. The policy gets `save` and `load`, for a file that `evaluate` opens.
    """
    config = ppo1.Config(
        nsteps=check.count("timesteps_per_actorbatch", timesteps_per_actorbatch, least=2),
        gamma=gamma,
        lam=lam,
        bootstrap_time_limits=bootstrap_time_limits,
        keeps_first_value=True,
        clip_param=clip_param,
        entcoeff=entcoeff,
        optim_epochs=optim_epochs,
        optim_stepsize=optim_stepsize,
        optim_batchsize=optim_batchsize,
        adam_epsilon=adam_epsilon,
        schedule=schedule,
        anneal_clip=anneal_clip,
        compile_updates=compile_updates,
    )
    budget = Budget(max_timesteps, max_episodes, max_iters, max_seconds, count_every_step)
    venv = as_vec_env(env)
    check_env(venv, "ppo1")
    model = SegmentModel(
        "ppo1",
        begin_run(venv, seed),
        venv,
        lambda scope: policy_fn(scope, _as_seen(env, venv), env.action_space),
        functools.partial(ppo1.PolicyUpdate, config=config),
        Ranks.join(),
    )
    if load_path is not None:
        model.load(load_path)
    model.train(model.agent(budget, segments.Agent), callback)
    return model.pi


def _as_seen(env: Env | VecEnv, venv: VecEnv) -> Space:
    """The task's own observation space, whose class a user's policy may test, unless a mask has joined it."""
    return (venv if has_mask(venv.observation_space) else env).observation_space
