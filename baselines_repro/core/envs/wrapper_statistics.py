"""The running statistics inside Gymnasium's NormalizeObservation and NormalizeReward."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from baselines_repro.core.envs.adapter import layers
from baselines_repro.core.envs.vector.base import VecEnv, vec_layers
from baselines_repro.core.errors import UsageError

Moments = dict[str, Any]
Statistics = dict[str, list[Moments]]
_KINDS = {"obs_rms": NormalizeObservation, "return_rms": NormalizeReward}


def wrappers_of(env: Env, kind: type) -> list[Any]:
    """From the outside in."""
    return [layer for layer in layers(env) if isinstance(layer, kind)]


def read(env: Env) -> Statistics:
    """Empty for an environment with neither wrapper."""
    found = {name: [_moments(own, name) for own in wrappers_of(env, kind)] for name, kind in _KINDS.items()}
    return {name: moments for name, moments in found.items() if moments}


def _moments(wrapper: Any, name: str) -> Moments:
    running = getattr(wrapper, name)
    moments = {"mean": np.array(running.mean), "var": np.array(running.var), "count": running.count}
    return moments | ({"return": np.array(wrapper.discounted_reward)} if name == "return_rms" else {})


def restore(statistics: Statistics, env: Env) -> None:
    """For training to go on from them."""
    _refuse_mismatch(statistics.get("obs_rms", []), wrappers_of(env, NormalizeObservation))
    for name, kind in _KINDS.items():
        for wrapper, moments in zip(wrappers_of(env, kind), statistics.get(name, []), strict=False):
            running = getattr(wrapper, name)
            running.mean, running.var = np.array(moments["mean"]), np.array(moments["var"])
            running.count = moments["count"]
            if "return" in moments:
                wrapper.discounted_reward = np.array(moments["return"])


def freeze(statistics: Statistics | None, env: Env) -> None:
    """For evaluation: show observations as the policy saw them, and leave rewards alone.

    `statistics` are None if the policy's file lacks them. Then only wrappers that the user has frozen will do.
    """
    of_observations = wrappers_of(env, NormalizeObservation)
    if statistics is not None:
        restore(statistics, env)
    elif any(wrapper.update_running_mean for wrapper in of_observations):
        raise UsageError(
            "The policy's file lacks the statistics of NormalizeObservation, without which its scores mean nothing. "
            "Train on with --load_path and save it again, or give --wrapper a function that makes that wrapper, sets "
            "its obs_rms, and turns its update_running_mean off."
        )
    for wrapper in of_observations:
        wrapper.update_running_mean = False
    for wrapper in wrappers_of(env, NormalizeReward):
        wrapper.update_running_mean, wrapper.epsilon, wrapper.return_rms.var = False, 0.0, np.ones(())


def of_batch(venv: VecEnv) -> list[Statistics]:
    """Each environment's, or nothing if the first has none. Once workers have ended, the last that were read."""
    *_, batch = vec_layers(venv)
    if not hasattr(batch, "map_envs"):
        return []
    if "envs" in vars(batch) or not batch.closed:
        vars(batch)["_wrapper_statistics"] = batch.map_envs(read) if batch.map_envs(read, 0)[0] else []
    return vars(batch).get("_wrapper_statistics", [])


def restore_batch(statistics: Sequence[Statistics], venv: VecEnv) -> None:
    *_, batch = vec_layers(venv)
    for index, own in enumerate(statistics):
        batch.map_envs(functools.partial(restore, own), index)


def _refuse_mismatch(saved: Sequence[Moments], wrappers: Sequence[Any]) -> None:
    shapes = [np.shape(moments["mean"]) for moments in saved], [np.shape(own.obs_rms.mean) for own in wrappers]
    if shapes[0] != shapes[1]:
        before, now = (f"NormalizeObservation of shape {own}" if own else "no NormalizeObservation" for own in shapes)
        raise UsageError(
            f"The policy was trained inside {before}, but this environment has {now}. "
            "Give it the task and the wrappers that it was trained with."
        )
