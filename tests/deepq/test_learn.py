import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro import UsageError, deepq
from baselines_repro.common.tf_util import get_session
from baselines_repro.core.checkpoints.archive import read_archive
from tests.support import Rows, assert_all_close, assert_all_equal, batch_of, new_default_graph, variables
from tests.tasks import Echo, FindTheSquare

SHORT = {"learning_starts": 20, "batch_size": 8, "seed": 0}


def weights_after(steps=150, env=None, **settings):
    session = new_default_graph()
    deepq.learn(env or gymnasium.make("CartPole-v1"), "mlp", total_timesteps=steps, hiddens=[8], **SHORT | settings)
    return variables(session, trainable=False)


@pytest.mark.parametrize(
    "settings",
    [
        {"prioritized_replay": True},
        {"train_freq": 3, "lr": lambda left: 1e-3 * left},
        {"param_noise": True},
    ],
)
def test_compiled_and_plain_steps_agree(settings):
    log, common = Rows(), {"target_network_update_freq": 25, **settings}
    assert_all_close(
        weights_after(compile_updates=True, **common), weights_after(compile_updates=False, **common), 2e-5
    )
    assert "compiled, one call each" in log.text


def test_weights_that_a_callback_reads_or_sets_are_the_live_ones():
    def callback(names, _):
        bias = tf.trainable_variables("deepq/q_func/action_value/fully_connected_1/biases")[0]
        if names["t"] == 60:
            seen.append(names["sess"].run(bias))
            bias.load([0, 100])
        elif names["t"] > 60:
            actions.append(names["action"])

    seen, actions = [], []
    for compile_updates in (True, False):
        weights_after(70, callback=callback, compile_updates=compile_updates, exploration_final_eps=0)
    assert seen[0].any()
    np.testing.assert_allclose(*seen, atol=1e-6)
    assert set(actions) == {1}


def test_the_earlier_form_with_its_callback():
    def callback(lcl, glb):
        assert lcl["obs"].shape == (4,)
        assert sum(lcl["episode_rewards"]) == lcl["t"]
        return len(lcl["episode_rewards"]) > 3

    env, q_func = batch_of("CartPole-v1"), deepq.models.mlp([16], layer_norm=True)
    deepq.learn(env, q_func=q_func, max_timesteps=1000, num_cpu=4, callback=callback, **SHORT).save("model.pkl")
    assert env.envs[0].total_steps == sum(env.envs[0].episode_lengths) < 200
    assert "deepq/q_func/LayerNorm/gamma:0" in read_archive("model.pkl")["variables"]
    assert deepq.learn(env, q_func, max_timesteps=0, load_path="model.pkl")(env.reset(), stochastic=False).shape == (1,)


def test_a_cnn_of_the_earlier_form_learns_from_bytes():
    q_func = deepq.models.cnn_to_mlp([(8, 6, 6)], [32], dueling=True)
    env, images = FindTheSquare(), []
    quarters = [(images.append(env.reset(seed=seed)[0]), env.quarter)[1] for seed in range(50)]
    right = [
        np.mean(
            deepq.learn(env, q_func=q_func, max_timesteps=steps, gamma=0, lr=2e-3, **SHORT)(images, False) == quarters
        )
        for steps in (0, 1000)
    ]
    assert right[0] < 0.5 < 0.9 < right[1]


def test_it_returns_the_best_weights_and_resumes_from_their_file():
    class Worsening(Echo):
        total = 0

        def step(self, action):
            self.total += 1
            return self._draw(), -float(self.total), True, False, {}

    best = weights_after(250, Worsening(), checkpoint_freq=50, checkpoint_path="folder", exploration_fraction=0)
    assert_all_equal(best, weights_after(101, Worsening(), checkpoint_freq=None, exploration_fraction=0))
    assert_all_equal(weights_after(0, Worsening(), checkpoint_path="folder", seed=5), best)


@pytest.mark.parametrize(("bootstrap", "value"), [(False, 1 / (1 - 0.5 * 0.75)), (True, 2.0)])
def test_time_limits(bootstrap, value):
    """One state and one action, worth 1 a step, and cut short at every fourth."""
    env = gymnasium.wrappers.TimeLimit(Echo(spaces.Discrete(1), length=100), 4)
    settings = {"gamma": 0.5, "lr": lambda left: 0.03 * left, "target_network_update_freq": 10, "batch_size": 64}
    act = deepq.learn(env, deepq.models.mlp(), total_timesteps=600, bootstrap_time_limits=bootstrap, **SHORT | settings)
    assert act._act.q_values([0])[0, 0] == pytest.approx(value, abs=0.08)


def test_parameter_noise_explores_adapts_and_spares_the_trunk():
    found = weights_after(400, param_noise=True, exploration_final_eps=0.5, learning_starts=1000)
    assert found["deepq/eps:0"] == 0
    assert found["deepq/param_noise_threshold:0"] == pytest.approx(-np.log(0.75))
    assert found["deepq/param_noise_scale:0"] > 0.1
    moved = {
        name.split("/", 2)[2]: not np.array_equal(value, found[name.replace("perturbed_", "")])
        for name, value in found.items()
        if "perturbed" in name
    }
    assert moved == {name: "fully_connected" in name for name in moved} != {}


def test_two_in_one_graph():
    observations, env = np.random.default_rng(0).normal(size=(100, 4)), gymnasium.make("CartPole-v1")
    first = deepq.learn(env, "mlp", total_timesteps=50, **SHORT)
    before = first(observations, stochastic=False)
    second = deepq.learn(env, "mlp", total_timesteps=50, **SHORT | {"seed": 1})
    np.testing.assert_array_equal(first(observations, stochastic=False), before)
    first.save("first"), second.save("second")
    assert read_archive("first")["variables"].keys() == read_archive("second")["variables"].keys()
    assert len(variables(get_session(), trainable=False)) == 2 * len(read_archive("first")["variables"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": gymnasium.make("Pendulum-v1")}, r"Discrete action space, but Pendulum-v1 has Box\(1,\).*--alg sac"),
        ({"env": batch_of("CartPole-v1", 2)}, "one environment"),
        ({"network": "lstm"}, "no recurrent"),
        ({"network": None}, "either a network"),
        ({"hidens": [3]}, "Did you mean hiddens"),
        ({"hiddens": 64}, "list"),
        ({"network": deepq.models.mlp([4]), "dueling": True}, "dueling is not a setting"),
        ({"max_timesteps": 5}, "only one"),
        ({"train_freq": 0}, "train_freq"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(UsageError, match=message):
        deepq.learn(**{"env": gymnasium.make("CartPole-v1"), "network": "mlp", "total_timesteps": 10} | settings)
