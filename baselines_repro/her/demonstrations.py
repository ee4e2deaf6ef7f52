"""Internal: Baselines' files of goal demonstrations, read without running the pickles in them."""

import itertools
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro.core.agents.continuous import action_box
from baselines_repro.core.checkpoints.archive import Location, read_bytes
from baselines_repro.core.checkpoints.pickles import as_array, as_items, read_pickle
from baselines_repro.core.checkpoints.zips import MOST_BYTES, open_zip, read_array
from baselines_repro.core.envs.goals import KEYS
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.hindsight import Step

_LAYOUT = (
    "demo_file is an .npz with an entry for each episode in obs (the task's dictionaries, one more than there are "
    "actions), in acs and, if compute_reward needs them, in info."
)


def read_demonstrations(source: Location, env: VecEnv, count: int, horizon: int) -> list[list[Step]]:
    """The first `count` episodes, of at most `horizon` steps. Their rewards are left to `compute_reward`."""
    data = read_bytes(source, _LAYOUT)
    try:
        with open_zip(source, data, MOST_BYTES) as archive:
            observations, actions = (_member(archive, f"{name}.npy") for name in ("obs", "acs"))
            infos = _member(archive, "info.npy") if "info.npy" in archive.namelist() else [[]] * len(actions)
        if (found := min(len(observations), len(actions))) < count:
            raise UsageError(f"{source} has {found} episodes, but num_demo is {count}. Lower that.")
        return [_episode(observations[index], actions[index], infos[index], env, horizon) for index in range(count)]
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{source} is damaged or is not of this task ({error!r:.200}). {_LAYOUT}") from error


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    header, _, body = archive.read(name).partition(b"}")
    if b"'|O'" in header:  # Dictionaries, or episodes of unequal length, which NumPy pickles.
        return as_items(read_pickle(body.partition(b"\n")[2]))
    return read_array(archive, archive.getinfo(name))


def _rows(value: object) -> Any:
    if isinstance(value, np.ndarray):
        return value
    return as_array(value) if (items := as_items(value)) is None else items


def _numbers(value: object, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(value, list | tuple):
        value = np.array([as_array(item) for item in value])
    array = np.asarray(value if isinstance(value, np.ndarray | np.generic) else as_array(value)).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("NaN or infinite numbers")
    return array


def _episode(observations: object, actions: object, infos: object, env: VecEnv, horizon: int) -> list[Step]:
    space: Any = env.observation_space  # A Dict of Boxes, from either Gym or Gymnasium.
    seen = [
        {key: _numbers(parts[key], space[key].shape).astype(space[key].dtype) for key in KEYS}
        for parts in _rows(observations)[: horizon + 1]
    ]
    taken = [_numbers(action, action_box(env).shape) for action in _rows(actions)[:horizon]]
    known = itertools.chain(map(_info, _rows(infos)), itertools.repeat({}))
    rows = zip(itertools.pairwise(seen), taken, known, strict=False)
    if not (steps := [Step(before, action, 0.0, after, 0.0, info) for (before, after), action, info in rows]):
        raise ValueError("an episode without a step")
    return steps


def _info(stored: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Only its numbers."""
    info = {}
    for name, value in stored.items():
        try:
            info[name] = as_array(value)
        except ValueError:
            continue
    return info
