"""Against numbers recorded from Baselines' DQN and its prioritised replay, at the recordings' stated tolerances."""

import csv
import random

import gymnasium
import joblib
import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
from baselines_repro import deepq, run
from baselines_repro.common import models, tf_util
from tests.support import DATA, Recording, assert_all_close, make_space, mean_return, new_default_graph, variables
from tests.tasks import ReplayEnv

OUTPUTS = {"rtol": 1e-4, "atol": 1e-5}


def listing(session):
    found = session.graph.get_collection("variables")
    return [(variable.name, variable.shape.as_list(), variable.trainable) for variable in found]


def recorded_listing(recording):
    return [(variable["name"], variable["shape"], variable["trainable"]) for variable in recording.config["variables"]]


@pytest.mark.parametrize("case", ["deepq_double_dueling", "deepq_plain_layernorm"])
def test_five_updates(case):
    recording, session = Recording(f"baselines/updates/{case}"), new_default_graph()
    config = recording.config
    _, train, update_target, debug = deepq.build_train(
        lambda name: deepq.ObservationInput(make_space(config["observation_space"]), name),
        deepq.models.build_q_func(**config["build_q_func_kwargs"]),
        config["num_actions"],
        tf.train.AdamOptimizer(config["adam_learning_rate"]),
        **config["build_train_kwargs"],
    )
    assert listing(session) == recorded_listing(recording)
    tf_util.initialize()
    joblib.dump(variables(session, trainable=False) | recording.under("init/"), "initial")
    tf_util.load_variables("initial")
    for call in range(1, 6):
        batch = recording.under(f"call{call}/")
        q_values, errors = batch.pop("q_values"), batch.pop("td_error")
        np.testing.assert_allclose(debug["q_values"](batch["obs_t"]), q_values, **OUTPUTS)
        np.testing.assert_allclose(train(**batch), errors, **OUTPUTS)
        if call == config["update_target_after_call"]:
            update_target()
        if call in (1, 5):
            assert_all_close(variables(session), recording.under(f"after{call}/"), atol=1e-5)


@pytest.mark.parametrize("compile_updates", [False, True])
@pytest.mark.parametrize("case", ["deepq_one_action", "deepq_prioritized_one_action"])
def test_whole_run(case, compile_updates):
    recording, session = Recording(f"baselines/whole_run/{case}"), new_default_graph()
    env = ReplayEnv(recording.under("env/"), *recording.spaces)
    joblib.dump(recording.under("init/"), "initial")
    deepq.learn(env, load_path="initial", compile_updates=compile_updates, **recording.config["learn_kwargs"])
    assert env.cursor == recording["env_steps"]
    assert listing(session) == recorded_listing(recording)
    assert_all_close(variables(session), recording.under("final/"), atol=5e-5)


@pytest.mark.parametrize("case", ["deepq_mlp", "deepq_callable"])
def test_checkpoints(case):
    recording, session = Recording(f"baselines/checkpoints/{case}"), new_default_graph()
    kwargs, file = (
        recording.config["learn_kwargs"] | {"total_timesteps": 0},
        DATA / f"baselines/checkpoints/{case}.joblib",
    )
    if builder := recording.config["network_callable"]:
        kwargs["network"] = models.mlp(**builder["kwargs"])
    act = deepq.learn(gymnasium.make("CartPole-v0"), load_path=file, **kwargs)
    assert_all_close(variables(session, trainable=False), joblib.load(file), atol=0)
    act.save("converted")
    for each in (act, deepq.load_act("converted")):
        np.testing.assert_allclose(each._act.q_values(recording["obs"]), recording["q"], **OUTPUTS)
        np.testing.assert_array_equal(each(recording["obs"], stochastic=False), recording["action"])
    assert mean_return(baselines_repro.load("converted").predict, gymnasium.make("CartPole-v0"), 10) > 180


def prioritized_buffer(recording, **switches):
    buffer, priorities = (
        deepq.PrioritizedReplayBuffer(recording.config["size"], recording.config["alpha"], **switches),
        recording["priorities"],
    )
    for index in range(len(priorities)):
        buffer.add(index, 0, 0.0, index + 1, False)
    buffer.update_priorities(range(len(priorities)), priorities)
    buffer.add(len(priorities), 0, 0.0, 0, False)
    return buffer


def test_prioritized_replay():
    recording = Recording("baselines/components/prioritized_replay")
    buffer, config = prioritized_buffer(recording), recording.config
    random.seed(config["python_random_seed"])
    batches = [buffer.sample(config["batch_size"], config["beta"]) for _ in range(config["count_batches"])]
    observations, weights, slots = (np.array([batch[part] for batch in batches]) for part in (0, 5, 6))
    np.testing.assert_array_equal(slots[:5], recording["sample_idxes"])
    np.testing.assert_array_equal(observations, slots)
    np.testing.assert_allclose(weights[:5], recording["sample_weights"], atol=1e-6)
    np.testing.assert_allclose(weights, recording["weights"][slots], atol=1e-6)
    np.testing.assert_array_equal(np.bincount(slots.ravel(), minlength=len(buffer)), recording["counts"])


def test_the_switch_lets_the_last_slot_be_drawn():
    recording = Recording("baselines/components/prioritized_replay")
    slots = prioritized_buffer(recording, sample_last_slot=True).sample(20_000, 0.4)[-1]
    np.testing.assert_allclose(np.bincount(slots) / len(slots), recording["probabilities"], atol=2e-4)


def test_the_log_has_the_originals_keys_and_counts():
    settings = ["--num_timesteps=900", "--print_freq=10", "--learning_starts=800", "--log_path=log"]
    run.main(["--alg=deepq", "--env=CartPole-v0", "--seed=0", *settings])
    ours, theirs = (
        list(csv.DictReader(path.open()))
        for path in (DATA.cwd() / "log/progress.csv", DATA / "baselines/logs/deepq/progress.csv")
    )
    assert list(ours[0]) == list(theirs[0])
    assert [row["episodes"] for row in ours[:2]] == [row["episodes"] for row in theirs[:2]]
    lengths = np.genfromtxt("log/0.0.monitor.csv", delimiter=",", skip_header=2)[:9, 1]
    assert (int(ours[0]["steps"]), float(ours[0]["mean 100 episode reward"])) == (
        sum(lengths) - 1,
        round(lengths.mean(), 1),
    )
