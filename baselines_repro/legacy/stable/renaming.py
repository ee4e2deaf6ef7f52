"""Stable Baselines gave many of Baselines' parameters longer names, and scripts pass them by name."""

import functools
import inspect
from collections.abc import Callable
from typing import Any


def renamed(function: Callable[..., Any], names: str) -> Any:
    """The function, with these names for its first parameters. A method's begin with self."""
    signature = inspect.signature(function)
    new_names = dict(zip(signature.parameters, names.split(), strict=False))
    own_names = {new: own for own, new in new_names.items()}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{own_names.get(name, name): value for name, value in kwargs.items()})

    parameters = [own.replace(name=new_names.get(name, name)) for name, own in signature.parameters.items()]
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call
