"""What becomes of MuJoCo's warnings. By default they are exceptions, by which tasks learn that they are unstable."""

import contextlib
from collections.abc import Callable, Iterator


class MujocoException(Exception):
    pass


def user_warning_raise_exception(warn_bytes: bytes) -> None:
    raise MujocoException(f"MuJoCo warns: {warn_bytes.decode()}")


def user_warning_ignore_exception(warn_bytes: bytes) -> None:
    """The simulation goes on."""


_callback: Callable[[bytes], object] = user_warning_raise_exception


def get_warning_callback() -> Callable[[bytes], object]:
    return _callback


def set_warning_callback(warn: Callable[[bytes], object]) -> None:
    global _callback
    _callback = warn


@contextlib.contextmanager
def ignore_mujoco_warnings() -> Iterator[None]:
    before = get_warning_callback()
    set_warning_callback(user_warning_ignore_exception)
    try:
        yield
    finally:
        set_warning_callback(before)
