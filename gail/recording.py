"""Internal: playing a policy to get demonstrations."""

import itertools

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import refuse_mask
from baselines_repro.core.training import playing
from gail.episodes import Episode


def record_episodes(venv: VecEnv, predict: playing.Predict, count: int, most_steps: int | None = None) -> list[Episode]:
    """Episodes of a batch's first environment, with observations and rewards from before any VecNormalize."""
    count, most_steps = check.count("The number of episodes", count), check.period("The most steps", most_steps)
    refuse_mask(venv.observation_space, "imitation")
    if venv.observation_space.shape is None:
        raise UsageError("Demonstrations hold one array for each observation. Flatten the task's observations first.")
    normalizer, episodes = find_normalizer(venv), list[Episode]()
    if normalizer and normalizer.observation_space.shape != venv.observation_space.shape:
        raise UsageError(
            "This policy's frames are stacked after VecNormalize, so it has no raw observations to record."
        )
    steps = playing.steps(predict, venv.step, observations := venv.reset())
    while len(episodes) < count:
        rows, ending = [], None
        for _step in itertools.islice(itertools.count(), most_steps):
            raw = np.asarray(normalizer.old_obs if normalizer else observations)[0].copy()
            actions, _, (observations, rewards, dones, _) = next(steps)
            rows.append((raw, np.array(actions[0]), float((normalizer.old_rews if normalizer else rewards)[0])))
            if dones[0]:
                ending = _ending(normalizer.venv if normalizer else venv, raw.shape)
                break
        else:
            steps = playing.steps(predict, venv.step, observations := venv.reset())
        seen, taken, earned = map(np.array, zip(*rows, strict=True))
        episodes.append(Episode(seen, taken, earned, float(earned.sum()), ending=ending))
    return episodes


def _ending(venv: VecEnv, shape: tuple[int, ...]) -> tuple[np.ndarray, bool] | None:
    """A user's own batch may not say how an episode ended."""
    final = getattr(venv, "final_observations", {}).get(0)
    return None if final is None or np.shape(final) != shape else (np.array(final), not venv.truncated[0])
