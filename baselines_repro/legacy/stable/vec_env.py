"""Vector environments as old scripts count on them."""

import warnings
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from baselines_repro.core.envs.vector.base import Actions, Indices
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.spaces import as_gymnasium, space_nest
from baselines_repro.legacy import workers
from baselines_repro.legacy.openai import vec_env as shared
from baselines_repro.stable_api.common import vec_env

__all__ = ["DummyVecEnv", "SubprocVecEnv"]


class DummyVecEnv(shared.DummyVecEnv, vec_env.DummyVecEnv):
    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        """Those that models and `make_vec_env` make count too."""
        return (cls is DummyVecEnv and vec_env.DummyVecEnv in other.__mro__) or NotImplemented

    def _one_for_each(self, actions: Actions) -> Actions:
        """To play a recurrent policy, scripts pad its observation to the training batch and pass on every action."""
        if len(actions) < self.num_envs or np.ndim(actions[0]) != len(self._action_shape):
            return super()._one_for_each(actions)
        warnings.warn(f"Of {len(actions)} actions, only the first {self.num_envs} have an environment.", stacklevel=4)
        return actions[: self.num_envs]

    def _get_target_envs(self, indices: Indices) -> list[Any]:
        return [self.envs[index] for index in self._indices(indices)]

    def _batch(self, observations: list[Nest]) -> Nest:
        return _ordered(super()._batch(observations))


class SubprocVecEnv(vec_env.SubprocVecEnv):
    def __init__(self, env_fns: Sequence[Callable[[], Any]], start_method: str | None = None) -> None:
        needs_fork = start_method is None and workers.start_method("spawn") == "fork"
        super().__init__(workers.inheriting(env_fns), "fork" if needs_fork else start_method)

    def _join(self, observations: Sequence[Nest]) -> Nest:
        return _ordered(super()._join(observations))


def _ordered(batch: Nest) -> Nest:
    return OrderedDict(batch) if isinstance(batch, dict) else batch


def _flatten_obs(obs: Sequence[Nest], space: Any) -> Nest:
    """One observation of each environment, as a batch."""
    return map_nest(lambda _, *parts: np.stack(parts), space_nest(as_gymnasium(space)), *obs)


def dict_to_obs(space: Any, obs_dict: dict[Any, Any]) -> Nest:
    """The parts, by the keys from `obs_space_info`, in the form that the space has."""
    nest = space_nest(as_gymnasium(space))
    return tuple(obs_dict[key] for key in range(len(nest))) if isinstance(nest, tuple) else shared.dict_to_obs(obs_dict)
