"""Look into a MOAC policy's hybrid model, or refit it: `python -m baselines_repro.modes draw FILE`."""

import argparse
import contextlib
import copy
import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baselines_repro.commands.console import Parser, prepare_libraries, run_command
from baselines_repro.core.errors import UsageError

__all__ = ["main"]

_PICTURES = (".png", ".svg", ".pdf")
# An action -> the flags that it takes, its usual number of episodes, and its output's usual name and allowed endings.
_PLAYING = ("env", "env_kwargs", "wrapper", "episodes", "seed", "deterministic", "max_steps")
_ACTIONS: dict[str, tuple[tuple[str, ...], int, str, tuple[str, ...]]] = {
    "draw": ((*_PLAYING, "out"), 10, "options.png", _PICTURES),
    "record": ((*_PLAYING, "out"), 75, "recorded.npz", (".npz",)),
    "score": ((*_PLAYING, "rollouts"), 75, "", ()),
    "refit": (("rollouts", "modes", "out"), 0, "refitted.zip", (".zip",)),
}


def _parser() -> Parser:
    parser = Parser(
        "baselines_repro.modes",
        "For a policy of --alg moac. draw: its paths by option, over its modes. record: save rollouts of it. "
        "score: compare its modes with the true contacts. refit: fit its classifiers to recorded rollouts.",
    )
    add = parser.add_argument
    add("action", type=str.lower, choices=_ACTIONS)
    add("file", metavar="FILE", help="a saved policy, or the log folder that has one")
    add("-o", "--out", type=Path, help="default: options.png, recorded.npz or refitted.zip, beside the policy")
    add("--rollouts", nargs="+", metavar="PATH", help="for refit and score: .npz files, or folders of them")
    add("--modes", metavar="module:function", help="for refit: the function that the policy was trained with")
    add("--env", help="the task (default: the one in the file; a module:Id task must be named here)")
    parser.add_task_flags()
    add("--episodes", type=int, help="how many to play (default: 10 to draw, otherwise 75)")
    add("--seed", type=int, help="default: 0")
    add("--deterministic", action="store_true", help="take the likeliest actions, instead of exploring as in training")
    add("--max_steps", type=int, help="cut an episode short after this many steps (default: 27000)")
    return parser


def main(argv: Sequence[str]) -> None:
    args = _arguments(argv)
    prepare_libraries()
    from baselines_repro import moac
    from baselines_repro.commands.episodes import policy_file

    path = policy_file(str(Path(args.file).expanduser()))
    model = moac.load_model(path)
    out = _output(args, path)
    if args.action == "refit":
        refitted = moac.refit(path, moac.Rollouts.load(*args.rollouts), out, args.modes)
        print(f"{len(refitted.modes)} modes, and the options {', '.join(refitted.option_names())}.")
        if new := [name for name in refitted.option_names() if name not in model.option_names()]:
            print(f"New, and so untrained: {', '.join(new)}. To train them, give the file to run as --load_path.")
    elif args.action == "score":
        _score(model, path, args)
    elif args.action == "record":
        _play(path, args)[0].save(out)
    else:
        from baselines_repro.plotting.option_paths import write_paths

        write_paths(model, *_play(path, args), out)
    if args.action != "score":
        print(f"Wrote {out}")


def _arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    args = parser.parse_args(argv)
    takes = ("rollouts",) if args.action == "score" and args.rollouts else _ACTIONS[args.action][0]
    for name, value in vars(args).items():
        if name not in ("action", "file", *takes) and value != parser.get_default(name):
            raise UsageError(f"--{name} has no effect on this {args.action}, which takes --{', --'.join(takes)}.")
    if args.action == "refit" and not args.rollouts:
        raise UsageError("refit needs --rollouts. Make some with `modes record`, or with run's --record_interval=N.")
    return args


def _output(args: argparse.Namespace, policy: Path) -> Path:
    *_, usual, endings = _ACTIONS[args.action]
    out = (args.out or policy.parent / usual).expanduser()
    if endings and out.suffix.lower() not in endings:
        raise UsageError(f"Cannot write {out}. Give --out a file name that ends in {' or '.join(endings)}.")
    if endings and out.exists() and args.action != "draw":
        raise UsageError(f"{out} is there already. Give --out a new name.")
    return out


def _play(path: Path, args: argparse.Namespace) -> tuple[Any, Any, str]:
    """The rollouts, each step's option, and the task."""
    import numpy as np

    from baselines_repro.commands import episodes
    from baselines_repro.core import settings as check
    from baselines_repro.core.hybrid.rollouts import FORCE_KEY, Rollouts
    from baselines_repro.core.saved.policy import load
    from baselines_repro.core.seeding import check_seed, set_global_seeds
    from baselines_repro.core.training import playing

    count = check.count("--episodes", _ACTIONS[args.action][1] if args.episodes is None else args.episodes, most=1e5)
    max_steps = episodes.MAX_STEPS if args.max_steps is None else check.count("--max_steps", args.max_steps)
    set_global_seeds(seed := check_seed(args.seed or 0))
    policy, steps = load(path, seed=seed), []
    choices = {"env_id": args.env, "env_kwargs": args.env_kwargs, "wrappers": args.wrapper, "max_steps": max_steps}
    venv, monitor = episodes.make_env(policy, seed, **choices)
    with contextlib.closing(venv):
        observations, is_start = np.array(venv.reset()), True
        played = playing.steps(
            functools.partial(policy.predict, deterministic=args.deterministic), venv.step, observations
        )
        while len(monitor.episode_rewards) < count:
            _, state, (following, _, dones, infos) = next(played)
            steps.append((observations[0], is_start, np.asarray(state).flat[0], copy.copy(infos[0].get(FORCE_KEY))))
            observations, is_start = np.array(following), dones[0]
    seen, starts, options, forces = zip(*steps, strict=True)
    return Rollouts.of_steps(seen, starts, forces), np.array(options), args.env or str(policy.env_id)


def _score(model: Any, path: Path, args: argparse.Namespace) -> None:
    from baselines_repro import moac
    from baselines_repro.core.saved.policy import load
    from baselines_repro.moac.modelling import recorded

    rollouts = moac.Rollouts.load(*args.rollouts) if args.rollouts else _play(path, args)[0]
    if rollouts.contact_forces is None or rollouts.episode_starts.all():
        raise UsageError("The true contacts come from info['contact_force'], in episodes of two steps or more.")
    found = moac.Agreement.of(model, recorded(rollouts, math.prod(load(path).observation_space.shape or ())))
    names = [" ".join("-0+"[sign + 1] for sign in contact) for contact in found.contacts]
    width = max(map(len, ["Force", *names]))
    print("Force".ljust(width), *(f"mode {mode}".rjust(8) for mode in model.modes))
    for name, counts in zip(names, found.counts, strict=True):
        print(name.ljust(width), *(f"{count:8d}" for count in counts[model.modes]))
    print(
        f"The modes agree with the true contact on {found.share:.1%} of {found.counts.sum()} states. "
        f"One mode for all would on {found.share_with_one_mode:.1%}."
    )


if __name__ == "__main__":
    run_command(main)
