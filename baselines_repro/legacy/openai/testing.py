"""Baselines' ways of testing that an algorithm learns."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest

from baselines_repro.legacy.openai.vec_env import DummyVecEnv

N_TRIALS, N_EPISODES = 10_000, 100

mark_slow = pytest.mark.skipif(not os.getenv("RUNSLOW"), reason="slow: set RUNSLOW=1 to run it")


@contextlib.contextmanager
def _new_graph() -> Iterator[Any]:
    import tensorflow.compat.v1 as tf  # Late, because tests of environments import this module too.

    from baselines_repro.common.tf_util import make_session

    with make_session(num_cpu=1, graph=tf.Graph()) as session:
        yield session.graph


def _episode(env: Any, model: Any) -> Iterator[tuple[Any, Any, Any]]:
    observation, state, done = env.reset(), model.initial_state, False
    while not done:
        action, _, state, _ = model.step(observation, **({} if state is None else {"S": state, "M": [False]}))
        observation, reward, done, _ = env.step(action)
        yield observation, action, reward


def simple_test(
    env_fn: Callable[[], Any], learn_fn: Callable[[Any], Any], min_reward_fraction: float, n_trials: int = N_TRIALS
) -> None:
    """Assert that the model's mean reward over `n_trials` steps is above `min_reward_fraction`."""
    np.random.seed(0)
    env, rewards = DummyVecEnv([env_fn]), list[float]()
    env.seed(0)
    with _new_graph() as graph:
        graph.seed = 0
        model = learn_fn(env)
        while len(rewards) < n_trials:
            rewards += [reward.item() for _, _, reward in _episode(env, model)]
    _assert_above("step", np.mean(rewards[:n_trials]), min_reward_fraction)


def reward_per_episode_test(
    env_fn: Callable[[], Any], learn_fn: Callable[[Any], Any], min_avg_reward: float, n_trials: int = N_EPISODES
) -> None:
    """Assert that the model's mean return over `n_trials` episodes is above `min_avg_reward`."""
    env = DummyVecEnv([env_fn])
    with _new_graph():
        rewards = rollout(env, learn_fn(env), n_trials)[2]
    _assert_above("episode", np.mean([np.sum(episode) for episode in rewards]), min_avg_reward)


def _assert_above(unit: str, earned: Any, least: float) -> None:
    print(f"The mean reward for each {unit} is {earned:g}.")
    if not earned > least:
        raise AssertionError(f"The mean reward for each {unit} is {earned:g}, which is not above {least:g}.")


def rollout(env: Any, model: Any, n_trials: int) -> tuple[list, ...]:
    """The observations, actions and rewards of so many episodes, each as a list for each episode."""
    episodes = [list(_episode(env, model)) for _ in range(n_trials)]
    return tuple([[step[part] for step in episode] for episode in episodes] for part in range(3))


def smoketest(argstr: str, **kwargs: Any) -> str:
    """Run `baselines.run` with these arguments, and return its log folder. `kwargs` go to `subprocess.run`."""
    folder = tempfile.mkdtemp()
    command = [sys.executable, "-m", "baselines.run", *argstr.split()]
    subprocess.run(command, check=True, env=os.environ | {"OPENAI_LOGDIR": folder}, **kwargs)
    return folder
