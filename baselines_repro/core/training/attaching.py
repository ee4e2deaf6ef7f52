"""Hooks for a loop that someone else makes, which lets a command watch a `learn` whose signature is fixed."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baselines_repro.core.training.loop import Hook

_attached: contextvars.ContextVar[tuple["Hook", ...]] = contextvars.ContextVar("attached_hooks")
# A thread does not inherit the context. Each of these hooks comes with the threads that it is not for.
_offered: list[tuple["Hook", list[threading.Thread]]] = []


@contextlib.contextmanager
def attaching_only(hooks: tuple["Hook", ...]) -> Iterator[None]:
    token = _attached.set(hooks)
    try:
        yield
    finally:
        _attached.reset(token)


def attached(*hooks: "Hook") -> contextlib.AbstractContextManager[None]:
    """Also give these hooks to the loop made inside."""
    return attaching_only((*_attached.get(()), *hooks))


@contextlib.contextmanager
def offered_to_threads(hook: "Hook") -> Iterator[None]:
    """For threads with no hook of their own: all of them if the main thread offers it, else those that start later."""
    offer = hook, [] if threading.current_thread() is threading.main_thread() else threading.enumerate()
    _offered.append(offer)
    try:
        yield
    finally:
        _offered.remove(offer)


def attached_hooks() -> tuple["Hook", ...]:
    offered = [hook for hook, others in _offered if threading.current_thread() not in others]
    return _attached.get(tuple(offered[-1:]))
