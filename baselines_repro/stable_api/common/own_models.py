"""Internal: what a user's own algorithm calls on its base class. Ours do these things through the core."""

import functools
import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from gymnasium import Space

from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.envs.vector.base import VecEnv, VecEnvWrapper
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.episode_stats import RECENT_EPISODES
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.spaces import as_batch, as_gymnasium
from baselines_repro.stable_api.common import own_files, saving

_Learn = TypeVar("_Learn", bound=Callable[..., Any])


def takes_seed(learn: _Learn) -> _Learn:
    """Before release 2.8, `learn` took the seed."""

    @functools.wraps(learn)
    def seeded(self: Any, *args: Any, seed: int | None = None, **kwargs: Any) -> Any:
        if seed is not None:
            self.set_random_seed(seed)
            self._env_runner = None
        return learn(self, *args, **kwargs)

    return seeded  # type: ignore[return-value]


def file_name(path: Path, cloudpickle: bool) -> Path:
    return path if path.suffix else Path(f"{path}{'.pkl' if cloudpickle else '.zip'}")


class _UnvecWrapper(VecEnvWrapper):
    """A batch of one, stepped as a single environment. It still restarts by itself."""

    def __init__(self, venv: VecEnv) -> None:
        if venv.num_envs != 1:
            raise UsageError(f"This model steps one environment, not a batch of {venv.num_envs}. Give it only one.")
        super().__init__(venv)

    def reset(self) -> Nest:
        return self.unvec_obs(self.venv.reset())

    def step_async(self, actions: Any) -> None:
        self.venv.step_async([actions])

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        return self.unvec_obs(observations), float(rewards[0]), dones[0], infos[0]

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: dict[str, Any]) -> float:
        return float(self.venv.env_method("compute_reward", achieved_goal, desired_goal, info)[0])

    @staticmethod
    def unvec_obs(obs: Nest) -> Nest:
        return map_nest(lambda part: part[0], obs)


class ForOwnModels:
    env: Any
    n_envs: int
    set_random_seed: Callable[[int | None], None]
    ep_info_buf: Any = None
    episode_reward: Any = None
    _vec_normalize_env: Any = None

    def _init_num_timesteps(self, reset_num_timesteps: bool = True) -> bool:
        """Returns whether TensorBoard's log starts afresh."""
        if reset_num_timesteps:
            self.num_timesteps = 0
        return self.num_timesteps == 0

    def _setup_learn(self, seed: int | None = None) -> None:
        saving.refuse_missing(self)
        if self.env is None:
            raise UsageError("This model has no environment to learn in. Call set_env, or pass env= to load.")
        if seed is not None:
            self.set_random_seed(seed)
        if self.episode_reward is None:
            self.episode_reward = np.zeros(self.n_envs)
        if self.ep_info_buf is None:
            self.ep_info_buf = deque(maxlen=RECENT_EPISODES)

    @staticmethod
    def _is_vectorized_observation(observation: Nest, observation_space: Space) -> bool:
        return not as_batch(as_gymnasium(observation_space), observation)[1]

    @staticmethod
    def _softmax(x_input: np.ndarray) -> np.ndarray:
        powers = np.exp(x_input - np.max(x_input, axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)

    @staticmethod
    def _save_to_file(
        save_path: Location,
        data: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | Sequence[Any] | None = None,
        cloudpickle: bool = False,
    ) -> None:
        """Settings and parameters, with no code."""
        is_path = isinstance(save_path, str | os.PathLike)
        own_files.write(file_name(Path(save_path), cloudpickle) if is_path else save_path, data or {}, params)  # type: ignore[arg-type]

    @staticmethod
    def _load_from_file(
        load_path: Location, load_data: bool = True, custom_objects: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any] | None, Any]:
        """The settings and the parameters in any model's file."""
        contents = read_any(load_path)
        data = own_files.settings_in(contents, load_path, custom_objects or {}) if load_data else None
        return data, contents.get("variables")
