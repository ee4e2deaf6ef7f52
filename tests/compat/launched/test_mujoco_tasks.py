import copy
import importlib.util
from pathlib import Path

import gym
import gymnasium
import mujoco_py
import numpy as np
import pytest
from gym.envs.mujoco import AntEnv, HalfCheetahEnv, MujocoEnv

ASSETS = Path(gym.envs.mujoco.__file__).with_name("assets")
SLED = """
<mujoco>
  <compiler coordinate="global"/><option collision="predefined" timestep="0.01"/>
  <worldbody><body name="sled" pos="0 0 1">
    <joint name="rail" type="slide" axis="1 0 0"/><geom pos="0 0 2" size="0.1" mass="1"/>
  </body></worldbody>
  <actuator><motor joint="rail" ctrlrange="-1 1"/></actuator>
</mujoco>
"""


@pytest.fixture
def sled(tmp_path):
    (tmp_path / "sled.xml").write_text(SLED)
    return str(tmp_path / "sled.xml")


def test_a_task_of_2017_reads_columns_from_its_model(sled):
    class Sled(MujocoEnv):
        def _step(self, action):
            before = self.model.data.qpos[0, 0]
            self.do_simulation(action, self.frame_skip)
            return np.array(self.model.data.qvel.flat), self.model.data.qpos[0, 0] - before, False, {}

        def reset_model(self):
            self.set_state(self.init_qpos, self.init_qvel)
            return (self.model.body_mass * self.model.data.xipos).sum(axis=0)

    env = Sled(sled, 10)
    assert env.reset().tolist() == env.get_body_com("sled").tolist() == [0, 0, 2]
    speed, distance, _, _ = env.step([1])
    assert (*speed, distance) == pytest.approx((0.1, 0.0055)) and env.observation_space.shape == (1,)


def test_a_task_may_replace_its_simulation(sled):
    class Sled(MujocoEnv):
        def step(self, action):
            self.do_simulation(action, self.frame_skip)
            return self.sim.data.qvel.copy(), 0, False, {}

        def reset_model(self):
            self.sim = mujoco_py.MjSim(mujoco_py.load_model_from_xml(SLED.replace('mass="1"', 'mass="4"')))

    env = Sled("sled.xml", 10)
    assert env.step([1])[0] == pytest.approx(0.1) and env.get_body_com("sled")[2] == 1
    env.reset()
    assert env.step([1])[0] == pytest.approx(0.025) and env.data is env.sim.data
    with pytest.raises(OSError, match=r"assets/sledge\.xml"):
        Sled("sledge.xml", 10)


def test_a_stock_task_takes_an_old_xml_file(tmp_path):
    text = (ASSETS / "hopper.xml").read_text().replace('timestep="0.002"', 'timestep="0.005" apirate="100"')
    (tmp_path / "slow.xml").write_text(text)
    env = copy.deepcopy(gym.make("Hopper-v3", xml_file=str(tmp_path / "slow.xml")))
    assert env.dt == 0.02 and env.reset().shape == (11,) and isinstance(env.sim, mujoco_py.MjSim)
    assert env.model.data.qpos[1, 0] == env.sim.data.get_joint_qpos("rootz")


def test_subclasses_of_stock_tasks_get_the_spaces_of_what_they_observe():
    class Placed(HalfCheetahEnv):
        def _get_obs(self):
            return np.concatenate([super()._get_obs(), self.get_body_com("torso")])

    class OwnFile(AntEnv):
        def __init__(self):
            MujocoEnv.__init__(self, "ant.xml", 5)

    assert Placed().observation_space.shape == (20,)
    assert OwnFile().reset().shape == type("Same", (AntEnv,), {})().observation_space.shape == (111,)


@pytest.fixture
def robotics():
    if not importlib.util.find_spec("gymnasium_robotics"):
        pytest.skip("It needs the extra.")
    assert gym.envs.robotics.FetchEnv
    return gym.envs.robotics


def test_each_robots_id_is_recorded_as_todays_task_with_the_same_settings(robotics):
    specs = [spec for spec in gym.envs.registry.all() if str(spec.entry_point).startswith("gym.envs.robotics")]
    for spec in specs:
        todays = gymnasium.registry[spec._stock.todays_id]
        assert (spec.kwargs, spec.max_episode_steps) == (todays.kwargs, todays.max_episode_steps)
        assert todays.entry_point.endswith(f":Mujoco{gym.envs.registration.load(spec.entry_point).__name__}")
    assert len(specs) == 72


def test_the_arm_reaches_its_goal(robotics):
    env = copy.deepcopy(gym.make("FetchReach-v1"))
    env.seed(0)
    seen, done, steps = env.reset(), False, 0
    np.testing.assert_allclose(seen["achieved_goal"], [1.3418, 0.7491, 0.5347], atol=1e-4)
    while not done:
        seen, reward, done, info = env.step(np.append(10 * (seen["desired_goal"] - seen["achieved_goal"]), 0))
        steps += 1
    assert (steps, reward, info["is_success"]) == (50, 0, 1) and isinstance(env.unwrapped, gym.GoalEnv)


def test_the_hand_feels_its_block(robotics):
    env = gym.make("HandManipulateBlockTouchSensors-v0")
    env.seed(0)
    assert set(env.reset()["observation"][-92:]) == {0, 1} and isinstance(env.unwrapped, robotics.hand_env.HandEnv)


def test_users_robots(robotics, sled):
    class Sled(robotics.robot_env.RobotEnv):
        def _set_action(self, action):
            self.sim.data.ctrl[:] = action

        def _get_obs(self):
            return dict.fromkeys(["observation", "achieved_goal"], self.sim.data.qvel.copy()) | {
                "desired_goal": self.goal
            }

        def _sample_goal(self):
            return np.array([0.1])

        def _is_success(self, achieved_goal, desired_goal):
            return np.allclose(achieved_goal, desired_goal)

        def compute_reward(self, achieved_goal, goal, info):
            return float(info["is_success"])

    env = Sled(sled, {}, n_actions=1, n_substeps=10)
    assert env.reset()["observation"] == 0 and env.step(np.array([5.0]))[1:3] == (1, False)
    slides = {"robot0:slide0": 0.405, "robot0:slide1": 0.48}
    low = robotics.fetch_env.FetchEnv("fetch/reach.xml", 20, 0.1, True, False, True, 0, 0.1, 0.1, 0.05, slides, "dense")
    assert low.reset()["achieved_goal"][2] == pytest.approx(0.435, abs=0.01)
    assert len(robotics.utils.robot_get_obs(low.sim)[0]) == 15
    assert robotics.rotations.euler2quat(np.zeros(3)).tolist() == [1, 0, 0, 0]
