"""Ranks that share a seed must not share their experience, or more of them would add nothing."""

import gymnasium
import numpy as np
import pytest

from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.common.vec_env import DummyVecEnv
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.agents.starting import begin_run


def made_with_a_seed():
    return make_vec_env("CartPole-v1", None, 2, seed=7, force_dummy=True)


def seeded_by_learn():
    venv = DummyVecEnv([lambda: gymnasium.make("CartPole-v1")] * 2)
    begin_run(venv, seed=7)
    return venv


@pytest.mark.parametrize("make", [made_with_a_seed, seeded_by_learn])
@pytest.mark.parametrize("rank", [0, 3])
def test_each_environment_of_each_rank_has_its_own_seed(make, rank, monkeypatch):
    monkeypatch.setenv("PMI_RANK", str(rank))
    expected = [gymnasium.make("CartPole-v1").reset(seed=7 + 10_000 * rank + index)[0] for index in range(2)]
    np.testing.assert_array_equal(make().reset(), expected)


def test_each_rank_explores_with_its_own_noise():
    np.random.seed(0)
    first, again, second = (noise_generator(rank).random() for rank in (0, 0, 1))
    assert first == again != second
