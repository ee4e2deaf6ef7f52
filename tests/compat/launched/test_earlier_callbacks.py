"""A project that asks for Stable Baselines before 2.10 has its function called as that release called it."""

from pathlib import Path

import pytest
from stable_baselines import A2C, PPO1

from baselines_repro.legacy.stable.release import asking_for_earlier
from baselines_repro.stable_api.common.hooks import EarlierCallback


@pytest.mark.parametrize(
    ("text", "is_earlier"),
    [
        ("stable-baselines[mpi]==2.9.0", True),
        ("'stable_baselines>=2.8.0,<2.10',", True),
        ("- stable-baselines=2.5", True),
        ("stable-baselines==2.10.0", False),
        ("stable-baselines>=2.8.0", False),
        ("stable-baselines~=2.8", False),
        ("stable-baselines<=2.10", False),
        ("stable-baselines3==2.1.0", False),
        ("stable-baselines==2.9.0, or stable-baselines==2.10.1", False),
    ],
)
def test_the_release_is_read_from_the_projects_requirements(text, is_earlier):
    Path("requirements.txt").write_text(text)
    Path("scripts").mkdir()
    assert bool(asking_for_earlier(Path("scripts").resolve())) == is_earlier


@pytest.mark.parametrize(
    ("algorithm", "settings", "expected"),
    [(A2C, {"n_steps": 8}, [8, 16]), (PPO1, {"timesteps_per_actorbatch": 8, "optim_batchsize": 8}, [0, 8, 16])],
)
def test_a_function_is_called_once_for_each_update_until_it_says_stop(algorithm, settings, expected, monkeypatch):
    monkeypatch.setattr(EarlierCallback, "asked_for_by", Path("requirements.txt"))
    steps = []

    def callback(names, _):
        steps.append(names["self"].num_timesteps)
        return steps[-1] < 16

    algorithm("MlpPolicy", "CartPole-v1", **settings).learn(80, callback)
    assert steps == expected
