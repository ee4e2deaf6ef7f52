"""Saved agents of each kind of policy. Their weights are scrambled, since fresh ones choose almost one action."""

import gymnasium
import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.stable_api.common.vec_env import VecNormalize
from tests.observations.tasks import Sensors
from tests.support import batch_of

VECTOR, IMAGE = spaces.Box(-3, 3, (5,), np.float64), spaces.Box(0, 255, (36, 44, 2), np.uint8)
LOPSIDED = spaces.Box(np.float32([-2, 0.25, -0.1]), np.float32([1, 4, 0.1]))


def task(observation_space=VECTOR, action_space=LOPSIDED):
    env = Sensors(observation_space)
    env.action_space = action_space
    return gymnasium.Wrapper(env)


def saved(algorithm, policy="MlpPolicy", make=task, count=1, normalized=False, **settings):
    """The path of a file of one of Stable Baselines' classes."""
    env = batch_of(make, count)
    if normalized:
        env = VecNormalize(env, clip_obs=1.5)
        env.reset()
        for _ in range(20):
            env.step(np.array([env.action_space.sample()] * count))
    getattr(baselines_repro, algorithm)(policy, env, seed=0, **settings).save("agent.zip")
    return scrambled("agent.zip")


def scrambled(path):
    contents, generator = read_archive(path), np.random.default_rng(0)
    for name, value in contents["variables"].items():
        if value.ndim and value.dtype == np.float32:
            scale = 0.5 / np.sqrt(value[..., 0].size) if value.ndim > 1 else 0.1
            contents["variables"][name] = value + np.float32(generator.normal(0, scale, value.shape))
    write_archive(path, contents)
    return path


ELU = {"act_fun": tf.nn.elu}
