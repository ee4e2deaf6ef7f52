"""Users' own algorithms on Stable Baselines' base classes, which were mostly altered copies of the stock ones."""

import functools

import gym
import numpy as np
import pytest
import tensorflow as tf
from stable_baselines import A2C, PPO2, TRPO, deepq
from stable_baselines.common import (
    ActorCriticRLModel,
    OffPolicyRLModel,
    SetVerbosity,
    TensorboardWriter,
    make_vec_env,
    tf_util,
)
from stable_baselines.common.buffers import ReplayBuffer
from stable_baselines.common.mpi_adam import MpiAdam
from stable_baselines.common.schedules import get_schedule_fn
from stable_baselines.deepq.policies import DQNPolicy
from stable_baselines.ppo2.ppo2 import Runner

from baselines_repro import UsageError

SMALL = {"net_arch": [4], "act_fun": tf.nn.relu}
STATES = np.random.RandomState(0).randn(20, 4)


def setup_policy_gradient(self):
    self.graph = tf.Graph()
    with SetVerbosity(self.verbose), self.graph.as_default():
        self.set_random_seed(self.seed)
        self.sess = tf_util.make_session(num_cpu=self.n_cpu_tf_sess, graph=self.graph)
        common = (self.sess, self.observation_space, self.action_space, self.n_envs)
        acting = self.step_model = self.policy(*common, 1, None, reuse=False, **self.policy_kwargs)
        with tf.variable_scope("train_model", reuse=True, custom_getter=tf_util.outer_scope_getter("train_model")):
            training = self.train_model = self.policy(*common, self.n_steps, None, reuse=True, **self.policy_kwargs)
        self.actions_ph = training.pdtype.sample_placeholder([None])
        self.advs_ph, self.rewards_ph = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
        self.learning_rate_ph = tf.placeholder(tf.float32, [])
        self.entropy = tf.reduce_mean(training.proba_distribution.entropy())
        self.pg_loss = tf.reduce_mean(self.advs_ph * training.proba_distribution.neglogp(self.actions_ph))
        self.vf_loss = tf_util.mse(training.value_flat, self.rewards_ph)
        self.params = tf_util.get_trainable_vars("model")
        self.apply_backprop = tf.train.AdamOptimizer(self.learning_rate_ph).minimize(self.pg_loss + self.vf_loss)
        self.step, self.proba_step, self.value = acting.step, acting.proba_step, acting.value
        tf.global_variables_initializer().run(session=self.sess)


class PolicyGradient(ActorCriticRLModel):
    setup_model = setup_policy_gradient

    def __init__(self, policy, env, n_steps=8, learning_rate=1e-2, _init_setup_model=True, policy_kwargs=None):
        self.n_steps, self.learning_rate = n_steps, learning_rate
        super().__init__(policy, env, _init_setup_model, requires_vec_env=True, policy_kwargs=policy_kwargs, seed=0)
        if _init_setup_model:
            self.setup_model()

    def _make_runner(self):
        return Runner(env=self.env, model=self, n_steps=self.n_steps, gamma=0.99, lam=0.95)

    def learn(self, total_timesteps, callback=None, tb_log_name="PG", reset_num_timesteps=True):
        self.learning_rate = get_schedule_fn(self.learning_rate)
        new_tb_log, callback = self._init_num_timesteps(reset_num_timesteps), self._init_callback(callback)
        with TensorboardWriter(self.graph, None, tb_log_name, new_tb_log):
            self._setup_learn()
            callback.on_training_start(locals(), globals())
            while self.num_timesteps < total_timesteps:
                obs, returns, _, actions, values, _, _, ep_infos, _ = self.runner.run(callback)
                if not self.runner.continue_training:
                    break
                self.ep_info_buf.extend(ep_infos)
                feed = {self.train_model.obs_ph: obs, self.actions_ph: actions, self.advs_ph: returns - values}
                feed |= {self.rewards_ph: returns, self.learning_rate_ph: self.learning_rate(1.0)}
                self.sess.run(self.apply_backprop, feed)
        return self

    def save(self, save_path, cloudpickle=False):
        names = ("n_steps", "learning_rate", "policy", "policy_kwargs", "observation_space", "action_space", "n_envs")
        self._save_to_file(save_path, {name: getattr(self, name) for name in names}, self.get_parameters(), cloudpickle)


class QLearning(OffPolicyRLModel):
    def __init__(self, policy, env):
        super().__init__(policy=policy, env=env, replay_buffer=ReplayBuffer(50), policy_base=DQNPolicy, seed=0)
        self.setup_model()

    def setup_model(self):
        self.graph = tf.Graph()
        with self.graph.as_default():
            self.sess = tf_util.make_session(num_cpu=1, graph=self.graph)
            self.act, self._train_step, self.update_target, self.step_model = deepq.build_train(
                q_func=functools.partial(self.policy, layers=[4], dueling=False),
                ob_space=self.observation_space,
                ac_space=self.action_space,
                optimizer=tf.train.GradientDescentOptimizer(0.3),
                sess=self.sess,
                gamma=0.0,
            )
            self.params = tf_util.get_trainable_vars("deepq")
            tf_util.initialize(self.sess)
            self.update_target(sess=self.sess)

    def learn(self, total_timesteps):
        """Returns the size of each step's errors."""
        obs, sizes = self.env.reset(), []
        for _ in range(total_timesteps):
            action = self.act(np.array(obs)[None], update_eps=1.0)[0]
            new_obs, reward, done, info = self.env.step(action)
            self.replay_buffer_add(obs, action, reward, new_obs, done, info)
            obs, (*step, after, dones) = new_obs, self.replay_buffer.sample(8, env=self._vec_normalize_env)
            sizes.append(np.abs(self._train_step(*step, after, after, dones, np.ones(8), sess=self.sess)[1]).mean())
        return sizes

    def predict(self, observation, state=None, mask=None, deterministic=True):
        actions = self.step_model.step(np.reshape(observation, (-1, 4)))[0]
        return actions if self._is_vectorized_observation(observation, self.observation_space) else actions[0], None

    def action_probability(self, observation, state=None, mask=None, actions=None, logp=False):
        return self.step_model.proba_step(observation)


def test_an_actor_critic_trains_stops_saves_and_loads():
    model = PolicyGradient("MlpPolicy", make_vec_env("CartPole-v1", 2), policy_kwargs=SMALL)
    before = model.action_probability(STATES)
    assert model.learn(96).num_timesteps == 96
    assert model.ep_info_buf
    assert not np.allclose(model.action_probability(STATES), before)
    model.save("own")
    loaded = PolicyGradient.load("own", env=make_vec_env("CartPole-v1", 2), n_steps=4)
    assert loaded.action_probability(STATES) == pytest.approx(model.action_probability(STATES))
    assert (loaded.n_steps, loaded.learning_rate(0.5)) == (4, pytest.approx(0.01))
    assert loaded.learn(96, lambda seen, _: seen["self"].num_timesteps < 10).num_timesteps == 10
    data, parameters = PPO2._load_from_file("own.zip")
    assert (data["policy"], list(parameters)) == (model.policy, [variable.name for variable in model.params])

    adam = MpiAdam(model.params, sess=model.sess)
    weights = adam.getflat()
    adam.update(local_grad=np.ones_like(weights), learning_rate=0.1)
    assert tf_util.GetFlat(model.params, sess=model.sess)() == pytest.approx(weights - 0.1, abs=1e-5)


def test_an_off_policy_model_steps_a_batch_as_one_environment():
    model = QLearning("MlpPolicy", env := make_vec_env("CartPole-v1"))
    errors = model.learn(60)
    assert np.mean(errors[-5:]) < errors[0] / 5
    assert (model.env.reset().shape, model.get_env(), model.predict(STATES[0])[0].shape) == ((4,), env, ())
    with pytest.raises(UsageError, match="needs a save of its own"):
        model.save("own")
    with pytest.raises(UsageError, match="not a batch of 2"):
        model.set_env(make_vec_env("CartPole-v1", 2))


def test_a_stock_learn_trains_a_graph_of_the_users_or_says_that_it_cannot():
    class OwnA2C(A2C):
        setup_model = setup_policy_gradient

    class OwnTRPO(TRPO):
        setup_model, n_steps = setup_policy_gradient, 1

    model = OwnA2C("MlpPolicy", "CartPole-v1", policy_kwargs=SMALL, seed=0)
    before = model.action_probability(STATES)
    assert not np.allclose(model.learn(20).action_probability(STATES), before)
    with pytest.raises(UsageError, match="its own learn too"):
        OwnTRPO("MlpPolicy", "CartPole-v1", policy_kwargs=SMALL).learn(20)


def test_a_stock_learn_takes_its_rollouts_from_the_users_runner():
    class WithoutAdvantages(Runner):
        def _run(self):
            obs, _, masks, actions, values, *others = super()._run()
            return obs, values, masks, actions, values, *others

    class OwnPPO2(PPO2):
        def _make_runner(self):
            return WithoutAdvantages(env=self.env, model=self, n_steps=self.n_steps, gamma=self.gamma, lam=self.lam)

    model = OwnPPO2("MlpPolicy", gym.make("CartPole-v1"), n_steps=8, ent_coef=0, vf_coef=0, policy_kwargs=SMALL)
    before = model.action_probability(STATES)
    assert model.learn(16).num_timesteps == 16
    assert model.action_probability(STATES) == pytest.approx(before)
    assert model.learn(80, lambda seen, _: seen["self"].num_timesteps < 11).num_timesteps == 11
