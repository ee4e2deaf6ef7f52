"""The contributor's page is right about adding a loss to PPO, and about adding an algorithm."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from baselines_repro import PPO2, evaluate, logger, run
from baselines_repro.core import registry
from tests.docs.pages import blocks_in
from tests.support import ROOT

PAGE = ROOT / "docs/contributing.md"


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    [line] = re.findall(r"```text\n(.*?)```", PAGE.read_text(), re.DOTALL)
    [(name, algorithm)] = eval(f"{{{line}}}", vars(registry)).items()
    monkeypatch.setitem(registry.ALGORITHMS, name, algorithm)


def test_it_learns_and_its_file_is_evaluated(capsys):
    flags = "--alg awr --env CartPole-v1 --seed 0 --num_timesteps 16384 --log_path run --eval_interval 8192"
    run.main([*flags.split(), "--eval_episodes=1", "--temperature=0.5", "--value_network=copy"])
    assert Path("run/best_policy.zip").is_file()
    capsys.readouterr()
    evaluate.main(["run", "--json", "--stochastic"])
    assert json.loads(capsys.readouterr().out)["mean_return"] > 100  # Untrained, it lasts about 22 steps.


def test_the_auxiliary_loss_is_logged_and_trains_its_layer_in_both_interfaces():
    logger.configure("log", ["csv"])
    exec(blocks_in("python", PAGE)[0], names := {})
    assert "loss/return_error" in Path("log/progress.csv").read_text()

    class WithReturnHead(PPO2):
        auxiliary_losses = names["WithReturnHead"].auxiliary_losses

    model = WithReturnHead("MlpPolicy", "CartPole-v1", n_steps=32, seed=0)
    before = model.get_parameters()
    [name] = [name for name in before if "return_head/w" in name]
    assert not np.array_equal(before[name], model.learn(32).get_parameters()[name])
