from pathlib import Path

import numpy as np
import pytest

from baselines_repro import UsageError, run
from gail import save_demonstrations
from tests.support import new_default_graph

TASKS = {"ddpg": "Pendulum-v1", "her": "BitFlippingContinuous-v0"}


def train(alg, *flags):
    new_default_graph()
    return run.main([f"--alg={alg}", f"--env={TASKS.get(alg, 'CartPole-v1')}", *flags])


@pytest.mark.parametrize("alg", ["a2c", "ppo1", "ddpg", "acer", "trpo_mpi", "gail", "her"])
def test_less_than_one_update_is_refused_and_leaves_no_folder(alg):
    save_demonstrations("expert.npz", [np.zeros((40, 4))], [np.arange(40) % 2])
    flags = ["--num_timesteps=2", "--save_path=models/new/policy.zip", *["--expert_path=expert.npz"] * (alg == "gail")]
    with pytest.raises(UsageError, match=r"less than one update, which takes \d+ steps"):
        train(alg, *flags)
    assert not Path("runs").exists() and not Path("models").exists()


@pytest.mark.parametrize(("alg", "message"), [("deepq", "stays untrained"), ("reinforce", "nothing was learnt")])
def test_a_run_that_ends_before_it_learns_says_so(alg, message):
    train(alg, "--num_timesteps=2", "--log_path=log")
    assert message in Path("log/log.txt").read_text()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--lr=inf", "--lr cannot be infinite"),
        ("--lr=lin_-1", "start of --lr's schedule"),
        ("--lr=lin_nan", "start of --lr's schedule"),
        ("--num_layers=1e6", "no larger than 1000"),
        ("--hiddens=[64, 1000000]", "no larger than 16384"),
        ("--dueling=no", "True or False"),
        ("--num_timesteps=nan", "whole number"),
        ("--reward_scale=inf", "must be a number"),
    ],
)
def test_a_value_that_nothing_can_mean(flag, message):
    with pytest.raises(UsageError, match=message):
        train("deepq", flag, "--log_path=a/b/c")
    assert not Path("a").exists()
