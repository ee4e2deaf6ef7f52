"""Internal: the `imitation` library's trajectories: a table with a row for each, or its earlier `.npz`.

Their infos are pickled, and are never read.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError, import_extra
from gail.episodes import Episode, Room, lacking, with_ending

KEYS = ("obs", "acts", "rews", "terminal", "indices")
_LAYOUT, _SUFFIXES = "imitation's layout", (".arrow", ".parquet")


def find_tables(path: Path) -> list[Path]:
    """The files that `serialize.save` wrote, or that a model hub serves. Those named cache-* are derived from them."""
    candidates = [*path.glob("*"), *path.glob("data/*"), *path.glob("train/*")] if path.is_dir() else [path]
    return sorted(
        own
        for own in candidates
        if own.suffix.lower() in _SUFFIXES and own.is_file() and not own.name.startswith(("cache-", "._"))
    )


def read_tables(paths: Sequence[Path]) -> list[Episode]:
    episodes, room = [], Room()
    for path in paths:
        room.take(path.stat().st_size)
        is_parquet = path.suffix.lower() == ".parquet"
        reader = import_extra("pyarrow.parquet" if is_parquet else "pyarrow.ipc", "datasets", f"Reading {_LAYOUT}")
        source = reader.ParquetFile(path) if is_parquet else reader.open_stream(path)
        for batch in source.iter_batches(1) if is_parquet else source:
            names = batch.schema.names
            for key in {"obs", "acts"}.difference(names):
                raise lacking(key, names, _LAYOUT)
            room.take(batch.nbytes if is_parquet else 0)
            for row in range(batch.num_rows):
                seen, acts, rews = [_as_array(batch[key][row].values) if key in names else None for key in KEYS[:3]]
                episodes.append(with_ending(seen, acts, rews, "terminal" in names and batch["terminal"][row].as_py()))
    return episodes


def _as_array(values: Any) -> np.ndarray:
    """Arrow's nested lists, in their own type of number."""
    shape = [len(values)]
    while hasattr(values.type, "value_type"):
        inner = getattr(values, "storage", values).flatten()
        shape.append(len(inner) // max(len(values), 1))
        values = inner
    return values.to_numpy(zero_copy_only=False).reshape(shape)


def episodes_of(table: Mapping[str, Any]) -> list[Episode]:
    """`indices` are where each episode but the first begins among the actions."""
    for key in ("obs", "acts", "indices"):
        if key not in table:
            raise lacking(key, table, _LAYOUT)
    cuts = np.ravel(table["indices"]).astype(int)
    if len(table["obs"]) != len(table["acts"]) + len(cuts) + 1:
        raise UsageError(
            f"It has {len(table['acts'])} acts in {len(cuts) + 1} episodes, but {len(table['obs'])} obs. "
            "Each episode needs one more observation than actions."
        )
    observations, unknown = np.split(table["obs"], cuts + np.arange(len(cuts)) + 1), [None] * (len(cuts) + 1)
    rewards = np.split(table["rews"], cuts) if "rews" in table else unknown
    return list(map(with_ending, observations, np.split(table["acts"], cuts), rewards, table.get("terminal", unknown)))
