"""Projects' own policy classes, saved and loaded."""

import pytest
import tensorflow as tf
from stable_baselines import PPO1
from stable_baselines.common.policies import ActorCriticPolicy
from stable_baselines.common.tf_util import seq_to_batch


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


def test_the_steps_of_a_recurrent_layer_may_be_one_tensor():
    with tf.Graph().as_default():
        assert seq_to_batch(tf.zeros([4, 2, 3])).shape.as_list() == [8, 3]
