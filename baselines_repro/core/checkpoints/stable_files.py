"""The models that Stable Baselines 2 saved, as `.zip` or `.pkl`, in the terms of our own files."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.checkpoints.pickles import StandIn, as_array, as_bytes, read_pickle
from baselines_repro.core.checkpoints.unpickled import Function, as_function, as_plain, as_space, name_of
from baselines_repro.core.checkpoints.zips import open_zip, read_array
from baselines_repro.core.spaces import describe_space

MEMBERS = {"data", "parameters"}
# The algorithm is not recorded. The first of these settings that a file has tells it.
_ALGORITHM_BY_SETTING = {
    "noptepochs": "ppo2",
    "kfac_clip": "acktr",
    "q_coef": "acer",
    "lr_schedule": "a2c",
    "clip_param": "ppo1",
    "max_kl": "trpo_mpi",
    "exploration_fraction": "deepq",
    "actor_lr": "ddpg",
    "policy_delay": "td3",
    "target_entropy": "sac",
    "learning_starts": "td3",  # Its first release did not save policy_delay.
}
_EARLIER_NAMES = {"memory_limit": "buffer_size", "nprocs": "n_cpu_tf_sess", "num_procs": "n_cpu_tf_sess"}
_STRATEGIES = ("future", "final", "episode", "random")
# In the bytecode of Python 3.5 to 3.10: return a constant or a value of the closure, perhaps times the argument.
_SCHEDULE = re.compile(
    rb"(?P<before>\|\0\0?)?(?P<kind>[d\x88])(?P<index>.)\0?(?P<after>\|\0\0?)?(?P<times>\x14\0?)?S\0?", re.DOTALL
)


def from_zip(source: Location, data: bytes) -> dict[str, Any]:
    with open_zip(source, data) as archive:
        settings, parameters = json.loads(archive.read("data")), archive.read("parameters")
        listed = json.loads(archive.read("parameter_list")) if "parameter_list" in archive.namelist() else None
    with open_zip(source, parameters) as arrays:
        names = listed or [name.removesuffix(".npy") for name in arrays.namelist()]
        variables = {name: read_array(arrays, arrays.getinfo(f"{name}.npy")) for name in dict.fromkeys(names)}
    return _contents({name: _unpickled(value) for name, value in settings.items()}, variables)


def _unpickled(value: object) -> Any:
    if isinstance(value, dict) and ":serialized:" in value:
        return read_pickle(base64.b64decode(value[":serialized:"]))
    return value


def from_pickle(settings: Mapping[str, Any], weights: dict | list) -> dict[str, Any]:
    """The weights are a list without names in the earliest files, and stay one."""
    if isinstance(weights, dict):
        return _contents(settings, {name: as_array(value) for name, value in weights.items()})
    return _contents(settings, list(map(as_array, weights)))


def _contents(saved: Mapping[str, Any], variables: dict[str, np.ndarray] | list[np.ndarray]) -> dict[str, Any]:
    algorithm = next(algorithm for setting, algorithm in _ALGORITHM_BY_SETTING.items() if setting in saved)
    module, name = name_of(saved["policy"])
    policy = {"module": module, "name": name, "kwargs": as_plain(saved.get("policy_kwargs") or {})}
    settings = {_EARLIER_NAMES.get(key, key): _setting(value) for key, value in saved.items() if value is not None}
    contents = {
        "old": "stable",
        "algorithm": "gail" if saved.get("using_gail") else algorithm,
        **{role: describe_space(as_space(saved[role])) for role in ("observation_space", "action_space")},
        "task": None,
        "variables": variables,
        "stable_api": {
            "settings": {key: None for key, own in saved.items() if own is None} | settings,
            "policy": policy,
        },
    }
    if "her_obs_space" in saved:
        strategy = saved["goal_selection_strategy"]
        own = {"n_sampled_goal": saved["n_sampled_goal"], "use_last_observation": False}
        contents["hindsight"] = as_plain(own) | {"goal_selection_strategy": _STRATEGIES[strategy.arguments[0]]}
        contents["goal_space"] = describe_space(as_space(saved["her_obs_space"]))
    return contents


def _schedule(function: Function) -> float | dict[str, Any] | None:
    """A constant, which `learn` had made a function of, or a linear decay such as the zoo's. None for any other."""
    if not (code := _SCHEDULE.fullmatch(as_bytes(function.bytecode))):
        return None
    values = function.constants if code["kind"] == b"d" else list(function.closure.values())
    number = as_plain(values[ord(code["index"])])
    if not isinstance(number, int | float):
        return None
    return {"schedule": np.array([0.0, number])} if code["times"] else number


def _setting(value: object) -> Any:
    if (function := as_function(value)) and (schedule := _schedule(function)) is not None:
        return schedule
    match value:
        case StandIn(name="NormalActionNoise", state={"_mu": mean, "_sigma": sigma}):
            return {"noise": "normal", "arguments": as_plain([mean, sigma])}
        case StandIn(name="OrnsteinUhlenbeckActionNoise", state=dict(state)):
            names = ("_mu", "_sigma", "_theta", "_dt", "initial_noise")
            return {"noise": "ou", "arguments": as_plain([state[name] for name in names])}
        case StandIn(name="AdaptiveParamNoiseSpec", state=dict(state)):
            own = ("initial_stddev", "desired_action_stddev", "adoption_coefficient", "current_stddev")
            *arguments, current = as_plain([state[name] for name in own])
            return {"noise": "adaptive-param", "arguments": arguments, "current": current}
    return as_plain(value)
