"""The checkpoints of `tf.train.Saver`: PREFIX.index, and PREFIX.data-00000-of-00001 or more shards."""

import glob
import math
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from baselines_repro.core.checkpoints.archive import Location, read_file
from baselines_repro.core.errors import UsageError
from baselines_repro.core.quiet import importing_tensorflow

ENDING = re.compile(r"\.(index|meta|data-\d{5}-of-\d{5})$")


def find_prefix(source: Location) -> Path | None:
    """The checkpoint that is meant by its prefix, by any one of its files, or by its folder."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser()
    if path.name == "checkpoint" and path.is_file() and any(path.parent.glob("*.index")):
        path = path.parent
    if path.is_dir() and not Path(f"{path}.index").is_file():
        return _latest_in(path)
    prefix = Path(ENDING.sub("", str(path)))
    return prefix if Path(f"{prefix}.index").is_file() and not (prefix == path and path.is_file()) else None


def _latest_in(folder: Path) -> Path | None:
    prefixes = {index.stem: index.with_suffix("") for index in folder.glob("*.index")}
    if len(prefixes) < 2:
        return next(iter(prefixes.values()), None)
    # Only the name counts, since the folder in that file is wherever the checkpoint was first written.
    pointer = read_file(folder / "checkpoint").decode() if (folder / "checkpoint").is_file() else ""
    latest = re.match(r'model_checkpoint_path: "(?:.*[/\\])?(.*)"', pointer)
    if latest is None or latest[1] not in prefixes:
        raise UsageError(f"{folder} has several checkpoints. Give one, such as {prefixes[max(prefixes)]}.")
    return prefixes[latest[1]]


def read_saver(prefix: Path) -> dict[str, np.ndarray]:
    files = [Path(f"{prefix}.index"), *prefix.parent.glob(f"{glob.escape(prefix.name)}.data-*-of-*")]
    if len(files) == 1:
        raise UsageError(f"{files[0]} only lists the variables. Put {prefix.name}.data-00000-of-00001 beside it.")
    return from_members({file.name: read_file(file) for file in files})


def from_members(members: Mapping[str, bytes]) -> dict[str, np.ndarray]:
    """One checkpoint's files by name. Only their endings are used, so a name never chooses where anything goes."""
    with importing_tensorflow():
        import tensorflow as tf

    with tempfile.TemporaryDirectory() as folder:
        for name, data in members.items():
            if ending := ENDING.search(name):
                Path(folder, f"model{ending[0]}").write_bytes(data)
        reader, room = tf.train.load_checkpoint(str(Path(folder, "model"))), sum(map(len, members.values()))
        kinds, shapes = reader.get_variable_to_dtype_map(), reader.get_variable_to_shape_map()
        numeric = sorted(name for name, kind in kinds.items() if kind.is_floating or kind.is_integer)
        if sum(math.prod(shapes[name]) for name in numeric) > room:
            raise ValueError("an index that lists more numbers than there are")
        return {f"{name}:0": np.asarray(reader.get_tensor(name)) for name in numeric}
