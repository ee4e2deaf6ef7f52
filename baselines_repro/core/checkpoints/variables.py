"""Variables by name, out of our archives and Baselines' joblib checkpoints."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core.checkpoints.archive import Location, blaming, is_zip, read_archive, read_bytes
from baselines_repro.core.checkpoints.pickles import as_array, read_pickle


class Checkpoint(NamedTuple):
    variables: dict[str, np.ndarray]
    normalizer: dict[str, Any] | None


def read_checkpoint(source: Location, names_in_order: Sequence[str]) -> Checkpoint:
    """`names_in_order` names the arrays of Baselines' earliest checkpoints, which were plain lists."""
    data = read_bytes(source)
    with blaming(source):
        if is_zip(data):
            contents = read_archive(source, data)
            return Checkpoint(dict(contents["variables"]), contents.get("normalizer"))
        stored = read_pickle(data)
        if isinstance(stored, list):
            stored = dict(zip(names_in_order, stored, strict=False))
        variables = {str(name): as_array(value) for name, value in stored.items()}
        statistics = {"observations": _statistics(variables, "ob_rms"), "returns": _statistics(variables, "ret_rms")}
        return Checkpoint(variables, statistics if any(statistics.values()) else None)


def _statistics(variables: dict[str, np.ndarray], scope: str) -> dict[str, Any] | None:
    if f"{scope}/mean:0" not in variables:
        return None
    # The variable called std holds the variance.
    return {key: variables[f"{scope}/{name}:0"] for key, name in (("mean", "mean"), ("var", "std"), ("count", "count"))}
