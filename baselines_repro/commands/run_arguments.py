"""`run`'s command line, and the `config.json` that stands in for one."""

import argparse
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from baselines_repro.commands import run_normalizing, spellings
from baselines_repro.commands.console import SWITCH, Parser
from baselines_repro.core import flags, originals, registry
from baselines_repro.core.errors import UsageError, suggestion

_EVALUATING = ("eval_interval", "eval_episodes", "eval_max_steps", "eval_stochastic")
# The flags that decide a run's result. The others say where its outputs go, and are not taken from a config.
RECORDED_FLAGS = (
    "alg",
    "env",
    "env_type",
    "env_kwargs",
    "wrapper",
    "flatten_dict_observations",
    "frame_stack",
    "num_env",
    "normalize",
    *run_normalizing.FLAGS,
    "lean_step",
    "original_values",
    "reward_scale",
    "network",
    "num_timesteps",
    "seed",
    "device",
    *_EVALUATING,
)
_ALSO_IN_CONFIG = ("settings", "ranks", "versions")
_MOST_CONFIG_BYTES = 2**20
_CLONING = "bc"
_HELP = {"-h", "--help"}


def make_parser() -> Parser:
    parser = Parser(
        "baselines_repro.run",
        "Train a policy, log the run and save the policy. Put mpirun -np N in front to train on N ranks.",
        "Any other --name=value is a setting of the algorithm or its network, as a Python literal: --nsteps=128 "
        "--num_hidden=32. A schedule that falls linearly to zero is written --lr=lin_3e-4. "
        "--alg NAME --help lists an algorithm's settings.",
    )
    flags.add_baselines_flags(parser)
    parser.add_task_flags()
    add = parser.add_argument
    add(
        "--flatten_dict_observations",
        **SWITCH,
        default=True,
        help="whether a Dict of vectors, such as dm_control's, becomes one; never one with an image or a mask "
        "(default: True)",
    )
    add(
        "--frame_stack",
        type=flags.parse_literal,
        help="how many of the last observations the policy sees: 4, or by key \"{'camera': 4}\"",
    )
    add(
        "--normalize",
        **SWITCH,
        help="whether to train behind VecNormalize (default: as Baselines did, on MuJoCo and dm_control)",
    )
    add(
        "--lean_step",
        **SWITCH,
        default=True,
        help="whether to step a stock MuJoCo task's model directly, for the same numbers sooner (default: True)",
    )
    add(
        "--original_values",
        **SWITCH,
        help="whether to repeat the original's mathematical errors, for its exact numbers (default: False)",
    )
    add("--config", help="an earlier run's config.json, or a YAML file of the zoo's; other flags take precedence")
    add("--tuned", action="store_true", help="use the zoo's settings for this algorithm and task, under any typed")
    add("--resume", action="store_true", help="go on from the last checkpoint in --log_path, or start if it has none")
    add("--checkpoint_seconds", type=float, help="between checkpoints; 0 for only on a signal (default: 300)")
    add("--keep", type=int, default=0, metavar="N", help="also keep the policies of the last N checkpoints")
    add("--device", type=str.lower, choices=("auto", "cpu", "gpu"), default="auto", help="auto: a GPU for convolutions")
    add("--tensorboard", action="store_true", help="also log to tb/ in the log folder")
    add("--play_episodes", type=int, help="episodes for --play (default: until Ctrl-C, or 10 without a screen)")
    run_normalizing.add_flags(parser)
    _add_evaluation_flags(parser)
    return parser


def _add_evaluation_flags(parser: Parser) -> None:
    add = parser.add_argument_group("evaluating", "It writes evaluation.csv and best_policy.zip.").add_argument
    add("--eval_interval", type=float, metavar="N", help="evaluate every N steps, over all ranks (default: never)")
    add("--eval_episodes", type=int, metavar="K", help="episodes each time (default: 10)")
    add("--eval_max_steps", type=float, metavar="N", help="cut an episode short after N steps (default: 27000)")
    add(
        "--eval_stochastic",
        **SWITCH,
        help="whether to sample actions instead of taking the likeliest (default: False)",
    )
    add("--eval_video", action="store_true", default=None, help="record each evaluation's first episode in videos/")


def _check_evaluation_flags(args: argparse.Namespace) -> None:
    from baselines_repro.core import settings as check

    for name in (*_EVALUATING, "eval_video"):
        value = getattr(args, name)
        if value is not None and args.eval_interval is None:
            raise UsageError(f"--{name} is for evaluation during training. Turn that on with --eval_interval N.")
        if not isinstance(value, bool | None):
            setattr(args, name, check.count(f"--{name}", value))


def parse(argv: Sequence[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
    """The flags, and the algorithm's settings. `args.recorded_ranks` is how many ranks a --config had."""
    parser = make_parser()
    typed = {word.partition("=")[0] for word in argv}
    if "--alg" in typed and typed & _HELP:
        _help_with_settings(parser, [word for word in argv if word not in _HELP])
    args, others = parser.parse_known_args(argv)
    settings, recorded_ranks = {}, None
    if config := _config_for(args, typed):
        _refuse_users_code(config, typed, args)
        if "--env" in typed and args.env != config.get("env"):  # These belong to the recorded task.
            config |= {"env_type": None, "env_kwargs": None, "normalize": None, "normalize_keys": None}
        if args.normalize is False:
            config |= dict.fromkeys(run_normalizing.FLAGS)
        # Going through the parser gives a file that was edited by hand the checks that a command line gets.
        recorded = [f"--{name}={config[name]}" for name in RECORDED_FLAGS if name != "wrapper" and _has(config, name)]
        args, others = parser.parse_known_args([*recorded, *argv])
        settings, recorded_ranks = config.get("settings", {}), config.get("ranks")
        if args.alg.lower() != _CLONING and bool(args.original_values) != bool(config.get("original_values")):
            switches = originals.values_in(registry.ALGORITHMS[registry.algorithm_name(args.alg)].module)
            settings = {name: value for name, value in settings.items() if name not in switches}
    args.recorded_ranks, own = recorded_ranks, parse_settings(others)
    spellings.refuse_repeats(own)
    if args.alg.lower() == _CLONING:
        args.alg = "gail"
        if own.setdefault("generator", _CLONING) != _CLONING:
            raise UsageError("--alg bc clones, and so has no --generator. Leave that out, or use --alg gail.")
    run_normalizing.complete(args)
    _check_evaluation_flags(args)
    return args, {name: value for name, value in settings.items() if name not in own} | own


def _config_for(args: argparse.Namespace, typed: Collection[str]) -> dict[str, Any] | None:
    """What --config or --tuned stands for."""
    if args.config and args.tuned:
        raise UsageError("--config and --tuned each give all the settings. Leave one out.")
    path = Path(args.config or "").expanduser()
    if not args.tuned and path.suffix.lower() not in (".yml", ".yaml"):
        return read_config(path) if args.config else None
    from baselines_repro.commands import zoo_files, zoo_settings

    algorithm = registry.algorithm_name(args.alg)
    if args.tuned:
        return zoo_settings.as_config(algorithm, args.env, zoo_files.tuned_entry(algorithm, args.env))
    _check_size(path)
    chosen = algorithm if "--alg" in typed else None, args.env if "--env" in typed else None
    return zoo_settings.as_config(*zoo_files.read_entry(path, *chosen))


def _help_with_settings(parser: Parser, argv: Sequence[str]) -> NoReturn:
    from baselines_repro.commands import settings_help  # Plain --help does without its slow imports.

    args = parser.parse_known_args(argv)[0]
    args.alg = "gail" if args.alg.lower() == _CLONING else args.alg
    table = settings_help.as_text(settings_help.rows(args))
    print(f"{parser.format_help()}\nsettings of {args.alg}, and then of its network:\n{table}")
    parser.exit()


def with_defaults(args: argparse.Namespace) -> argparse.Namespace:
    """A script's own parser may have only Baselines' flags."""
    return argparse.Namespace(**vars(make_parser().parse_args([])) | vars(args))


def parse_settings(words: Sequence[str]) -> dict[str, Any]:
    texts = flags.parse_unknown_args(words)
    # A path stays text even if it reads as a number, as the names of checkpoints do.
    return {
        name: text if name.endswith("_path") and text != "None" else flags.parse_literal(text)
        for name, text in texts.items()
    }


def _has(config: Mapping[str, object], name: str) -> bool:
    return config.get(name) is not None


def _check_size(path: Path) -> None:
    if not path.is_file() or path.stat().st_size > _MOST_CONFIG_BYTES:
        raise UsageError(f"{path} is not there, or is over 1 MB. Give --config the config.json in a run's log folder.")


def read_config(path: Path) -> dict[str, Any]:
    path = path / "config.json" if path.is_dir() else path
    _check_size(path)
    try:
        config = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not JSON ({error}). Give --config the config.json in a run's folder.") from error
    if not isinstance(config, dict) or not isinstance(config.get("settings", {}), dict):
        raise UsageError(f"{path} is not a run's config.json: that is an object, and so are its settings.")
    if not isinstance(config.get("wrapper") or [], list):
        raise UsageError(f'{path} has the wrapper {config["wrapper"]!r}. Write a list, as ["module:Class"].')
    for name in ("seed", "num_env"):  # Some programs write every number with a point.
        if isinstance(config.get(name), float) and config[name].is_integer():
            config[name] = int(config[name])
    known = (*RECORDED_FLAGS, *_ALSO_IN_CONFIG)
    for name in config:
        if name not in known:
            hint = "An algorithm's own go under settings."
            raise UsageError(f"{path} has {name!r}, which is not part of a config. {suggestion(name, known)} {hint}")
    return in_todays_format(config)


def in_todays_format(config: dict[str, Any]) -> dict[str, Any]:
    """Version 1 did not record `original_values`, which was on, nor always `count_every_step`, which was off."""
    if "versions" not in config or "original_values" in config:  # One that a user wrote has no versions.
        return config
    settings = dict(config.get("settings", {}))
    counts_steps = config.get("alg") == "ddpg" or (config.get("alg") == "gail" and settings.get("generator") != "bc")
    if counts_steps and settings.get("count_every_step") is None:
        settings["count_every_step"] = False
    return config | {"original_values": True, "settings": settings}


def _refuse_users_code(config: Mapping[str, Any], typed: Collection[str], args: argparse.Namespace) -> None:
    named = {name: config.get(name) for name in ("env", "network")}
    for algorithm in registry.ALGORITHMS.values():  # All of them, since --alg may overrule the config's.
        named |= {name: config.get("settings", {}).get(name) for name in algorithm.code_settings}
    missing = [f"--{name} {value}" for name, value in named.items() if ":" in str(value) and f"--{name}" not in typed]
    wrappers = config.get("wrapper") or []
    if len(args.wrapper) < len(wrappers):
        missing += [f"--wrapper {name}" for name in wrappers]
    if missing:
        raise UsageError(f"Those settings need your own code, which a file may not import. Add: {' '.join(missing)}")
