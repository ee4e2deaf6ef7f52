"""A file that `load` refuses leaves the model and its normaliser as they were."""

import io

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core import registry
from baselines_repro.core.checkpoints.archive import read_archive
from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime.session import Session


def contents_of(model):
    model.save(file := io.BytesIO())
    contents = read_archive(io.BytesIO(file.getvalue()))
    return contents["variables"], contents["normalizer"]


@pytest.mark.parametrize(
    ("algorithm", "task"),
    [("ppo2", "CartPole-v1"), ("trpo_mpi", "CartPole-v1"), ("ddpg", "Pendulum-v1")],
)
def test_a_policy_with_another_activation_changes_nothing(algorithm, task, tmp_path):
    def build(seed, activation, **of_normalizer):
        env = VecNormalize(make_vec_env(task, "classic_control", 1, seed), **of_normalizer)
        env.ob_rms.update(np.random.default_rng(seed).normal(size=(8, *env.observation_space.shape)))
        learn = registry.algorithm_module(algorithm).learn
        return learn(network="mlp", env=env, total_timesteps=0, seed=seed, activation=activation)

    with Session(graph=tf.Graph()):
        build(1, tf.tanh, clipob=5.0).save(tmp_path / "other.zip")
    with Session(graph=tf.Graph()):
        model = build(2, tf.nn.relu)
        before = contents_of(model)
        with pytest.raises(UsageError, match="act"):
            model.load(tmp_path / "other.zip")
        np.testing.assert_equal(contents_of(model), before)
