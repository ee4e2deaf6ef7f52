"""Baselines' her.learn."""

import json
import os
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
from baselines_repro import UsageError, evaluate, run
from baselines_repro.common.vec_env import SubprocVecEnv, VecNormalize
from baselines_repro.core.checkpoints.archive import read_archive
from baselines_repro.core.envs import catalogue
from baselines_repro.core.training.attaching import attached
from baselines_repro.her.her import learn
from tests.her.tasks import Line, limited_line
from tests.support import (
    DATA,
    Rows,
    assert_all_close,
    assert_all_equal,
    batch_of,
    new_default_graph,
    variables,
    warm_python,
)
from tests.test_reproduction import Interrupt, Record, Resume

SMALL = {"layers": 1, "hidden": 8, "n_cycles": 2, "n_batches": 2, "batch_size": 8, "n_test_rollouts": 2, "seed": 0}


def bits():
    return catalogue.make("BitFlippingContinuous-v0", {"n_bits": 3})


def test_run_logs_and_saves_what_evaluate_opens():
    flags = [f"--{name}={value}" for name, value in SMALL.items()]
    task = ["--alg=her", "--env=BitFlippingContinuous-v0", "--num_env=2", "--num_timesteps=130", "--log_path=out"]
    run.main([*task, *flags, "--policy_save_interval=2"])
    assert json.loads(Path("out/result.json").read_text())["total_timesteps"] == 120
    log = np.genfromtxt("out/progress.csv", delimiter=",", names=True, deletechars="")
    assert log["epoch"].tolist() == [0, 1, 2] and log["test/episode"].tolist() == [4, 8, 12]
    assert {"test/success_rate", "test/mean_Q", "train/success_rate", "stats_g/std"} < set(log.dtype.names)
    assert sorted(path.stem[7:] for path in Path("out").glob("*.pkl")) == ["0", "2", "best", "latest"]
    monitored = sum(len(path.read_text().splitlines()) - 2 for path in Path("out").glob("*monitor.csv"))
    assert monitored == log["train/episode"][-1]
    assert evaluate.main(["out", "--episodes=2"])["success_rate"] == 0


def test_models_save_load_and_leave_each_other_and_the_environment_alone():
    session, env = new_default_graph(), SubprocVecEnv([limited_line])
    first = learn(env=env, total_timesteps=20, relative_goals=True, max_u=0.5, **SMALL)
    first.save("first")
    weights, observation = variables(session, trainable=False), env.reset()
    assert weights["ddpg/main/Q/_0/kernel:0"].shape == (4, 8) and weights["ddpg/o_stats/count:0"] == 21
    learn(env=env, total_timesteps=0, load_path="first", **SMALL).save("second")
    assert_all_equal(*(read_archive(name)["variables"] for name in ("second", "first")))
    learn(env=env, total_timesteps=5, **SMALL)
    assert_all_close(variables(session, trainable=False), weights, atol=0)

    new_default_graph()
    other = learn(env=env, total_timesteps=0, **SMALL | {"seed": 1})
    actions = first.step(observation)[0]
    assert actions[0] in env.action_space and other.step(observation)[0] != actions
    np.testing.assert_allclose(baselines_repro.load("first").predict(observation)[0], actions, atol=1e-6)
    with pytest.raises(UsageError, match="another network"):
        learn(env=env, total_timesteps=0, load_path="first", **SMALL | {"layers": 0})
    env.close()
    assert [process.exitcode for process in env.ps] == [0]


def test_targets_and_statistics():
    session = new_default_graph()
    model = learn(env=batch_of(limited_line), total_timesteps=0, **SMALL)
    learner, weights = model._learner, model._learner.weights
    rows = {"observation": [[2, 300], [4, 300]], "achieved_goal": [[0], [0]], "desired_goal": [[0], [0]]}
    learner.count(rows)
    expected = {"o_stats/mean": [2, 400 / 3], "o_stats/std": [(8 / 3) ** 0.5, 94.2809], "g_stats/std": [0.01]}
    assert_all_close(weights.get(), {f"ddpg/{name}:0": value for name, value in expected.items()}, 1e-3)

    weights.set({"ddpg/target/Q/_1/kernel:0": np.zeros((8, 1)), "ddpg/target/Q/_1/bias:0": [-2]})
    feed = learner.losses.feed((dict.fromkeys(rows), [[0]] * 3, [-1, -4, 2], dict.fromkeys(rows), [0] * 3))
    feed |= {learner.losses.after[key]: [*part, part[0]] for key, part in rows.items()}
    targets = session.run(learner.losses.targets, {key: value for key, value in feed.items() if value is not None})
    np.testing.assert_allclose(targets.ravel(), [-1 - 0.8 * 2, -5, 0], atol=1e-6)  # The time limit is 5.
    learner.losses.move_targets(session)
    assert weights.get()["ddpg/target/Q/_1/bias:0"] == pytest.approx(-2 * 0.95)


@pytest.mark.parametrize("tests_apart", [False, True])
def test_resume(tests_apart):
    def train(seed, *hooks):
        session, record, rows = new_default_graph(), Record(), Rows()
        settings = SMALL | {"seed": seed, "buffer_size": 20, "eval_env": bits() if tests_apart else None}
        with attached(record, *hooks):
            learn(env=batch_of(bits, 2, seed), total_timesteps=60, **settings)
        return variables(session, trainable=False), record.history, rows.rows

    unbroken, first, second = train(0), train(0, Interrupt()), train(99, Resume())
    assert_all_equal(second[0], unbroken[0])
    assert (first[1] + second[1], first[2] + second[2]) == unbroken[1:]


class Trap:
    def __reduce__(self):
        return os.mkdir, ("trapped",)


@pytest.mark.parametrize(("q_filter", "clones"), [(0, True), (1, False)])
def test_demonstrations_are_cloned_unless_the_critic_does_not_prefer_them(q_filter, clones):
    env = Line()
    episodes = [[env.reset(seed=seed)[0], *(env.step([0.7])[0] for _ in range(5))] for seed in range(3)]
    episodes[0][0] = OrderedDict(episodes[0][0])
    infos = [[{"cost": np.float32(1), "trap": Trap()}] * 5] * 3
    np.savez_compressed("demos.npz", obs=episodes, acs=np.full((3, 5, 1), 0.7), info=infos)
    settings = SMALL | {"bc_loss": 1, "q_filter": q_filter, "demo_batch_size": 4, "num_demo": 3, "n_batches": 40}
    settings |= {"env": batch_of(limited_line), "demo_file": "demos.npz", "pi_lr": 0.02, "Q_lr": 0}
    Rows()
    with tf.Graph().as_default():
        start = learn(total_timesteps=0, **settings)
        start._learner.weights.set({"ddpg/main/Q/_1/kernel:0": np.zeros((8, 1))})  # It prefers nothing.
        start.save("start")
        model = learn(total_timesteps=10, load_path="start", **settings)
    actions = [model.step(episode[2])[0].item() for episode in episodes]
    np.testing.assert_allclose(actions, 0.7 if clones else 0, atol=0.1)
    assert not Path("trapped").exists()
    with pytest.raises(UsageError, match="has 3 episodes"):
        learn(total_timesteps=10, **settings | {"num_demo": 4})
    with pytest.raises(UsageError, match="not of this task"):
        learn(total_timesteps=10, **settings | {"env": batch_of(bits)})


def test_refusals():
    for settings, message in [
        ({"env": batch_of("Pendulum-v1")}, "Pendulum-v1 is not one.*sac, td3, ddpg"),
        ({"env": batch_of("BitFlipping-v0")}, r"HER\(policy, env, DQN\)"),
        ({"env": Line()}, "time limit"),
        ({"env": VecNormalize(batch_of(bits), ob=False)}, "VecNormalize"),
        ({"eval_env": limited_line()}, "eval_env"),
        ({"override_params": {"n_cycle": 3}}, "n_cycles"),
        ({"override_params": {"polyak": 2}, "polyak": 0.5}, "polyak"),
        ({"replay_strategy": "futur"}, "future"),
        ({"network": "cnn"}, "one network"),
        ({"demo_file": "demos.npz"}, "bc_loss=1"),
        ({"bc_loss": 1}, "demo_file"),
    ]:
        with pytest.raises(UsageError, match=message):
            learn(**{"env": bits(), "total_timesteps": 10, **settings})


def test_a_file_of_format_1():
    path = DATA / "formats" / "1" / "her.zip"
    observation = {"observation": [0, 1, 0], "achieved_goal": [0, 1, 0], "desired_goal": [1, 1, 1]}
    action = [0.237785, 0.005440, -0.316347]
    np.testing.assert_allclose(baselines_repro.load(path).predict(observation)[0], action, atol=1e-5)
    assert evaluate.main([str(path), "--episodes=2"])["env"] == "BitFlippingContinuous-v0"
    model = learn(env=bits(), total_timesteps=0, load_path=path, **SMALL)
    np.testing.assert_allclose(model.step(observation)[0][0], action, atol=1e-5)


ON_EACH_RANK = """
from baselines_repro.core.launch import launched_rank
from tests.her.test_learn import SMALL, learn, limited_line
learn(env=limited_line(), total_timesteps=20, **SMALL).save(f"rank{launched_rank()}")
"""


def test_ranks_share_their_weights_and_statistics():
    finished = warm_python("-c", ON_EACH_RANK, ranks=2)
    assert finished.returncode == 0, finished.stderr
    first, second = (read_archive(f"rank{rank}")["variables"] for rank in range(2))
    assert_all_equal(first, second)
    learn(env=limited_line(), total_timesteps=20, **SMALL).save("alone")
    alone = read_archive("alone")["variables"]
    assert first["ddpg/o_stats/count:0"] == alone["ddpg/o_stats/count:0"] == 21
    assert first["ddpg/o_stats/mean:0"][0] != alone["ddpg/o_stats/mean:0"][0]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_it_learns_to_flip_bits(seed):
    settings = ["--layers=2", "--hidden=64", "--num_env=4", "--num_timesteps=2e4", f"--seed={seed}"]
    run.main(["--alg=her", "--env=BitFlippingContinuous-v0", "--log_path=out", *settings])
    assert evaluate.main(["out", "--episodes=100"])["success_rate"] > 0.9
