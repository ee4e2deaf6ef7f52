"""Vector environments as old scripts count on them, and Baselines' helpers for dictionaries of observations."""

import copy
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from baselines_repro.core.envs.outputs import without_ones
from baselines_repro.core.envs.vector import dummy, workers
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_gymnasium, space_nest
from baselines_repro.legacy.gym.spaces import Box
from baselines_repro.legacy.openai.arrays import LenientArray
from baselines_repro.legacy.workers import inheriting, start_method

_Makers = Sequence[Callable[[], Any]]


class DummyVecEnv(dummy.DummyVecEnv):
    """Scripts take the rewards of one environment for a number. They and subclasses use the buffers."""

    def __init__(self, env_fns: _Makers) -> None:
        super().__init__(list(env_fns))
        self._rewards_type = LenientArray if self.num_envs == 1 else np.ndarray
        self.keys, shapes, dtypes = obs_space_info(self.observation_space)
        self.buf_obs = {key: np.zeros((self.num_envs, *(shapes[key] or ())), dtypes[key]) for key in self.keys}

    def _batch(self, observations: list[Nest]) -> Nest:
        batch = super()._batch(observations)
        if isinstance(batch, np.ndarray):
            self.buf_obs = {None: batch.copy()}
        else:
            self.buf_obs = {key: copy.copy(batch[key]) for key in self.keys}
        return batch

    def _save_obs(self, e: int, obs: Any) -> None:
        for key, batch in self.buf_obs.items():
            batch[e] = obs if key is None else obs[key]

    def _obs_from_buf(self) -> Any:
        return dict_to_obs(copy_obs_dict(self.buf_obs))


class _AnyShape(dummy.DummyVecEnv):
    """Baselines' workers sent whatever they observed, so PyTorch scripts transpose frames and leave the space."""

    def _check(self, observations: list[Any], source: str) -> None:
        space = self.observation_space
        if source == "reset" and isinstance(space, Box):
            shape = np.shape(observations[0])
            if shape and without_ones(shape) != without_ones(space.shape):
                self._parts = self.observation_space = Box(-np.inf, np.inf, shape, space.dtype.type)
        super()._check(observations, source)


class SubprocVecEnv(workers.SubprocVecEnv):
    _batch_class = _AnyShape

    def __init__(self, env_fns: _Makers, spaces: Any = None, context: str = "spawn", in_series: int = 1) -> None:
        super().__init__(inheriting(env_fns), spaces, start_method(context), in_series)


class ShmemVecEnv(workers.ShmemVecEnv):
    def __init__(self, env_fns: _Makers, spaces: Any = None, context: str = "spawn", in_series: int = 1) -> None:
        super().__init__(inheriting(env_fns), spaces, start_method(context), in_series)


def copy_obs_dict(obs: Mapping[Any, Any]) -> dict[Any, np.ndarray]:
    return OrderedDict((key, np.copy(value)) for key, value in obs.items())


def obs_to_dict(obs: Any) -> dict[Any, Any]:
    """A plain observation goes under the key None."""
    return obs if isinstance(obs, dict) else {None: obs}


def dict_to_obs(obs_dict: dict[Any, Any]) -> Any:
    return obs_dict[None] if list(obs_dict) == [None] else obs_dict


def obs_space_info(obs_space: Any) -> tuple[list[Any], dict[Any, Any], dict[Any, Any]]:
    """The keys of a space's parts, and each one's shape and type."""
    nest = space_nest(as_gymnasium(obs_space))
    parts = dict(enumerate(nest)) if isinstance(nest, tuple) else obs_to_dict(nest)
    return list(parts), *({key: getattr(part, name) for key, part in parts.items()} for name in ("shape", "dtype"))  # type: ignore[return-value]
