"""Baselines' `her.learn`: its arguments, translated for the core."""

import dataclasses
import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow.compat.v1 as tf
from gymnasium import Env, spaces

from baselines_repro import logger
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import settings as check
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import her
from baselines_repro.core.checkpoints.archive import Location, check_writable
from baselines_repro.core.envs import goals
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env, seed_if_unseeded
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.seeding import check_seed
from baselines_repro.core.settings import described_by
from baselines_repro.core.spaces import check_spaces_fit
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.loop import EnvRunner, Loop
from baselines_repro.her import epochs
from baselines_repro.her.defaults import DEFAULT_PARAMS
from baselines_repro.her.demonstrations import read_demonstrations
from baselines_repro.her.model import Model

__all__ = ["Model", "learn"]

_SEEDS_BETWEEN_RANKS = 1_000_000
_SEEDS_TO_EVAL_ENV = 5000
_OF_THE_NETWORKS = {"layers", "hidden", "max_u", "relative_goals", "clip_obs", "norm_eps", "norm_clip"}
_OF_TRAINING = DEFAULT_PARAMS.keys() - _OF_THE_NETWORKS


@with_saved_network
@described_by(her.Config)
def learn(
    *,
    network: str | None = "mlp",
    env: Env | VecEnv,
    total_timesteps: float,
    seed: int | None = None,
    eval_env: Env | VecEnv | None = None,
    replay_strategy: str = "future",
    policy_save_interval: int = 5,
    clip_return: bool = True,
    demo_file: Location | None = None,
    override_params: Mapping[str, Any] | None = None,
    load_path: Location | None = None,
    save_path: str | os.PathLike[str] | None = None,
    **kwargs: Any,
) -> Model:
    """Train DDPG with hindsight on a goal task that has a time limit, in the default graph and session.

    network: There is only "mlp", whose size `layers` and `hidden` set.
    total_timesteps: Each rank takes this many steps, in whole epochs if there is one. With 0 the model is only built.
    eval_env: Each epoch's test is played in this environment, or by default in `env`.
    save_path: This folder, by default the log's, gets policy_latest.pkl, policy_best.pkl and policy_<epoch>.pkl.
    demo_file: This file has the demonstrations for `bc_loss=1`.
    override_params: Values for any of `her.defaults.DEFAULT_PARAMS`. They overrule keyword arguments.
    network_class: Only the default is taken.
    rollout_batch_size: This is always the number of environments, as in Baselines.
    """
    if not isinstance(override_params or {}, Mapping):
        raise UsageError(f"override_params must be a dictionary of settings, not {override_params!r}.")
    given = {**kwargs, **(override_params or {})}
    replay_strategy = given.pop("replay_strategy", replay_strategy)
    check.refuse_unknown(given, _network_settings(network), "her", inspect.signature(learn).parameters)
    steps, venv = int(check.number("total_timesteps", total_timesteps, 0)), as_vec_env(env)
    named = {
        "replay_strategy": replay_strategy,
        "policy_save_interval": policy_save_interval,
        "clip_return": clip_return,
    }
    config = _config(DEFAULT_PARAMS | given | named, venv)
    config.check_demonstrations(demo_file is not None)
    shown = read_demonstrations(demo_file, venv, config.num_demo, config.horizon) if demo_file else []
    eval_venv = None if eval_env is None or eval_env is env else as_vec_env(eval_env)
    if eval_venv is not None:
        check_spaces_fit(venv, eval_venv, "eval_env")

    ranks = Ranks.join()
    session = _begin(venv, eval_venv, seed, ranks)
    learner = her.Model(config, session, venv, ranks)
    model = Model(learner, venv, config.noise_eps)
    if load_path is not None:
        model.load(load_path)
    if not (cycles := _cycles(steps, config.horizon * venv.num_envs, config.n_cycles)):
        return model

    folder = Path(where).expanduser() if (where := save_path or logger.get_dir()) else None
    if folder and ranks.rank == 0:
        check_writable(folder / "policy_latest.pkl", "save_path")
    agent = her.Agent(config, learner, venv)
    agent.add_demonstrations(shown)
    logger.info(
        f"Training steps are {learner.losses.plan(session, cycles * config.n_batches, config.compile_updates)}."
    )
    Loop(EnvRunner(venv), agent, cycles, [epochs.Epochs(config, agent, model, eval_venv, folder)], model.save).run()
    return model


# `described_by` gives the help of the named arguments, and this that of `kwargs`.
learn.__doc__ = str(learn.__doc__) + "".join(
    f"\n{field.name}: {field.metadata['help']}"
    for field in dataclasses.fields(her.Config)
    if field.name in DEFAULT_PARAMS
)


def _network_settings(network: object) -> dict[str, Any]:
    """What `kwargs` can be, with their defaults."""
    if network is not None and str(network).lower() != "mlp":
        raise UsageError(
            f"her has one network, mlp, not {network!r}. Set its size with layers and hidden, or give the class HER "
            "a policy of your own."
        )
    return dict(DEFAULT_PARAMS)


def _config(params: dict[str, Any], venv: VecEnv) -> her.Config:
    """With the settings that depend on the task, which is refused if it does not suit."""
    goals.check_goal_task(venv)
    if isinstance(venv.action_space, spaces.Discrete):
        raise UsageError("her needs a Box action space. For Discrete actions, use the class: HER(policy, env, DQN).")
    check_env(venv, "her")
    if (horizon := goals.longest_episode(venv)) is None:
        raise UsageError("her needs a task with a time limit. Wrap it in TimeLimit, or register max_episode_steps.")
    if not hasattr(venv, "final_observations"):
        raise UsageError("her needs each episode's last observation. Put the task in DummyVecEnv or SubprocVecEnv.")
    if find_normalizer(venv):
        raise UsageError("her normalises its own inputs and recomputes its rewards. Leave VecNormalize out.")
    if params["rollout_batch_size"] not in (None, venv.num_envs):
        logger.warn(
            f"rollout_batch_size is the number of environments, {venv.num_envs}, as in Baselines. For "
            f"{params['rollout_batch_size']}, give that many, or --num_env."
        )
    if params["network_class"] != DEFAULT_PARAMS["network_class"]:
        _network_settings(params["network_class"])
    is_reach = getattr(getattr(venv, "spec", None), "id", "").startswith("FetchReach-")
    of_task = {"n_cycles": 10 if is_reach else 50, "gamma": 1 - 1 / horizon}
    filled = params | {name: value for name, value in of_task.items() if params[name] is None}
    return her.Config.of(filled, horizon=horizon)


def _begin(venv: VecEnv, eval_env: VecEnv | None, seed: int | None, ranks: Ranks) -> tf.Session:
    """Unlike the other algorithms', each rank's global generators have their own seed."""
    if seed is not None:
        seed = (check_seed(seed) + _SEEDS_BETWEEN_RANKS * ranks.rank) % 2**32
        if eval_env is not None:
            seed_if_unseeded(eval_env, seed + _SEEDS_TO_EVAL_ENV)
    return begin_run(venv, seed)


def _cycles(steps: int, steps_per_cycle: int, per_epoch: int) -> int:
    """Whole epochs, or one short one where Baselines would not have trained at all."""
    cycles = whole_updates(steps, steps_per_cycle, "an episode x --num_env")
    if steps and not cycles:
        logger.warn(f"{steps} steps are less than one cycle, which takes {steps_per_cycle}, so nothing is learnt.")
    return cycles - cycles % per_epoch or cycles
