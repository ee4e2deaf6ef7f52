"""Act functions: calling, saving, pickling and sending them."""

import copy
import multiprocessing
import pickle
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
import deepq_branching
from baselines_repro import SAC, UsageError, deepq, evaluate
from baselines_repro.a2c.utils import fc
from baselines_repro.common import tf_util
from tests.support import ROOT, new_default_graph, warm_python
from tests.tasks import FindTheSquare, TwoSensors

OBSERVATIONS = np.random.default_rng(0).normal(size=(200, 4))


def own_q_func(activation):
    def q_func(inpt, num_actions, scope, reuse):
        with tf.variable_scope(scope, reuse=reuse):
            return fc(activation(fc(inpt, "hidden", 8)), "values", num_actions)

    return q_func


def untrained(q_func=None, seed=0, **settings):
    network = {"q_func": q_func} if q_func else {"network": "mlp"}
    return deepq.learn(gymnasium.make("CartPole-v1"), total_timesteps=0, seed=seed, **network, **settings)


def greedy(act, observations=OBSERVATIONS):
    return act(observations, stochastic=False)


@pytest.mark.parametrize("loaded", [False, True])
def test_epsilon_is_kept_until_it_is_set_again(loaded):
    act = pickle.loads(pickle.dumps(untrained())) if loaded else untrained()
    best = greedy(act)
    np.testing.assert_array_equal(act(OBSERVATIONS), best)
    assert 0.35 < np.mean(act(OBSERVATIONS, update_eps=1.0) != best) < 0.65
    for each in (act, pickle.loads(pickle.dumps(act))):
        assert 0.35 < np.mean(each(OBSERVATIONS, True, -1) != best) < 0.65
        np.testing.assert_array_equal(greedy(each), best)
    assert (
        act(OBSERVATIONS[0], update_eps=0).tolist() == act.step(OBSERVATIONS[0], S=None, M=[0])[0].tolist() == [best[0]]
    )
    with pytest.raises(UsageError, match=r"shape \(4,\)"):
        act(OBSERVATIONS[:, :3])


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_opens_everywhere_without_running_code(protocol):
    act = untrained()
    Path("act.pkl").write_bytes(pickle.dumps(act, protocol))
    for each in (
        pickle.loads(Path("act.pkl").read_bytes()),
        deepq.load_act("act.pkl"),
        deepq.load("act.pkl", num_cpu=2),
    ):
        np.testing.assert_array_equal(greedy(each), greedy(act))
    np.testing.assert_array_equal(baselines_repro.load("act.pkl").predict(OBSERVATIONS)[0], greedy(act))
    assert evaluate.main(["act.pkl", "--episodes", "1"])["env"] == "CartPole-v1"


def test_a_pickle_that_poses_as_an_act_function_runs_nothing():
    class Poser:
        def __reduce__(self):
            return Path("ActWrapper").touch, ()

    Path("act.pkl").write_bytes(pickle.dumps(Poser()))
    for load in (deepq.load_act, deepq_branching.load, baselines_repro.load):
        with pytest.raises(UsageError, match="not a saved model"):
            load("act.pkl")
    assert not Path("ActWrapper").exists()


def test_many_load_side_by_side_and_leave_the_default_graph_alone():
    acts = [untrained(seed=seed) for seed in range(3)]
    acts[0].save("first"), acts[1].save_act("second"), acts[2].save_act()
    graph = new_default_graph().graph
    loaded = [deepq.load(path) for path in ("first", "second", Path(baselines_repro.logger.get_dir(), "model.pkl"))]
    copies = [
        cloudpickle.loads(cloudpickle.dumps(loaded[0])),
        copy.deepcopy(loaded[1]),
        deepq.ActWrapper(loaded[2], {}),
    ]
    assert len({greedy(act).tobytes() for act in acts}) == 3
    for act, *others in zip(acts, loaded, copies, strict=True):
        assert all(np.array_equal(greedy(other), greedy(act)) for other in others)
    assert not graph.get_operations()


def test_a_forked_worker_acts():
    images = np.array([FindTheSquare().reset(seed=seed)[0] for seed in range(20)])
    jobs = [
        (untrained(own_q_func(tf.nn.elu)), OBSERVATIONS),
        (deepq.learn(FindTheSquare(), "conv_only", 0, total_timesteps=0), images),
    ]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for job in jobs:
            np.testing.assert_array_equal(pool.apply_async(greedy, job).get(timeout=60), greedy(*job))


def test_a_network_of_ones_own_acts_in_a_process_without_its_code():
    act = untrained(own_q_func(tf.erf))
    Path("act.pkl").write_bytes(pickle.dumps((act, OBSERVATIONS)))
    job = warm_python("-c", "import pickle; act, rows = pickle.load(open('act.pkl', 'rb')); print(*act(rows, False))")
    assert job.stdout.split() == list(map(str, greedy(act)))


def test_a_network_that_a_file_cannot_hold_still_saves_its_weights():
    q_func = own_q_func(lambda x: tf.reshape(tf.py_func(np.tanh, [x], tf.float32), [-1, 8]))
    act = untrained(q_func)
    with pytest.warns(UserWarning, match="PyFunc"):
        act.save("act")
    with pytest.raises(UsageError, match="load_path"):
        deepq.load_act("act")
    np.testing.assert_array_equal(greedy(untrained(q_func, seed=1, load_path="act")), greedy(act))


def test_nested_observations():
    act = deepq.learn(TwoSensors(), "mlp", 0, total_timesteps=1200, learning_starts=50, lr=3e-3, compile_updates=True)
    observations = {"switch": [0, 0, 1, 1], "position": [[-1], [1], [-1], [1]]}
    assert greedy(pickle.loads(pickle.dumps(act)), observations).tolist() == [1, 0, 0, 1]


def test_tuple_observations_come_as_rows_or_as_columns():
    act = deepq.learn(gymnasium.make("Blackjack-v1"), "mlp", 0, total_timesteps=30, learning_starts=5)
    rows = [(14, 3, 0), (20, 10, 1), (5, 1, 0)]
    singly = np.concatenate([act._act.q_values(row) for row in rows])
    for batch in (np.array(rows), rows, tuple(np.transpose(rows))):
        np.testing.assert_allclose(act._act.q_values(batch), singly, atol=1e-6)


def test_variables_that_cannot_be_shared_are_refused():
    with pytest.raises(UsageError, match=r"tf\.get_variable"):
        untrained(lambda inpt, num_actions, scope, reuse: inpt @ tf.Variable(np.ones((4, num_actions), "f")))


def test_another_algorithms_file_is_refused():
    SAC("MlpPolicy", "Pendulum-v1").save("sac.zip")
    with pytest.raises(UsageError, match=r"policy of sac.*baselines_repro\.load"):
        deepq.load_act("sac.zip")


@pytest.mark.parametrize(
    "make_input", [lambda name: deepq.BatchInput((4,), name=name), lambda name: tf.placeholder(tf.float32, [None, 4])]
)
def test_build_act_shares_a_trained_network_and_its_outer_variables(make_input):
    def q_func(inpt, num_actions, scope, reuse):
        return own_q_func(tf.tanh)(inpt * shared, num_actions, scope, reuse)

    with tf_util.make_session(8):
        shared = tf.get_variable("shared", [4])
        act, q_values, train, *_ = deepq.build_train(
            make_input, q_func, 3, optimizer_name="rmsprop", learning_rate=0.1, scope="agent", return_q_values=True
        )
        with pytest.raises(UsageError, match="initialize"):
            act(OBSERVATIONS)
        tf_util.initialize()
        before = q_values(OBSERVATIONS)
        train(OBSERVATIONS, [0] * 200, np.ones(200), OBSERVATIONS, np.ones(200), np.ones(200))
        assert not np.allclose(q_values(OBSERVATIONS), before)
        twin = pickle.loads(pickle.dumps(deepq.build_act(make_input, q_func, 3, scope="agent", reuse=True)))
        best = q_values(OBSERVATIONS).argmax(axis=1)
        with pytest.raises(UsageError, match="another scope"):
            deepq.build_act(make_input, q_func, 3, scope="agent")
    np.testing.assert_array_equal(greedy(twin), best)


@pytest.mark.slow
def test_the_example_loop_learns():
    job = warm_python(ROOT / "run_scripts/examples/custom_dqn_loop.py", "act.zip")
    assert job.returncode == 0, job.stderr
    assert evaluate.main(["act.zip", "--env", "CartPole-v0"])["mean_return"] > 150
