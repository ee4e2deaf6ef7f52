"""Variables by name, out of any saved file."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core.checkpoints.archive import Location, blaming
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.errors import UsageError


class Checkpoint(NamedTuple):
    variables: dict[str, np.ndarray]
    normalizer: dict[str, Any] | None


def read_checkpoint(source: Location, names_in_order: Sequence[str]) -> Checkpoint:
    contents = read_any(source)
    return Checkpoint(variables_in(contents, source, names_in_order), contents.get("normalizer"))


def variables_in(contents: Mapping[str, Any], source: Location, names_in_order: Sequence[str]) -> dict[str, np.ndarray]:
    """`names_in_order` names the arrays of the originals' earliest files, which were plain lists."""
    if "variables" not in contents:
        raise UsageError(f"{source} holds VecNormalize's statistics, but no weights. Give the model's own file.")
    with blaming(source):
        stored = contents["variables"]
        return dict(zip(names_in_order, stored, strict=False) if isinstance(stored, list) else stored)
