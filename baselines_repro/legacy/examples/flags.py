"""The scripts' command lines, from tables."""

import argparse
from collections.abc import Mapping
from typing import Any

from baselines_repro.common.cmd_util import arg_parser

# A flag's name -> its default and its help. In place of the default, a tuple gives the choices, of which the first is
# the default, and a type gives that of a flag whose default is None. After a bar, a name has its earlier spelling.
Flags = Mapping[str, tuple[Any, str]]

SEED: Flags = {"seed": (0, "the random seed")}


def of_task(env: str, steps: int) -> dict[str, tuple[Any, str]]:
    return {"env": (env, "the task's id"), **SEED, "num_timesteps": (steps, "how many steps to train for")}


ATARI, MUJOCO = of_task("BreakoutNoFrameskip-v4", 10_000_000), of_task("Reacher-v2", 1_000_000)
ROBOTICS = of_task("FetchReach-v0", 1_000_000)
PLAY: Flags = {"play": (False, "show the policy")}


def whole(text: str) -> int:
    """Also one that is written as 1e6."""
    return int(text) if text.lstrip("-").isdecimal() else int(float(text))


def parse(flags: Flags, *positional: str) -> argparse.Namespace:
    """Each flag may be written with hyphens or with underscores, and a switch is turned off by --no-NAME."""
    parser = arg_parser()
    for name in positional:
        parser.add_argument(name)
    for names, (default, text) in flags.items():
        spellings = dict.fromkeys(f"--{own}" for name in names.split("|") for own in (name, name.replace("_", "-")))
        options: dict[str, Any]
        match default:
            case bool():
                options = {"default": default, "action": argparse.BooleanOptionalAction}
            case tuple():
                options = {"default": default[0], "choices": default}
            case type():
                options = {"type": whole if default is int else default}
            case _:
                options = {"default": default, "type": whole if isinstance(default, int) else type(default)}
        parser.add_argument(*spellings, help=text, **options)
    return parser.parse_args()
