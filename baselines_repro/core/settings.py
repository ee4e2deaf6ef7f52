"""Checking an algorithm's settings before any training."""

import math
from numbers import Real
from typing import Any

from baselines_repro.core.errors import UsageError
from baselines_repro.core.schedules import Schedule


def number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not least <= float(value) <= most:
        bounds = f" from {least:g} to {most:g}" if most < math.inf else f" of at least {least:g}"
        raise UsageError(f"{name} must be a number{bounds if least > -math.inf else ''}, not {value!r}.")
    return float(value)


def count(name: str, value: Any, least: int = 1) -> int:
    """A whole number, which may be written as `1e3`."""
    if not isinstance(value, Real) or isinstance(value, bool) or not (float(value).is_integer() and value >= least):  # type: ignore[operator]
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(float(value))


def switch(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def schedule(name: str, value: Any, least: float = 0.0) -> Schedule:
    """A number, or a function, which is not called here since it may count its calls."""
    if isinstance(value, str):
        raise UsageError(f"{name} must be a number or a schedule (lin_3e-4 on the command line), not {value!r}.")
    return value if callable(value) else number(name, value, least)
