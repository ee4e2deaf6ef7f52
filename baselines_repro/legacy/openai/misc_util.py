"""Baselines' odds and ends."""

import argparse
import itertools
import os
import pickle
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from baselines_repro.core.checkpoints.archive import blaming
from baselines_repro.core.checkpoints.pickles import StandIn, as_array, read_pickle
from baselines_repro.core.envs.adapter import layers
from baselines_repro.core.errors import UsageError
from baselines_repro.core.seeding import set_global_seeds

__all__ = [
    "EzPickle",
    "RunningAvg",
    "boolean_flag",
    "flatten_lists",
    "get_wrapper_by_name",
    "make_path",
    "pickle_load",
    "pretty_eta",
    "relatively_safe_pickle_dump",
    "set_global_seeds",
    "unpack",
    "zipsame",
]

_Path = str | os.PathLike[str]
_ZIP_MEMBER = "data"


def zipsame(*seqs: Sequence[Any]) -> Iterator[tuple]:
    if len(lengths := set(map(len, seqs))) > 1:
        raise AssertionError(f"zipsame needs sequences of one length, not of {sorted(lengths)}.")
    return zip(*seqs, strict=True)


def unpack(seq: Iterable[Any], sizes: Sequence[int | None]) -> Iterator[Any]:
    """Consecutive lists of these sizes, with a bare item for each size that is None."""
    items = iter(seq)
    for size in sizes:
        yield next(items) if size is None else list(itertools.islice(items, size))


def flatten_lists(listoflists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(itertools.chain.from_iterable(listoflists))


def make_path(f: _Path) -> None:
    Path(f).mkdir(parents=True, exist_ok=True)


class EzPickle:
    """Pickles an object as the arguments that it passed to this constructor."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._ezpickle_args, self._ezpickle_kwargs = args, kwargs

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_ezpickle_args", "_ezpickle_kwargs")}

    def __setstate__(self, d: dict[str, Any]) -> None:
        type(self).__init__(self, *d["_ezpickle_args"], **d["_ezpickle_kwargs"])


def pretty_eta(seconds_left: float) -> str:
    """Such as "2 hours and 1 minute": the largest unit that is reached, and the next."""
    hours, minutes = divmod(int(seconds_left // 60), 60)
    units = zip((*divmod(hours, 24), minutes), ("day", "hour", "minute"), strict=True)
    shown = list(itertools.dropwhile(lambda unit: unit[0] <= 0, units))[:2]
    return " and ".join(f"{count} {name}{'s' * (count > 1)}" for count, name in shown if count) or "less than a minute"


class RunningAvg:
    """An average that keeps the share `gamma` of itself at each update. Read it with `float`."""

    def __init__(self, gamma: float, init_value: float | None = None) -> None:
        self._gamma, self._value = gamma, init_value

    def update(self, new_val: float) -> None:
        self._value = new_val if self._value is None else self._gamma * self._value + (1 - self._gamma) * new_val

    def __float__(self) -> float:
        return float("nan") if self._value is None else float(self._value)


def boolean_flag(parser: argparse.ArgumentParser, name: str, default: bool = False, help: str | None = None) -> None:
    """Add `--name` and `--no-name`."""
    parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, default=default, help=help)


def get_wrapper_by_name(env: Any, classname: str) -> Any:
    for layer in layers(env):
        if type(layer).__name__ == classname:
            return layer
    raise UsageError(f"{env} has no wrapper called {classname}.")


def relatively_safe_pickle_dump(obj: Any, path: _Path, compression: bool = False) -> None:
    """Written beside `path` and then renamed, so that a crash leaves the earlier file whole."""
    draft = Path(f"{os.fspath(path)}.relatively_safe")
    if compression:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_ZIP_MEMBER, pickle.dumps(obj))
    else:
        draft.write_bytes(pickle.dumps(obj))
    draft.replace(path)


def pickle_load(path: _Path, compression: bool = False) -> Any:
    """Containers, numbers, text and arrays. As with all our loaders, no code in the file runs."""
    data = (zipfile.Path(path, _ZIP_MEMBER) if compression else Path(path)).read_bytes()
    with blaming(path):
        return _as_data(read_pickle(data), path)


def _as_data(value: Any, path: _Path) -> Any:
    match value:
        case dict():
            return {_as_data(key, path): _as_data(own, path) for key, own in value.items()}
        case list() | tuple():
            return (list if isinstance(value, list) else tuple)(_as_data(own, path) for own in value)
        case StandIn(name="scalar" | "_reconstruct" | "_frombuffer"):
            return as_array(value).copy()[()]
        case _ if isinstance(value, StandIn | type):
            kind = getattr(value, "name", "class")
            raise UsageError(f"{path} holds a {kind}, which only code can rebuild. If you trust it, use pickle.load.")
    return value
