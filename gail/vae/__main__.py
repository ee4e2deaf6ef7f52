"""Imitate motion capture: `python -m gail.vae train|evaluate|embed|imitate|play`."""

import argparse
import contextlib
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baselines_repro.commands.console import Parser, import_tensorflow, prepare_libraries, run_command
from baselines_repro.commands.signals import Requests
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.flags import parse_literal
from gail.vae.config import CONTROL_TIMESTEP, ITERATIONS, LOG_INTERVAL, SETTINGS

__all__ = ["main"]

_COMMANDS = {
    "train": "Train a trajectory VAE on motion capture or on demonstrations.",
    "evaluate": "Report how well a VAE predicts each next state, beside predicting no change.",
    "embed": "Plot the clips' embeddings.",
    "imitate": "Train a policy by GAIL, conditioned on the clips' embeddings.",
    "play": "Score such a policy on each clip, and film it beside one.",
}
_MORE_FOR_IMITATE = (
    "Any other flag is one of python -m baselines_repro.run --alg gail, such as --num_timesteps, --generator ppo, "
    "--seed, --log_path, --save_path and --resume. With --pretrained, the policy starts as the action decoder. "
    "Put mpirun -np N in front to train on N ranks."
)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _parser(command: str) -> Parser:
    parser = Parser(f"gail.vae {command}", _COMMANDS[command], _MORE_FOR_IMITATE if command == "imitate" else None)
    add = parser.add_argument
    if command != "train":
        add("file", metavar="FILE", type=_path, help="the VAE that train saved")
    data = parser.add_mutually_exclusive_group(required=True).add_argument
    data("--mocap", metavar="DIR", type=_path, help="a folder of .amc clips, or one clip")
    data("--expert_path", metavar="FILE", type=_path, help="demonstrations, as python -m gail --task sample records")
    if command == "train":
        _add_training_flags(parser)
    if command == "embed":
        meaning = "a .png, .svg or .pdf picture, or .csv for the numbers (default: embeddings.png)"
        add("-o", "--out", "--output", metavar="FILE", type=_path, default=Path("embeddings.png"), help=meaning)
    if command in ("imitate", "play"):
        add("--env", help="the task (default: for --mocap the humanoid, and for play the policy's own)")
        parser.add_task_flags()
    if command == "play":
        add("policy", metavar="POLICY", help="the policy that imitate saved, or its log folder")
        add("--clip", help="play only the clip of this name")
        add("--episodes", type=int, default=10, help="for each clip (default: 10)")
        add("--seed", type=int, default=0, help="for the first poses, the task and --stochastic (default: 0)")
        add("--stochastic", action="store_true", help="sample actions, as in training, instead of taking the likeliest")
        add("--video", metavar="OUT", type=_path, help="film the first clip beside the policy, as OUT.mp4 or OUT.gif")
    if command in ("evaluate", "embed", "play"):
        add("--json", action="store_true", help="print the result as JSON")
    return parser


def _add_training_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--save_path", metavar="FILE", type=_path, required=True, help="the VAE's exact file name, which must be new")
    add("--iterations", metavar="N", type=parse_literal, help=f"in all (default: {ITERATIONS})")
    add("--control_timestep", type=float, help=f"seconds between a clip's states (default: {CONTROL_TIMESTEP})")
    add("--wavenet_params", metavar="JSON", type=_path, help="a file of the WaveNet's sizes")
    for name, (default, meaning) in SETTINGS.items():
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
        add(f"--{name}", type=parse_literal, help=f"{meaning} (default: {shown})")
    add("--seed", type=int, help="one seed gives one result (default: a random one, which is recorded)")
    add("--resume", action="store_true", help="go on from --save_path, or start if that is not there")
    add("--checkpoint_seconds", type=float, help="between saves; 0 for only on a signal (default: 300)")
    add("--log_path", help="the log folder (default: $OPENAI_LOGDIR, else a new one under ./runs)")
    add("--log_interval", type=int, default=LOG_INTERVAL, help=f"iterations for each row (default: {LOG_INTERVAL})")
    add("--tensorboard", action="store_true", help="also log to tb/ in the log folder")


def _parse(argv: Sequence[str]) -> tuple[str, argparse.Namespace, list[str]]:
    command = argv[0].lower() if argv else ""
    if command in ("-h", "--help"):
        print("usage: python -m gail.vae COMMAND [--help] ...\n")
        print("\n".join(f"  {name:<10}{meaning}" for name, meaning in _COMMANDS.items()))
        raise SystemExit(0)
    if command not in _COMMANDS:
        raise UsageError(f"The first word must be a command. {suggestion(command, _COMMANDS)}")
    parser = _parser(command)
    args, others = parser.parse_known_args(argv[1:])
    if others and command != "imitate":
        flag = others[0].partition("=")[0]
        raise UsageError(f"{command} does not take {flag}. {suggestion(flag, parser.flag_names())}")
    return command, args, others


def main(argv: Sequence[str]) -> Any:
    """Run a command line. Returns what `--json` would print."""
    command, args, others = _parse(argv)
    prepare_libraries()
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # Its calls cost more than these layers do.
    if command == "play" and args.video:
        from baselines_repro.core.envs import video

        if args.mocap is None or args.video.suffix.lower() not in (".mp4", ".gif"):
            raise UsageError("--video shows a clip of --mocap beside the policy, in a file that ends in .mp4 or .gif.")
        video.prepare_to_render()  # Before anything imports MuJoCo.
    with (requests := Requests()).to_checkpoint():  # From the start, since SIGUSR1 would otherwise end the process.
        import_tensorflow()
        from gail.vae import commands, train_command

        if command == "train" and (stop_signal := train_command.train(args, requests)):
            raise SystemExit(128 + stop_signal)
    if command == "imitate":
        commands.imitate(args, others)
    if command in ("train", "imitate"):
        return None
    with contextlib.redirect_stdout(sys.stderr):  # Notes, and a task's own printing, must not get into the JSON.
        result, text = getattr(commands, command)(args)
    print(json.dumps(result) if args.json else text)
    return result


if __name__ == "__main__":
    run_command(main, uses_mpi=True)
