"""Scoring a model."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from baselines_repro.core import settings as check
from baselines_repro.core.envs import wrapper_statistics
from baselines_repro.core.envs.goals import VecJoinGoals
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import DummyVecEnv, as_vec_env
from baselines_repro.core.envs.vector.normalize import evaluating, frozen_normalizer, normalizers_in
from baselines_repro.core.envs.wrapper_statistics import Statistics
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.spaces import as_gymnasium

__all__ = ["evaluate_policy"]


def evaluate_policy(
    model: Any,
    env: Env | VecEnv,
    n_eval_episodes: int = 10,
    deterministic: bool = True,
    render: bool = False,
    callback: Callable[[dict[str, Any], dict[str, Any]], object] | None = None,
    reward_threshold: float | None = None,
    return_episode_rewards: bool = False,
) -> tuple[Any, Any]:
    """The mean and standard deviation of the episodes' returns, or with `return_episode_rewards` returns and lengths.

    A normaliser in `env` learns nothing and scales no reward. Where there is none, or it has no statistics yet,
    those that the model was trained with are applied. `callback` gets the local and global variables after each step,
    which have a batch axis only if `env` is a batch. A mean that is not above `reward_threshold` is an AssertionError.
    """
    given, env = env, as_vec_env(env, _LeftAsItEnds)
    is_plain = env is not given
    if env.num_envs != 1:
        raise UsageError(f"evaluate_policy takes one environment, not a batch of {env.num_envs}. Make one for it.")
    episode_rewards, episode_lengths = [], []
    with _as_in_training(model, env) as env:
        for i in range(check.count("n_eval_episodes", n_eval_episodes)):
            if is_plain or i == 0:
                obs = env.reset()
            state, done, episode_reward, episode_length = None, np.zeros(1, bool), 0.0, 0
            while not done[0]:
                action, state = model.predict(obs, state=state, deterministic=deterministic)
                new_obs, reward, done, _info = env.step(action)
                obs, episode_reward = new_obs, episode_reward + float(reward[0])
                if callback is not None:
                    callback(_unbatched(locals(), given) if is_plain else locals(), globals())
                episode_length += 1
                if render:
                    env.render()
            episode_rewards.append(episode_reward)
            episode_lengths.append(episode_length)
    mean_reward = np.mean(episode_rewards)
    if reward_threshold is not None and not mean_reward > reward_threshold:
        raise AssertionError(f"The mean return, {mean_reward:.2f}, is not above the threshold {reward_threshold:.2f}.")
    return (episode_rewards, episode_lengths) if return_episode_rewards else (mean_reward, np.std(episode_rewards))


class _LeftAsItEnds(DummyVecEnv):
    """A single environment that waits for `reset`, since callbacks and scripts read its last state."""

    def _restart(self, index: int) -> Nest:
        return self.final_observations[index]

    def _check(self, observations: list[Nest], source: str) -> None:
        if source == "reset" or not self.final_observations:  # A last observation has had its own, milder check.
            super()._check(observations, source)


def _unbatched(variables: dict[str, Any], env: Env | VecEnv) -> dict[str, Any]:
    """The variables as they would be if the single environment had been stepped by itself."""
    batches = {name: variables[name] for name in ("action", "obs", "new_obs", "reward", "done", "_info")}
    return variables | map_nest(lambda rows: rows[0], batches) | {"env": env}


@contextlib.contextmanager
def _as_in_training(model: Any, env: VecEnv) -> Iterator[Any]:
    """A batch whose observations are normalised once, as the model needs, and whose rewards are not."""
    own = next((normalizer for normalizer in normalizers_in(env) if normalizer.norm_obs), None)
    env_description = getattr(model, "_env_description", None)
    described = env_description.describe() if env_description else {"task": getattr(model, "_recipe", None)}
    trained, recipe = described.get("normalizer"), described.get("task")
    with evaluating(env), _wrappers_frozen(env, (recipe or {}).get("statistics")):
        if own and isinstance(model, SavedPolicy) and model._normalizer:  # Its `predict` normalises.
            own.norm_obs = False
        elif own and own.is_fresh and trained:
            own.norm_obs = trained["norm_obs"]
            if own.norm_obs:
                frozen = frozen_normalizer(own.venv, trained)
                own.ob_rms, own.clipob, own.epsilon = frozen.ob_rms, frozen.clipob, frozen.epsilon
        elif own and own.is_fresh and env_description:
            message = "Neither the model nor this VecNormalize has statistics, and evaluating gathers none. Load them."
            warnings.warn(message, stacklevel=4)
        elif not own and trained and trained["norm_obs"]:
            env = _normalized(env, trained, recipe, joins_goals=hasattr(model, "goal_selection_strategy"))
        yield env


def _are_fresh(statistics: list[Statistics]) -> bool:
    """Whether Gymnasium's normalising wrappers have seen no more than a reset."""
    return all(moments["count"] < 2 for own in statistics for kind in own.values() for moments in kind)


@contextlib.contextmanager
def _wrappers_frozen(env: VecEnv, trained: Statistics | None) -> Iterator[None]:
    """`evaluating` for Gymnasium's wrappers, which may be in another process. `trained` are the model's statistics."""
    own = wrapper_statistics.of_batch(env)
    if not (own or (trained and hasattr(env, "map_envs"))):
        yield
        return
    (settings,) = env.map_envs(lambda task: [(each.update_running_mean, each.epsilon) for each in _wrappers(task)])
    env.map_envs(functools.partial(wrapper_statistics.freeze, trained or (None if _are_fresh(own) else own[0])))

    def thaw(task: Env) -> None:
        for wrapper, before in zip(_wrappers(task), settings, strict=True):
            wrapper.update_running_mean, wrapper.epsilon = before

    try:
        yield
    finally:
        env.map_envs(thaw)
        wrapper_statistics.restore_batch(own, env)


def _wrappers(task: Env) -> list[Any]:
    return [
        own for kind in (NormalizeObservation, NormalizeReward) for own in wrapper_statistics.wrappers_of(task, kind)
    ]


def _normalized(env: VecEnv, statistics: dict[str, Any], recipe: dict[str, Any] | None, joins_goals: bool) -> Any:
    names = [entry["name"] for entry in recipe["vector_wrappers"]] if recipe else []
    if "VecNormalize" in names[:-1]:
        raise UsageError(
            f"This model was trained with VecNormalize inside {names[-1]}. Wrap this environment in the same way, "
            "and its VecNormalize will use the model's statistics."
        )
    if joins_goals and isinstance(as_gymnasium(env.observation_space), spaces.Dict):
        env = VecJoinGoals(env)
    return frozen_normalizer(env, statistics)
