"""What on-policy hindsight asks of a task, and the way from the policy's observations down to the task's and back.

The task's observation is a Dict with `achieved_goal`, `desired_goal` and any other keys, and it has
`compute_reward(achieved_goal, desired_goal, info)`. If other keys depend on the goal, it also has
`relabel_observation(observation, goal)`, which returns them as they would have been. Both get one step at a time.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core.envs.adapter import Adapter
from baselines_repro.core.envs.flattening import flattened_dict
from baselines_repro.core.envs.outputs import check_observation
from baselines_repro.core.envs.vector.base import VecEnv, vec_layers
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.envs.vector.observations import VecFrameStack
from baselines_repro.core.envs.vector.observers import VecObserver
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import has_mask, mask_of, with_mask, without_mask
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.spaces import short_name, space_nest

_GOALS = ("achieved_goal", "desired_goal")
_Infos = Sequence[Mapping[str, Any]]


class Relabeller:
    """For a batch of goal tasks, which may be flattened, normalised and stacked."""

    def __init__(self, venv: VecEnv) -> None:
        *wrappers, self._batch = vec_layers(venv)
        self._wrappers: list[Any] = [wrapper for wrapper in wrappers if not isinstance(wrapper, VecObserver)]
        unknown = [wrapper for wrapper in self._wrappers if not isinstance(wrapper, VecNormalize | VecFrameStack)]
        if unknown or not hasattr(self._batch, "map_envs"):
            raise UsageError(
                f"num_virtual_goals cannot rewrite what {type([*unknown, self._batch][0]).__name__} gives. Use "
                "DummyVecEnv or SubprocVecEnv, behind nothing but VecNormalize, VecFrameStack and monitors, and put "
                "any other wrapper around each environment."
            )
        if fault := self._batch.map_envs(_fault, 0)[0]:
            raise UsageError(
                "num_virtual_goals needs a goal task, such as GoalDriving-v0: Dict observations with achieved_goal and "
                f"desired_goal, and compute_reward(achieved_goal, desired_goal, info). This one {fault}. Wrap it as "
                "docs/hindsight.md shows, or leave num_virtual_goals out."
            )
        # How many earlier steps an observation shows.
        self.history = sum(wrapper.depth - 1 for wrapper in self._wrappers if isinstance(wrapper, VecFrameStack))

    def raw(self, observations: Nest) -> Nest:
        """A copy of what the environments gave, from which the wrappers have just made these observations."""
        for wrapper in self._wrappers:
            observations = wrapper.old_obs if isinstance(wrapper, VecNormalize) else wrapper.newest(observations)
        return map_nest(np.array, observations)

    def retell(self, env: int, path: Nest, infos: _Infos, least_speed: float) -> tuple[Nest, np.ndarray]:
        """The observations and rewards, as the policy gets them, of L steps whose goal is where they lead.

        `path` is the L + 1 `raw` observations. The steps stop where they first reach that goal, and are none if they
        begin there or are too slow.
        """
        work = functools.partial(_relabelled, path=without_mask(path), infos=infos, least_speed=least_speed)
        observations, rewards = self._batch.map_envs(work, env)[0]
        if not len(rewards):
            return (), rewards
        if has_mask(path):  # The actions that were taken must stay legal.
            observations = with_mask(observations, mask_of(path)[: len(rewards)])
        for wrapper in reversed(self._wrappers):
            if isinstance(wrapper, VecNormalize):
                observations, rewards = wrapper.normalize_obs(observations), wrapper.normalize_reward(rewards)
            else:
                observations = wrapper.stack_sequence(observations)
        return observations, rewards


# The rest runs in the process where the environment lives.


def _goal_space(env: Adapter) -> Any:
    """The task's Dict, if that is what the environment shows, as it is or flattened. Otherwise None."""
    space = flattened_dict(env) or without_mask(env.observation_space)
    return space if isinstance(space, spaces.Dict) and all(key in space.spaces for key in _GOALS) else None


def _fault(env: Adapter) -> str | None:
    if (space := _goal_space(env)) is None:
        return f"has the observations {short_name(env.observation_space)}"
    if space["achieved_goal"].shape is None or space["achieved_goal"].shape != space["desired_goal"].shape:
        return f"has goals that are not arrays of one shape: {short_name(space)}"
    return None if hasattr(env, "compute_reward") else "has no compute_reward"


def _relabelled(env: Adapter, path: Nest, infos: _Infos, least_speed: float) -> tuple[Nest, np.ndarray]:
    space, is_flat = _goal_space(env), isinstance(path, np.ndarray)
    steps = [map_nest(lambda rows, row=row: rows[row], path) for row in range(len(infos) + 1)]
    steps = [spaces.unflatten(space, step) for step in steps] if is_flat else steps
    achieved = np.array([step["achieved_goal"] for step in steps])
    rewards = _rewards_until_reached(env.compute_reward, achieved, infos)
    moves = np.diff(achieved[: len(rewards) + 1].reshape(len(rewards) + 1, -1).astype(float), axis=0)
    if not rewards or np.linalg.norm(moves, axis=1).mean() < least_speed:
        return (), np.zeros(0)
    relabel = getattr(env, "relabel_observation", None)
    steps = [_for_goal(step, achieved[-1], relabel, space) for step in steps[: len(rewards)]]
    if is_flat:
        return np.array([spaces.flatten(space, step) for step in steps]), np.array(rewards)
    observations = map_nest(lambda part, *rows: np.reshape(rows, (-1, *part.shape)), space_nest(space), *steps)
    return observations, np.array(rewards)


def _rewards_until_reached(compute_reward: Callable[..., Any], achieved: np.ndarray, infos: _Infos) -> list[float]:
    """For the last of `achieved` as the goal. A step has reached it if it earns what the goal itself would."""

    def reward_at(place: np.ndarray, info: Mapping[str, Any]) -> float:
        return float(np.asarray(compute_reward(place, achieved[-1], info)).item())

    rewards: list[float] = []
    if reward_at(achieved[0], infos[0]) != reward_at(achieved[-1], infos[0]):
        for place, info in zip(achieved[1:], infos, strict=True):
            rewards.append(reward_at(place, info))
            if rewards[-1] == reward_at(achieved[-1], info):
                break
    if not np.isfinite(rewards).all():
        raise UsageError(
            "compute_reward gave NaN or infinity for a virtual goal. Make it finite where both goals are equal."
        )
    return rewards


def _for_goal(
    observation: dict[str, Any], goal: np.ndarray, relabel: Callable[..., Any] | None, space: spaces.Dict
) -> Nest:
    if relabel is not None:
        changed = relabel(map_nest(np.copy, observation), goal.copy())  # Segments overlap, and it may write in place.
        if not isinstance(changed, Mapping):
            raise UsageError(f"relabel_observation must return a dictionary of the keys that change, not {changed!r}.")
        observation = {**observation, **changed}
        check_observation(space, observation, "relabel_observation")
    return {**observation, "desired_goal": goal}
