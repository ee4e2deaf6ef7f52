"""Baselines' `trpo_mpi.learn`: its arguments, translated for the core."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
from gymnasium import Env

from baselines_repro.common import policies
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.segment_model import SegmentModel
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.agents import segments
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import trpo
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import Budget

__all__ = ["learn"]


@abort_on_exit()
@with_saved_network
@described_by(trpo.Config, Budget, timesteps_per_batch="nsteps")
def learn(
    *,
    network: str | Callable[..., Any],
    env: Env | VecEnv,
    total_timesteps: float,
    timesteps_per_batch: int = 1024,
    max_kl: float = 0.001,
    cg_iters: int = 10,
    gamma: float = 0.99,
    lam: float = 1.0,
    seed: int | None = None,
    ent_coef: float = 0.0,
    cg_damping: float = 1e-2,
    vf_stepsize: float = 3e-4,
    vf_iters: int = 3,
    max_episodes: int = 0,
    max_iters: int = 0,
    callback: Callable[[dict, dict], object] | None = None,
    load_path: Location | None = None,
    count_every_step: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    **network_kwargs: Any,
) -> Any:
    """Train with TRPO in the default graph and session, on all ranks together, and return the policy.

    network: a name from `common.models`, or a function from observations to features. The value has a copy of its own.
    total_timesteps: over all ranks. With no budget at all, the policy is only built.
    callback: `callback(locals, globals)` is called before each iteration, and after the last.
    The others are as in `ppo2.learn`.
    """
    config = trpo.Config(
        nsteps=check.count("timesteps_per_batch", timesteps_per_batch, least=2),
        gamma=gamma,
        lam=lam,
        bootstrap_time_limits=bootstrap_time_limits,
        max_kl=max_kl,
        cg_iters=cg_iters,
        cg_damping=cg_damping,
        ent_coef=ent_coef,
        vf_stepsize=vf_stepsize,
        vf_iters=vf_iters,
        compile_updates=compile_updates,
    )
    steps = check.number("total_timesteps", total_timesteps, 0)
    budget = Budget(steps, max_episodes, max_iters, count_every_step=count_every_step)
    policies._refuse_unknown_settings(network, network_kwargs, inspect.signature(learn).parameters)
    check.one_of("TRPO's value_network", network_kwargs.setdefault("value_network", "copy"), ["copy"])
    env = as_vec_env(env)
    check_env(env, "trpo_mpi")
    session, build = begin_run(env, seed), policies.build_policy(env, network, **network_kwargs)

    def make_policy(scope: str) -> Any:
        with tf.variable_scope(scope):
            return build(sess=session)

    policy_update = functools.partial(trpo.PolicyUpdate, config=config)
    model = SegmentModel("trpo_mpi", session, env, make_policy, policy_update, Ranks.join())
    if load_path is not None:
        model.load(load_path)
    model.train(model.agent(budget, segments.Agent), callback)
    return model.pi


def _network_settings(network: str | Callable[..., Any]) -> dict[str, Any] | None:
    own = policies._network_settings(network)
    return own and own | {"value_network": "copy"}
