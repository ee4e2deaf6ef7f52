"""Stable Baselines' small utilities, under their old paths. The numbers are those that release 2.10.2 gives."""

import subprocess
import sys
from pathlib import Path

import gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
import tensorflow as tf
from stable_baselines import logger, results_plotter
from stable_baselines.a2c.a2c import A2CRunner
from stable_baselines.bench import Monitor, load_results
from stable_baselines.common import make_vec_env, math_util, save_util, schedules, tf_layers, tf_util
from stable_baselines.common.runners import traj_segment_generator
from stable_baselines.common.vec_env import DummyVecEnv, VecNormalize
from stable_baselines.ppo2.ppo2 import Runner
from stable_baselines.sac import policies as sac
from stable_baselines.trpo_mpi.utils import add_vtarg_and_adv

from baselines_repro import UsageError

# It has no guard, like the first examples in the documentation.
WITHOUT_TENSORFLOW = """
import sys
import gym
import stable_baselines
from stable_baselines import bench, logger, results_plotter
from stable_baselines.common import set_global_seeds
from stable_baselines.common.atari_wrappers import make_atari
from stable_baselines.common.callbacks import BaseCallback
from stable_baselines.common.schedules import LinearSchedule
from stable_baselines.common.vec_env import SubprocVecEnv, VecNormalize
from stable_baselines.results_plotter import load_results, ts2xy

logger.configure(folder="logs", format_strs=[])
env = VecNormalize(SubprocVecEnv([lambda: bench.Monitor(gym.make("CartPole-v1"), None)] * 2))
print(stable_baselines.__version__, env.reset().shape, {"tensorflow", "mpi4py"} & set(sys.modules))
"""


class Counting(gym.Env):
    observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.Box(-1, 1, (1,))

    def reset(self):
        self.t = 0
        return np.zeros(1)

    def step(self, action):
        self.t += 1
        return np.ones(1) * self.t, float(action[0]) + self.t, self.t == 3, {}


class Fixed:
    initial_state = None

    def step(self, obs, state=None, mask=None):
        return obs - 0.5, self.value(obs), None, obs[:, 0]

    def value(self, obs, state=None, mask=None):
        return obs[:, 0] * 0.3 + 1


def test_environments_and_logging_need_no_tensorflow():
    Path("script.py").write_text(WITHOUT_TENSORFLOW)
    child = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=120)
    assert child.stdout.strip() == "2.10.2 (2, 4) set()", child.stderr


def test_monitors_are_read_as_frames_and_drawn():
    env = DummyVecEnv([lambda: Monitor(Counting(), "logs/")])
    env.reset()
    rewards = [float(env.step([[0.0]])[1]) for _ in range(330)]
    x, y = results_plotter.ts2xy(load_results(path="logs"), results_plotter.X_TIMESTEPS)
    assert (x[:2].tolist(), y.sum()) == ([3, 6], sum(rewards))
    results_plotter.plot_results(["logs"], 315, results_plotter.X_EPISODES, task_name="Counting")
    panel = plt.gca()
    plt.close()
    assert (panel.get_title(), panel.lines[0].get_xydata()[-1].tolist()) == ("Counting", [104, 6])
    with pytest.raises(UsageError, match="No episode"):
        results_plotter.plot_results(["logs"], 1, results_plotter.X_EPISODES, "Counting")


def test_a_logger_that_a_script_assigns_is_the_current_one():
    logger.Logger.CURRENT = logger.Logger(folder="own", output_formats=[logger.make_output_format("csv", "own")])
    logger.logkvs(key_values={"score": 3})
    logger.dumpkvs()
    with logger.ScopedConfigure(folder="inner", format_strs=[]):
        assert logger.get_dir() == "inner"
    assert logger.read_csv(f"{logger.get_dir()}/progress.csv").score.tolist() == [3]


def test_arguments_have_their_longer_names():
    assert schedules.LinearSchedule(10, final_p=0).value(step=5) == 0.5
    assert schedules.Scheduler(initial_value=2, n_values=10, schedule="linear").value_steps(5) == 1
    assert math_util.explained_variance(y_true=np.array([0, 2.0]), y_pred=np.array([0, 1.0])) == 0.75
    space = gym.spaces.Box(0, 4, (1,))
    assert math_util.scale_action(space, np.array([3.0])) == 0.5
    assert math_util.unscale_action(space, np.array([0.5])) == 3


def test_a_subclass_of_a_batch_has_its_buffers_and_loose_shapes_are_mended():
    class Loose(Counting):
        def step(self, action):
            observation, reward, done, info = super().step(action)
            return observation[0], np.array([reward]), done, info

    class NeverRestarts(DummyVecEnv):
        def step_wait(self):
            obs, self.buf_rews[0], self.buf_dones[0], self.buf_infos[0] = self.envs[0].step(self.actions[0])
            self._save_obs(0, obs)
            return self._obs_from_buf(), self.buf_rews.copy(), self.buf_dones.copy(), self.buf_infos

    for env, third in ((NeverRestarts([Counting]), 3), (make_vec_env(Loose), 0)):
        env.reset()
        assert isinstance(env, DummyVecEnv)
        assert [env.step([[0.0]])[0].tolist() for _ in range(3)] == [[[1]], [[2]], [[third]]]


def test_a_normaliser_keeps_its_statistics_around_another_batch():
    env = VecNormalize(DummyVecEnv([Counting]))
    env.reset()
    env.step([[0.0]])
    env.set_venv(DummyVecEnv([Counting] * 2))
    assert env.reset() == pytest.approx(env.normalize_obs(np.zeros((2, 1))))
    assert env.obs_rms.mean == pytest.approx(1, abs=1e-3)
    with pytest.raises(UsageError, match="space"):
        env.set_venv(make_vec_env("CartPole-v1"))


def test_segments_and_rollouts():
    segments = traj_segment_generator(Fixed(), Counting(), horizon=4)
    add_vtarg_and_adv(segment := next(segments), gamma=0.9, lam=0.8)
    assert segment["tdlamret"] == pytest.approx([4.815, 5.668, 4.0, 1.67], abs=1e-3)
    assert (segment["ep_rets"], segment["ep_lens"], segment["actions"][2]) == ([7], [3], 1.5)
    assert next(segments)["episode_starts"].tolist() == [False, False, True, False]
    _, returns, masks, *_, rewards = Runner(env=Counting(), model=Fixed(), n_steps=4, gamma=0.9, lam=0.8).run()
    assert returns == pytest.approx(segment["tdlamret"])
    assert (masks.tolist(), rewards.tolist()) == ([False, False, False, True], [0.5, 2.5, 4, 0.5])
    assert A2CRunner(Counting(), Fixed(), 4, 0.9).run()[2] == pytest.approx([5.99, 6.1, 4.0, 1.67], abs=1e-3)


def test_episode_rewards_for_tensorboard():
    class Writer(list):
        def add_summary(self, summary, step):
            self.append((summary.value[0].simple_value, step))

    masks, writer = np.array([[1, 0, 0, 1, 0], [0] * 5], bool), Writer()
    unfinished = tf_util.total_episode_reward_logger(np.ones(2), np.arange(10.0).reshape(2, 5), masks, writer, 100)
    assert (writer, unfinished.tolist()) == ([(1, 100), (3, 103)], [7, 36])


def test_functions_of_tensors():
    x = tf.constant([[0.1, 0.5, -2.0], [1.0, 2.0, 0.3]])
    y = x * 0.5 + 0.1
    outputs = [sac.gaussian_likelihood(x, y, x * 0.1), sac.apply_squashing_func(x, y, x[:, 0])[2], tf_util.mse(x, y)]
    outputs += tf.gradients(sac.clip_but_pass_gradient(x), x)
    found = tf_util.function([], outputs)(sess=tf_util.single_threaded_session())
    assert np.hstack(found[:3]) == pytest.approx([-3.531, -3.425, 0.962, 2.426, 0.368], abs=1e-3)
    assert (found[3] == 1).all()
    tf_layers.mlp(x, [2], layer_norm=True)
    assert [own.op.name for own in tf.global_variables()] == [
        "fc0/kernel",
        "fc0/bias",
        "LayerNorm/beta",
        "LayerNorm/gamma",
    ]


def test_settings_go_through_json_and_code_in_it_is_refused():
    space = gym.spaces.Box(-1, 1, (2,))
    text = save_util.data_to_json({"gamma": 0.9, "space": space, "scales": [np.arange(2)], "schedule": [abs]})
    data = save_util.json_to_data(text, custom_objects={"schedule": 3})
    assert (data["gamma"], data["space"], data["scales"][0].tolist(), data["schedule"]) == (0.9, space, [0, 1], 3)
    with pytest.raises(UsageError, match="schedule would run code"):
        save_util.json_to_data(text)
