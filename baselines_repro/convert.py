"""Write an old model in our format: `python -m baselines_repro.convert OLD NEW`."""

import argparse
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baselines_repro.commands.console import Parser, hushed, prepare_libraries, run_command
from baselines_repro.core.errors import UsageError

__all__ = ["main"]


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "baselines_repro.convert",
        "Write a model that Baselines or Stable Baselines saved in our format. No code from it runs.",
    )
    parser.add_argument("old", metavar="OLD", help="a checkpoint, an act function's pickle, or a .zip or .pkl model")
    parser.add_argument("new", metavar="NEW", type=Path, help="the file to write, which must not exist")
    parser.add_argument("--env", help="its task, which no old file records; a checkpoint needs it")
    parser.add_task_flags()
    parser.add_old_file_flags()
    args = parser.parse_args(argv)
    if args.new.expanduser().exists():
        raise UsageError(f"{args.new} exists already. Give another name, or remove it first.")
    if args.env is None and (args.env_kwargs or args.wrapper):
        raise UsageError("--env_kwargs and --wrapper describe a task, so name that with --env.")
    prepare_libraries()
    contents, left_behind = _convert(args)
    normalized = ", with its normaliser" if contents["normalizer"] else ""
    print(f"Wrote {args.new}: a policy of {contents['algorithm']}{normalized}.")
    for item in left_behind:
        print(f"Not carried over: {item}")


def _convert(args: argparse.Namespace) -> tuple[dict[str, Any], list[str]]:
    from baselines_repro.commands import episodes
    from baselines_repro.core.checkpoints.archive import write_archive
    from baselines_repro.core.checkpoints.reading import NotCarriedOver, read_any
    from baselines_repro.core.saved.policy import as_ours, open_policy

    with hushed(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NotCarriedOver)
        old = read_any(args.old)
        if "old" not in old:
            raise UsageError(f"{args.old} is in our format already. Use it as it is.")
        contents = as_ours(args.old, old, episodes.given_by(args))
        policy = open_policy(args.old, contents)
    if args.env:  # Which shows that the task fits.
        episodes.make_env(policy, None, env_id=args.env, env_kwargs=args.env_kwargs, wrappers=args.wrapper)[0].close()
    write_archive(args.new, contents)

    left_behind = [str(warning.message) for warning in caught if warning.category is NotCarriedOver]
    if isinstance(old["variables"], dict) and (lost := old["variables"].keys() - contents["variables"].keys()):
        scopes = sorted({name.split("/")[0] for name in lost} - {"ob_rms", "ret_rms"})
        left_behind += [f"variables under {', '.join(scopes)}, which training starts afresh."] * bool(scopes)
    left_behind.append(
        "the optimiser's state and any replay buffer, which Stable Baselines did not save."
        if old["old"] == "stable"
        else "the settings that it was trained with, other than the network's."
        if old["old"] == "her"
        else "the settings that it was trained with, which the file does not record."
    )
    if args.env is None and not contents["task"]:
        left_behind.append("the task, which the file does not record. Name it with --env, here or to evaluate.")
    return contents, left_behind


if __name__ == "__main__":
    run_command(main)
