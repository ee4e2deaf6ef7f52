"""Every algorithm trains, saves, acts and resumes on observations that have parts."""

import functools
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro import UsageError, evaluate, run
from baselines_repro.core.checkpoints.archive import read_archive
from baselines_repro.core.nests import map_nest
from gail import save_demonstrations
from run_scripts.soak import result_of
from tests.commands.test_resume import Killed, train  # noqa: F401
from tests.observations.tasks import Sensors
from tests.support import batch_of, new_default_graph
from tests.test_reproduction import ALGORITHMS, learn_with

CONTINUOUS = ("sac", "td3", "ddpg", "bdq")
TASK = "tests.observations.tasks:Sensors-v0"
REPLAY = {"learning_starts": 10, "batch_size": 8}
CLASSES = {
    "PPO2": {"n_steps": 16, "nminibatches": 1},
    "A2C": {},
    "ACKTR": {"n_steps": 8},
    "ACER": {"n_steps": 4, "replay_start": 8, "replay_ratio": 1},
    "TRPO": {"timesteps_per_batch": 16},
    "PPO1": {"timesteps_per_actorbatch": 16, "optim_batchsize": 8},
    "DQN": REPLAY,
    "SAC": REPLAY,
    "TD3": {**REPLAY, "train_freq": 8, "gradient_steps": 4},
    "DDPG": {"nb_rollout_steps": 16, "nb_train_steps": 3, "batch_size": 8},
}


def task_for(alg):
    return functools.partial(Sensors, continuous=alg.lower() in CONTINUOUS)


def assert_every_encoder_has_learnt(before, after):
    first_layers = [name for name in before if "/c1/w:0" in name and "target" not in name]
    assert len(first_layers) >= 2
    assert [name for name in first_layers if np.array_equal(before[name], after[name])] == []


@pytest.mark.parametrize(
    ("alg", "network"),
    [
        *(("ppo2", "cnn_lstm"), ("a2c", "lstm"), ("acktr", "lstm"), ("acer", "mlp"), ("acer", "cnn_lstm")),
        *(("reinforce", "mlp"), ("trpo_mpi", "cnn"), ("ppo1", "mlp"), ("ppo1", "cnn")),
        *(("deepq", "cnn"), ("sac", "cnn"), ("td3", "mlp"), ("bdq", "mlp")),
    ],
)
def test_the_functions_train_every_encoder(alg, network):
    for steps in (0, 48):
        new_default_graph()
        env = batch_of(task_for(alg), ALGORITHMS[alg].envs)
        small = {"nlstm": 8} if "lstm" in network else {}
        learn_with(alg, env=env, network=network, total_timesteps=steps, **small).save(f"{steps}.zip")
    assert_every_encoder_has_learnt(*(read_archive(f"{steps}.zip")["variables"] for steps in (0, 48)))
    policy, batch = baselines_repro.load("48.zip"), batch_of(task_for(alg), 3).reset()
    alone = policy.predict(map_nest(lambda part: part[1], batch))[0]
    np.testing.assert_allclose(policy.predict(batch)[0][1], alone, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        *((name, "MultiInputPolicy") for name in CLASSES),
        *(("DQN", "CnnPolicy"), ("PPO2", "MultiInputLstmPolicy"), ("A2C", "CnnLnLstmPolicy")),
    ],
)
def test_the_classes_train_save_and_load(name, policy):
    kind, own = (
        getattr(baselines_repro, name),
        {"encoders": {"body": "mlp"}} | ({"n_lstm": 8} if "Lstm" in policy else {}),
    )
    model = kind(policy, task_for(name)(), seed=0, policy_kwargs=own, **CLASSES[name])
    before = model.get_parameters()
    model.learn(32).save("model.zip")
    assert_every_encoder_has_learnt(before, model.get_parameters())
    batch = batch_of(task_for(name), 4).reset()
    actions = model.predict(batch, deterministic=True)[0]
    for loaded in (kind.load("model.zip"), baselines_repro.load("model.zip")):
        np.testing.assert_allclose(loaded.predict(batch, deterministic=True)[0], actions, atol=1e-5)
        alone = loaded.predict(map_nest(lambda part: part[2], batch), deterministic=True)[0]
        np.testing.assert_allclose(alone, actions[2], atol=1e-5)
        assert np.shape(alone) == model.action_space.shape
    if name in ("DQN", "SAC"):
        assert model.replay_buffer.sample(1)[0]["front camera"].dtype == np.uint8


@pytest.mark.parametrize("name", ["DQN", "PPO2", "SAC"])
def test_an_encoder_of_the_users_is_saved_for_acting(name):
    kind, own = getattr(baselines_repro, name), {"encoders": {"front camera": lambda x: tf.reduce_max(x, [1, 2])}}
    model, batch = kind("MlpPolicy", task_for(name)(), policy_kwargs=own), batch_of(task_for(name), 8).reset()
    model.save("model.zip")
    for loaded in (kind.load("model.zip"), kind.load("model.zip", policy_kwargs=own)):
        found, expected = (each.predict(batch, deterministic=True)[0] for each in (loaded, model))
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("alg", ["acer", "ppo2", "deepq", "sac"])
def test_a_tuple_of_numbers(alg):
    space = spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2)])
    learn_with(alg, env=batch_of(lambda: task_for(alg)(space)), total_timesteps=32).save("model.zip")
    policy = baselines_repro.load("model.zip")
    assert policy.action_space.contains(policy.predict((2, 1))[0])


@pytest.mark.parametrize("alg", ["deepq", "ppo2", "sac"])
def test_a_run_with_stacked_frames_resumes_and_is_evaluated(train, alg, capsys):  # noqa: F811
    flags = [f"--alg={alg}", f"--env={TASK}", f"--env_kwargs={ {'continuous': alg in CONTINUOUS} }", "--seed=0"]
    flags += [f"--{name}={value}" for name, value in ALGORITHMS[alg].settings.items()]
    flags += ["--num_timesteps=64", "--frame_stack={'front camera': 2, 'extras': 3}", "--encoders={'body': 'mlp'}"]
    train(*flags, folder="unbroken")
    with pytest.raises(Killed):
        train(*flags, "--resume", SIGUSR1=0.45, SIGKILL=0.9)
    train(*flags, "--resume")
    assert "Resuming after" in Path("log/log.txt").read_text()
    assert result_of(Path("log")) == result_of(Path("unbroken"))
    assert baselines_repro.load("log/policy.zip").observation_space["front camera"].shape == (6, 6, 8)
    capsys.readouterr()
    evaluate.main(["log/policy.zip", f"--env={TASK}", "--episodes=2"])
    assert "over 2 deterministic episodes" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--alg=ddpg --env=BeaconContinuous-v0", "needs Box observations"),
        ("--alg=gail --env=Beacon-v0 --expert_path=expert.npz", "GAIL takes one array"),
        ("--alg=her --env=BitFlippingContinuous-v0 --frame_stack=2", "cannot relabel stacked frames"),
        ("--env=Beacon-v0 --frame_stack=image:2", "whole number"),
    ],
)
def test_what_cannot_take_parts_refuses_them(flags, message):
    save_demonstrations("expert.npz", [np.zeros((40, 2))], [np.arange(40) % 2])
    with pytest.raises(UsageError, match=message):
        run.main([*flags.split(), "--log_path=log"])
