"""Internal: episodes of raw observations and actions, and the table that holds them end to end."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core.checkpoints.pickles import as_array, as_items
from baselines_repro.core.checkpoints.zips import MOST_BYTES
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import is_nested, leaves_by_key


class Episode(NamedTuple):
    observations: np.ndarray  # [T, ...], each from before its action
    actions: np.ndarray | None  # [T, ...] in the task's units, or None if only states were recorded
    rewards: np.ndarray | None  # [T]
    score: float  # NaN if it is not known
    motion: np.ndarray | None = None  # [T, ...], each of which the task's `start_from` can begin an episode with
    # For Dict or Tuple observations, which lie side by side in each row: the shape of each part, by its key.
    parts: Mapping[str, tuple[int, ...]] | None = None
    ending: tuple[np.ndarray, bool] | None = None  # The observation after the last action, and whether it is terminal


def episode_of(observations: Any, actions: Any, rewards: Any, score: Any = None) -> Episode:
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


def with_ending(observations: Any, actions: Any, rewards: Any, terminated: bool) -> Episode:
    """From an array or a nest of observations, which may have one more row than the actions."""
    parts = None
    if is_nested(observations):
        columns = {key: np.asarray(part) for key, part in leaves_by_key(observations).items()}
        parts = {key: part.shape[1:] for key, part in columns.items()}
        observations = np.hstack([part.reshape(len(part), math.prod(parts[key])) for key, part in columns.items()])
    if is_nested(actions):
        raise UsageError("Its actions are a Dict or Tuple, but each must be one array. Flatten them.")
    has_final = len(observations) == len(actions) + 1
    episode = episode_of(observations[:-1] if has_final else observations, actions, rewards)
    return episode._replace(parts=parts, ending=(np.asarray(observations[-1]), bool(terminated)) if has_final else None)


def lacking(key: str, found: Any, layout: str) -> UsageError:
    return UsageError(f"It lacks {key!r}, which {layout} needs. It has {', '.join(sorted(found)) or 'nothing':.300}.")


def by_episode(*columns: Any) -> list[Episode]:
    if len(counts := {len(column) for column in columns if column is not None}) > 1:
        raise UsageError(
            f"The observations, actions and rewards are of different numbers of episodes: {sorted(counts)}."
        )
    filled = ([None] * len(columns[0]) if column is None else column for column in columns)
    return [episode_of(*parts) for parts in zip(*filled, strict=True)]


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


class Room:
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
