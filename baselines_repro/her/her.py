"""Baselines' `her.learn`: its arguments, translated for the core."""

import dataclasses
import inspect
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gymnasium import spaces

from baselines_repro import logger
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import settings as check
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import her
from baselines_repro.core.algorithms.ddpg.model import Loss
from baselines_repro.core.algorithms.her_graph import Cloning, Design, GoalLearner
from baselines_repro.core.checkpoints.archive import Location, check_writable
from baselines_repro.core.envs import goals
from baselines_repro.core.envs.vector.dummy import as_vec_env, seed_if_unseeded
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.hindsight import STRATEGIES, HindsightBuffer
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.seeding import check_seed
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
_OF_TRAINING = DEFAULT_PARAMS.keys() - {field.name for field in dataclasses.fields(Design)}


@with_saved_network
def learn(
    *,
    network: str | None = "mlp",
    env: Any,
    total_timesteps: float,
    seed: int | None = None,
    eval_env: Any = None,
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

    total_timesteps: on each rank, rounded down to whole epochs if there is one. With 0 the model is only built.
    eval_env: where each epoch's test is played; by default in `env`.
    replay_strategy: "future", "final", "episode", "random", or "none" for no hindsight.
    save_path: a folder, by default the log's, for policy_latest.pkl, policy_best.pkl and, every
        `policy_save_interval` epochs, policy_<epoch>.pkl.
    clip_return: whether the critic's targets are kept above -1 / (1 - gamma). They are never above 0.
    demo_file: demonstrations to replay and to imitate, with `bc_loss=1`.
    load_path: one of our files, or one of Baselines' checkpoints, to start from.
    kwargs, override_params: any of `her.defaults.DEFAULT_PARAMS`. The second has the last word.
    """
    if not isinstance(override_params or {}, Mapping):
        raise UsageError(f"override_params must be a dictionary of settings, not {override_params!r}.")
    given = {**kwargs, **(override_params or {})}
    strategy = check.one_of("replay_strategy", given.pop("replay_strategy", replay_strategy), [*STRATEGIES, "none"])
    check.refuse_unknown(given, _network_settings(network), "her", inspect.signature(learn).parameters)
    steps, venv = int(check.number("total_timesteps", total_timesteps, 0)), as_vec_env(env)
    params = _fitted(DEFAULT_PARAMS | given | {"policy_save_interval": policy_save_interval}, venv)
    cloning = _cloning(params, demo_file)
    config = _part(her.Config, params | {"demo_batch_size": cloning.rows if cloning else 0})
    design, of_epochs, loss = _part(Design, params), _part(epochs.Config, params), _loss(params, clip_return)
    replay, demos = _buffers(params, strategy, venv)
    shown = read_demonstrations(demo_file, venv, int(params["num_demo"]), config.horizon) if demo_file else []
    if eval_env is not None:
        eval_env = None if eval_env is env else as_vec_env(eval_env)
        check_spaces_fit(venv, eval_env or venv, "eval_env")

    ranks = Ranks.join()
    session = _begin(venv, eval_env, seed, ranks)
    learner = GoalLearner(session, venv, design, loss, cloning, ranks, str(params["scope"]))
    model = Model(learner, venv, config.noise_eps)
    if load_path is not None:
        model.load(load_path)
    if not (cycles := _cycles(steps, config.horizon * venv.num_envs, of_epochs.n_cycles)):
        return model

    folder = Path(where).expanduser() if (where := save_path or logger.get_dir()) else None
    if folder and ranks.rank == 0:
        check_writable(folder / "policy_latest.pkl", "save_path")
    agent = her.Agent(config, venv, learner, replay, demos)
    agent.add_demonstrations(shown)
    logger.info(
        f"Training steps are {learner.graph.plan(session, cycles * config.n_batches, params['compile_updates'])}."
    )
    Loop(EnvRunner(venv), agent, cycles, [epochs.Epochs(of_epochs, agent, model, eval_env, folder)], model.save).run()
    return model


def _network_settings(network: Any) -> dict[str, Any]:
    """What `kwargs` can be, with their defaults."""
    if network is not None and str(network).lower() != "mlp":
        raise UsageError(
            f"her has one network, mlp, not {network!r}. Set its size with layers and hidden, or give the class HER "
            "a policy of your own."
        )
    return dict(DEFAULT_PARAMS)


def _part(kind: Any, params: Mapping[str, Any]) -> Any:
    return kind(**{field.name: params[field.name] for field in dataclasses.fields(kind)})


def _fitted(params: dict[str, Any], venv: Any) -> dict[str, Any]:
    """The settings with those that depend on the task, which is refused if it does not suit."""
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
    if params["compile_updates"] is not None:
        check.switch("compile_updates", params["compile_updates"])
    is_reach = getattr(getattr(venv, "spec", None), "id", "").startswith("FetchReach-")
    of_task = {"n_cycles": 10 if is_reach else 50, "gamma": 1 - 1 / horizon}
    return params | {name: value for name, value in of_task.items() if params[name] is None} | {"horizon": horizon}


def _loss(params: Mapping[str, Any], clip_return: bool) -> Loss:
    gamma = check.number("gamma", params["gamma"], 0, 1)
    least = -1 / (1 - gamma) if check.switch("clip_return", clip_return) and gamma < 1 else -math.inf
    tau = 1 - check.number("polyak", params["polyak"], 0, 1)
    return Loss(gamma=gamma, tau=tau, action_l2=params["action_l2"], target_range=(least, 0.0), sum_gradients=True)


def _cloning(params: Mapping[str, Any], demo_file: Location | None) -> Cloning | None:
    clones, filters = (check.switch(name, params[name]) for name in ("bc_loss", "q_filter"))
    if demo_file is not None and not clones:
        raise UsageError("demo_file is used only by the cloning loss. Add bc_loss=1.")
    if filters and not clones:
        raise UsageError("q_filter is part of the cloning loss. Add bc_loss=1 and a demo_file.")
    if not clones:
        return None
    if demo_file is None:
        raise UsageError("bc_loss=1 imitates demonstrations. Give them as demo_file.")
    check.count("num_demo", params["num_demo"])
    weights = (check.number(name, params[name], 0) for name in ("prm_loss_weight", "aux_loss_weight"))
    return Cloning(check.count("demo_batch_size", params["demo_batch_size"]), filters, *weights)


def _buffers(params: Mapping[str, Any], strategy: str, venv: Any) -> list[HindsightBuffer]:
    """One for the agent's own steps, and one for demonstrations."""
    strategy, replay_k = ("future", 0) if strategy == "none" else (strategy, params["replay_k"])
    sizes = params["buffer_size"], params["num_demo"] * params["horizon"] if params["bc_loss"] else 1
    return [HindsightBuffer(size, strategy, replay_k, goals.BatchedRewards(venv)) for size in sizes]


def _begin(venv: Any, eval_env: Any, seed: int | None, ranks: Ranks) -> Any:
    """Unlike the other algorithms', each rank's global generators have their own seed."""
    if seed is not None:
        seed = (check_seed(seed) + _SEEDS_BETWEEN_RANKS * ranks.rank) % 2**32
        seed_if_unseeded(eval_env, seed + _SEEDS_TO_EVAL_ENV)
    return begin_run(venv, seed)


def _cycles(steps: int, steps_per_cycle: int, per_epoch: int) -> int:
    """Whole epochs, or one short one where Baselines would not have trained at all."""
    cycles = whole_updates(steps, steps_per_cycle, "an episode x --num_env")
    if steps and not cycles:
        logger.warn(f"{steps} steps are less than one cycle, which takes {steps_per_cycle}, so nothing is learnt.")
    return cycles - cycles % per_epoch or cycles
