import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from baselines_repro.core.envs import catalogue
from baselines_repro.moac import block_slide_regions
from tests.moac.support import TASK, pushed


def episode(force):
    env = gymnasium.make(TASK)
    env.reset()
    return [env.step(np.float32(force)) for _ in range(150)]


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_mujoco_task_that_gymnasium_accepts():
    check_env(gymnasium.make(TASK).unwrapped, skip_render_check=True)
    assert catalogue.family_of(catalogue.find_spec(TASK)) == "mujoco"


def test_standing_still():
    observations, rewards, terminated, truncated, infos = zip(*episode([0, 0]), strict=True)
    assert observations[-1].tolist() == [0.5, 0.6, 0, 0]
    assert sum(rewards) == pytest.approx(-150 * 15 * np.hypot(0.35, 0.45))
    assert not any(terminated) and truncated.index(True) == 149
    assert not any(info["is_success"] or info["contact_force"].any() for info in infos)


def test_a_force_accelerates_half_a_kilogram_and_costs_its_square():
    observation, reward, *_ = episode([2, -4])[0]
    np.testing.assert_allclose(observation[2:], np.array([2, -4]) / 0.5 * 0.025, rtol=0.01)
    assert reward == pytest.approx(-15 * np.linalg.norm(observation[:2] - 0.15) - 0.02 * 20)


@pytest.mark.parametrize(("force", "region"), [([-3, -4], 2), ([-15, -15], 2), ([-3, 0], 2), ([0, -4], 1)])
def test_the_walls_push_back(force, region):
    observation, *_, info = episode(force)[-1]
    np.testing.assert_allclose(info["contact_force"], np.negative(force), atol=1e-3)
    np.testing.assert_allclose(observation[:2], np.where(force, 0.15, [0.5, 0.6]), atol=1e-3)
    assert info["is_success"] == all(force) and block_slide_regions(observation) == region


def test_the_force_is_that_of_mujocos_contacts():
    rollouts, contacts = pushed(0)
    assert set(contacts) == {0, 1, 2, 3}
    np.testing.assert_array_equal((rollouts.forces_felt() > 0) @ [1, 2], contacts)
