"""A model's settings as the JSON of Stable Baselines' files. Reading it runs no code."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import cloudpickle

from baselines_repro.core.checkpoints.pickles import read_pickle
from baselines_repro.core.checkpoints.unpickled import as_plain, as_space, name_of
from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.stable.arithmetic import is_json_serializable

_PICKLE = ":serialized:"


def data_to_json(data: Mapping[str, Any]) -> str:
    return json.dumps({name: _stored(value) for name, value in data.items()}, indent=4)


def _stored(value: object) -> object:
    if is_json_serializable(value):
        return value
    return {":type:": str(type(value)), _PICKLE: base64.b64encode(cloudpickle.dumps(value)).decode()}


def json_to_data(json_string: str, custom_objects: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Numbers, text, containers, arrays and spaces are read. Any other object must be among the `custom_objects`."""
    given = custom_objects or {}
    return {
        name: given[name] if name in given else _restored(name, value)
        for name, value in json.loads(json_string).items()
    }


def _restored(name: str, stored: object) -> Any:
    if not (isinstance(stored, dict) and _PICKLE in stored):
        return stored
    as_plain(pickled := read_pickle(base64.b64decode(stored[_PICKLE])))  # It refuses a value of too many parts.
    return _unpickled(name, pickled)


def _unpickled(name: str, value: object) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_unpickled(name, part) for part in value)
    if isinstance(value, dict):
        return {as_plain(key): _unpickled(name, part) for key, part in value.items()}
    if name_of(value)[1] in ("Box", "Dict", "Discrete", "MultiBinary", "MultiDiscrete"):
        return as_space(value)
    if isinstance(plain := as_plain(value), dict):
        raise UsageError(f"Reading {name} would run code from the file. Give it as custom_objects={{{name!r}: ...}}.")
    return plain
