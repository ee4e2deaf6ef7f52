"""What every command does at its edges: keeping libraries quiet, and turning bad input into one message."""

import argparse
import contextlib
import gc
import importlib
import logging
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from baselines_repro.core.errors import UsageError
from baselines_repro.core.flags import parse_literal
from baselines_repro.core.quiet import hushed, quieten_tensorflow

# Most mistakes are made on every rank. The others give rank 0 this long to report one and end the job.
_SECONDS_FOR_RANK_0 = 5
# For `add_argument`: --name alone turns it on, and --name=False off.
SWITCH: dict[str, Any] = {"type": parse_literal, "choices": (True, False), "nargs": "?", "const": True}


class Parser(argparse.ArgumentParser):
    """Reports like every other error, and takes no abbreviations, which would swallow an algorithm's settings."""

    def __init__(self, command: str, description: str, epilog: str | None = None) -> None:
        super().__init__(f"python -m {command}", None, description, epilog, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See --help.")

    def add_task_flags(self) -> None:
        self.add_argument("--env_kwargs", type=_dictionary, help="the task's arguments, as {'name': value}")
        self.add_argument(
            "--wrapper", action="append", default=[], metavar="module:Class", help="wrap the task; may be repeated"
        )

    def add_old_file_flags(self) -> None:
        self.add_argument("--activation", help="for an old file that does not record it: that of its dense layers")
        self.add_argument(
            "--network", metavar="module:name", help="for an old file: your own network, Q-function or policy"
        )

    def flag_names(self) -> list[str]:
        return [name for action in self._actions for name in action.option_strings if name.startswith("--")]


def _dictionary(text: str) -> dict[str, Any]:
    value = parse_literal(text)
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise argparse.ArgumentTypeError(f"""{text} is not a dictionary. Write it as '{{"name": 1.0}}'""")
    return value


def prepare_libraries() -> None:
    """Settings that libraries read when they are imported. The user's own are kept."""
    quieten_tensorflow()
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # NumPy's matrices here are small, and its idle threads would spin on cores that other ranks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.getLogger("tensorflow").addFilter(lambda record: record.levelno >= logging.ERROR)
    warnings.filterwarnings("ignore", module="glfw")


@contextlib.contextmanager
def _never_collected() -> Iterator[None]:
    """For an import's objects, which last. Searching them for garbage over and over takes a second of start-up."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_on:
            gc.enable()


def import_tensorflow() -> None:
    """Import TensorFlow without Keras, which it would load for nothing, at a cost of over a second and 50 MB."""
    if "tensorflow" not in sys.modules and "keras" not in sys.modules:
        sys.modules["keras"] = None  # type: ignore[assignment]
        try:
            with hushed(), _never_collected():
                importlib.import_module("tensorflow.compat.v1")
        finally:
            del sys.modules["keras"]


def run_command(main: Callable[[Sequence[str]], object], uses_mpi: bool = False) -> NoReturn:
    """Call `main` with the command line and exit; bad input ends in its message and status 2, with no traceback."""
    try:
        main(sys.argv[1:])
    except (Exception, KeyboardInterrupt) as error:
        from baselines_repro.core import aborting, launch, mpi

        if uses_mpi:
            mpi.join_to_abort()
        if not isinstance(error, UsageError | OSError | KeyboardInterrupt):
            raise
        status, rank = 130 if isinstance(error, KeyboardInterrupt) else 2, launch.rank_in_job()
        if rank:
            time.sleep(_SECONDS_FOR_RANK_0)
        if status == 2 and not (rank and isinstance(error, mpi.WrongLauncherError)):
            print(f"error{f' on rank {rank}' if rank else ''}: {error}", file=sys.stderr)
        aborting.abort_job(status)
        sys.exit(status)
    sys.exit(0)
