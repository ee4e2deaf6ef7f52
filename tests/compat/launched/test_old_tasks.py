"""What projects' own tasks, batches and logs count on."""

import functools
import importlib
import types

import gym
import numpy as np
import pytest
import tensorflow as tf
from stable_baselines import logger
from stable_baselines.common.buffers import ReplayBuffer
from stable_baselines.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv

from baselines_repro.legacy import imported_names


class Pennies(gym.Env):
    observation_space = action_space = gym.spaces.Tuple([gym.spaces.Discrete(2)] * 2)

    def reset(self):
        return 0, 0

    def step(self, actions):
        return actions, (1, -1) if actions[0] == actions[1] else (-1, 1), False, {}


class Fractions(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 9, (3,), np.int16), gym.spaces.Discrete(2)

    def reset(self):
        return np.array([0.5, 1.5, 2])


@pytest.mark.parametrize("make", [DummyVecEnv, functools.partial(SubprocVecEnv, start_method="fork")])
def test_a_task_for_several_agents_gives_a_reward_for_each(make):
    envs = make([Pennies] * 2)
    envs.reset()
    assert envs.step([(0, 0), (0, 1)])[1].tolist() == [[1, -1], [-1, 1]]
    envs.close()


def test_a_tuple_of_one_action_has_one_reward():
    class Alone(Pennies):
        action_space = gym.spaces.Tuple([gym.spaces.Discrete(2)])

        def step(self, actions):
            return (0, 0), np.ones(1), False, {}

    envs = DummyVecEnv([Alone])
    envs.reset()
    assert envs.step([(0,)])[1].tolist() == [1]


def test_fractions_in_a_box_of_integers_are_cut_with_one_warning():
    envs = DummyVecEnv([Fractions])
    with pytest.warns(UserWarning, match="0.5, which the int16") as said:
        assert envs.reset().tolist() == envs.reset().tolist() == [[0, 1, 2]]
    assert len(said) == 1


def test_a_script_adds_its_own_events_to_the_log(tmp_path):
    with logger.ScopedConfigure(str(tmp_path), ["tensorboard"]):
        (output,) = (
            own for own in logger.Logger.CURRENT.output_formats if isinstance(own, logger.TensorBoardOutputFormat)
        )
        output.writer.WriteEvent(tf.Event(step=7))
        output.writer.Flush()
        assert list(tf.train.summary_iterator(str(next(tmp_path.rglob("events.*")))))[-1].step == 7


def test_a_module_gives_what_it_had_imported():
    from stable_baselines.common.distributions import linear, spaces

    assert spaces is gym.spaces and linear is importlib.import_module("stable_baselines.common.tf_layers").linear
    for package, names in imported_names._OWN.items():
        module = importlib.import_module(f"{package}.common.tile_images")
        assert [name for name in names if not hasattr(module, name)] == []
        assert "deque" not in module.__all__


def test_a_buffer_too_large_to_fill_warns_and_takes_steps():
    buffer, frame = ReplayBuffer(10**7), np.ones(10**4)
    with pytest.warns(UserWarning, match="1,600.2 GB.*a long run will be killed"):
        buffer.add(frame, 0, 1.0, frame, 0.0)
    assert buffer.sample(1)[0].sum() == 10**4


def test_a_task_of_no_base_class_gets_todays_methods():
    task = types.SimpleNamespace(_reset=lambda: 3, _step=abs, _render=lambda mode, close: (mode, close))
    gym.envs.registration.patch_deprecated_methods(task)
    assert (task.reset(), task.step(-1), task.render("ansi")) == (3, 1, ("ansi", False))


def test_the_buffers_of_a_batch_hold_its_last_step():
    envs = DummyVecEnv([lambda: gym.wrappers.TimeLimit(gym.make("CartPole-v1"), 1)])
    envs.reset()
    observations, *_ = envs.step([0])
    assert (envs.buf_rews[0], envs.buf_dones[0], envs.buf_infos[0]["TimeLimit.truncated"]) == (1, True, True)
    assert (envs.buf_obs[None] == observations).all() and envs.buf_obs[None] is not observations


def test_tensorboard_lays_out_charts():
    from tensorboard import summary
    from tensorboard.plugins.custom_scalar.layout_pb2 import Layout

    assert summary.custom_scalar_pb(Layout()).value[0].tag == "custom_scalars__config__"


def test_a_batch_has_a_mixin_that_takes_other_arguments():
    class OfAgents(VecEnv):
        def __init__(self, agents):
            self.agents = agents

    class Both(DummyVecEnv, OfAgents):
        def __init__(self, makers):
            DummyVecEnv.__init__(self, makers)
            OfAgents.__init__(self, 2)

    envs = Both([Pennies])
    assert (envs.num_envs, envs.agents) == (1, 2)


@pytest.mark.parametrize("make", [DummyVecEnv, functools.partial(SubprocVecEnv, start_method="fork")])
def test_a_task_in_a_batch_is_reset_and_stepped_in_the_old_form(make):
    envs = make([Pennies])
    assert envs.env_method("reset") == [(0, 0)]
    assert envs.env_method("step", (1, 1)) == [((1, 1), (1, -1), False, {})]
    envs.close()
