"""The contributor's page is right that an algorithm takes one file and one line."""

import json
import re
from pathlib import Path

import pytest

from baselines_repro import evaluate, run
from baselines_repro.core import registry
from tests.support import ROOT


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    [line] = re.findall(r"```text\n(.*?)```", (ROOT / "docs/contributing.md").read_text(), re.DOTALL)
    [(name, algorithm)] = eval(f"{{{line}}}", vars(registry)).items()
    monkeypatch.setitem(registry.ALGORITHMS, name, algorithm)


def test_it_learns_and_its_file_is_evaluated(capsys):
    flags = "--alg awr --env CartPole-v1 --seed 0 --num_timesteps 16384 --log_path run --eval_interval 8192"
    run.main([*flags.split(), "--eval_episodes=1", "--temperature=0.5", "--value_network=copy"])
    assert Path("run/best_policy.zip").is_file()
    capsys.readouterr()
    evaluate.main(["run", "--json", "--stochastic"])
    assert json.loads(capsys.readouterr().out)["mean_return"] > 100  # Untrained, it lasts about 22 steps.
