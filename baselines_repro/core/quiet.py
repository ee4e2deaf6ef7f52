"""Keeping TensorFlow's notes about CUDA and oneDNN off the screen."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_LEVEL = "TF_CPP_MIN_LOG_LEVEL"


def quieten_tensorflow() -> None:
    """It reads this when it is imported. The user's own setting is kept."""
    os.environ.setdefault(_LEVEL, "3")


@contextlib.contextmanager
def hushed() -> Iterator[None]:
    """Drop what is written to standard error, as TensorFlow's C++ does on import whatever its log level."""
    sys.stderr.flush()
    screen = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(screen, 2)
        os.close(screen)


@contextlib.contextmanager
def importing_tensorflow() -> Iterator[None]:
    """Around an import that may be TensorFlow's first. A user who has set its log level sees all that it says."""
    if "tensorflow" in sys.modules or _LEVEL in os.environ or sys.stderr is None:
        yield
        return
    quieten_tensorflow()
    try:
        with hushed():
            yield
    finally:
        del os.environ[_LEVEL]
