"""Declaring an algorithm's settings, each once with its check and its help, and the checks themselves."""

import dataclasses
import functools
import inspect
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np

from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.schedules import Schedule

Check = Callable[[str, Any], Any]  # (a setting's name, its value) -> the value as it is to be used
_Documented = TypeVar("_Documented", bound=Callable[..., object])


def setting(check: Check, help: str, default: object = dataclasses.MISSING) -> Any:
    """A field of a Config. One that users can set is declared with this, and one that only interfaces set is not."""
    return dataclasses.field(default=default, metadata={"check": check, "help": help})


@dataclasses.dataclass(frozen=True, kw_only=True)
class BaseConfig:
    def __post_init__(self) -> None:
        for name, check in _of_fields(type(self), "check").items():
            object.__setattr__(self, name, check(name, getattr(self, name)))

    @classmethod
    def of(cls, given: Mapping[str, Any], renamed: Mapping[str, str] | None = None, **fixed: Any) -> Self:
        """From those of the `given` settings that it has. `renamed` maps an interface's names to the fields' own."""
        checks, names = _of_fields(cls, "check"), {name: (renamed or {}).get(name, name) for name in given}
        values = {own: checks[own](name, given[name]) for name, own in names.items() if own in checks}
        return cls(**values | fixed)


def _of_fields(config: type[BaseConfig], key: str) -> dict[str, Any]:
    return {field.name: field.metadata[key] for field in dataclasses.fields(config) if field.metadata}


def described_by(*configs: type[BaseConfig], **renamed: str) -> Callable[[_Documented], _Documented]:
    """Add the help of each setting that a function or class takes to its docstring, unless that has it already."""
    helps = {name: text for config in configs for name, text in _of_fields(config, "help").items()}

    def describe(owner: _Documented) -> _Documented:
        own, doc = help_of(owner), inspect.cleandoc(owner.__doc__ or "")
        texts = {name: helps.get(renamed.get(name, name)) for name in inspect.signature(owner).parameters}
        lines = [f"{name}: {text}" for name, text in texts.items() if text and name not in own]
        owner.__doc__ = "\n".join([doc, "", *lines])
        return owner

    return describe


def help_of(owner: Callable[..., object]) -> dict[str, str]:
    """By argument, the entries of a docstring that are written `name: text` or `name, other: text`."""
    entries = re.findall(r"^(\w+(?:, \w+)*): (.*(?:\n +.*)*)", inspect.cleandoc(owner.__doc__ or ""), re.MULTILINE)
    return {name: " ".join(text.split()) for names, text in entries for name in names.split(", ")}


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def at_least(least: int) -> Check:
    """For a whole number."""
    return functools.partial(count, least=least)


def choice(*choices: object) -> Check:
    return functools.partial(one_of, choices=choices)


def nonnegative(name: str, value: object) -> float:
    return number(name, value, 0)


def share(name: str, value: object) -> float:
    return number(name, value, 0, 1)


def number(name: str, value: object, least: float = -math.inf, most: float = math.inf) -> float:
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


def interval(name: str, value: object, least: int = 1) -> int:
    """A count of updates between logs or saves. Infinity gives one that no run reaches."""
    return sys.maxsize if value == math.inf else count(name, value, least)


def period(name: str, value: object) -> int | None:
    """A count, or None for never, which infinity also means."""
    return None if value is None or value == math.inf else count(name, value)


def limit(name: str, value: object) -> float | None:
    """The longest that a gradient may be, or None for any length."""
    longest = None if value is None else number(name, value, 0)
    if longest == 0:
        raise UsageError(f"{name}=0 would stop all learning. For no clipping, pass None.")
    return longest


def switch(name: str, value: object) -> bool:
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def schedule(name: str, value: object, least: float = 0.0) -> Schedule:
    """A number, or a function, which is not called here since it may count its calls."""
    if isinstance(value, str):
        raise UsageError(f"{name} must be a number or a schedule (lin_3e-4 on the command line), not {value!r}.")
    return value if callable(value) else number(name, value, least)


def widths(name: str, value: object) -> list[int]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise UsageError(f"{name} must be a list of the layers' widths, such as [64, 64], not {value!r}.")
    return [count(f"Each width in {name}", width) for width in value]


def one_of(name: str, value: object, choices: Iterable[Any]) -> Any:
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
