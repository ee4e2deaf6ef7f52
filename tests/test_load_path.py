"""A policy that `load_path` starts from is the one that was saved."""

import json
from pathlib import Path

import numpy as np
import pytest

import baselines_repro
from baselines_repro import Agent, UsageError, logger, run
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.core.envs import catalogue
from tests.support import batch_of, new_default_graph

PENDULUM, CARTPOLE = "Pendulum-v1", "CartPole-v1"
RELU = {"activation": "relu", "num_hidden": 8}
NETWORKS = [
    ("ppo2", PENDULUM, RELU | {"value_network": "copy", "normalize_observations": True}),
    ("a2c", CARTPOLE, {"network": "lstm", "nlstm": 4}),
    ("acktr", PENDULUM, RELU),
    ("acer", CARTPOLE, RELU),
    ("reinforce", PENDULUM, RELU | {"distribution": "beta"}),
    ("trpo_mpi", PENDULUM, RELU),
    ("ppo1", PENDULUM, {"hid_size": [8, 4]}),
    ("gail", PENDULUM, {"hid_size": 8, "generator": "bc"}),
    ("deepq", CARTPOLE, {"activation": "elu", "hiddens": [4], "dueling": False}),
    ("ddpg", PENDULUM, RELU | {"normalize_observations": False}),
    ("sac", PENDULUM, {"act_fun": "tanh", "layers": [4]}),
    ("td3", PENDULUM, {"act_fun": "tanh", "layers": [4]}),
    ("bdq", PENDULUM, {"num_actions_pad": 5, "hiddens_common": [8]}),
    ("her", "BitFlippingContinuous-v0", {"relative_goals": True, "hidden": 8}),
]


def built(alg="ppo2", env=PENDULUM, **settings):
    new_default_graph()
    venv = batch_of(lambda: catalogue.make(env)) if isinstance(env, str) else env
    return run.get_learn_function(alg)(env=venv, total_timesteps=0, **settings)


def assert_same_policy(first, second):
    first, second = (baselines_repro.load(path, seed=0) for path in (first, second))
    first.observation_space.seed(0)
    for seen in (first.observation_space.sample() for _ in range(20)):
        np.testing.assert_array_equal(second.predict(seen)[0], first.predict(seen)[0])


def without_record(path):
    write_archive(path, {name: value for name, value in read_archive(path).items() if name != "network"})


def start(folder, *flags):
    new_default_graph()
    run.main([f"--env={PENDULUM}", "--num_timesteps=0", "--nsteps=32", f"--log_path={folder}", *flags])
    return json.loads(Path(folder, "config.json").read_text())


@pytest.mark.parametrize(("alg", "env", "settings"), NETWORKS)
def test_the_network_comes_from_the_file(alg, env, settings):
    built(alg, env, **{"network": "mlp", **settings}).save("first")
    built(alg, env, load_path="first").save("second")
    assert_same_policy("first", "second")


@pytest.mark.parametrize(("alg", "env", "activation"), [("ppo2", PENDULUM, "relu"), ("deepq", CARTPOLE, "leaky_relu")])
def test_a_file_without_a_record_still_shows_its_mlp(alg, env, activation):
    built(alg, env, network="mlp", activation=activation, num_hidden=8, num_layers=3, layer_norm=alg == "deepq").save(
        "first"
    )
    without_record("first")
    built(alg, env, network="mlp", load_path="first").save("second")
    assert read_archive("second")["network"]["settings"]["activation"] == activation
    assert_same_policy("first", "second")


def test_another_activation_is_refused():
    built(network="mlp", activation="relu").save("first")
    with pytest.raises(UsageError, match=r"activation='relu'.*Leave that setting out"):
        built(network="mlp", activation="tanh", load_path="first")
    without_record("first")
    with pytest.raises(UsageError, match="does not act as the saved policy"):
        built(network="mlp").load("first")


def test_an_agent_refuses_another_activation():
    env = batch_of(CARTPOLE)
    Agent(env.observation_space, env.action_space, activation="relu").save("first")
    with pytest.raises(UsageError, match="activation"):
        Agent(env.observation_space, env.action_space, activation="tanh", load_path="first")


def test_the_normaliser_must_be_the_files():
    built(env=VecNormalize(batch_of(PENDULUM), clipob=2.0, gamma=0.5), network="mlp").save("normalised")
    built(env=(env := VecNormalize(batch_of(PENDULUM))), load_path="normalised")
    assert (env.clipob, env.gamma) == (2.0, 0.5)
    with pytest.raises(UsageError, match=r"clipob=2\.0"):
        built(env=VecNormalize(batch_of(PENDULUM), clipob=3.0), load_path="normalised")
    with pytest.raises(UsageError, match="Wrap it in VecNormalize"):
        built(load_path="normalised")
    built(network="mlp").save("bare")
    with pytest.raises(UsageError, match="were not normalised"):
        built(env=env, load_path="bare")


def test_weights_without_statistics_get_a_warning():
    built(network="mlp").save("first")
    write_archive("weights", {"variables": read_archive("first")["variables"]})
    logger.configure(".", ["log"])
    built(env=VecNormalize(batch_of(PENDULUM)), network="mlp", load_path="weights")
    assert "holds no statistics" in Path("log.txt").read_text()


def test_run_takes_the_files_settings_and_resumes_without_it():
    flags = ["--activation=relu", "--normalize_clip_obs=1", "--frame_stack=2", "--env_kwargs={'g': 5.0}"]
    first = start("first", *flags, "--num_timesteps=64")
    second = start("second", "--load_path=first/policy.zip")
    assert second["settings"]["activation"] == "relu"
    for name in ("normalize", "normalize_clip_obs", "frame_stack", "env_kwargs"):
        assert second[name] == first[name]
    assert_same_policy("first/policy.zip", "second/policy.zip")
    with pytest.raises(UsageError, match="--normalize_clip_obs 1"):
        start("third", "--load_path=first/policy.zip", "--normalize_clip_obs=10")
    with pytest.raises(UsageError, match="--normalize flags out"):
        start("third", "--load_path=first/policy.zip", "--normalize=False")
    Path("first/policy.zip").unlink()
    assert start("second", "--load_path=first/policy.zip", "--resume") == second


def test_run_leaves_out_a_normaliser_that_the_file_never_had():
    start("first", "--env=InvertedPendulum-v4", "--normalize=False")
    assert start("second", "--env=InvertedPendulum-v4", "--load_path=first/policy.zip")["normalize"] is False
