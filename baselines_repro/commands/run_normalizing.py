"""`run`'s flags for VecNormalize."""

import argparse
from collections.abc import Mapping
from typing import Any

from baselines_repro.commands.console import SWITCH
from baselines_repro.core import flags, registry
from baselines_repro.core.errors import UsageError

FLAGS = tuple(f"normalize_{name}" for name in ("keys", "rewards", "clip_obs", "clip_rewards", "freeze_after", "shared"))


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("normalising", "Each of these implies --normalize.").add_argument
    add(
        "--normalize_keys",
        type=_keys,
        metavar="A,B/C",
        help="the parts of a Dict or Tuple observation, or none for no observation (default: the vectors of floats)",
    )
    add(
        "--normalize_rewards",
        type=str.lower,
        choices=("scale", "standardize", "none"),
        help="divide by the spread of the return, or take away the rewards' mean and divide by theirs (default: scale)",
    )
    add("--normalize_clip_obs", type=float, metavar="X", help="clip what comes out to +/-X, or inf (default: 10)")
    add("--normalize_clip_rewards", type=float, metavar="X", help="the same for rewards (default: 10)")
    add("--normalize_freeze_after", type=float, metavar="N", help="freeze the statistics after N steps on each rank")
    add("--normalize_shared", **SWITCH, help="whether the ranks pool their statistics (default: False)")


def _keys(text: str) -> list[str]:
    """Names with commas between, or a list as config.json has it."""
    value = flags.parse_literal(text)
    names = value if isinstance(value, list) else [] if value is None else text.split(",")
    return [str(name).strip() for name in names]


def complete(args: argparse.Namespace) -> None:
    """Check the flags, and turn --normalize on if any was given."""
    from baselines_repro.core import settings as check

    given = [name for name in FLAGS if getattr(args, name) is not None]
    if not given:
        return
    if args.normalize is False:
        raise UsageError(f"--{given[0]} is for the normaliser, which --normalize False turns off. Leave one out.")
    args.normalize = True
    for kind, is_off in (("obs", args.normalize_keys == []), ("rewards", args.normalize_rewards == "none")):
        clip = getattr(args, f"normalize_clip_{kind}")
        if clip is not None and not clip > 0:
            raise UsageError(f"--normalize_clip_{kind} must be above 0, not {clip:g}. For no clipping, give inf.")
        if clip is not None and is_off:
            raise UsageError(f"--normalize_clip_{kind} clips what is normalised, and that is none. Leave one out.")
    if args.normalize_freeze_after is not None:
        args.normalize_freeze_after = check.count("--normalize_freeze_after", args.normalize_freeze_after, least=0)
    if args.normalize_shared and not registry.ALGORITHMS[registry.algorithm_name(args.alg)].shares:
        raise UsageError(
            f"With {args.alg} each rank is a run of its own, so there is nothing to share. "
            "Leave --normalize_shared out, or use ppo2, ppo1, trpo_mpi or ddpg."
        )


def flags_for(args: argparse.Namespace, contents: Mapping[str, Any], source: str) -> dict[str, Any]:
    """The flags that were left out, as a saved policy's normaliser has them."""
    from baselines_repro.core.envs.vector.normalize import saved_keys
    from baselines_repro.core.saved.restoring import records_settings

    if not (saved := contents.get("normalizer")):
        return {"normalize": False} if args.normalize is None and "acting" in contents else {}
    if args.normalize is False:  # Loading refuses that, unless only rewards were normalised.
        return {}
    rewards = saved.get("reward_mode", "scale") if saved["norm_reward"] and saved["returns"] else "none"
    has_observations = saved["norm_obs"] and saved["observations"]
    recorded = {"normalize_keys": saved_keys(saved) if has_observations else [], "normalize_rewards": rewards}
    if records_settings(contents):
        clips = {"normalize_clip_obs": saved["clip_obs"]} if has_observations else {}
        if "none" not in (rewards, args.normalize_rewards):
            clips["normalize_clip_rewards"] = saved["clip_reward"]
        for name, value in clips.items():
            if getattr(args, name) not in (None, value):
                raise UsageError(f"{source} was trained with --{name} {value:g}. Leave that out, or give the same.")
        shares = registry.ALGORITHMS[registry.algorithm_name(args.alg)].shares
        recorded |= clips | {
            "normalize_freeze_after": saved.get("freeze_after") if saved["training"] else 0,
            "normalize_shared": (shares and saved.get("shared")) or None,
        }
    return {"normalize": True} | {name: value for name, value in recorded.items() if getattr(args, name) is None}


def normalized(venv: Any, args: argparse.Namespace) -> Any:
    """Behind the VecNormalize that the flags describe."""
    from baselines_repro.core.envs.part_stats import can_normalize
    from baselines_repro.core.envs.vector.normalize import VecNormalize

    keys, rewards, clip_obs, clip_rewards, freeze_after, shared = (getattr(args, name) for name in FLAGS)
    settings = {"clipob": clip_obs, "cliprew": clip_rewards, "freeze_after": freeze_after, "shared": shared}
    return VecNormalize(
        venv,
        ob=can_normalize(venv.observation_space) if keys is None else bool(keys),
        ret=rewards != "none",
        norm_obs_keys=keys or None,
        reward_mode="standardize" if rewards == "standardize" else "scale",
        **{name: value for name, value in settings.items() if value is not None},
    )
