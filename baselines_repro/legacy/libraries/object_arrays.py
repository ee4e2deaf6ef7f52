"""`np.load` opened arrays of objects unasked until 2019. Here it opens those that hold only data, and runs no code."""

import contextlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from baselines_repro.core.checkpoints.pickles import StandIn, as_array, read_pickle
from baselines_repro.core.errors import UsageError


def as_data(value: Any) -> Any:
    """The containers, numbers, text and arrays that a value from `read_pickle` stands for."""
    match value:
        case dict():
            return {as_data(key): as_data(own) for key, own in value.items()}
        case list() | tuple():
            return (list if isinstance(value, list) else tuple)(map(as_data, value))
        case StandIn(name="_reconstruct", state=(_, shape, _, _, list(items))):
            return np.fromiter(map(as_data, items), object).reshape(shape)
        case StandIn(name="scalar" | "_reconstruct" | "_frombuffer"):
            return as_array(value).copy()[()]
        case _ if isinstance(value, StandIn | type):
            raise UsageError(
                f"The file holds a {getattr(value, 'name', 'class')}, which only code can rebuild. "
                "If you trust it, use pickle.load, or give np.load allow_pickle=True."
            )
    return value


def _read_objects(file: IO[bytes]) -> Any:
    is_first = np.lib.format.read_magic(file) == (1, 0)
    (np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0)(file)
    return as_data(read_pickle(file.read()))


def _is_about_objects(error: ValueError) -> bool:
    return str(error).startswith("Object arrays")


class _Archive(np.lib.npyio.NpzFile):
    def __getitem__(self, key: str) -> Any:
        try:
            return super().__getitem__(key)
        except ValueError as error:
            if not _is_about_objects(error):
                raise
        with self.zip.open(f"{key.removesuffix('.npy')}.npy") as file:  # type: ignore[union-attr]
            return _read_objects(file)


def load(file: Any, mmap_mode: Any = None, allow_pickle: bool | None = None, *args: Any, **kwargs: Any) -> Any:
    if allow_pickle is not None:
        return np.load(file, mmap_mode, allow_pickle, *args, **kwargs)
    start = file.tell() if hasattr(file, "read") else None
    try:
        loaded = np.load(file, mmap_mode, False, *args, **kwargs)
    except ValueError as error:
        if not _is_about_objects(error):
            raise
        with Path(file).open("rb") if start is None else contextlib.nullcontext(file) as stream:
            stream.seek(start or 0)
            return _read_objects(stream)
    if isinstance(loaded, np.lib.npyio.NpzFile):
        loaded.__class__ = _Archive
    return loaded
