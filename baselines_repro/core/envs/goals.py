"""Goal tasks: those with an observation, an achieved goal and a desired goal, and a `compute_reward` for any goal."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces
from numpy.typing import ArrayLike

from baselines_repro.core.envs.adapter import Adapter, ObservationWrapper, Step, layers
from baselines_repro.core.envs.masking import adapted
from baselines_repro.core.envs.outputs import check_whole, kept_info
from baselines_repro.core.envs.vector.base import VecEnv, VecEnvObservationWrapper, VecStep, vec_layers
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.envs.vector.observations import VecFrameStack
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import has_mask
from baselines_repro.core.nests import Nest
from baselines_repro.core.registry import algorithms_for
from baselines_repro.core.spaces import as_batch, as_gymnasium, short_name

KEYS = ("observation", "achieved_goal", "desired_goal")
_STEPS_TO_COMPARE = 1000


def check_goal_task(env: Adapter | VecEnv) -> None:
    """Refuse an adapted environment, or a batch, that hindsight cannot work on."""
    if any(isinstance(layer, VecFrameStack) for layer in vec_layers(env)):
        raise UsageError("HER cannot relabel stacked frames. Leave the stack out, or use ppo2 with num_virtual_goals.")
    space = as_gymnasium(env.observation_space)
    if has_mask(space):
        raise UsageError("HER cannot honour this task's action mask. Use ppo2 with num_virtual_goals, which does.")
    if not (
        isinstance(space, spaces.Dict) and all(key in space.spaces and space[key].shape is not None for key in KEYS)
    ):
        fault = f"its observations are {short_name(space)}"
    elif space["achieved_goal"].shape != space["desired_goal"].shape:
        fault = f"its two goals differ in shape: {short_name(space)}"
    elif not _can_compute_reward(env):
        fault = "it has no compute_reward"
    else:
        return
    others = [name for name in algorithms_for(as_gymnasium(env.action_space)) if name != "her"]
    raise UsageError(
        f"HER needs a goal task, such as BitFlippingContinuous-v0: Dict observations of {', '.join(KEYS)}, and "
        f"compute_reward(achieved_goal, desired_goal, info). {getattr(getattr(env, 'spec', None), 'id', 'This task')} "
        f"is not one, since {fault}. These algorithms need no goals: {', '.join(others)}."
    )


def _can_compute_reward(env: Adapter | VecEnv) -> bool:
    if hasattr(env, "map_envs"):
        return env.map_envs(lambda first: hasattr(first, "compute_reward"), 0)[0]
    return hasattr(env, "num_envs") or hasattr(env, "compute_reward")  # A user's own batch cannot be looked into.


def longest_episode(venv: VecEnv) -> int | None:
    """The task's time limit, if it has one."""

    def limit_of(env: Adapter) -> int | None:
        limits = filter(None, (getattr(layer, "_max_episode_steps", None) for layer in layers(env)))
        return min(limits, default=getattr(env.spec, "max_episode_steps", None))

    return venv.map_envs(limit_of, 0)[0] if hasattr(venv, "map_envs") else venv.get_attr("_max_episode_steps", 0)[0]


class BatchedRewards:
    """The task's `compute_reward` for a batch of steps, even if it was written for one.

    Such a function may answer for a batch too, and wrongly, so its first answers are held against those for each step.
    """

    def __init__(self, venv: VecEnv) -> None:
        self._compute = functools.partial(_compute_reward, venv)
        self._takes_batches, self._to_compare = True, _STEPS_TO_COMPARE

    def __call__(self, *batch: Any) -> np.ndarray:
        """(achieved goals, desired goals, a dictionary of arrays) -> [B]."""
        if self._takes_batches and self._to_compare > 0:
            self._to_compare -= len(batch[0])
            together, apart = (_unless_it_fails(way, batch) for way in (self._together, self._apart))
            self._takes_batches = together is not None and (apart is None or np.allclose(together, apart, atol=1e-6))
        return self._together(*batch) if self._takes_batches else self._apart(*batch)

    def _together(self, achieved: np.ndarray, desired: np.ndarray, infos: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.reshape(self._compute(achieved, desired, infos), len(achieved))

    def _apart(self, achieved: np.ndarray, desired: np.ndarray, infos: Mapping[str, np.ndarray]) -> np.ndarray:
        each = ({name: column[row] for name, column in infos.items()} for row in range(len(achieved)))
        return np.concatenate(list(map(self._compute, achieved, desired, each)), axis=None).reshape(len(achieved))


def _unless_it_fails(function: Callable[..., np.ndarray], arguments: tuple) -> np.ndarray | None:
    try:
        return function(*arguments)
    except Exception:  # If both ways fail, the call that follows raises it again.
        return None


def _compute_reward(venv: VecEnv, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: object) -> np.ndarray:
    return venv.env_method("compute_reward", achieved_goal, desired_goal, info, indices=0)[0]


class GoalLayout:
    """A goal observation as one vector: its three parts, in the order of KEYS. Both ways take one, or a batch."""

    def __init__(self, space: Any) -> None:
        self.parts = spaces.Dict([(key, as_gymnasium(space[key])) for key in KEYS])
        self.sizes = [math.prod(part.shape or ()) for part in self.parts.values()]
        self.space = _joined_space(list(self.parts.values()), sum(self.sizes))

    def join(self, observations: Nest) -> np.ndarray:
        if missing := [key for key in KEYS if key not in observations]:
            raise UsageError(f"A goal observation has {', '.join(KEYS)}, but this one lacks {missing[0]}.")
        batch: Any
        batch, single = as_batch(self.parts, observations)
        columns = [batch[key].reshape(-1, size) for key, size in zip(KEYS, self.sizes, strict=True)]
        check_whole(self.space, vectors := np.concatenate(columns, axis=1))
        vectors = vectors.astype(self.space.dtype)
        return vectors[0] if single else vectors

    def split(self, vectors: ArrayLike) -> dict[str, np.ndarray]:
        columns = np.split(np.asarray(vectors), np.cumsum(self.sizes)[:-1], axis=-1)
        return {
            key: column.reshape(column.shape[:-1] + (part.shape or ())).astype(part.dtype)
            for (key, part), column in zip(self.parts.items(), columns, strict=True)
        }

    def as_vectors(self, observations: Nest) -> Nest:
        """Observations that may have been joined already."""
        return self.join(observations) if isinstance(observations, Mapping) else observations


def _joined_space(parts: list[Space], size: int) -> Space:
    if all(isinstance(part, spaces.MultiBinary) for part in parts):
        return spaces.MultiBinary(size)
    low, high = (np.concatenate(bounds, axis=None) for bounds in zip(*map(_bounds, parts), strict=True))
    if all(isinstance(part, spaces.Discrete | spaces.MultiDiscrete) for part in parts):
        return spaces.MultiDiscrete(high - low + 1, start=low)
    return spaces.Box(low.astype(np.float32), high.astype(np.float32))


def _bounds(part: Any) -> tuple[Any, Any]:
    if isinstance(part, spaces.Box):
        return part.low, part.high
    if isinstance(part, spaces.MultiBinary):
        return np.zeros(part.shape), np.ones(part.shape)
    return part.start, part.start + (part.n if isinstance(part, spaces.Discrete) else part.nvec) - 1


class JoinGoals(ObservationWrapper):
    """Shows a goal task's observations as vectors, and says in `info` when an episode was cut short."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        check_goal_task(adapted(env))
        self.layout = GoalLayout(self.observation_space)
        self.observation_space = self.layout.space

    def observation(self, observation: Nest) -> np.ndarray:
        return self.layout.join(observation)

    def _step(self, action: ArrayLike) -> Step:
        observation, reward, terminated, truncated, info = super()._step(action)
        cut_short = {"TimeLimit.truncated": True} if truncated and not terminated else {}
        return observation, reward, terminated, truncated, kept_info(info) | cut_short


class VecJoinGoals(VecEnvObservationWrapper):
    """`JoinGoals` for a batch."""

    def __init__(self, venv: VecEnv) -> None:
        check_goal_task(venv)
        if (normalizer := find_normalizer(venv)) and normalizer.norm_obs:
            raise UsageError(
                "HER computes rewards from raw goals. Put VecNormalize around HERGoalEnvWrapper, not inside it."
            )
        self.layout = GoalLayout(venv.observation_space)
        super().__init__(venv, self.layout.space)

    def process(self, obs: Nest) -> np.ndarray:
        return self.layout.join(obs)

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = super().step_wait()
        infos = [kept_info(info) for info in infos]
        for info in infos:
            if "terminal_observation" in info:  # Stable Baselines' batches put it there.
                info["terminal_observation"] = self.process(info["terminal_observation"])
        for index in np.flatnonzero(getattr(self.venv, "truncated", ())):
            infos[index]["TimeLimit.truncated"] = True
        return observations, rewards, dones, infos

    @property
    def final_observations(self) -> dict[int, Nest]:
        return {index: self.process(final) for index, final in self.venv.final_observations.items()}

    def compute_reward(self, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: object) -> np.ndarray:
        return _compute_reward(self.venv, achieved_goal, desired_goal, info)
