"""The command line that Baselines had, shared by `run` and by scripts that build on `cmd_util`."""

import argparse
import ast
from collections.abc import Sequence
from typing import Any

from baselines_repro.core.errors import UsageError
from baselines_repro.core.registry import ALGORITHMS

NO_RETRO = (
    "--gamestate and the retro task type are for gym-retro, which is unmaintained and does not install on this Python. "
    "Wrap a game as a Gymnasium environment, and name it as --env module:Id."
)


def add_baselines_flags(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add("--env", default="Reacher-v2", help="a task's id, or module:Id for your own (default: Reacher)")
    add("--env_type", help="whose defaults and wrappers to use, such as mujoco or atari (default: the task's own)")
    add("--seed", type=int, help="one seed gives one result (default: a random one, which is recorded)")
    add("--alg", default="ppo2", help=f"{', '.join(ALGORITHMS)}, or bc to clone (default: ppo2)")
    add(
        "--num_timesteps",
        type=float,
        default=1e6,
        help="steps on each rank; for trpo_mpi, ppo1 and gail, on all (default: 1e6)",
    )
    add("--network", help="mlp, lstm, cnn, ... or module:function (default: mlp, and a CNN for Atari)")
    add("--gamestate", help="not supported: it was for gym-retro")
    add("--num_env", type=int, help="environments on each rank (default: 1, and for Atari one per core)")
    add("--reward_scale", type=float, default=1.0, help="multiplies the rewards that are learnt from, not those logged")
    add("--save_path", help="the file to save the policy as (default: policy.zip in the log folder)")
    add("--save_video_interval", type=int, default=0, help="record a video every so many steps (default: never)")
    add("--save_video_length", type=int, default=200, help="steps in each video (default: 200)")
    add("--log_path", help="the log folder (default: $OPENAI_LOGDIR, else a new one under ./runs)")
    add("--play", action="store_true", help="after training, watch the policy play")
    return parser


def parse_unknown_args(args: Sequence[str]) -> dict[str, str]:
    """`--name=value` and `--name value` as a dictionary of text. A name alone is "True"."""
    parsed, words = {}, list(args)
    while words:
        word = words.pop(0)
        if not word.startswith("--"):
            raise UsageError(f"{word!r} belongs to no flag. Write settings as --name=value.")
        name, equals, value = word[2:].partition("=")
        if not equals:
            value = words.pop(0) if words and not words[0].startswith("--") else "True"
        parsed[name] = value
    return parsed


def parse_literal(text: str) -> Any:
    """A Python literal, in which true, false and none may have any case; any other text stays text. Never `eval`."""
    words = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}

    class Words(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return ast.Constant(words[node.id.lower()]) if node.id.lower() in words else node

    try:
        return ast.literal_eval(Words().visit(ast.parse(text.strip(), mode="eval")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
