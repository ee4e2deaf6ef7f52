"""tf.contrib.training.HParams: named settings, each of which keeps the type of its first value."""

import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

from baselines_repro.core.errors import UsageError, suggestion

_ASSIGNMENT = re.compile(r"\s*(?P<name>[a-zA-Z][\w.]*)\s*=\s*(?:\[(?P<several>[^\]]*)\]|(?P<one>[^,\[]*))(?:$|,)")
_TRUTHS = {"true": True, "True": True, "1": True, "false": False, "False": False, "0": False}
_TAKES = {int: numbers.Integral, float: numbers.Real}


def _cast(name: str, kind: type, value: Any) -> Any:
    if kind is type(None):
        return value
    if not isinstance(value, _TAKES.get(kind, kind)) or isinstance(value, bool) != (kind is bool):
        raise UsageError(f"The hyperparameter {name} is of type {kind.__name__}, so it cannot be {value!r}.")
    return kind(value) if kind in _TAKES else value


def _read(kind: type, text: str) -> Any:
    """Text that is not of the type stays text, for `_cast` to refuse."""
    try:
        return _TRUTHS[text] if kind is bool else kind(text) if kind in _TAKES else text
    except (KeyError, ValueError):
        return text


class HParams:
    def __init__(self, **values: Any) -> None:
        self._types: dict[str, tuple[type, bool]] = {}  # With whether it is a list of them.
        for name, value in values.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise UsageError(f"The name {name} is taken. Use set_hparam to change a hyperparameter.")
        is_list = isinstance(value, list | tuple)
        if is_list and not value:
            raise UsageError(f"The hyperparameter {name} cannot start as an empty list, which tells no type.")
        self._types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def _type(self, name: str) -> tuple[type, bool]:
        if name not in self._types:
            raise UsageError(f"There is no hyperparameter {name!r}. {suggestion(name, self._types)}")
        return self._types[name]

    def set_hparam(self, name: str, value: Any) -> None:
        kind, is_list = self._type(name)
        if isinstance(value, list) != is_list:
            raise UsageError(f"The hyperparameter {name} takes {'a list' if is_list else 'one value'}, not {value!r}.")
        setattr(self, name, [_cast(name, kind, each) for each in value] if is_list else _cast(name, kind, value))

    def del_hparam(self, name: str) -> None:
        if self._types.pop(name, None):
            delattr(self, name)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> "HParams":
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    set_from_map = override_from_dict

    def parse(self, values: str) -> "HParams":
        """Reads `rate=0.1,sizes=[64,64]`."""
        while values:
            if not (found := _ASSIGNMENT.match(values)):
                raise UsageError(f"Cannot read {values!r}. Write hyperparameters as rate=0.1,sizes=[64,64].")
            kind, _ = self._type(found["name"])
            several = [_read(kind, text) for text in re.findall("[^, ]+", found["several"] or "")]
            self.set_hparam(found["name"], several if found["one"] is None else _read(kind, found["one"]))
            values = values[found.end() :]
        return self

    def parse_json(self, values_json: str) -> "HParams":
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: int | None = None, separators: Any = None, sort_keys: bool = False) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._types}

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in self else default

    def __contains__(self, key: str) -> bool:
        return key in self._types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"HParams({sorted(self.values().items())})"
