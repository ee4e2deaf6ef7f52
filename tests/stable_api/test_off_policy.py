"""The classes SAC and DQN."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro import DQN, SAC, UsageError, run
from baselines_repro.stable_api.common.callbacks import BaseCallback, CheckpointCallback, EvalCallback
from baselines_repro.stable_api.common.evaluation import evaluate_policy
from baselines_repro.stable_api.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from baselines_repro.stable_api.common.policies import MlpPolicy as PpoPolicy
from baselines_repro.stable_api.common.tf_layers import linear
from baselines_repro.stable_api.common.vec_env import VecNormalize
from baselines_repro.stable_api.deepq import policies as dqn_policies
from baselines_repro.stable_api.sac import policies as sac_policies
from tests.on_policy.tasks import Clock
from tests.support import Rows, assert_all_close, assert_all_equal, batch_of, mean_return
from tests.tasks import Echo, FindTheSquare, SteeredSquare

TASKS = {SAC: "Pendulum-v1", DQN: "CartPole-v1"}
SHORT = {"learning_starts": 20, "batch_size": 8, "seed": 0}
BOTH = pytest.mark.parametrize("kind", TASKS)


def make(kind, policy="MlpPolicy", env=None, **settings):
    return kind(policy, env or TASKS[kind], **SHORT | settings)


def observations_for(model):
    model.observation_space.seed(0)
    return np.array([model.observation_space.sample() for _ in range(30)]).clip(-3, 255)


@BOTH
@pytest.mark.parametrize(
    "policy",
    ["MlpPolicy", "LnMlpPolicy", "CnnPolicy", "LnCnnPolicy"],
)
def test_every_stock_policy_trains_saves_and_loads(kind, policy):
    env = {SAC: SteeredSquare, DQN: FindTheSquare}[kind]() if "Cnn" in policy else None
    model = make(kind, policy, env, policy_kwargs={"layers": [8]})
    before, observations = model.get_parameters(), observations_for(model)
    model.learn(30).save("model")
    loaded = kind.load("model")
    assert any("LayerNorm" in name for name in before) == policy.startswith("Ln")
    assert sum(not np.array_equal(before[name], value) for name, value in model.get_parameters().items()) > 5
    assert_all_equal(loaded.get_parameters(), model.get_parameters())
    for other in (loaded, baselines_repro.load("model.zip")):
        np.testing.assert_allclose(other.predict(observations)[0], model.predict(observations)[0], atol=1e-5)
        assert other.predict(observations[0], deterministic=False)[0] in model.action_space
    assert (loaded.num_timesteps, loaded.batch_size, loaded.policy) == (30, 8, model.policy)


@BOTH
def test_one_seed_gives_one_result_whichever_way_it_trains(kind):
    first, second, compiled = (
        make(kind, compile_updates=way).learn(60).get_parameters() for way in (False, False, True)
    )
    assert_all_equal(first, second)
    assert_all_close(compiled, first, atol=2e-5)


@pytest.mark.parametrize(
    "variant",
    [{}, {"use_value_network": False}, {"rowwise_value_loss": False}, {"ent_coef": 0.02}],
)
def test_sac_learns_within_uneven_bounds(variant):
    def env():
        return Echo(spaces.Box(np.float32([[0, -2]]), np.float32([[1, 0]])))

    settings = {"ent_coef": "auto_0.05", "gamma": 0.1, "learning_rate": 3e-3, "batch_size": 64}
    model = make(SAC, env=env(), **settings | variant)
    assert mean_return(model.predict, env(), 10) < 7.5 < 9 < mean_return(model.learn(1500).predict, env(), 10)
    assert np.abs(model.replay_buffer.read_all()[1]).max() <= 1
    assert any("/vf/" in variable.name for variable in model.target_params) == model.use_value_network


def test_dqn_learns_and_gives_probabilities():
    model = make(DQN, env=Echo(spaces.Discrete(3, start=-1)), gamma=0, learning_rate=3e-3, prioritized_replay=True)
    assert (
        mean_return(model.predict, model.get_env(), 10)
        < 7
        < 9.9
        < mean_return(model.learn(500).predict, model.get_env(), 10)
    )
    chances = model.action_probability([-1, 0, 1])
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(
        model.action_probability([-1, 0, 1], actions=[-1, 0, 1], logp=True)[:, 0], np.log(chances.diagonal())
    )
    assert np.mean(model.predict([0] * 2000, deterministic=False)[0] == 0) == pytest.approx(chances[1, 1], abs=0.05)


@BOTH
def test_callbacks_logs_and_tensorboard(kind):
    class Watch(BaseCallback):
        def _on_step(self):
            steps.append((self.num_timesteps, self.locals["step"], self.locals["new_obs"].shape))
            return self.num_timesteps < 430

        def _on_rollout_end(self):
            ends.append(self.num_timesteps)

    steps, ends, log = [], [], Rows()
    model = make(kind, verbose=1, train_freq=50, tensorboard_log="tb", full_tensorboard_log=True)
    evaluation = EvalCallback(gymnasium.make(TASKS[kind]), eval_freq=400, n_eval_episodes=1, verbose=0)
    model.learn(1000, [Watch(), CheckpointCallback(400, "saved"), evaluation], log_interval=2)
    assert steps == [(step + 1, step, model.observation_space.shape) for step in range(430)]
    assert ends == list(range(50, 401, 50))
    assert (kind.load("saved/rl_model_400_steps").num_timesteps, model.num_timesteps) == (400, 430)
    assert {"episodes", "mean 100 episode reward", "steps" if kind is DQN else "ent_coef_loss"} <= log.rows[-1].keys()
    (events,) = Path("tb", f"{kind.__name__}_1").iterdir()
    tags = {value.tag for event in tf.train.summary_iterator(str(events)) for value in event.summary.value}
    assert {"episode_reward", "loss/loss" if kind is DQN else "loss/qf1_loss"} <= tags


@BOTH
def test_behind_vec_normalize_steps_are_stored_raw(kind):
    env = VecNormalize(batch_of(TASKS[kind]))
    model = make(kind, env=env).learn(40)
    np.testing.assert_array_equal(model.replay_buffer.read_all()[3][-1], env.get_original_obs()[0])
    model.save("model")
    raw = observations_for(model)
    np.testing.assert_allclose(
        baselines_repro.load("model").predict(raw)[0], model.predict(env.normalize_obs(raw))[0], atol=1e-5
    )


@BOTH
def test_an_overridden_train_step_is_called_and_changes_nothing(kind):
    class Counting(kind):
        calls = 0

        def _train_step(self, *args, **kwargs):
            self.calls += 1
            return super()._train_step(*args, **kwargs)

    settings = {"learning_rate": lambda left: 1e-3 * left}
    model = make(Counting, env=TASKS[kind], **settings).learn(50)
    assert model.calls == (31 if kind is SAC else 30)
    assert_all_close(model.get_parameters(), make(kind, **settings).learn(50).get_parameters(), atol=1e-6)


def test_settings_that_are_assigned_take_effect():
    model = make(SAC, ent_coef="auto_0.5", action_noise=OrnsteinUhlenbeckActionNoise([0], [0.3])).learn(30)
    assert 0.49 < model.sess.run(model.ent_coef) < 0.5
    before = model.get_parameters()
    model.ent_coef, model.learning_rate, model.tau, model.buffer_size = 0.1, 0, 0, 35
    model.learn(10, reset_num_timesteps=False).save("model")
    del before["model/log_ent_coef:0"]
    assert_all_equal(model.get_parameters(), before)
    assert (len(model.replay_buffer), model.num_timesteps) == (35, 40)
    assert (SAC.load("model").ent_coef, repr(SAC.load("model").action_noise)) == (0.1, repr(model.action_noise))

    model = make(DQN, keep_replay=False).learn(30)
    assert len(model.learn(5).replay_buffer) == 5
    model.keep_replay = model.param_noise = model.prioritized_replay = True
    assert len(model.learn(5).replay_buffer) == 10
    assert "deepq/perturbed_model/model/action_value/fully_connected/weights:0" in model.get_parameters()
    model.save("noisy")
    assert len(DQN.load("noisy", param_noise=False).get_parameters()) < len(model.get_parameters())


def test_sac_explores_at_random_and_then_with_noise():
    model = make(
        SAC, action_noise=NormalActionNoise([100], [1]), learning_starts=200, random_exploration=0.25, gradient_steps=0
    )
    actions = model.learn(600).replay_buffer.read_all()[1][:, 0]
    assert np.histogram(actions[:200], 4, (-1, 1))[0].min() > 30
    assert np.mean(actions[200:] == 1) == pytest.approx(0.75, abs=0.08)


class OnlySettings(sac_policies.FeedForwardPolicy):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs, layers=[5], act_fun=tf.tanh, feature_extraction="mlp")


class OwnActor(sac_policies.MlpPolicy):
    def make_actor(self, obs=None, reuse=False, scope="pi"):
        with tf.variable_scope(scope, reuse=reuse):
            mean = linear(obs, "mean", 1)
        self.deterministic_policy, self.policy = tf.sin(mean), tf.sin(mean + tf.random.normal(tf.shape(mean)))
        return self.deterministic_policy, self.policy, -tf.square(mean[:, 0])


class OwnQValues(dqn_policies.DQNPolicy):
    def __init__(self, *args, reuse=False, obs_phs=None):
        super().__init__(*args, reuse=reuse, obs_phs=obs_phs)
        with tf.variable_scope("model", reuse=reuse):
            self.q_values = linear(tf.sin(self.processed_obs), "q", self.n_actions)
        self._setup_init()


@pytest.mark.parametrize(("kind", "policy"), [(SAC, OnlySettings), (SAC, OwnActor), (DQN, OwnQValues)])
def test_policies_of_ones_own(kind, policy):
    model = make(kind, policy, compile_updates=True).learn(40)
    model.save("model")
    loaded, observations = kind.load("model", env=TASKS[kind]), observations_for(model)
    np.testing.assert_allclose(loaded.predict(observations)[0], model.predict(observations)[0], atol=1e-5)
    assert evaluate_policy(loaded, loaded.get_env(), 1)[1] == 0
    if policy is not OnlySettings:
        with pytest.raises(UsageError, match="policy=YourPolicy"):
            loaded.learn(1)
        loaded = kind.load("model", env=TASKS[kind], policy=policy)
    assert loaded.learn(30).num_timesteps == 30


def test_the_class_opens_what_run_saved():
    flags = ["--num_timesteps=120", "--layers=[8]", "--action_noise=ou_0.5", "--normalize", "--save_path=exact"]
    trained = run.main(["--alg=sac", "--env=Pendulum-v1", "--log_path=log", *flags])
    assert Path("exact").is_file()
    assert_all_equal(
        SAC.load("exact", env=VecNormalize(batch_of("Pendulum-v1"))).get_parameters(), trained.get_parameters()
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SAC("MlpPolicy", "CartPole-v1"), "needs a Box action space"),
        (lambda: SAC(PpoPolicy, "Pendulum-v1"), r"stable_api\.sac\.policies"),
        (lambda: DQN(sac_policies.MlpPolicy, "CartPole-v1"), r"stable_api\.deepq\.policies"),
        (lambda: DQN("MlpPolicy", batch_of("CartPole-v1", 2)), "one environment"),
        (lambda: make(SAC, ent_coef="automatic"), "auto_0.1"),
        (lambda: make(SAC, ent_coef=-1), "at least 0"),
        (lambda: make(SAC, buffer_size=4), "never holds a batch"),
        (lambda: make(SAC, policy_kwargs={"net_arch": [8]}), "net_arch is not a setting"),
    ],
)
def test_bad_settings(call, message):
    with pytest.raises(UsageError, match=message):
        call()


@pytest.mark.parametrize(("ends", "bootstrap", "done"), [(False, False, 1), (False, True, 0), (True, True, 1)])
def test_an_episodes_last_step_is_stored_with_its_own_observation_and_ending(ends, bootstrap, done):
    model = DQN("MlpPolicy", Clock(ends=ends), bootstrap_time_limits=bootstrap, policy_kwargs={"layers": []}).learn(3)
    *_, after, dones = model.replay_buffer.read_all()
    assert (after.ravel().tolist(), dones.tolist()) == ([1, 2, 3], [0, 0, done])
