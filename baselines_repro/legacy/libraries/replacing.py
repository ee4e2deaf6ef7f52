"""Giving a library's functions the arguments that they used to take."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from baselines_repro.legacy.callers import is_users

Function = Callable[..., Any]


def replaces(owners: Any, *names: str) -> Callable[[Function], None]:
    """Put a function in the place of these. Its first argument is the one that it replaces."""

    def bound(function: Function, original: Function) -> Function:
        return functools.wraps(original)(lambda *args, **kwargs: function(original, *args, **kwargs))

    def replace(function: Function) -> None:
        for owner in owners if isinstance(owners, tuple) else (owners,):
            for name in names:
                setattr(owner, name, bound(function, getattr(owner, name)))

    return replace


def by_user() -> bool:
    """In a function given to `replaces`, whether the call came from the user's own code."""
    return is_users(sys._getframe(3).f_code.co_filename)


def by_position(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """As in `drop("price", 1)`. The arguments that must now be named have kept their order."""
    unnamed, names = _parameters(function)
    last = unnamed + len(names)
    return function(*args[:unnamed], *args[last:], **dict(zip(names, args[unnamed:], strict=False)), **kwargs)


@functools.cache
def _parameters(function: Function) -> tuple[int, list[str]]:
    """How many may be given by position, and the names of the rest."""
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    return sum(each.kind < each.KEYWORD_ONLY for each in parameters), names


def renaming(**todays: str) -> Function:
    """For `replaces`: takes arguments by their old names too."""

    def call(function: Function, /, *args: Any, **kwargs: Any) -> Any:
        return function(*args, **{todays.get(name, name): value for name, value in kwargs.items()})

    return call
