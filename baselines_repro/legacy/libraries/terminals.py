"""Scripts that watch the keyboard set up the terminal. Without one, as in a batch job, that is harmless."""

import functools
import os
from collections.abc import Callable
from typing import Any

from baselines_repro.legacy.callers import caller, is_users


def _unless_absent(function: Callable[..., Any], otherwise: Callable[[], object]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(fd: Any, *args: Any) -> Any:
        is_absent = not os.isatty(fd if isinstance(fd, int) else fd.fileno())
        return otherwise() if is_absent and is_users(caller().f_code.co_filename) else function(fd, *args)

    return call


def restore(termios: Any) -> None:
    termios.tcgetattr = _unless_absent(termios.tcgetattr, lambda: [0, 0, 0, 0, 0, 0, [b"\0"] * termios.NCCS])
    termios.tcsetattr = _unless_absent(termios.tcsetattr, lambda: None)
