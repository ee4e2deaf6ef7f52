"""A2C, ACKTR, ACER and REINFORCE: their maths, their classes and their learning."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
from baselines_repro import A2C, ACER, ACKTR, UsageError
from baselines_repro.a2c.runner import Runner
from baselines_repro.core.algorithms.acer import retrace
from baselines_repro.core.experience.episode_stats import EpisodeStats
from baselines_repro.core.experience.rollout_replay import RolloutBuffer, Trajectories
from baselines_repro.core.networks.layers import conv, flatten
from baselines_repro.core.runtime.fisher_factors import fisher_factors
from baselines_repro.core.schedules import Scheduler
from baselines_repro.run import get_learn_function
from tests.support import DATA, Rows, assert_all_equal, batch_of, mean_return, new_default_graph, variables
from tests.tasks import Echo, FindTheSquare, Recall


def learn(alg, task="CartPole-v0", envs=1, **settings):
    return get_learn_function(alg)(env=batch_of(task, envs), **{"network": "mlp", "seed": 0, **settings})


def score(model, make, episodes=30, deterministic=False):
    """By default of the policy as it explores, which is what the original's tests measure."""
    model.save("policy.zip")
    policy = baselines_repro.load("policy.zip", seed=0)
    return mean_return(lambda seen, state, **_: policy.predict(seen, state, None, deterministic), make(), episodes)


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("constant", [1, 1, 1, 1]),
        ("linear", [1, 0.8, 0.5, 0.1]),
        ("middle_drop", [1, 0.8, 0.075, 0.075]),
        ("double_linear_con", [1, 0.6, 0.125, 0.125]),
        ("double_middle_drop", [1, 0.8, 0.075, 0.125]),
        (lambda done: done, [0, 0.2, 0.5, 0.9]),
    ],
)
def test_schedules(schedule, factors):
    scheduler = Scheduler(2.0, 10, schedule)
    np.testing.assert_allclose([scheduler.value(steps) / 2 for steps in (1, 2, 3, 4)], factors)


def test_retrace_cuts_its_trace_where_the_ratio_is_small_or_an_episode_ends():
    rewards, dones, q, ratios = (tf.constant([row]) for row in ([1.0, 2, 3], [1.0, 0, 0], [9.0, 4, 6], [1.0, 7, 0.5]))
    found = retrace(rewards, dones, q, tf.constant([[0.0, 5, 2, 10]]), ratios, 0.5)
    np.testing.assert_allclose(found, [[1, 2 + 0.5 * (0.5 * (8 - 6) + 2), 3 + 0.5 * 10]])


def test_a_convolution_has_the_factors_of_its_patches():
    session, images = new_default_graph(), np.random.default_rng(0).normal(size=(5, 4, 4, 2)).astype(np.float32)
    outputs = conv(tf.constant(images), "c", nf=3, rf=2, stride=2)
    table = tf.get_variable("table", [5, 12])
    likelihood = tf.reduce_mean(tf.reduce_sum(tf.square(flatten(outputs)) / 2 + tf.gather(table, [0] * 5), axis=1))
    factors = fisher_factors(likelihood, {variable.op.name: variable for variable in tf.global_variables()})
    session.run(tf.global_variables_initializer())
    found, slopes = session.run([factors, outputs])
    patches = images.reshape(5, 2, 2, 2, 2, 2).transpose(0, 1, 3, 2, 4, 5).reshape(20, 8)
    by_place, by_image = slopes.reshape(20, 3), slopes.sum(axis=(1, 2))
    expected = [patches.T @ patches / 20, by_place.T @ by_place / 5, by_image.T @ by_image / 5]
    for own, value in zip([*found["c/w"], *found["c/b"]], expected, strict=True):
        np.testing.assert_allclose(own, value, atol=1e-5)
    assert found["table"] == []


@pytest.mark.parametrize("network", [{"network": "lstm", "nlstm": 4, "layer_norm": True}, {"layer_norm": True}])
def test_kfac_finds_every_layer_of_the_stock_networks(network):
    log = Rows()
    learn("acktr", "Pendulum-v1", total_timesteps=0, nsteps=2, **network)
    assert "K-FAC finds no" not in log.text
    assert any("logstd/factor0" in variable.name for variable in tf.get_default_graph().get_collection("variables"))


def test_each_environment_replays_one_of_its_own_rollouts():
    buffer, ends = RolloutBuffer(size=7, num_envs=2, steps=3), np.array([[0, 0, 1, 0]] * 2, bool)
    for first in (0, 10, 20):
        seen = first + np.arange(4.0) + np.array([[0], [100]])
        steps = seen[:, :-1]
        buffer.add_rollout(Trajectories(seen, steps, steps, ends[:, 1:], steps[..., None], seen[:, :1], ends))
    np.random.seed(0)
    samples = [buffer.sample_rollout() for _ in range(30)]
    assert {tuple(sample.state[:, 0]) for sample in samples} == {(10, 110), (10, 120), (20, 110), (20, 120)}
    for sample in samples:
        np.testing.assert_array_equal(sample.observations, sample.state + np.arange(4))
        np.testing.assert_array_equal(sample.rewards, sample.observations[:, :-1])
        np.testing.assert_array_equal(sample.starts, ends)


def test_episodes_are_followed_across_rollouts():
    stats = EpisodeStats(nsteps=2, nenvs=2)
    stats.feed([1, 2, 10, 20], [0, 0, 1, 0])
    stats.feed([3, 4, 30, 40], [1, 0, 0, 1])
    assert (list(stats.rewbuffer), list(stats.lenbuffer)) == ([10, 6, 90], [1, 3, 3])


def test_a_loop_of_ones_own_trains_as_learn_does():
    session = new_default_graph()
    learn("a2c", envs=2, total_timesteps=50, lrschedule="constant", network="lstm", nlstm=4)
    expected, session = variables(session), new_default_graph()
    model = learn("a2c", envs=2, total_timesteps=0, lrschedule="constant", network="lstm", nlstm=4)
    runner = Runner(batch_of("CartPole-v0", 2), model)
    for _ in range(5):
        model.train(*runner.run()[:-1])
    assert_all_equal(variables(session), expected)


@pytest.mark.parametrize(
    ("alg", "task", "settings", "message"),
    [
        ("acer", "Pendulum-v1", {}, "needs a Discrete action space.* --alg ppo2 or --alg a2c or --alg acktr"),
        ("reinforce", "CartPole-v0", {"network": "lstm"}, "no recurrent form.*ppo2, a2c, acktr, acer"),
        ("a2c", "CartPole-v0", {"lrschedule": "liner"}, "Did you mean linear"),
        ("a2c", "CartPole-v0", {"lr": lambda left: left, "lrschedule": "middle_drop"}, "a schedule already"),
        ("acktr", "CartPole-v0", {"kfac_clp": 1}, "Did you mean kfac_clip"),
        ("acer", "CartPole-v0", {"buffer_size": 5}, "holds no rollout of 20"),
    ],
)
def test_refusals(alg, task, settings, message):
    with pytest.raises(UsageError, match=message):
        learn(alg, task, total_timesteps=0, **settings)


@pytest.mark.parametrize("policy", ["MlpPolicy", "MlpLstmPolicy"])
@pytest.mark.parametrize(("kind", "settings"), [(A2C, {}), (ACKTR, {"gae_lambda": 0.9}), (ACER, {"replay_start": 4})])
def test_a_class_trains_calls_back_saves_and_goes_on(kind, settings, policy):
    class Counting(kind):
        calls = 0

        def _train_step(self, *args):
            self.calls += 1
            return super()._train_step(*args)

    log, seen, env = Rows(), [], batch_of("CartPole-v1", 2)
    sizes = {"net_arch": [4, "lstm"], "n_lstm": 4} if "Lstm" in policy else {"net_arch": [4]}
    model = Counting(policy, env, n_steps=2, policy_kwargs=sizes, seed=0, verbose=1, tensorboard_log="tb", **settings)
    first = model.get_parameters()
    model.learn(48, lambda names, _: seen.append(names["self"].num_timesteps), log_interval=6).save("model")
    trained, loaded = model.get_parameters(), kind.load("model", env)
    assert seen == list(range(2, 50, 2))
    assert model.calls > 12 if kind is ACER else model.calls == 12
    assert len(log.rows) >= 2 and list(Path("tb").glob("*_1/events*"))
    assert not np.array_equal(first["model/pi/w:0"], trained["model/pi/w:0"])
    assert list(trained) == [variable.name for variable in model.params]
    assert_all_equal(loaded.get_parameters(), trained)
    assert (loaded.n_steps, loaded.learn(8, reset_num_timesteps=False).num_timesteps) == (2, 56)


@pytest.mark.parametrize("kind", [A2C, ACKTR, ACER])
def test_files_of_format_1_open_in_their_classes(kind):
    model = kind.load(DATA / f"formats/1/{kind.__name__.lower()}.zip", env="CartPole-v1")
    np.testing.assert_allclose(
        model.action_probability(np.ones(4)), [0.6049820184707642, 0.3950180113315582], atol=1e-5
    )


LSTM = {"network": "lstm", "nlstm": 16}
EAGER_ACER = {
    "lr": 0.005,
    "rprop_alpha": 0.9,
    "rprop_epsilon": 1e-10,
    "ent_coef": 0.05,
    "nsteps": 5,
    "replay_start": 50,
    "true_states": True,
}
ORIGINAL_TESTS = {"a2c": {"nsteps": 32, "lr": 0.05}, "acer": {}, "acktr": {"nsteps": 32}, "reinforce": {}}


@pytest.mark.parametrize(
    ("alg", "least"),
    [("a2c", 100), ("reinforce", 150), ("acktr", 100), ("acer", 100)],
)
@pytest.mark.slow
def test_cartpole(alg, least):
    Rows()
    settings = {"gamma": 1.0, "value_network": "copy", **ORIGINAL_TESTS[alg]}
    models = [learn(alg, total_timesteps=steps, **settings) for steps in (0, 30_000)]
    untrained, trained = (score(model, lambda: gymnasium.make("CartPole-v0")) for model in models)
    assert untrained < 40 and trained > least


@pytest.mark.parametrize(
    ("alg", "make", "settings", "bounds"),
    [
        ("a2c", Recall, {**LSTM, "lr": 0.02, "lrschedule": "constant", "total_timesteps": 100_000}, (0.65, 0.9)),
        ("acer", Recall, {**LSTM, **EAGER_ACER, "total_timesteps": 12_000}, (0.65, 0.9)),
        (
            "acktr",
            FindTheSquare,
            {"network": "cnn_small", "gamma": 0.0, "nsteps": 8, "kfac_update": 5, "total_timesteps": 6000},
            (4, 7),
        ),
        (
            "acktr",
            lambda: Echo(gymnasium.spaces.Box(-1, 1, (2,))),
            {"gamma": 0.0, "value_network": "copy", "total_timesteps": 20_000},
            (7.5, 8.5),
        ),
    ],
)
def test_memory_images_and_continuous_actions(alg, make, settings, bounds):
    Rows()
    found = []
    for own in ({**settings, "total_timesteps": 0}, settings):
        model = learn(alg, make, envs=8, **own)
        found.append(score(model, make, 100, deterministic=make is not Recall))  # Untrained, it may recall by luck.
    assert found[0] < bounds[0] and found[1] > bounds[1]
