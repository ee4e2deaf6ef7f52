"""Playing episodes to score a policy, on a batch of environments that training knows nothing of."""

import contextlib
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.envs.vector.observers import has_monitor
from baselines_repro.core.envs.wrappers.monitor import monitors_paused
from baselines_repro.core.nests import Nest
from baselines_repro.core.seeding import seed_generators

# (observations, recurrent state or None, which rows start an episode or None) -> (actions, state)
Predict = Callable[[Nest, Any, Any], tuple[np.ndarray, Any]]


class Episode(NamedTuple):
    score: float
    length: int
    success: bool | None  # None if the task does not say
    was_cut_short: bool


@contextlib.contextmanager
def own_global_generators(seed: int) -> Iterator[None]:
    """Training draws from them, and so do many tasks. What is drawn inside leaves no trace outside."""
    of_numpy, of_python = np.random.get_state(), random.getstate()
    seed_generators(seed)
    try:
        yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)


def seed_everything(venv: Any, seed: int) -> None:
    """The environments, and the global generators of the processes that they are in."""
    seed_generators(seed % 2**32)
    venv.seed(seed)


def _restarted(venv: Any) -> tuple[Nest, None, None]:
    with monitors_paused(venv):  # Or one might refuse an early reset.
        return venv.reset(), None, None


def play(
    predict: Predict, venv: Any, episodes: int, max_steps: int, show: Callable[[], object] | None
) -> list[Episode]:
    """Each environment plays its share, since the first episodes to end would be the shortest.

    A Monitor, if there is one, says what an episode is and earned. `show` is called at each step of the very first.
    """
    left = (episodes + np.arange(venv.num_envs)[::-1]) // venv.num_envs
    is_monitored = hasattr(venv, "map_envs") and all(venv.map_envs(has_monitor))
    normalizer, played, first_share = find_normalizer(venv), [], left[0]
    returns, lengths = np.zeros(venv.num_envs), np.zeros(venv.num_envs, int)
    observations, state, dones = _restarted(venv)
    while left.any():
        if show and left[0] == first_share:
            show()
        actions, state = predict(observations, state, dones)
        observations, rewards, dones, infos = venv.step(actions)
        returns += normalizer.old_rews if normalizer else rewards
        lengths += 1
        ended = np.logical_and(dones, ["episode" in info for info in infos] if is_monitored else True)
        too_long = (lengths >= max_steps) & (left > 0)
        for index in np.flatnonzero(ended & (left > 0) | too_long):
            info, left[index] = infos[index], left[index] - 1
            counted = info["episode"] if is_monitored and ended[index] else {"r": returns[index], "l": lengths[index]}
            success = None if info.get("is_success") is None else bool(np.all(info["is_success"]))
            played.append(Episode(float(counted["r"]), int(counted["l"]), success, bool(too_long[index])))
        if (too_long & ~ended).any():  # A batch can only be reset as a whole.
            (observations, state, dones), ended[:] = _restarted(venv), True
        returns[ended] = lengths[ended] = 0
    return played
