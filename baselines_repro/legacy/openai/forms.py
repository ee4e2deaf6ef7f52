"""One name for all the forms that a function has had."""

import functools
import inspect
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

_Function = Callable[..., Any]


def standing_for(latest: _Function) -> Callable[[_Function], _Function]:
    """A decorator that gives a translation the signature and help of the last form."""
    return functools.wraps(latest, assigned=("__doc__",))


def renamed(arguments: Mapping[str, Any], **new_names: str) -> dict[str, Any]:
    return {new_names.get(name, name): value for name, value in arguments.items()}


def by_name(names: Collection[str], args: tuple, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A call's arguments, where those given by position have these names."""
    if len(args) > len(names):
        raise TypeError(f"Only {', '.join(names) or 'nothing'} can be given by position. Name the others.")
    return dict(**dict(zip(names, args, strict=False)), **kwargs)


def positional_names(function: _Function) -> list[str]:
    return [
        name for name, each in inspect.signature(function).parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD
    ]


def only_known(arguments: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Without the settings that Baselines took and did nothing with, which scripts therefore pass."""
    if unused := sorted(arguments.keys() - known):
        warnings.warn(f"As in Baselines, {', '.join(unused)} has no effect here.", stacklevel=3)
    return {name: value for name, value in arguments.items() if name in known}
