"""Stable Baselines with one's own environment, policy and callback, in worker processes, as written in 2019."""

import gym
import numpy as np
import tensorflow as tf
from gym import spaces
from gym.utils import seeding
from stable_baselines import PPO2
from stable_baselines.common.policies import ActorCriticPolicy
from stable_baselines.common.vec_env import SubprocVecEnv


class MatchingEnv(gym.Env):
    """Pays for naming the lamp that is lit."""

    def __init__(self):
        self.observation_space = spaces.Box(low=0, high=1, shape=(2,), dtype=np.float32)
        self.action_space = spaces.Discrete(2)
        self.seed()

    def seed(self, seed=None):
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def reset(self):
        self.lit = self.np_random.randint(2)
        return np.eye(2, dtype=np.float)[self.lit]

    def step(self, action):
        return np.zeros(2), float(action == self.lit), True, {}


class SmallPolicy(ActorCriticPolicy):
    def __init__(self, sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse=False):
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse=reuse)
        with tf.variable_scope("model", reuse=reuse):
            hidden = tf.layers.dense(tf.layers.flatten(self.processed_obs), 16, activation=tf.nn.tanh, name="shared")
            self._value_fn = tf.layers.dense(hidden, 1, name="vf")
            self._proba_distribution, self._policy, self.q_value = self.pdtype.proba_distribution_from_latent(
                hidden, hidden, init_scale=0.01
            )
        self._setup_init()

    def step(self, obs, state=None, mask=None, deterministic=False):
        action = self.deterministic_action if deterministic else self.action
        action, value, neglogp = self.sess.run([action, self.value_flat, self.neglogp], {self.obs_ph: obs})
        return action, value, self.initial_state, neglogp

    def proba_step(self, obs, state=None, mask=None):
        return self.sess.run(self.policy_proba, {self.obs_ph: obs})

    def value(self, obs, state=None, mask=None):
        return self.sess.run(self.value_flat, {self.obs_ph: obs})


def until_sure(_locals, _globals):
    return bool(np.diag(_locals["self"].action_probability(np.eye(2))).min() < 0.9)


if __name__ == "__main__":
    env = SubprocVecEnv([lambda: MatchingEnv() for _ in range(2)], start_method="fork")
    model = PPO2(SmallPolicy, env, n_steps=32, learning_rate=1e-2, seed=0)
    model.learn(total_timesteps=5000, callback=until_sure)
    env.close()
    model.save("matcher")
    print("stopped early:", model.num_timesteps < 4000)
    print("actions:", PPO2.load("matcher", policy=SmallPolicy).predict(np.eye(2), deterministic=True)[0])
