"""Scoring a model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError

__all__ = ["evaluate_policy"]


def evaluate_policy(
    model: Any,
    env: Any,
    n_eval_episodes: int = 10,
    deterministic: bool = True,
    render: bool = False,
    callback: Callable[[dict[str, Any], dict[str, Any]], object] | None = None,
    reward_threshold: float | None = None,
    return_episode_rewards: bool = False,
) -> tuple[Any, Any]:
    """The mean and standard deviation of the episodes' returns, or with `return_episode_rewards` returns and lengths.

    Returns are sums of what `env` gives, so a VecNormalize there should have `norm_reward=False`. `callback` gets the
    local and global variables after each step. A mean that is not above `reward_threshold` is an AssertionError.
    """
    env = as_vec_env(env)
    if env.num_envs != 1:
        raise UsageError(f"evaluate_policy takes one environment, not a batch of {env.num_envs}. Make one for it.")
    episode_rewards, episode_lengths = [], []
    obs = env.reset()
    for _ in range(check.count("n_eval_episodes", n_eval_episodes)):
        state, done, episode_reward, episode_length = None, False, 0.0, 0
        while not done:
            action, state = model.predict(obs, state=state, deterministic=deterministic)
            obs, (reward,), (done,), _info = env.step(action)
            episode_reward += float(reward)
            if callback is not None:
                callback(locals(), globals())
            episode_length += 1
            if render:
                env.render()
        episode_rewards.append(episode_reward)
        episode_lengths.append(episode_length)
    mean_reward = np.mean(episode_rewards)
    if reward_threshold is not None and not mean_reward > reward_threshold:
        raise AssertionError(f"The mean return, {mean_reward:.2f}, is not above the threshold {reward_threshold:.2f}.")
    return (episode_rewards, episode_lengths) if return_episode_rewards else (mean_reward, np.std(episode_rewards))
