"""Write a model in another format: `python -m baselines_repro.convert FILE NEW`."""

import argparse
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselines_repro.commands.console import Parser, import_tensorflow, prepare_libraries, run_command
from baselines_repro.core.errors import UsageError
from baselines_repro.core.quiet import hushed

if TYPE_CHECKING:
    from baselines_repro.core.saved.policy import SavedPolicy

__all__ = ["main"]


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "baselines_repro.convert",
        "Write a model of Baselines or Stable Baselines in our format, or one of theirs or ours for ONNX or "
        "Stable-Baselines3, or demonstrations for Minari. No code from FILE runs.",
    )
    parser.add_argument(
        "old", metavar="FILE", help="a run's folder, a checkpoint, an act function's pickle, or a .zip or .pkl model"
    )
    parser.add_argument(
        "new", metavar="NEW", type=Path, help="the file to write, which must not exist; for Minari, an id"
    )
    parser.add_argument(
        "--to",
        type=str.lower,
        choices=("ours", "onnx", "sb3", "minari"),
        help="the format to write (default: onnx if NEW ends in .onnx, and otherwise ours)",
    )
    parser.add_argument("--env", help="its task, which no old file records; a checkpoint needs it")
    parser.add_task_flags()
    parser.add_old_file_flags()
    args = parser.parse_args(argv)
    is_onnx = args.new.suffix.lower() == ".onnx"
    args.to = args.to or ("onnx" if is_onnx else "ours")
    if is_onnx and args.to != "onnx":
        raise UsageError(f"{args.new} is the name of an ONNX file. Leave --to out, or give a name that ends in .zip.")
    args.new = args.new.expanduser()
    if args.to == "minari":
        print(*_to_minari(args), sep="\n")
        return
    if args.new.exists():
        raise UsageError(f"{args.new} exists already. Give another name, or remove it first.")
    if args.env is None and (args.env_kwargs or args.wrapper):
        raise UsageError("--env_kwargs and --wrapper describe a task, so name that with --env.")
    prepare_libraries()
    if args.to != "ours":
        print(*_export(args), sep="\n")
        return
    contents, left_behind = _convert(args)
    normalized = ", with its normaliser" if contents["normalizer"] else ""
    print(f"Wrote {args.new}: a policy of {contents['algorithm']}{normalized}.")
    for item in left_behind:
        print(f"Not carried over: {item}")


def _open(args: argparse.Namespace) -> tuple[dict[str, Any], dict[str, Any], "SavedPolicy", list[str]]:
    """What the file holds, the same in our format, its policy, and what our format has no place for."""
    from baselines_repro.commands import episodes
    from baselines_repro.core.checkpoints.reading import NotCarriedOver, read_any
    from baselines_repro.core.saved.policy import as_ours, open_policy

    args.old = episodes.policy_file(args.old)
    with hushed(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NotCarriedOver)
        old = read_any(args.old)
        if "old" not in old and args.to == "ours":
            raise UsageError(f"{args.old} is in our format already. To export it, end NEW in .onnx or give --to sb3.")
        contents = as_ours(args.old, old, episodes.given_by(args))
        policy = open_policy(args.old, contents)
    if args.env:  # Which shows that the task fits.
        episodes.make_env(policy, None, env_id=args.env, env_kwargs=args.env_kwargs, wrappers=args.wrapper)[0].close()
    return old, contents, policy, [str(warning.message) for warning in caught if warning.category is NotCarriedOver]


def _export(args: argparse.Namespace) -> list[str]:
    from baselines_repro.commands import exporting

    import_tensorflow()
    _, contents, policy, _ = _open(args)
    return (exporting.write_onnx if args.to == "onnx" else exporting.write_sb3)(contents, policy, args.new)


def _to_minari(args: argparse.Namespace) -> list[str]:
    from baselines_repro.core import registry

    if args.env is None:
        raise UsageError("Minari records the spaces of the demonstrations' task. Name that with --env.")
    if args.activation or args.network:
        raise UsageError("--activation and --network are for a policy, not for demonstrations. Leave them out.")
    prepare_libraries()
    write = registry.algorithm_module("gail", "exporting").write_minari
    return write(args.old, args.new.as_posix(), args.env, args.env_kwargs, args.wrapper)


def _convert(args: argparse.Namespace) -> tuple[dict[str, Any], list[str]]:
    from baselines_repro.core.checkpoints.archive import write_archive

    old, contents, _, left_behind = _open(args)
    write_archive(args.new, contents)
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
