"""What a `learn` function does first: check that the task suits the algorithm, find a session, and seed."""

from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core import registry
from baselines_repro.core import settings as check
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import seed_if_unseeded
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import cores_per_rank, launched_rank
from baselines_repro.core.masks import check_mask_fits, refuse_mask
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.session import building, default_session
from baselines_repro.core.seeding import RANK_STRIDE, check_seed, set_global_seeds
from baselines_repro.core.spaces import as_gymnasium, short_name

_PRACTICALLY_INFINITE = 1e30


def check_env(env: VecEnv, name: str) -> None:
    algorithm, space = registry.ALGORITHMS[name], as_gymnasium(env.action_space)
    if algorithm.one_env and env.num_envs != 1:
        raise UsageError(f"{name} steps one environment, not a batch of {env.num_envs}. Give it only one.")
    task, able = getattr(getattr(env, "spec", None), "id", "this task"), registry.algorithms_for(space)
    if not registry.takes(name, space):
        alike = [other for other in able if registry.ALGORITHMS[other].off_policy == algorithm.off_policy] or able
        way_out = "Use --alg " + " or --alg ".join(alike) if able else "Wrap it so that it takes one"
        kinds = " or ".join(algorithm.actions)
        raise UsageError(f"{name} needs a {kinds} action space, but {task} has {short_name(space)}. {way_out}.")
    check_mask_fits(env.observation_space, space)
    if not algorithm.masks:
        refuse_mask(env.observation_space, name)
    if algorithm.off_policy and isinstance(space, spaces.Box):  # noqa: SIM102
        if not np.all(np.abs([space.low, space.high], dtype=float) < _PRACTICALLY_INFINITE):
            raise UsageError(f"{name} needs finite bounds on the actions, and {task} has none. Set some, or use ppo2.")


def begin_run(env: VecEnv, seed: int | None, most_threads: int | None = None) -> Any:
    """The default session, which is made if need be. A seed goes to its graph, the generators and an unseeded task."""
    threads = None if most_threads is None else min(check.count("num_cpu", most_threads), cores_per_rank())
    session = default_session(session_config(env.observation_space, threads=threads))
    if seed is not None:
        with building(session):
            set_global_seeds(seed)
        seed_if_unseeded(env, check_seed(seed) + RANK_STRIDE * launched_rank())
    return session
