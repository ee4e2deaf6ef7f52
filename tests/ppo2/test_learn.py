import functools
import importlib

import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro import UsageError
from baselines_repro.a2c.utils import batch_to_seq, fc, lstm, seq_to_batch
from baselines_repro.common import models, set_global_seeds, tf_util
from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.common.policies import build_policy
from baselines_repro.common.vec_env import DummyVecEnv, VecNormalize
from baselines_repro.core.training import fast_rollout
from baselines_repro.ppo2 import ppo2
from baselines_repro.ppo2.model import Model
from tests.support import Rows, assert_all_close, assert_all_equal, batch_of, new_default_graph, variables
from tests.tasks import Echo, FindTheSquare, OldStyle

learn = functools.partial(ppo2.learn, network="mlp", total_timesteps=64, nsteps=32, seed=0, log_interval=1)


@pytest.fixture(autouse=True)
def log():
    return Rows()


def trained(env=None, **kwargs):
    session = new_default_graph()
    learn(env=env or batch_of("Pendulum-v1", 2), **kwargs)
    return variables(session)


def test_one_seed_gives_one_result_even_if_the_environment_was_not_seeded():
    first, again, other = (trained(gymnasium.make("CartPole-v1"), seed=seed) for seed in (1, 1, 2))
    assert_all_equal(first, again)
    assert not np.allclose(first["ppo2_model/vf/b:0"], other["ppo2_model/vf/b:0"])


def test_a_seed_that_the_user_gave_the_environment_is_kept():
    env, twin = gymnasium.make("CartPole-v1"), gymnasium.make("CartPole-v1")
    env.reset(seed=7), twin.reset(seed=7)
    learn(env=env, total_timesteps=0, seed=1)
    np.testing.assert_array_equal(env.reset()[0], twin.reset()[0])


def test_set_global_seeds_alone_makes_a_run_repeat():
    results = []
    for _ in range(2):
        set_global_seeds(3)
        results.append(trained(seed=None))
    assert_all_equal(*results)


@pytest.mark.parametrize("settings", [{"value_network": "copy"}, {"network": "lstm", "nlstm": 4, "nminibatches": 2}])
def test_fused_and_stepwise_updates_agree(settings, log):
    fused, stepwise = (trained(compile_updates=way, nsteps=8, ent_coef=0.01, **settings) for way in (True, False))
    assert "Updates are fused" in log.text
    assert "Updates are stepwise" in log.text
    assert_all_close(fused, stepwise, atol=1e-6)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1"])
@pytest.mark.parametrize("network", [{"activation": "relu"}, {"num_hidden": 400, "value_network": "copy"}])
def test_the_snapshot_acts_as_the_graph_does(env_id, network):
    class Stepping(Model):
        def step(self, observation, **extra_feed):
            return super().step(observation, **extra_feed)

    fast, slow = (trained(batch_of(env_id, 2), model_fn=model, **network) for model in (Model, Stepping))
    assert_all_close(fast, slow, atol=1e-5)


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize("env_id", ["Reacher-v4", "CartPole-v1", "tests.tasks:OldStyle-v0"])
def test_the_lane_gives_the_same_bits_as_the_layers(env_id, normalized, monkeypatch):
    hurried = []

    def run(collect_fast):
        monkeypatch.setattr(
            fast_rollout, "collect_fast", lambda *arguments: hurried.append(collect_fast(*arguments)) or hurried[-1]
        )
        log, env = Rows(), make_vec_env(env_id, None, 1, seed=0)
        env = VecNormalize(env, clipob=1.5) if normalized else env
        weights = trained(env, nsteps=64, total_timesteps=192)
        statistics = {"mean": env.ob_rms.mean, "var": env.ret_rms.var, "count": env.ob_rms.count} if normalized else {}
        return weights | statistics | {"returns": log.column("eprewmean")}

    assert_all_equal(run(fast_rollout.collect_fast), run(lambda *_: 0))
    assert hurried == [63, 63, 63, 0, 0, 0]


@pytest.mark.parametrize(("env_id", "limit"), [("Pendulum-v1", 21), ("CartPole-v1", 12), ("Reacher-v4", 9)])
@pytest.mark.parametrize("normalized", [False, True])
def test_the_fast_rollout_bootstraps_time_limits_as_the_layers_do(env_id, limit, normalized, monkeypatch):
    taken = []

    def run(collect_fast):
        monkeypatch.setattr(fast_rollout, "collect_fast", lambda *own: taken.append(collect_fast(*own)) or taken[-1])
        env = make_vec_env(env_id, None, 1, seed=0, env_kwargs={"max_episode_steps": limit})
        env = VecNormalize(env, clipob=1.5) if normalized else env
        return trained(env, nsteps=64, total_timesteps=128, bootstrap_time_limits=True)

    assert_all_equal(run(fast_rollout.collect_fast), run(lambda *_: 0))
    assert taken == [63, 63, 0, 0]


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "Reacher-v4"])
def test_the_normalisers_kernel_gives_the_same_bits_as_its_methods(env_id):
    class Overriding(VecNormalize):
        def normalize_reward(self, reward):
            return super().normalize_reward(reward)

    def steps(kind):
        env = kind(make_vec_env(env_id, None, 1, seed=0), clipob=1.5, cliprew=0.5)
        env.reset()
        seen = [env.step(np.ones((1, *env.action_space.shape)))[:2] for _ in range(210)]
        assert env._suits_one_kernel(env.old_obs) == (kind is VecNormalize)
        return dict(enumerate([*map(np.array, zip(*seen, strict=True)), env.ob_rms.var, env.ret_rms.mean, env.ret]))

    importlib.import_module("numba")
    assert_all_equal(steps(VecNormalize), steps(Overriding))


def test_learn_twice_in_one_graph_leaves_the_first_model_alone():
    env, observation = batch_of("CartPole-v1"), np.ones(4)
    first = learn(env=env)
    value = first.value(observation)
    second = learn(env=env, seed=1)
    assert first.value(observation) == value != second.value(observation)
    assert {variable.name.split("/")[0] for variable in tf.trainable_variables()} == {"ppo2_model", "ppo2_model_1"}
    assert tf.executing_eagerly()
    second.save("second")
    first.load("second")
    assert first.value(observation) == second.value(observation)


def test_step_takes_one_observation_or_any_batch():
    model = learn(env=batch_of("Pendulum-v1", 2), total_timesteps=0)
    for observations, rows in ((np.zeros(3), 1), (np.zeros((5, 3)), 5)):
        actions, values, state, neglogp = model.step(observations)
        assert (actions.shape, values.shape, state, neglogp.shape) == ((rows, 1), (rows,), None, (rows,))
    with pytest.raises(UsageError, match=r"shape \(3,\)"):
        model.step(np.zeros(4))


def test_hooks_evaluation_and_an_overridden_train(log):
    events = []

    class Counting(Model):
        def train(self, lr, *arguments):
            events.append(lr)
            return super().train(lr, *arguments)

    settings = {"lr": lambda left: left, "noptepochs": 1, "nminibatches": 2, "eval_env": batch_of(Echo)}
    learn(
        env=batch_of(Echo),
        model_fn=Counting,
        init_fn=lambda: events.append("init"),
        update_fn=events.append,
        **settings,
    )
    assert events == ["init", 1.0, 1.0, 1, 0.5, 0.5, 2]
    assert log.column("eval_eplenmean") == [10, 10]


def embedding(observations):
    table = tf.get_variable("table", [3, 8])
    return tf.nn.softplus(tf.nn.embedding_lookup(table, tf.argmax(observations, axis=1)))


def fixed_batch(observations):
    return tf.tanh(fc(tf.reshape(observations, [int(observations.shape[0]), -1]) * 2, "own", 8))


def own_lstm(observations, nenv=1):
    steps = observations.shape[0] // nenv
    masks, state = tf.placeholder(tf.float32, observations.shape[:1]), tf.placeholder(tf.float32, [nenv, 8])
    outputs, new = lstm(batch_to_seq(observations, nenv, steps), batch_to_seq(masks, nenv, steps), state, "own", 4)
    return seq_to_batch(outputs), {"S": state, "M": masks, "state": new, "initial_state": np.zeros((nenv, 8))}


models.register("registered")(lambda width=4: lambda observations: tf.nn.elu(fc(observations, "own", width)))


@pytest.mark.parametrize("network", [embedding, fixed_batch, own_lstm, "registered"])
def test_a_users_network_trains_and_acts_without_its_code(network):
    model = learn(network=network, env=batch_of(Echo, 2), nsteps=4, total_timesteps=16, nminibatches=1, lr=0.01)
    model.save("policy")
    observations = np.array([0, 1, 2])
    values = model.value(observations)
    assert len(set(values)) == 3
    np.testing.assert_allclose(baselines_repro.load("policy")._policy.value(observations), values, atol=1e-6)


def test_a_network_that_calls_python_runs_stepwise_and_says_why_it_cannot_act_alone(log):
    def network(observations):
        return fc(tf.reshape(tf.numpy_function(np.sin, [observations], tf.float32), observations.shape), "own", 4)

    learn(network=network, env=batch_of("CartPole-v1"), compile_updates=True).save("policy")
    assert "stepwise (the network uses the operation PyFunc" in log.text
    with pytest.raises(UsageError, match="cannot act without its code"):
        baselines_repro.load("policy")
    assert learn(network=network, env=batch_of("CartPole-v1"), total_timesteps=0, load_path="policy").step(np.ones(4))


@pytest.mark.parametrize(
    ("network", "first_variable"),
    [
        ("conv_only", "convnet/Conv/weights"),
        ("impala_cnn", "layer_0/kernel"),
        ("impala_cnn_lstm", "layer_0/kernel"),
        ("cnn_lstm", "c1/w"),
    ],
)
def test_image_networks_keep_their_old_names_and_take_bytes(network, first_variable):
    model = learn(
        network=network, env=batch_of(FindTheSquare), nsteps=4, total_timesteps=4, nminibatches=1, noptepochs=1
    )
    assert tf.trainable_variables()[0].name == f"ppo2_model/pi/{first_variable}:0"
    assert model.train_model.X.dtype == tf.uint8
    model.save("policy")
    image = FindTheSquare().reset(seed=0)[0]
    np.testing.assert_allclose(baselines_repro.load("policy")._policy.value(image), model.value(image), atol=1e-5)


def test_a_long_sequence_gives_what_single_steps_give():
    policy_fn, steps = build_policy(OldStyle(), "lstm", nlstm=4, layer_norm=True), 40
    single, whole = policy_fn(1, 1), policy_fn(steps, steps)
    tf_util.initialize()
    observations, starts, state, values = np.random.rand(steps, 2), np.arange(steps) == 17, single.initial_state, []
    for observation, start in zip(observations, starts, strict=True):
        _, value, state, _ = single.step(observation, S=state, M=[start])
        values.extend(value)
    found = whole.sess.run([whole.vf, whole.state], {whole.X: observations, whole.S: 0 * state, whole.M: starts})
    np.testing.assert_allclose(found[0], values, atol=1e-5)
    np.testing.assert_allclose(found[1], state, atol=1e-5)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_time_limits_are_endings_unless_asked(bootstrap):
    class Constant(OldStyle):
        def step(self, action):
            return np.ones(2), 1.0, *super().step(action)[2:]

    targets = []

    class Spy(Model):
        def train(self, lr, cliprange, obs, returns, *others):
            targets.extend(returns)
            return [0.0] * 5

    settings = {"nsteps": 4, "total_timesteps": 4, "noptepochs": 1, "gamma": 0.5, "bootstrap_time_limits": bootstrap}
    model = learn(env=DummyVecEnv([lambda: Constant(length=1)]), model_fn=Spy, **settings)
    np.testing.assert_allclose(targets, [1 + bootstrap * 0.5 * model.value(np.ones(2))[0]] * 4, atol=1e-6)


@pytest.mark.parametrize(("always", "has_head"), [(False, False), (True, True)])
def test_features_as_wide_as_the_actions_are_the_head_unless_asked(always, has_head):
    assert ("ppo2_model/pi/w:0" in trained(batch_of(Echo), num_hidden=3, always_add_head=always)) == has_head


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nstep": 8}, "Did you mean nsteps"),
        ({"num_hiden": 8}, "Did you mean num_hidden"),
        ({"network": "mpl"}, "Did you mean mlp"),
        ({"network": fixed_batch, "num_hidden": 8}, "given as a function"),
        ({"network": "cnn"}, "needs images"),
        ({"network": "lstm"}, "divide the number of environments"),
        ({"network": "lstm", "nminibatches": 1, "value_network": "copy"}, "value_network=shared"),
        ({"nminibatches": 5}, "must divide the batch of 32"),
        ({"gamma": 1.5}, "gamma must be a number from 0 to 1"),
        ({"lr": "fast"}, "lr must be a number or a schedule"),
        ({"seed": -1}, "seed must be"),
        ({"load_path": "nowhere"}, "nowhere is not there"),
        ({"env": Echo(spaces.Dict(a=spaces.Discrete(2)))}, "Actions must be"),
        ({"env": "CartPole-v1"}, "is not an environment"),
        ({"lr": 1e30, "max_grad_norm": None, "activation": "relu"}, "at step 32 on rank 0"),
    ],
)
def test_bad_input(settings, message):
    with pytest.raises(UsageError, match=message):
        learn(**{"env": batch_of("Pendulum-v1"), **settings})


@pytest.mark.parametrize("other", [{"num_hidden": 8}, {"num_layers": 1}, {"num_layers": 3}, {"value_network": "copy"}])
def test_a_checkpoint_of_another_network_is_refused(other):
    learn(env=batch_of("CartPole-v1"), total_timesteps=0).save("policy")
    with pytest.raises(UsageError, match="it was trained with"):
        learn(env=batch_of("CartPole-v1"), total_timesteps=0, load_path="policy", **other)
