"""What a command line of `run` comes to: its flags checked and completed, and the record of them."""

import argparse
import os
import secrets
from collections.abc import Mapping
from typing import Any

from baselines_repro.commands import run_folder, run_setup
from baselines_repro.commands.console import import_tensorflow
from baselines_repro.commands.run_arguments import RECORDED_FLAGS, make_parser
from baselines_repro.core import originals, registry
from baselines_repro.core import settings as check
from baselines_repro.core.envs import catalogue, video
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.seeding import check_seed
from baselines_repro.core.versions import installed_versions


def complete(args: argparse.Namespace, ranks: Ranks) -> list[str]:
    """Check the flags and fill in the defaults that depend on the task. Returns what the user should be told."""
    notes: list[str] = []
    args.alg = registry.algorithm_name(args.alg)
    _check_numbers(args)
    if args.original_values is None:
        args.original_values = originals.in_force()
    if args.save_video_interval:
        video.prepare_to_render()
    args.env = catalogue.current_id(args.env, notes.append)
    args.env_type = run_setup.env_type_of(args)
    if args.save_video_interval:
        video.check_can_render(args.env_type)
    if args.frame_stack is not None and args.env_type == "atari":
        raise UsageError("Atari's frames are stacked in fours already. Leave --frame_stack out.")
    args.num_env = run_setup.num_env_of(args)
    args.normalize = run_setup.normalizes(args)
    args.seed = ranks.broadcast(secrets.randbelow(2**31) if args.seed is None else check_seed(args.seed))
    if args.recorded_ranks not in (None, ranks.size) and run_setup.algorithm_of(args).shares:
        notes.append(
            f"That config ran on {args.recorded_ranks} ranks and this is {ranks.size}, so results will differ."
        )
    # oneDNN's convolutions are half as fast again, but its calls cost more than a small dense layer does.
    is_dense = (args.network or run_setup.default_network(args.env_type)) in ("mlp", "lstm")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0" if is_dense else "1")
    import_tensorflow()
    args.network = run_setup.network_name(args)
    return notes


def _check_numbers(args: argparse.Namespace) -> None:
    args.num_timesteps = check.count("--num_timesteps", args.num_timesteps, least=0, most=1e15)
    check.number("--reward_scale", args.reward_scale, -1e15, 1e15)
    check.count("--keep", args.keep, least=0)
    if args.checkpoint_seconds is not None:
        check.number("--checkpoint_seconds", args.checkpoint_seconds, 0)
    check.count("--save_video_length", args.save_video_length)
    if args.play_episodes is not None:
        check.count("--play_episodes", args.play_episodes)
        args.play = True
    check.count("--save_video_interval", args.save_video_interval, least=0)


def describe(args: argparse.Namespace, given: Mapping[str, Any], ranks: int, notes: list[str]) -> tuple[dict, dict]:
    """The algorithm's settings, and the run's config.json."""
    given = {**getattr(args, "adopted_settings", {}), **given}
    settings = run_setup.settings_for(args, given, [name[2:] for name in make_parser().flag_names()], notes.append)
    starts = settings.get("learning_starts")
    if isinstance(starts, int | float) and 0 < args.num_timesteps <= starts:
        notes.append(
            f"The run ends after {args.num_timesteps} steps and learning starts after {starts:.0f}, so the policy "
            "stays untrained. Raise --num_timesteps, or lower --learning_starts."
        )
    if settings.get("generator") == "bc" and args.num_timesteps != make_parser().get_default("num_timesteps"):
        notes.append("Cloning takes no steps in the task, so --num_timesteps has no effect. Its length is --bc_iters.")
    goes_by_key = settings.get("encoders") or isinstance(args.frame_stack, dict) or args.normalize_keys
    if goes_by_key:
        args.flatten_dict_observations = False
    flags = {name: getattr(args, name) for name in RECORDED_FLAGS}
    record = {**flags, "ranks": ranks, "settings": settings, "versions": installed_versions()}
    return settings, run_folder.as_json(record)
