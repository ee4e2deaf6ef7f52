"""Demonstrations: writing them, and reading whatever layout they come in."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.checkpoints.archive import Location, is_zip, read_bytes, replacing
from baselines_repro.core.checkpoints.pickles import as_items, read_pickle
from baselines_repro.core.checkpoints.zips import MOST_BYTES, open_zip, read_array
from baselines_repro.core.errors import UsageError
from gail.episodes import Episode, Room, as_table, by_episode, episode_of, lacking
from gail.layouts import d4rl, imitation_library, minari_sets

__all__ = ["Episode", "read_demonstrations", "save_demonstrations"]

_OWN_KEYS = ("obs", "actions", "rewards", "episode_starts", "episode_returns", "final_obs", "terminated")
_KEYS = (*_OWN_KEYS, "acs", "rews", "ep_rets", *d4rl.KEYS, *imitation_library.KEYS)
_HEADER_BYTES = 256
_LAYOUTS = (
    "Demonstrations are an .npz of obs, actions and episode_starts; an .npz of obs and acs by episode; a pickled list "
    "of episodes with ob and ac; or in the layout of Minari, D4RL or imitation. gail.save_demonstrations writes one."
)


def save_demonstrations(
    path: Location,
    observations: Sequence[Any],
    actions: Sequence[Any] | None = None,
    rewards: Sequence[Any] | None = None,
    episode_starts: Sequence[bool] | None = None,
) -> None:
    """Write an `.npz` in Stable Baselines' layout, at exactly `path`.

    Each of the first three has an entry for each episode. Or, with `episode_starts`, one for each step.
    """
    if episode_starts is not None:
        given = {"obs": observations, "actions": actions, "rewards": rewards, "episode_starts": episode_starts}
        episodes = episodes_of({name: np.asarray(part) for name, part in given.items() if part is not None})
    else:
        if isinstance(observations, np.ndarray) and observations.ndim < 3 and observations.dtype != object:
            raise UsageError(
                "These could be steps or episodes. Give episode_starts, or lists with an entry an episode."
            )
        episodes = by_episode(observations, actions, rewards, None)
    write_episodes(path, episodes)


def write_episodes(path: Location, episodes: Sequence[Episode]) -> None:
    table = as_table(episodes)
    if len(endings := [episode.ending for episode in episodes if episode.ending]) == len(table["episode_returns"]):
        table["final_obs"], table["terminated"] = map(np.array, zip(*endings, strict=True))
    with replacing(path) as file:
        np.savez(file, **table)


def read_demonstrations(source: Location) -> list[Episode]:
    """The episodes in a file or folder of any layout, which is told by content. No code from it runs.

    `source` may also be the id of a Minari data set that is on this machine.
    """
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    read = path and _other_librarys_reader(path)
    data = b"" if read else read_bytes(source, _LAYOUTS)
    try:
        if read:
            episodes = read()
        elif is_zip(data):
            episodes = episodes_of(_read_npz(data), path.parent if path else Path())
        else:
            records = [{key.lower(): part for key, part in own.items()} for own in as_items(read_pickle(data)) or ()]
            room = Room()
            episodes = [
                episode_of(*(room.numbers(own.get(key)) for key in ("ob", "ac", "rew", "ep_ret"))) for own in records
            ]
        if not episodes or episodes[0].observations is None:
            raise ValueError("no observations")
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from error
    except Exception as error:
        raise UsageError(f"{source} is damaged or holds something else ({error!r:.200}). {_LAYOUTS}") from error
    return episodes


def _other_librarys_reader(path: Path) -> Callable[[], list[Episode]] | None:
    if folder := minari_sets.find(path):
        return lambda: minari_sets.read(folder)
    if tables := imitation_library.find_tables(path):
        return lambda: imitation_library.read_tables(tables)
    return (lambda: d4rl.episodes_of(d4rl.read_hdf5(path))) if d4rl.is_hdf5(path) else None


def episodes_of(table: Mapping[str, Any], folder: Path = Path()) -> list[Episode]:
    """From the arrays of any `.npz` layout. Images that are named as files are looked for here and in `folder`."""
    table = {_as_key(name): part for name, part in table.items()}
    if table.keys() & {"acts", "indices"}:
        return imitation_library.episodes_of(table)
    if "obs" not in table and d4rl.is_its_layout(table):
        return d4rl.episodes_of(table)
    if "obs" not in table or not table.keys() & {"episode_starts", "acs", "ep_rets"}:
        key = "episode_starts" if "obs" in table else "obs"
        raise UsageError(f"{lacking(key, table, 'our layout')} {_LAYOUTS}")
    if "episode_starts" not in table:
        rewards: Any = table.get("rews")
        fits = np.shape(rewards)[:1] == (len(table["obs"]),) if isinstance(rewards, np.ndarray) else bool(rewards)
        return by_episode(table["obs"], table.get("acs"), rewards if fits else None, table.get("ep_rets"))
    observations, starts = np.asarray(table["obs"]), table["episode_starts"]
    if isinstance(starts, list) or getattr(starts, "dtype", None) == np.dtype(object):
        # From a vector environment, Stable Baselines recorded True and then arrays of one.
        starts = [start for own in starts for start in np.ravel(own)]
    starts = np.ravel(starts)
    if len(starts) != len(observations):
        raise UsageError(f"There are {len(observations)} observations, but {len(starts)} episode_starts.")
    if observations.dtype.kind == "U":
        observations = np.array([_read_image(name, folder) for name in observations.ravel()])
    cuts = np.flatnonzero(starts[1:]) + 1
    parts = (
        None if own is None else np.split(own, cuts)
        for own in (observations, table.get("actions"), table.get("rewards"))
    )
    scores = table.get("episode_returns")
    episodes = by_episode(*parts, scores if scores is not None and len(scores) == len(cuts) + 1 else None)
    if all(len(table.get(key, ())) == len(episodes) for key in ("final_obs", "terminated")):
        endings = zip(table["final_obs"], map(bool, table["terminated"]), strict=True)
        return [episode._replace(ending=ending) for episode, ending in zip(episodes, endings, strict=True)]
    return episodes


def _as_key(name: str) -> str:
    """What follows a slash is a key of the task's own, and keeps its case."""
    first, slash, rest = name.partition("/")
    return first.lower() + slash + rest


def _read_image(name: str, folder: Path) -> np.ndarray:
    from PIL import Image

    with Image.open(name if Path(name).is_file() else folder / name) as image:
        return np.atleast_3d(np.asarray(image))


def _read_npz(data: bytes) -> dict[str, Any]:
    table: dict[str, Any] = {}
    room = Room()
    with open_zip("It", data, MOST_BYTES) as archive:
        room.take(sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as member:
                header = member.read(_HEADER_BYTES).partition(b"}")[0]
            if name[:-4].partition("/")[0].lower() not in _KEYS:
                table[name[:-4]] = None
            elif b"'|O'" in header:  # Episodes of unequal length, which NumPy pickles.
                pickled = archive.read(name).partition(b"}")[2].partition(b"\n")[2]
                table[name[:-4]] = list(map(room.numbers, as_items(read_pickle(pickled)) or ()))
            else:
                table[name[:-4]] = read_array(archive, archive.getinfo(name))
    return table
