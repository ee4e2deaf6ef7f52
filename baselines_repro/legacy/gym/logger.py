"""`gym.logger`: messages at or above a level go to standard error."""

import functools
import multiprocessing
import sys
from typing import Any

from baselines_repro.core.launch import launched_rank

DEBUG, INFO, WARN, ERROR, DISABLED = 10, 20, 30, 40, 50
MIN_LEVEL = WARN


def set_level(level: int) -> None:
    global MIN_LEVEL
    MIN_LEVEL = level


def _log(level: int, label: str, msg: str, *args: Any) -> None:
    if level >= MIN_LEVEL:
        print(f"{label}: {msg % args if args else msg}", file=sys.stderr)


debug = functools.partial(_log, DEBUG, "DEBUG")
info = functools.partial(_log, INFO, "INFO")
warn = warning = functools.partial(_log, WARN, "WARN")
error = functools.partial(_log, ERROR, "ERROR")
setLevel = set_level  # Until 0.9.5 this was one of the standard library's loggers.


def undo_logger_setup() -> None:
    """Scripts called this to take gym's handler off the root logger, where we never put one."""


@functools.cache
def _say_once(message: str) -> None:
    """Once for the whole job: workers and further ranks keep quiet."""
    if multiprocessing.parent_process() is None and launched_rank() == 0:
        warn(message)
