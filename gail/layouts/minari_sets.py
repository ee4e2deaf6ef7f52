"""Internal: Minari's data sets, read and written by that library."""

import json
import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Env

from baselines_repro.core.errors import UsageError, import_extra
from baselines_repro.core.nests import leaves
from gail.episodes import Episode, Room, lacking, with_ending

_ID = re.compile(r"([\w-]+/)*[\w-]+-v\d+")
_METADATA = "metadata.json"
NO_ENDINGS = "The source has no final observations, so each episode repeats its last one and is marked as truncated."


def find(path: Path) -> Path | None:
    """The folder called data, given that, the data set's own folder, its main file or its id."""
    is_id = not path.exists() and _ID.fullmatch(path.as_posix())
    path = _root() / path if is_id else path
    for folder in (path / "data", path, *[path.parent] * (path.name == "main_data.hdf5")):
        if (folder / _METADATA).is_file():
            return folder
    if is_id:
        own = path.relative_to(_root()).as_posix()
        raise UsageError(f"{own} is not there, nor in {_root()}. If it is a Minari data set: minari download {own}")
    return None


def _root() -> Path:
    """Minari's own function for this would make the folder."""
    return Path(os.getenv("MINARI_DATASETS_PATH") or "~/.minari/datasets").expanduser()


def read(folder: Path) -> list[Episode]:
    minari = import_extra("minari", "datasets", "Reading a Minari data set")
    metadata = json.loads((folder / _METADATA).read_bytes())
    for key in ("observation_space", "action_space"):  # Without them, Minari would import the task that the file names.
        if key not in metadata:
            raise lacking(key, metadata, f"Minari's {_METADATA}")
    episodes, room = [], Room()
    for own in minari.MinariDataset(folder).iterate_episodes():
        room.take(sum(np.asarray(part).nbytes for part in leaves((own.observations, own.actions))))
        episodes.append(with_ending(own.observations, own.actions, own.rewards, own.terminations[-1:].any()))
    return episodes


def write(dataset_id: str, episodes: Sequence[Episode], spaces: Any, task: Env | None) -> Path:
    """`spaces` has the two spaces, whose shapes the steps have. Users can make the `task` again from the data set."""
    minari = import_extra("minari", "datasets", "Writing a Minari data set")
    if not _ID.fullmatch(dataset_id):
        raise UsageError(f"{dataset_id} is not an id that Minari takes. Write one like pendulum/expert-v0.")
    if (folder := _root() / dataset_id).exists():
        raise UsageError(f"{folder} exists already. Give another id, or first run: minari delete {dataset_id}")
    buffers = []
    for episode in episodes:
        final, terminated = episode.ending or (episode.observations[-1], False)
        is_last = np.arange(len(episode.observations)) == len(episode.observations) - 1
        observations = np.concatenate([episode.observations, np.reshape(final, episode.observations[:1].shape)])
        buffer = minari.data_collector.EpisodeBuffer(
            observations=observations.astype(spaces.observation_space.dtype),
            actions=np.asarray(episode.actions, spaces.action_space.dtype),
            rewards=np.ravel(episode.rewards),  # type: ignore[arg-type]
            terminations=is_last & terminated,
            truncations=is_last & (not terminated),
        )
        buffers.append(buffer)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # They ask for an author, a link and so on.
        minari.create_dataset_from_buffers(
            dataset_id,
            buffers,
            env=task,
            observation_space=spaces.observation_space,
            action_space=spaces.action_space,
            description=None if all(episode.ending for episode in episodes) else NO_ENDINGS,
            jpeg_encoding=False,
        )
    return folder
