"""Evaluation of training that is in another thread, or that takes no steps in the task."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from baselines_repro import PPO2, Evaluation, run
from baselines_repro.core.checkpoints.archive import read_archive
from gail import save_demonstrations
from gail.expert import ExpertDataset
from tests.support import DATA, assert_all_equal, new_default_graph, python


def scored(interval):
    return Evaluation("CartPole-v1", interval, episodes=1, folder=f"every{interval}")


def steps_of(evaluation):
    return [score.steps for score in evaluation.scores]


def demonstrate():
    save_demonstrations("expert.npz", list(np.random.default_rng(0).random((2, 40, 4))), [np.arange(40) % 2] * 2)


def test_a_thread_is_scored_by_its_own_evaluation_or_else_by_the_one_around_it():
    model = PPO2("MlpPolicy", "CartPole-v1", n_steps=16)

    def with_its_own():
        with scored(32) as own:
            model.learn(32)
        return own

    with ThreadPoolExecutor(1) as thread:
        with scored(16) as around:
            thread.submit(model.learn, 32).result()
            assert steps_of(thread.submit(with_its_own).result()) == [32]
        thread.submit(model.learn, 16).result()
    assert steps_of(around) == [16, 32]


def test_cloning_is_scored_and_learns_the_same():
    demonstrate()
    flags = [
        "--alg=gail",
        "--env=CartPole-v1",
        "--generator=bc",
        "--expert_path=expert.npz",
        "--bc_iters=50",
        "--seed=0",
    ]
    run.main([*flags, "--log_path=plain"])
    new_default_graph()
    run.main([*flags, "--log_path=scored", "--eval_interval=20", "--eval_episodes=1"])
    assert np.loadtxt("scored/evaluation.csv", delimiter=",", skiprows=1, usecols=0).tolist() == [20, 40, 50]
    assert_all_equal(*(read_archive(f"{name}/policy.zip")["variables"] for name in ("scored", "plain")))


def test_pretrain_is_scored():
    demonstrate()
    with scored(1000) as evaluation:
        PPO2("MlpPolicy", "CartPole-v1").pretrain(ExpertDataset("expert.npz", batch_size=64), n_epochs=3)
    assert steps_of(evaluation) == [3]


def test_loading_and_acting_print_nothing():
    script = """
import os, sys, baselines_repro
for path in sys.argv[1:]:
    policy = baselines_repro.load(path)
    policy.predict(policy.observation_space.sample())
baselines_repro.SAC.load(sys.argv[1]).predict([0, 0, 0])
assert "TF_CPP_MIN_LOG_LEVEL" not in os.environ
"""
    ended = python("-c", script, DATA / "formats/1/sac.zip", DATA / "stable_baselines/models/td3.zip")
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")
