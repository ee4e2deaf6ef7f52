"""Demonstrations: episodes of raw observations and actions, and the three layouts of file that hold them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core.checkpoints.archive import Location, is_zip, read_bytes, replacing
from baselines_repro.core.checkpoints.pickles import as_array, as_items, read_pickle
from baselines_repro.core.checkpoints.zips import MOST_BYTES, open_zip, read_array
from baselines_repro.core.errors import UsageError

__all__ = ["Episode", "read_demonstrations", "save_demonstrations"]

_KEYS = ("obs", "actions", "rewards", "episode_starts", "episode_returns", "acs", "rews", "ep_rets")
_HEADER_BYTES = 256
_LAYOUTS = (
    "Demonstrations are an .npz of obs, actions and episode_starts; an .npz of obs and acs by episode; or a pickled "
    "list of episodes with ob and ac. gail.save_demonstrations writes one."
)


class Episode(NamedTuple):
    observations: np.ndarray  # [T, ...], each from before its action
    actions: np.ndarray | None  # [T, ...] in the task's units, or None if only states were recorded
    rewards: np.ndarray | None  # [T]
    score: float  # NaN if it is not known
    motion: np.ndarray | None = None  # [T, ...], each of which the task's `start_from` can begin an episode with


def _episode(observations: Any, actions: Any, rewards: Any, score: Any = None) -> Episode:
    if score is not None and rewards is not None and np.size(rewards) != len(observations):
        rewards = None  # Baselines never read them, so its files may have anything there.
    arrays = [None if part is None else np.atleast_1d(part) for part in (observations, actions, rewards)]
    if len(lengths := {len(array) for array in arrays if array is not None}) > 1:
        raise UsageError(
            f"An episode needs an observation, action and reward for each step, but has {sorted(lengths)}."
        )
    if any(array is not None and array.dtype.kind not in "biuf" for array in arrays):
        raise UsageError("Demonstrations must be arrays of numbers. Flatten observations that are dictionaries.")
    total = np.nan if rewards is None else np.sum(rewards)
    return Episode(*arrays, float(np.sum(total if score is None else score)))  # type: ignore[call-arg, arg-type]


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
        episodes = _by_episode(observations, actions, rewards, None)
    write_episodes(path, episodes)


def write_episodes(path: Location, episodes: Sequence[Episode]) -> None:
    table = as_table(episodes)
    with replacing(path) as file:
        np.savez(file, **table)


def as_table(episodes: Sequence[Episode]) -> dict[str, Any]:
    """Stable Baselines' layout, in which single numbers are a column."""
    episodes = [episode for episode in episodes if len(episode.observations)]
    if not episodes:
        raise UsageError("The demonstrations have no steps. Record at least one episode.")
    table = {"episode_starts": np.concatenate([np.arange(len(episode.observations)) == 0 for episode in episodes])}
    for name, parts in zip(("obs", "actions", "rewards"), zip(*episodes, strict=True), strict=False):
        if any(part is None for part in parts):
            if name == "actions" and any(part is not None for part in parts):
                raise UsageError("Some episodes have actions and some have none. Give them for all, or for none.")
            continue
        columns = [part[:, None] if part.ndim == 1 else part for part in parts]
        if len(shapes := {column.shape[1:] for column in columns}) > 1:
            raise UsageError(f"The episodes' {name} must have one shape, but have {sorted(shapes)}.")
        table[name] = np.concatenate(columns).ravel() if name == "rewards" else np.concatenate(columns)
        if name != "rewards" and not np.isfinite(table[name]).all():
            raise UsageError(f"The demonstrations' {name} have NaN or infinite numbers. Leave those episodes out.")
    return table | {"episode_returns": np.array([episode.score for episode in episodes])}


def read_demonstrations(source: Location) -> list[Episode]:
    """The episodes in a file of any of the three layouts, which are told apart by content. No code from it runs."""
    data = read_bytes(source, _LAYOUTS)
    try:
        if is_zip(data):
            folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
            episodes = episodes_of(_read_npz(data), folder)
        else:
            records = [{key.lower(): part for key, part in own.items()} for own in as_items(read_pickle(data)) or ()]
            room = _Room()
            episodes = [
                _episode(*(room.numbers(own.get(key)) for key in ("ob", "ac", "rew", "ep_ret"))) for own in records
            ]
        if not episodes or episodes[0].observations is None:
            raise ValueError("no observations")
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from error
    except Exception as error:
        raise UsageError(f"{source} is damaged or holds something else ({error!r:.200}). {_LAYOUTS}") from error
    return episodes


def episodes_of(table: Mapping[str, Any], folder: Path = Path()) -> list[Episode]:
    """From the arrays of either `.npz` layout. Images that are named as files are looked for here and in `folder`."""
    table = {name.lower(): part for name, part in table.items()}
    if "obs" not in table or not table.keys() & {"episode_starts", "acs", "ep_rets"}:
        raise UsageError(f"It has {', '.join(table) or 'nothing':.200}. {_LAYOUTS}")
    if "episode_starts" not in table:
        rewards: Any = table.get("rews")
        fits = np.shape(rewards)[:1] == (len(table["obs"]),) if isinstance(rewards, np.ndarray) else bool(rewards)
        return _by_episode(table["obs"], table.get("acs"), rewards if fits else None, table.get("ep_rets"))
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
    return _by_episode(*parts, scores if scores is not None and len(scores) == len(cuts) + 1 else None)


def _by_episode(*columns: Any) -> list[Episode]:
    if len(counts := {len(column) for column in columns if column is not None}) > 1:
        raise UsageError(
            f"The observations, actions and rewards are of different numbers of episodes: {sorted(counts)}."
        )
    filled = ([None] * len(columns[0]) if column is None else column for column in columns)
    return [_episode(*parts) for parts in zip(*filled, strict=True)]


def _read_image(name: str, folder: Path) -> np.ndarray:
    from PIL import Image

    with Image.open(name if Path(name).is_file() else folder / name) as image:
        return np.atleast_3d(np.asarray(image))


def _read_npz(data: bytes) -> dict[str, Any]:
    table: dict[str, Any] = {}
    room = _Room()
    with open_zip("It", data, MOST_BYTES) as archive:
        room.take(sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as member:
                header = member.read(_HEADER_BYTES).partition(b"}")[0]
            if name[:-4].lower() not in _KEYS:
                table[name[:-4]] = None
            elif b"'|O'" in header:  # Episodes of unequal length, which NumPy pickles.
                pickled = archive.read(name).partition(b"}")[2].partition(b"\n")[2]
                table[name[:-4]] = list(map(room.numbers, as_items(read_pickle(pickled)) or ()))
            else:
                table[name[:-4]] = read_array(archive, archive.getinfo(name))
    return table


class _Room:
    """A pickle can name one array any number of times, so what it comes to is counted as it is read."""

    _BYTES_FOR_ANY_VALUE = 200

    def __init__(self) -> None:
        self._left = MOST_BYTES

    def take(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise UsageError(f"It is past the limit for demonstrations, {MOST_BYTES // 2**30} GB. Use fewer episodes.")

    def numbers(self, value: Any, depth: int = 4) -> Any:
        if value is None:
            return None
        if depth and (items := as_items(value)) is not None:
            self.take(len(items) * self._BYTES_FOR_ANY_VALUE)
            return np.array([self.numbers(item, depth - 1) for item in items])
        self.take((array := as_array(value)).nbytes)
        return array
