"""Internal: D4RL's layout, in an HDF5 file or an `.npz`: all steps end to end, with flags where an episode ends."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import leaves, map_nest
from gail.episodes import Episode, Room, lacking, with_ending

_OTHER_NAMES = {"dones": "terminals", "terminations": "terminals", "truncations": "timeouts"}
KEYS = ("observations", "next_observations", "actions", "rewards", "terminals", "timeouts", *_OTHER_NAMES)
_LAYOUT = "D4RL's layout"


def is_its_layout(table: Mapping[str, Any]) -> bool:
    return any(name.partition("/")[0] in ("observations", "terminals", "timeouts") for name in table)


def is_hdf5(path: Path) -> bool:
    import h5py

    return h5py.is_hdf5(path)


def read_hdf5(path: Path) -> dict[str, Any]:
    """The arrays by their paths. Those that we have no use for are None."""
    import h5py

    table: dict[str, Any] = {}
    room = Room()

    def read(name: str, item: Any) -> None:
        first, slash, rest = name.partition("/")
        if first.lower() not in KEYS:
            table[first] = None
        elif isinstance(item, h5py.Dataset):
            if item.external or item.is_virtual:
                raise UsageError(f"Its {name} lie in other files, which are not read. Save them in this one.")
            room.take(item.size * item.dtype.itemsize)
            table[first.lower() + slash + rest] = item[()]

    with h5py.File(path) as file:
        file.visititems(read)  # It follows no links.
    return table


def episodes_of(arrays: Mapping[str, Any]) -> list[Episode]:
    table = _grouped(arrays)
    for key in ("observations", "actions", "terminals"):
        if key not in table:
            raise lacking(key, table, _LAYOUT)
    steps = len(table["actions"])
    terminals, timeouts = (np.ravel(table.get(key, np.zeros(steps))) != 0 for key in ("terminals", "timeouts"))
    for key in table.keys() & {"terminals", "timeouts", "rewards"}:
        if np.size(table[key]) != steps:
            raise UsageError(f"It has {steps} actions, but {np.size(table[key])} {key}. Give one for each step.")
    observations, following = table["observations"], table.get("next_observations")
    if "timeouts" not in table and not terminals[-1]:
        if following is None:
            raise lacking("timeouts", table, f"{_LAYOUT}, to tell where episodes were cut short,")
        for now, then in zip(leaves(observations), leaves(following), strict=True):
            timeouts[:-1] |= (now[1:] != then[:-1]).reshape(steps - 1, -1).any(axis=1)
    ends = np.union1d(np.flatnonzero(terminals | timeouts) + 1, [steps]).tolist()
    if (rows := len(leaves(observations)[0])) not in (steps, steps + len(ends)):
        raise UsageError(
            f"It has {steps} actions in {len(ends)} episodes, but {rows} observations. "
            "Give one for each action, or one more in each episode."
        )

    def episode(index: int, start: int, end: int) -> Episode:
        own = slice(start, end) if rows == steps else slice(start + index, end + index + 1)
        seen = map_nest(lambda part: part[own], observations)
        if following is not None and rows == steps:
            seen = map_nest(lambda part, then: np.concatenate([part, then[end - 1 : end]]), seen, following)
        rewards = np.ravel(table["rewards"])[start:end] if "rewards" in table else None
        return with_ending(seen, table["actions"][start:end], rewards, terminals[end - 1])

    return list(map(episode, range(len(ends)), [0, *ends], ends))


def _grouped(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """With "observations/arm" and its like as one dictionary."""
    table: dict[str, Any] = {}
    for name, array in arrays.items():
        first, _, rest = name.partition("/")
        if rest:
            table.setdefault(first, {})[rest] = array
        else:
            table[_OTHER_NAMES.get(first, first)] = array
    return table
