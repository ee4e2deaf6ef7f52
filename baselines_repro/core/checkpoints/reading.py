"""Any saved file, ours or one of the originals', recognised by its content. No code from it runs.

The contents have the keys of our own files, as far as the file records them. Those of an old file also have "old":

    stable       a model of Stable Baselines. Its "variables" may be a list without names.
    act          a pickled act function, whose arguments are under "act" as `read_pickle` gave them
    variables    a checkpoint of joblib or of Saver, which has nothing else. They too may be a list.
    her          a pickled policy of HER
    normalizer   Stable Baselines' VecNormalize
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro.core.checkpoints import her_pickles, normalizers, saver, stable_files
from baselines_repro.core.checkpoints.archive import Location, blaming, is_zip, read_archive, read_bytes
from baselines_repro.core.checkpoints.pickles import StandIn, as_array, as_bytes, read_pickle
from baselines_repro.core.checkpoints.shipped import located
from baselines_repro.core.checkpoints.sizes import check_sizes
from baselines_repro.core.checkpoints.zips import open_zip

# By name, or in the earliest files a list without names.
_Arrays = dict[str, np.ndarray] | list[np.ndarray]


class NotCarriedOver(UserWarning):
    """Something in an old file that loading leaves behind."""


def read_any(source: Location) -> dict[str, Any]:
    source = located(source)
    with blaming(source):
        prefix = saver.find_prefix(source)
        contents = _variables(saver.read_saver(prefix)) if prefix else _from_bytes(source, read_bytes(source))
        if "stable_api" in contents:
            check_sizes(source, contents)
        if contents.get("old") == "stable":
            contents["normalizer"] = normalizers.beside(source)
        return contents


def _from_bytes(source: Location, data: bytes) -> dict[str, Any]:
    if is_zip(data):
        with open_zip(source, data) as archive:
            is_stable = stable_files.MEMBERS.issubset(archive.namelist())
        return stable_files.from_zip(source, data) if is_stable else read_archive(source, data)
    match stored := read_pickle(data):
        case ({"policy": _} as settings, weights):
            return stable_files.from_pickle(settings, weights)
        case (packed, {"q_func": _} as arguments):
            return _variables(_inside_act(source, as_bytes(packed))) | {"old": "act", "act": arguments}
        case StandIn(state={"tf": list(), "input_dims": _} as state):
            return her_pickles.from_state(source, state)
        case StandIn(name="VecNormalize"):
            return {"old": "normalizer", "normalizer": normalizers.from_stand_in(stored)}
    return _variables(_arrays(stored))


def _inside_act(source: Location, packed: bytes) -> _Arrays:
    """A zip of a Saver's files, or later of one joblib file."""
    with open_zip(source, packed) as archive:
        members = {name: archive.read(name) for name in set(archive.namelist())}
    if any(name.endswith(".index") for name in members):
        return saver.from_members(members)
    return _arrays(read_pickle(members["model"]))


def _arrays(stored: object) -> _Arrays:
    if isinstance(stored, list):
        return list(map(as_array, stored))
    if not (isinstance(stored, dict) and stored and all(isinstance(name, str) for name in stored)):
        raise ValueError("a pickle of something other than a model or its variables")
    return {name: as_array(value) for name, value in stored.items()}


def _variables(variables: _Arrays) -> dict[str, Any]:
    named = variables if isinstance(variables, dict) else {}
    statistics = {"observations": _statistics(named, "ob_rms"), "returns": _statistics(named, "ret_rms")}
    applied = {"norm_obs": bool(statistics["observations"]), "norm_reward": bool(statistics["returns"])}
    normalizer = normalizers.DEFAULTS | applied | statistics if any(applied.values()) else None
    return {"old": "variables", "variables": variables, "normalizer": normalizer}


def _statistics(variables: Mapping[str, Any], scope: str) -> dict[str, Any] | None:
    if f"{scope}/mean:0" not in variables:
        return None
    # The variable called std holds the variance.
    return {key: variables[f"{scope}/{name}:0"] for key, name in (("mean", "mean"), ("var", "std"), ("count", "count"))}
