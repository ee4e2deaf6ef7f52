"""Playing a policy without learning, to score it, to show it or to record it."""

import contextlib
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.envs.vector.observers import has_monitor
from baselines_repro.core.envs.wrappers.monitor import monitors_paused
from baselines_repro.core.experience.episode_stats import EpisodeCounter
from baselines_repro.core.nests import Nest
from baselines_repro.core.seeding import seed_generators

State = np.ndarray | None  # A recurrent policy's. It is None at first.
# (observations, state, which rows start an episode or at first None) -> (actions, next state)
Predict = Callable[[Nest, State, np.ndarray | None], tuple[np.ndarray, State]]
_Outcome = TypeVar("_Outcome", bound=tuple[Any, ...])


def steps(
    predict: Predict, step: Callable[[np.ndarray], _Outcome], observations: Nest
) -> Iterator[tuple[np.ndarray, State, _Outcome]]:
    """For ever, yield the actions, the next state, and what the environment's `step` returned for those actions."""
    state, dones = None, None
    while True:
        actions, state = predict(observations, state, dones)
        outcome = step(actions)
        observations, dones = outcome[0], outcome[2]
        yield actions, state, outcome


class Episode(NamedTuple):
    score: float
    length: int
    success: bool | None  # None if the task does not say
    was_cut_short: bool


@contextlib.contextmanager
def own_global_generators(seed: int) -> Iterator[None]:
    """Seed NumPy's and Python's generators, and restore them afterwards, since training draws from them too."""
    of_numpy, of_python = np.random.get_state(), random.getstate()
    seed_generators(seed)
    try:
        yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)


def seed_everything(venv: VecEnv, seed: int) -> None:
    """The environments, and the global generators of the processes that they are in."""
    seed_generators(seed % 2**32)
    venv.seed(seed)


def reset_early(venv: VecEnv) -> Nest:
    with monitors_paused(venv):  # Or one might refuse an early reset.
        return venv.reset()


def play(
    predict: Predict, venv: VecEnv, episodes: int, max_steps: int, show: Callable[[], object] | None
) -> list[Episode]:
    """Each environment plays its share, since the first episodes to end would be the shortest.

    A Monitor, if there is one, says what an episode is and earned. `show` is called at each step of the very first.
    """
    left = (episodes + np.arange(venv.num_envs)[::-1]) // venv.num_envs
    is_monitored = hasattr(venv, "map_envs") and all(venv.map_envs(has_monitor))
    normalizer, played, first_share = find_normalizer(venv), [], left[0]
    counter, playing = EpisodeCounter(venv.num_envs), steps(predict, venv.step, reset_early(venv))
    while left.any():
        if show and left[0] == first_share:
            show()
        *_, (_, rewards, dones, infos) = next(playing)
        ended = np.logical_and(dones, ["episode" in info for info in infos] if is_monitored else True)
        too_long = (counter.under_way[:, 0] + 1 >= max_steps) & (left > 0)
        counted = counter.add_step(normalizer.old_rews if normalizer else rewards, ended | too_long)
        for index, (length, score) in zip(np.flatnonzero(ended | too_long).tolist(), counted, strict=True):
            if left[index]:
                info, left[index] = infos[index], left[index] - 1
                own = info["episode"] if is_monitored and ended[index] else {"r": score, "l": length}
                success = None if info.get("is_success") is None else bool(np.all(info["is_success"]))
                played.append(Episode(float(own["r"]), int(own["l"]), success, bool(too_long[index])))
        if (too_long & ~ended).any():  # A batch can only be reset as a whole.
            playing = steps(predict, venv.step, reset_early(venv))
            counter.abandon()
    return played
