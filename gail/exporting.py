"""Internal: what `convert --to minari` does."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from baselines_repro.common.cmd_util import make_env
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from gail.dataset import Mujoco_Dset
from gail.demonstrations import read_demonstrations
from gail.layouts import minari_sets


def write_minari(
    source: str, dataset_id: str, env_id: str, env_kwargs: Mapping[str, Any] | None, wrappers: Sequence[str]
) -> list[str]:
    """Returns the lines to print."""
    episodes = [episode for episode in read_demonstrations(source) if len(episode.observations)]
    if any(episode.rewards is None or episode.actions is None for episode in episodes):
        raise UsageError(f"{source} lacks the actions or rewards of its steps, which Minari needs. Record them too.")
    env_id = catalogue.current_id(env_id, print)
    family = catalogue.family_of(catalogue.find_spec(env_id)) or "custom"
    with contextlib.closing(make_env(env_id, family, env_kwargs=env_kwargs, wrappers=wrappers)) as env:
        (dataset := Mujoco_Dset(source)).fit(as_vec_env(env), needs_actions=True)
    cuts = np.flatnonzero(dataset.episode_starts)[1:]
    episodes = [
        episode._replace(observations=seen, actions=taken, ending=None if episode.parts else episode.ending)
        for episode, seen, taken in zip(episodes, np.split(dataset.obs, cuts), np.split(dataset.acs, cuts), strict=True)  # type: ignore[arg-type]
    ]
    with contextlib.closing(catalogue.make(env_id, env_kwargs, wrappers)) as task:
        is_same = not wrappers and task.observation_space == env.observation_space
        folder = minari_sets.write(dataset_id, episodes, env, task if is_same else None)
    lines = [f'Wrote {len(episodes)} episodes to {folder}. Open them with minari.load_dataset("{dataset_id}").']
    return lines + [minari_sets.NO_ENDINGS] * (not all(episode.ending for episode in episodes))
