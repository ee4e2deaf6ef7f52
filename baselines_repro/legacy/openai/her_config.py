"""HER's settings as one dictionary, and the functions that build a learner from it."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.her import defaults, her
from baselines_repro.legacy.gym import registration
from baselines_repro.legacy.gym.time_limit import TimeLimit
from baselines_repro.legacy.openai.her_ddpg import DDPG, simple_goal_subtract
from baselines_repro.legacy.openai.her_replay import make_sample_her_transitions
from baselines_repro.legacy.openai.her_util import OF_DDPG

_Params = dict[str, Any]
_OF_DEMONSTRATIONS = ("bc_loss", "q_filter", "num_demo", "demo_batch_size", "prm_loss_weight", "aux_loss_weight")


class _Defaults(_Params):
    """Scripts change these before they call `her.learn`, so a change is made in its defaults too."""

    def __setitem__(self, name: str, value: Any) -> None:
        if name in defaults.DEFAULT_PARAMS and name in self and not np.array_equal(self[name], value):
            defaults.DEFAULT_PARAMS[name] = value
        super().__setitem__(name, value)

    def update(self, *args: Any, **kwargs: Any) -> None:
        for name, value in dict(*args, **kwargs).items():
            self[name] = value


# `her.learn` takes the first three from the task.
DEFAULT_PARAMS = _Defaults(
    {"max_u": 1.0, "n_cycles": 50, "rollout_batch_size": 2, "replay_strategy": "future"}
    | {name: value for name, value in defaults.DEFAULT_PARAMS.items() if value is not None}
)
DEFAULT_ENV_PARAMS = {f"FetchReach-v{version}": {"n_cycles": 10} for version in (0, 1)}
CACHED_ENVS: dict[Callable[[], Any], Any] = {}


@functools.wraps(her.learn)
def learn(*, env: Any, **kwargs: Any) -> Any:
    of_task: dict[str, Any] = DEFAULT_ENV_PARAMS.get(getattr(getattr(env, "spec", None), "id", ""), {})
    return her.learn(env=env, **of_task | kwargs)


def cached_make_env(make_env: Callable[[], Any]) -> Any:
    if make_env not in CACHED_ENVS:
        CACHED_ENVS[make_env] = make_env()
    return CACHED_ENVS[make_env]


def _taken(params: _Params, *names: str) -> _Params:
    """Each stays behind with an underscore before its name, and is found there if the dictionary is used again."""
    taken = {name: params.pop(name) if name in params else params[f"_{name}"] for name in names}
    params.update({f"_{name}": value for name, value in taken.items()})
    return taken


def prepare_params(kwargs: _Params) -> _Params:
    """Adds `make_env`, `T` and `gamma` for the task `env_name`, and moves the learner's settings to `ddpg_params`."""
    env_name = kwargs["env_name"]

    def make_env(subrank: int | None = None) -> Any:
        env, folder = registration.make(env_name), None if subrank is None else logger.get_dir()
        if folder is None:
            return env
        monitor = Monitor(env, Path(folder, f"{launched_rank()}.{subrank}"), allow_early_resets=True)
        return TimeLimit(monitor, env._max_episode_steps)

    if not (limit := getattr(cached_make_env(make_env), "_max_episode_steps", None)):
        raise UsageError(f"HER needs a task with a time limit. Register {env_name} with max_episode_steps.")
    kwargs.update(make_env=make_env, T=limit, gamma=1 - 1 / limit)
    if "lr" in kwargs:
        kwargs["pi_lr"] = kwargs["Q_lr"] = kwargs.pop("lr")
    own = kwargs["ddpg_params"] = _taken(kwargs, *OF_DDPG)
    own["max_u"] = np.array(own["max_u"]) if isinstance(own["max_u"], list) else own["max_u"]
    return kwargs


def log_params(params: _Params, logger: Any = logger) -> None:
    for name in sorted(params):
        logger.info(f"{name}: {params[name]}")


def configure_her(params: _Params) -> Any:
    """The function that draws relabelled steps."""
    (env := cached_make_env(params["make_env"])).reset()

    def reward_fun(ag_2: np.ndarray, g: np.ndarray, info: Any) -> Any:
        return env.compute_reward(ag_2, g, info)

    return make_sample_her_transitions(**_taken(params, "replay_strategy", "replay_k"), reward_fun=reward_fun)


def configure_ddpg(
    dims: dict[str, int], params: _Params, reuse: bool = False, use_mpi: bool = True, clip_return: bool = True
) -> DDPG:
    params["ddpg_params"].update(
        {name: params[name] for name in ("T", "gamma", "rollout_batch_size", *_OF_DEMONSTRATIONS) if name in params},
        input_dims=dict(dims),
        clip_pos_returns=True,
        clip_return=1 / (1 - params["gamma"]) if clip_return else np.inf,
        subtract_goals=simple_goal_subtract,
        sample_transitions=configure_her(params),
        info={"env_name": params["env_name"]},
    )
    return DDPG(**params["ddpg_params"], reuse=reuse, use_mpi=use_mpi)


def configure_dims(params: _Params) -> dict[str, int]:
    """The sizes of the observation, the action, the goal, and each entry of `info` that holds numbers."""
    (env := cached_make_env(params["make_env"])).reset()
    seen, _, _, info = env.step(env.action_space.sample())
    sizes = {"o": len(seen["observation"]), "u": env.action_space.shape[0], "g": len(seen["desired_goal"])}
    return sizes | {f"info_{key}": np.size(own) for key, own in info.items() if np.asarray(own).dtype.kind in "biuf"}
