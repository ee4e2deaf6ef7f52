"""The task that the user names for an old file, wrapped as the file's network expects."""

import contextlib
from collections.abc import Iterator

import numpy as np
from gymnasium import Space

from baselines_repro.common.atari_wrappers import make_atari, wrap_deepmind
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.recipe import Recipe, recipe_of
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.envs.vector.observations import VecFrameStack
from baselines_repro.core.saved.policy import Given

_ATARI_FRAMES = 4


def make(given: Given, observations: Space | None, stacking: str | None) -> VecEnv:
    """A batch of one. `observations` is the file's space, if it has one, and `stacking` is as in the registry."""
    if not isinstance(given.env, str):
        return as_vec_env(given.env)
    env_id = catalogue.current_id(given.env, lambda note: None)
    is_atari = catalogue.family_of(catalogue.find_spec(env_id)) == "atari"
    if not (is_atari and (observations is None or (observations.shape or ())[:2] == (84, 84))):
        venv = as_vec_env(catalogue.make(env_id, given.env_kwargs, given.wrappers))
        return _stacked_to_fit(venv, observations)
    env = make_atari(env_id, env_kwargs=given.env_kwargs, wrappers=given.wrappers)
    in_bytes = observations is None or np.dtype(observations.dtype).kind == "u"
    venv = as_vec_env(wrap_deepmind(env, frame_stack=stacking == "copies", scale=not in_bytes))
    return (
        VecFrameStack(venv, _ATARI_FRAMES)
        if observations is None and stacking == "blanks"
        else _stacked_to_fit(venv, observations)
    )


def _stacked_to_fit(venv: VecEnv, observations: Space | None) -> VecEnv:
    """Only for images: a vector that is a multiple of the task's is as likely to be another task's."""
    own, wanted = (list(getattr(space, "shape", None) or ()) for space in (venv.observation_space, observations))
    is_stack = len(own) == len(wanted) == 3 and own[:2] == wanted[:2] and own != wanted and wanted[2] % own[2] == 0
    return VecFrameStack(venv, wanted[2] // own[2]) if is_stack else venv


@contextlib.contextmanager
def opened(given: Given, observations: Space | None, stacking: str | None) -> Iterator[VecEnv]:
    """`make`, for a while. An environment that the user made stays open."""
    venv = make(given, observations, stacking)
    with contextlib.closing(venv) if isinstance(given.env, str) else contextlib.nullcontext():
        yield venv


def recipe_for(given: Given, observations: Space | None, stacking: str | None) -> Recipe | None:
    if given.env is None:
        return None
    with opened(given, observations, stacking) as venv:
        return recipe_of(venv)
