"""Projects' own policy classes, saved and loaded."""

import sys
import types

import pytest
import tensorflow as tf
from stable_baselines import PPO1, PPO2
from stable_baselines.common.policies import ActorCriticPolicy, FeedForwardPolicy
from stable_baselines.common.tf_util import seq_to_batch

from baselines_repro import UsageError
from tests.old_files.samples import MODELS


def own_policy(activation):
    class OneLayer(ActorCriticPolicy):
        def __init__(self, *args, reuse=False, **kwargs):
            super().__init__(*args, reuse=reuse)
            self._kwargs_check("mlp", kwargs)
            with tf.variable_scope("model", reuse=reuse):
                latent = tf.layers.dense(self.processed_obs, 2, activation)
                self._value_fn = latent[:, :1]
                self._proba_distribution = self.pdtype.proba_distribution_from_flat(latent)
            self._setup_init()

        def fetch(self, wanted, observations):
            return self.sess.run(wanted, {self.obs_ph: observations})

        def step(self, observations, *args, **kwargs):
            action, value, neglogp = self.fetch([self.action, self.value_flat, self.neglogp], observations)
            return action, value, None, neglogp

        def proba_step(self, observations, *args, **kwargs):
            return self.fetch(self.policy_proba, observations)

        def value(self, observations, *args, **kwargs):
            return self.fetch(self.value_flat, observations)

    return OneLayer


def test_load_builds_the_scripts_class_unless_it_has_changed(tmp_path):
    model, observations = PPO1(own_policy(tf.tanh), "CartPole-v1"), [[1.0, 2, 3, 4]]
    model.save(path := tmp_path / "model.zip")
    values = pytest.approx(model.policy_pi.value(observations), abs=1e-6)
    assert PPO1.load(path).policy_pi.value(observations) == values
    changed = own_policy(tf.sigmoid)
    loaded = PPO1.load(path)
    assert loaded.policy is not changed and loaded.value(observations) == values


def test_an_old_file_finds_a_renamed_class_by_its_second_name(monkeypatch):
    class Renamed(FeedForwardPolicy):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs, net_arch=[4, {"pi": [3], "vf": [2]}], feature_extraction="mlp")

    with pytest.raises(UsageError, match="policy class Narrow"):
        PPO2.load(MODELS / "ppo2.zip")
    monkeypatch.setitem(sys.modules, "my_policies", types.SimpleNamespace(Narrow=Renamed))
    assert PPO2.load(MODELS / "ppo2.zip").policy is Renamed


def test_the_steps_of_a_recurrent_layer_may_be_one_tensor():
    with tf.Graph().as_default():
        assert seq_to_batch(tf.zeros([4, 2, 3])).shape.as_list() == [8, 3]
