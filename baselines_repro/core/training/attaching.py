"""Hooks for a loop that someone else makes, which lets a command watch a `learn` whose signature is fixed."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from baselines_repro.core import run_context

# A thread does not inherit the context. Each of these hooks comes with the threads that it is not for.
_offered: list[tuple[object, list[threading.Thread]]] = []


def attached(*hooks: object) -> contextlib.AbstractContextManager[None]:
    """Also give these hooks to the loop made inside."""
    return run_context.using(hooks=(*(run_context.current().hooks or ()), *hooks))


@contextlib.contextmanager
def offered_to_threads(hook: object) -> Iterator[None]:
    """For threads with no hook of their own: all of them if the main thread offers it, else those that start later."""
    offer = hook, [] if threading.current_thread() is threading.main_thread() else threading.enumerate()
    _offered.append(offer)
    try:
        yield
    finally:
        _offered.remove(offer)


def attached_hooks() -> tuple[Any, ...]:
    if (hooks := run_context.current().hooks) is not None:
        return hooks
    return tuple(hook for hook, others in _offered if threading.current_thread() not in others)[-1:]
