"""From `run`'s flags to an environment, a session and the arguments of an algorithm's `learn`."""

import argparse
import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from gymnasium import Space

from baselines_repro import logger
from baselines_repro.commands import run_normalizing, typed_settings
from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.core import flags, launch, originals, registry
from baselines_repro.core import settings as check
from baselines_repro.core.envs import catalogue, model_files, recipe
from baselines_repro.core.envs.mujoco import stepping
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.observations import VecFrameStack
from baselines_repro.core.envs.vector.observers import VecVideoRecorder
from baselines_repro.core.envs.vector.workers import ShmemVecEnv, SubprocVecEnv
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.masks import without_mask
from baselines_repro.core.nests import is_nested
from baselines_repro.core.seeding import RANK_STRIDE, set_global_seeds
from baselines_repro.core.spaces import space_nest

_ENV_TYPES = ("atari", "mujoco", "dm_control", "robotics", "classic_control", "box2d", "toy_text", "custom")
_ATARI_FRAMES = 4
_MOST_ENVS = 4096
# Arguments of `learn` that flags supply, or that only Python can.
_NOT_SETTINGS = (
    *("network", "env", "total_timesteps", "seed", "q_func", "max_timesteps", "num_cpu"),
    *("eval_env", "model_fn", "update_fn", "init_fn", "callback", "comm"),
)


def env_type_of(args: argparse.Namespace) -> str:
    if args.gamestate is not None or args.env_type == "retro":
        raise UsageError(flags.NO_RETRO)
    if args.env_type is None:
        return catalogue.family_of(catalogue.find_spec(args.env)) or "custom"
    if args.env_type.lower() not in _ENV_TYPES:
        raise UsageError(f"There is no task type called {args.env_type!r}. {suggestion(args.env_type, _ENV_TYPES)}")
    return args.env_type.lower()


def algorithm_of(args: argparse.Namespace) -> registry.Algorithm:
    return registry.ALGORITHMS[registry.algorithm_name(args.alg)]


def num_env_of(args: argparse.Namespace) -> int:
    only_one = algorithm_of(args).one_env
    if only_one and args.num_env not in (None, 1):
        raise UsageError(f"{args.alg} steps one environment on each rank. Leave --num_env out, and use mpirun.")
    default = (os.cpu_count() or 1) if env_type_of(args) == "atari" and not only_one else 1
    return default if args.num_env is None else check.count("--num_env", args.num_env, most=_MOST_ENVS)


def normalizes(args: argparse.Namespace) -> bool:
    if args.normalize is not None:
        return args.normalize
    return env_type_of(args) in ("mujoco", "dm_control") and algorithm_of(args).normalizes


def build_env(args: argparse.Namespace) -> VecEnv:
    env_type, num_env = env_type_of(args), num_env_of(args)
    family = catalogue.family_of(catalogue.find_spec(args.env))
    workers = max(count for count in range(1, launch.cores_per_rank() + 1) if num_env % count == 0)
    stacking = algorithm_of(args).frame_stack if env_type == "atari" else None
    venv = make_vec_env(
        args.env,
        env_type,
        num_env,
        args.seed,
        wrapper_kwargs={"frame_stack": True} if stacking == "copies" else None,
        env_kwargs=(args.env_kwargs or {}) | model_files.unpacked(getattr(args, "model_files", None)) or None,
        initializer=None if args.seed is None else functools.partial(_seed_worker, args.seed),
        reward_scale=args.reward_scale,
        flatten_dict_observations=args.flatten_dict_observations and not algorithm_of(args).goals,
        wrappers=args.wrapper,
        # Apart from Atari's, a stock task's step is shorter than a message to a worker. A user's task may be slow, or
        # need a process to itself.
        force_dummy=family is not None and (family != "atari" or workers == 1),
        vec_env_cls=functools.partial(ShmemVecEnv, in_series=num_env // workers) if family else SubprocVecEnv,
    )
    if saved_task := getattr(args, "saved_task", None):
        recipe.refuse_missing_wrappers(saved_task, args.wrapper, venv)
    if family == "mujoco" and all(venv.map_envs(functools.partial(stepping.choose, lean=args.lean_step))):
        logger.info("The task is stepped lean.")
    if args.save_video_interval and launch.launched_rank() == 0:
        folder, interval = Path(logger.get_dir() or ".", "videos"), args.save_video_interval
        venv = VecVideoRecorder(venv, folder, lambda step: step % interval == 0, args.save_video_length)
    if stacking == "blanks":
        venv = VecFrameStack(venv, _ATARI_FRAMES)
    if args.frame_stack is not None:
        venv = VecFrameStack(venv, args.frame_stack)
    return run_normalizing.normalized(venv, args) if normalizes(args) else venv


def _seed_worker(seed: int, mpi_rank: int, subrank: int) -> None:
    """Many tasks draw from the global generators, which a worker process has to itself."""
    set_global_seeds((seed + RANK_STRIDE * mpi_rank + subrank) % 2**32)


def default_network(env_type: str) -> str:
    return "cnn" if env_type == "atari" else "mlp"


def network_name(args: argparse.Namespace) -> str:
    env_type, saved = env_type_of(args), _saved_network(args).get("name") or ""
    chosen = args.network or ("" if ":" in saved else saved)  # Nothing is imported on a file's word.
    return chosen or registry.defaults_for(args.alg, env_type).get("network") or default_network(env_type)


def _saved_network(args: argparse.Namespace) -> dict[str, Any]:
    from baselines_repro.common.load_path import saved_network

    return saved_network(getattr(args, "saved_policy", {}), "The file of --load_path")


def network_of(name: str) -> Any:
    """A network's name as it is; for `module:name`, one that the module registers, or else a function of its."""
    if ":" not in name:
        return name
    from baselines_repro.common import models

    module, _, own = name.partition(":")
    catalogue.import_module(module)
    return own if own in models.mapping else catalogue.import_named(name)


def settings_for(
    args: argparse.Namespace,
    given: Mapping[str, Any],
    flag_names: Iterable[str] = (),
    tell: Callable[[str], object] = logger.info,
) -> dict[str, Any]:
    """Every setting of the algorithm and its network: `learn`'s defaults, under the task type's, under those of
    the policy that it starts from, under those given.
    """
    from baselines_repro.common.load_path import network_settings, saved_settings

    algorithm = registry.algorithm_module(args.alg)
    parameters = inspect.signature(algorithm.learn).parameters.values()
    own = {
        each.name: each.default
        for each in parameters
        if each.name not in _NOT_SETTINGS and each.kind is not each.VAR_KEYWORD
    }
    of_network = network_settings(algorithm, network_of(args.network))
    if of_network is not None:
        check.refuse_unknown(given, [*own, *of_network], f"{args.alg} or of the network {args.network}", flag_names)
    settings = own | {name: value for name, value in (of_network or {}).items() if _can_be_typed(value)}
    with originals.applied(originals.in_force() if args.original_values is None else args.original_values):
        settings = originals.defaults(settings, algorithm.__name__)
    # Some are for a network that may not be the one chosen.
    of_task = registry.defaults_for(args.alg, env_type_of(args))
    settings |= {name: value for name, value in of_task.items() if name in settings}
    saved = saved_settings(algorithm, network_of(args.network), _saved_network(args))
    for name, value in {**saved, **given}.items():
        value = typed_settings.checked(name, value, settings.get(name))
        if callable(default := settings.get(name)) and isinstance(value, int | float):
            tell(f"--{name}={value} is a constant, in place of the schedule {default}. For one: lin_{value}")
        settings[name] = value
    return settings


def _can_be_typed(default: object) -> bool:
    """Whether a command line could give this default again."""
    return getattr(default, "__name__", None) == "tanh" or flags.parse_literal(repr(default)) == default


def make_session(args: argparse.Namespace, observation_space: Space) -> Any:
    from baselines_repro.common.tf_util import get_session
    from baselines_repro.core.runtime.devices import session_config

    has_parts = is_nested(space_nest(without_mask(observation_space)))  # An image among them gets a CNN in any network.
    convolutional = False if args.network in ("mlp", "lstm") and not has_parts else None
    return get_session(session_config(observation_space, convolutional=convolutional, device=args.device))
