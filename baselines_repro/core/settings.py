"""Checking an algorithm's settings before any training."""

import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.schedules import Schedule


def number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not least <= float(value) <= most:
        bounds = f" from {least:g} to {most:g}" if most < math.inf else f" of at least {least:g}"
        raise UsageError(f"{name} must be a number{bounds if least > -math.inf else ''}, not {value!r}.")
    return float(value)


def count(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """A whole number, which may be written as `1e3`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and float(value).is_integer()):
        bounds = f"of at least {least}" + (f" and at most {most:g}" if most < math.inf else "")
        raise UsageError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(float(value))


def period(name: str, value: Any) -> int | None:
    """A count, or None for never."""
    return None if value is None else count(name, value)


def limit(name: str, value: Any) -> float | None:
    """The longest that a gradient may be, or None for any length."""
    if value is not None and number(name, value, 0) == 0:
        raise UsageError(f"{name}=0 would stop all learning. For no clipping, pass None.")
    return value and float(value)


def switch(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def schedule(name: str, value: Any, least: float = 0.0) -> Schedule:
    """A number, or a function, which is not called here since it may count its calls."""
    if isinstance(value, str):
        raise UsageError(f"{name} must be a number or a schedule (lin_3e-4 on the command line), not {value!r}.")
    return value if callable(value) else number(name, value, least)


def widths(name: str, value: Any) -> list[int]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise UsageError(f"{name} must be a list of the layers' widths, such as [64, 64], not {value!r}.")
    return [count(f"Each width in {name}", width) for width in value]


def one_of(name: str, value: Any, choices: Iterable[Any]) -> Any:
    """The choice that the value names, in any letter case."""
    by_name = {str(choice).lower(): choice for choice in choices}
    if str(value).lower() not in by_name:
        raise UsageError(f"{name} cannot be {value!r}. {suggestion(str(value), map(str, by_name.values()))}")
    return by_name[str(value).lower()]


def refuse_unknown(given: Iterable[str], known: Collection[str], owner: str, others: Iterable[str] = ()) -> None:
    """`others` are more names to suggest: those of a function that passes on what it does not know."""
    for name in given:
        if name not in known:
            raise UsageError(f"{name} is not a setting of {owner}. {suggestion(name, [*known, *others])}")
