"""Baselines' helpers for the terminal."""

import contextlib
import shlex
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

__all__ = [
    "MESSAGE_DEPTH",
    "ccap",
    "color2num",
    "colorize",
    "fmt_item",
    "fmt_row",
    "get_git_commit",
    "get_git_commit_message",
    "print_cmd",
    "timed",
]

_COLORS = ("gray", "red", "green", "yellow", "blue", "magenta", "cyan", "white", "crimson")
color2num = {name: code for code, name in enumerate(_COLORS, 30)}
MESSAGE_DEPTH = 0  # how many `timed` blocks are open


def fmt_item(x: Any, l: int) -> str:  # noqa: E741
    """A value, right-aligned in `l` characters."""
    x = x.item() if isinstance(x, np.ndarray) else x
    if isinstance(x, float | np.floating):
        x = f"{x:7.5f}" if x == 0 or 1e-4 <= abs(float(x)) <= 1e4 else f"{x:7.2e}"
    return str(x).rjust(l)


def fmt_row(width: int, row: Iterable[Any], header: bool = False) -> str:
    line = " | ".join(fmt_item(value, width) for value in row)
    return f"{line}\n{'-' * len(line)}" if header else line


def colorize(string: str, color: str = "green", bold: bool = False, highlight: bool = False) -> str:
    return f"\x1b[{color2num[color] + 10 * highlight}{';1' * bold}m{string}\x1b[0m"


def print_cmd(cmd: str | Sequence[str], dry: bool = False) -> None:
    print(colorize(f"{'DRY' if dry else 'CMD'}: {cmd if isinstance(cmd, str) else shlex.join(cmd)}"))


def ccap(cmd: Sequence[str], dry: bool = False, env: Mapping[str, str] | None = None, **kwargs: Any) -> None:
    """Print a command and, unless `dry`, run it."""
    print_cmd(cmd, dry)
    if not dry:
        subprocess.check_call(cmd, env=env, **kwargs)


def get_git_commit(cwd: str | None = None) -> str:
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=cwd, text=True)


def get_git_commit_message(cwd: str | None = None) -> str:
    return subprocess.check_output(["git", "log", "-1", "--format=%B"], cwd=cwd, text=True)


@contextlib.contextmanager
def timed(msg: str) -> Iterator[None]:
    global MESSAGE_DEPTH
    indent, started = "\t" * MESSAGE_DEPTH, time.perf_counter()
    print(colorize(f"{indent}=: {msg}", "magenta"))
    MESSAGE_DEPTH += 1
    try:
        yield
    finally:
        MESSAGE_DEPTH -= 1
    print(colorize(f"{indent}done in {time.perf_counter() - started:.3f} seconds", "magenta"))
