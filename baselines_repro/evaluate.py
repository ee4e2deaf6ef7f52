"""Score a saved policy: `python -m baselines_repro.evaluate FILE`."""

import argparse
import contextlib
import itertools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baselines_repro.commands.console import Parser, prepare_libraries, run_command
from baselines_repro.core.quiet import hushed

__all__ = ["main"]


def _parser() -> Parser:
    parser = Parser("baselines_repro.evaluate", "Play a saved policy on its task, and report the task's own returns.")
    add = parser.add_argument
    add("file", metavar="FILE", help="a saved policy, ours or an old one, or the log folder that has one")
    add("--env", help="the task (default: the one in the file; a module:Id task must be named here)")
    parser.add_task_flags()
    parser.add_old_file_flags()
    add("--episodes", type=int, default=10, help="how many (default: 10)")
    add("--seed", type=int, default=0, help="for the task, and for --stochastic (default: 0)")
    add("--stochastic", action="store_true", help="sample actions, as in training, instead of taking the likeliest")
    add("--max_steps", type=int, help="cut an episode short after this many steps (default: 27000)")
    add("--video", type=Path, metavar="OUT", help="record the first episode as OUT.mp4 or OUT.gif")
    add(
        "--json",
        action="store_true",
        help="print mean_return, std_return, returns, lengths and any success_rate as JSON",
    )
    return parser


def main(argv: Sequence[str]) -> dict[str, Any]:
    args = _parser().parse_args(argv)
    prepare_libraries()
    with contextlib.redirect_stdout(sys.stderr):  # A task's own printing must not get into the JSON.
        result = _evaluate(args)
    if args.json:
        print(json.dumps(result))
        return result
    returns = result["returns"]
    print(
        f"{result['env']}: mean return {result['mean_return']:.2f} +/- {result['std_return']:.2f} over {len(returns)} "
        f"{'stochastic' if args.stochastic else 'deterministic'} episodes "
        f"(from {min(returns):.2f} to {max(returns):.2f})"
        + (f", success rate {result['success_rate']:.2f}" if "success_rate" in result else "")
    )
    return result


def _evaluate(args: argparse.Namespace) -> dict[str, Any]:
    import numpy as np

    from baselines_repro.commands import episodes
    from baselines_repro.core import settings as check
    from baselines_repro.core.checkpoints.reading import read_any
    from baselines_repro.core.envs import catalogue, video
    from baselines_repro.core.saved.policy import as_ours, open_policy
    from baselines_repro.core.seeding import check_seed, set_global_seeds

    check.count("--episodes", args.episodes, most=1e9)
    max_steps = episodes.MAX_STEPS if args.max_steps is None else check.count("--max_steps", args.max_steps)
    if args.video:
        video.prepare_to_render()
    with hushed():
        path = episodes.policy_file(args.file)
        policy = open_policy(
            path, as_ours(path, read_any(path), episodes.given_by(args), quietly=True), check_seed(args.seed)
        )
    set_global_seeds(args.seed)
    env_id = args.env and catalogue.current_id(args.env, print)
    choices = {"env_id": env_id, "env_kwargs": args.env_kwargs, "wrappers": args.wrapper, "max_steps": max_steps}
    venv, monitor = episodes.make_env(policy, args.seed, **choices)

    with contextlib.ExitStack() as stack:
        stack.callback(venv.close)
        show = None
        if args.video:
            video.check_can_render(catalogue.family_of(monitor.spec) if monitor.spec else None)
            writer = stack.enter_context(contextlib.closing(video.VideoWriter(args.video, video.frame_rate(venv))))

            def show() -> None:
                if not monitor.episode_rewards:
                    writer.add(venv.render("rgb_array"))

        played = episodes.play(policy, venv, monitor, not args.stochastic, show)
        returns, lengths = map(list, zip(*itertools.islice(played, args.episodes), strict=True))
    if args.video:
        print(f"Wrote {args.video}")
    if capped := lengths.count(max_steps):
        print(f"{capped} of the episodes were cut short at {max_steps} steps. To allow more, raise --max_steps.")
    return {
        "env": env_id or policy.env_id,
        "mean_return": float(np.mean(returns)),
        "std_return": float(np.std(returns)),
        "returns": returns,
        "lengths": lengths,
        # Some tasks speak of success only when it comes.
        **({"success_rate": sum(monitor.episode_successes) / len(returns)} if monitor.episode_successes else {}),
    }


if __name__ == "__main__":
    run_command(main)
