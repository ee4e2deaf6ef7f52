"""Scripts in the idiom of Stable Baselines' documentation."""

import gym
import numpy as np
import pytest
import tensorflow as tf
from stable_baselines import PPO2, logger
from stable_baselines.bench import Monitor
from stable_baselines.common.callbacks import BaseCallback
from stable_baselines.common.env_checker import check_env
from stable_baselines.common.policies import ActorCriticPolicy
from stable_baselines.common.vec_env import SubprocVecEnv
from stable_baselines.results_plotter import load_results, ts2xy


class OwnPolicy(ActorCriticPolicy):
    def __init__(self, sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse=False):
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse=reuse, scale=True)
        with tf.variable_scope("model", reuse=reuse):
            hidden = tf.layers.dense(tf.layers.flatten(self.processed_obs), 8, tf.tanh)
            hidden = tf.contrib.layers.fully_connected(hidden, hidden.get_shape()[1].value)
            self._value_fn = tf.layers.dense(hidden, 1, name="vf")
            heads = self.pdtype.proba_distribution_from_latent(hidden, hidden, init_scale=0.01)
        self._proba_distribution, self._policy, self.q_value = heads
        self._setup_init()

    def step(self, obs, state=None, mask=None, deterministic=False):
        chosen = self.deterministic_action if deterministic else self.action
        action, value, neglogp = self.sess.run([chosen, self.value_flat, self.neglogp], {self.obs_ph: obs})
        return action, value, self.initial_state, neglogp

    def proba_step(self, obs, state=None, mask=None):
        return self.sess.run(self.policy_proba, {self.obs_ph: obs})

    def value(self, obs, state=None, mask=None):
        return self.sess.run(self.value_flat, {self.obs_ph: obs})


class SaveWhenGood(BaseCallback):
    def _on_step(self):
        if self.n_calls % 32:
            return True
        score = np.mean(ts2xy(load_results("logs"), "timesteps")[1][-10:])
        summary = tf.Summary(value=[tf.Summary.Value(tag="score", simple_value=score)])
        self.locals["writer"].add_summary(summary, self.num_timesteps)
        if score > -4:
            self.model.save("best_model.pkl")
        return score <= -4


def test_a_policy_and_a_callback_of_ones_own_on_ones_own_task_in_workers():
    class GoLeft(gym.Env):  # It is carried to the workers, which so need not import this file and TensorFlow.
        observation_space, action_space = gym.spaces.Box(0, 5, (1,)), gym.spaces.Discrete(2)

        def reset(self):
            self.place = 3
            return np.array([self.place], np.float32)

        def step(self, action):
            self.place = min(self.place + (1 if action else -1), 5)
            return np.array([self.place], np.float32), -1, self.place == 0, {}

    check_env(GoLeft())
    env = SubprocVecEnv([lambda rank=rank: Monitor(GoLeft(), f"logs/{rank}") for rank in range(2)])
    model = PPO2(OwnPolicy, env, n_steps=32, learning_rate=0.01, tensorboard_log="board", seed=0)
    model.learn(total_timesteps=5000, callback=SaveWhenGood())
    assert model.num_timesteps < 4000
    assert logger.read_tb("board/PPO2_1").score.dropna().iloc[-1] > -4

    loaded = PPO2.load("best_model.pkl", env=env)
    assert loaded.action_probability([3.0]) == pytest.approx(model.action_probability([3.0]), abs=1e-5)
    assert loaded.predict([3.0], deterministic=True)[0] == 0
    loaded.learning_rate = 0.0
    assert loaded.learn(64, seed=1).policy is OwnPolicy
    assert loaded.action_probability([3.0]) == pytest.approx(model.action_probability([3.0]), abs=1e-5)
    env.close()


def test_an_endless_log_interval_logs_only_the_first_update(capsys):
    logger.configure(format_strs=["stdout"])
    PPO2("MlpPolicy", "CartPole-v1", n_steps=8, verbose=1).learn(24, log_interval=np.inf)
    assert capsys.readouterr().out.count("n_updates") == 1
