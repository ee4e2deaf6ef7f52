"""Open-loop replay: one sequence of actions, applied to each of a batch of environments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from gymnasium import Env, Space, spaces

from baselines_repro.core.envs.vector.base import Actions, VecEnv
from baselines_repro.core.envs.vector.dummy import DummyVecEnv, as_vec_env
from baselines_repro.core.envs.vector.observers import keeps_final_observations
from baselines_repro.core.envs.wrappers.monitor import monitors_paused
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import choice_sizes, has_mask, mask_of
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.seeding import check_seed
from baselines_repro.core.spaces import short_name


@dataclass(frozen=True)
class Trajectories:
    """What T actions did in each of N environments. Past an episode's end, its last observation repeats."""

    observations: Nest  # [N, T + 1, ...]: the first, and then the one after each action
    rewards: np.ndarray  # [N, T], and 0 past the end
    lengths: np.ndarray  # [N]: how many of the actions were taken
    terminated: np.ndarray  # [N]: whether the task ended the episode
    truncated: np.ndarray  # [N]: whether a time limit did
    infos: list[list[dict[str, Any]]]  # for each environment, of the steps taken

    @property
    def returns(self) -> np.ndarray:
        return self.rewards.sum(axis=1)

    @property
    def valid(self) -> np.ndarray:
        """[N, T]: true for the steps that were taken."""
        return np.arange(self.rewards.shape[1]) < self.lengths[:, None]


def replay_actions(envs: VecEnv | Env | Sequence[Env], actions: Actions, seed: int | None = None) -> Trajectories:
    """Reset the environments, and give each the same actions in order, whatever it observes.

    envs: a vector environment, a list of environments, or one. They stay open.
    actions: [T, ...], one for each step.
    seed: environment i is seeded with `seed + i`.

    A trajectory is one episode at most. A batch cannot pause an environment, so one that ends early restarts and goes
    on being stepped until all have ended, but none of that is returned.
    """
    venv = DummyVecEnv([lambda env=env: env for env in envs]) if isinstance(envs, list | tuple) else as_vec_env(envs)
    if not keeps_final_observations(venv):
        raise UsageError(
            "A vector environment or wrapper of your own hides each episode's last observation. "
            "Give it a final_observations property, or pass the list of environments."
        )
    actions = _checked(actions, venv.action_space)
    if seed is not None:
        venv.seed(check_seed(seed))
    with monitors_paused(venv):  # Or one might refuse an early reset.
        observed = venv.reset()
    frames, rewards = [map_nest(np.array, observed)], np.zeros((venv.num_envs, len(actions)))
    infos: list[list[dict[str, Any]]] = [[] for _ in range(venv.num_envs)]
    ended, truncated = np.zeros((2, venv.num_envs), bool)
    for step, action in enumerate(actions):
        frames.append(latest := map_nest(np.array, frames[-1]))
        if ended.all():
            continue
        observed, step_rewards, dones, step_infos = venv.step(_for_each(venv, action, observed, ended, step))
        for index in np.flatnonzero(~ended).tolist():
            seen = venv.final_observations[index] if dones[index] else _row(observed, index)
            map_nest(lambda rows, row, index=index: rows.__setitem__(index, row), latest, seen)
            rewards[index, step], ended[index], truncated[index] = (
                step_rewards[index],
                dones[index],
                venv.truncated[index],
            )
            infos[index].append(step_infos[index])
    observations = map_nest(lambda *parts: np.stack(parts, axis=1), *frames)
    return Trajectories(observations, rewards, np.array(list(map(len, infos))), ended & ~truncated, truncated, infos)


def _row(batch: Nest, index: int) -> Nest:
    return map_nest(lambda rows: rows[index], batch)


def _checked(actions: Actions, space: Space) -> np.ndarray:
    try:
        sequence = np.array(actions, float).reshape(len(actions), *(space.shape or ()))
    except (TypeError, ValueError) as error:
        raise UsageError(f"The actions must be a sequence with one {short_name(space)} for each step.") from error
    for step, action in enumerate(sequence):
        is_whole = np.isfinite(action).all() and (action == action.round()).all()
        fits = np.isfinite(action).all() if isinstance(space, spaces.Box) else is_whole and action.astype(int) in space
        if not fits:
            raise UsageError(f"Action {step} is {action}, which is not one of {short_name(space)}.")
    return sequence.astype(space.dtype)


def _for_each(venv: VecEnv, action: np.ndarray, observed: Nest, ended: np.ndarray, step: int) -> np.ndarray:
    """With masks, an environment whose trajectory is over gets its first legal action instead."""
    actions = np.repeat([action], venv.num_envs, axis=0)
    if not has_mask(observed):
        return actions
    space = cast(spaces.Discrete | spaces.MultiDiscrete, venv.action_space)
    start, sizes = np.ravel(space.start), choice_sizes(space)
    for index, mask in enumerate(mask_of(observed)):
        parts = np.split(np.ravel(mask) > 0, np.cumsum(sizes)[:-1])
        if ended[index]:
            actions[index] = np.reshape(start + [part.argmax() for part in parts], np.shape(action))
        elif not all(part[choice] for part, choice in zip(parts, np.ravel(action) - start, strict=True)):
            raise UsageError(f"Action {step} is {action}, which the mask of environment {index} forbids there.")
    return actions
