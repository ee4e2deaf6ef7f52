"""What we assume of other packages beyond their documented interfaces. docs/contributing.md says why."""

import functools
import warnings

import gymnasium
import mujoco
import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from baselines_repro import UsageError
from baselines_repro.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.env_state import env_state, restore_env
from baselines_repro.core.envs.vector.dummy import as_vec_env, seed_if_unseeded
from baselines_repro.core.runtime.session import Call, Session
from tests.support import python


@pytest.mark.parametrize("is_there", [True, False])
def test_a_call_is_prepared_by_tensorflows_private_method_and_works_without_it(is_there, monkeypatch):
    owner = next(kind for kind in tf.Session.__mro__ if "_make_callable_from_options" in vars(kind))
    if is_there:
        monkeypatch.setattr(owner, "run", None)
    else:
        monkeypatch.delattr(owner, "_make_callable_from_options")
    with tf.Graph().as_default(), Session(config=tf.ConfigProto(intra_op_parallelism_threads=1)) as session:
        numbers = tf.placeholder(tf.float32, [2])
        assert Call(session, [numbers], [2 * numbers])([1, 2])[0].tolist() == [2, 4]


def test_a_mujoco_tasks_renderer_keeps_the_model_that_it_was_made_with():
    task = catalogue.make("Hopper-v4").unwrapped
    assert task.mujoco_renderer.model is task.model


def test_mujocos_warning_is_printed_where_warnings_are_errors(capsys, request):
    request.addfinalizer(functools.partial(mujoco.set_mju_user_warning, mujoco.get_mju_user_warning()))
    mujoco.set_mju_user_warning(None)
    task = catalogue.make("Hopper-v4").unwrapped
    task.data.qvel[:] = 1e30
    with warnings.catch_warnings(action="error"):
        mujoco.mj_step(task.model, task.data)
    assert "MuJoCo: Nan, Inf or huge value in QVEL" in capsys.readouterr().err


@pytest.mark.parametrize("env_id", ["Acrobot-v1", "Pendulum-v1", "Reacher-v4", "Ant-v4", "Humanoid-v5"])
def test_a_task_is_restored_exactly_in_mid_episode(env_id):
    first, second = (catalogue.make(env_id, {"max_episode_steps": 4}) for _ in range(2))
    first.reset(seed=0), second.reset(seed=1), first.action_space.seed(0)
    actions = [first.action_space.sample() for _ in range(4)]
    first.step(actions[0]), first.step(actions[1])
    restore_env(second, env_state(first))
    expected, found = ([*(env.step(action)[:4] for action in actions[2:]), env.reset()[0]] for env in (first, second))
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("take", [as_vec_env, VecNormalize, VecMonitor])
@pytest.mark.parametrize("package", ["gymnasium", "gym"])
def test_the_vector_environments_of_gymnasium_and_gym_are_refused(package, take):
    gym = pytest.importorskip(package)
    with pytest.raises(UsageError, match="Use DummyVecEnv"):
        take(gym.vector.SyncVectorEnv([lambda: gym.make("CartPole-v1")]))


def test_gymnasiums_own_restarting_adds_no_step():
    venv = DummyVecEnv([lambda: gymnasium.wrappers.Autoreset(gymnasium.make("CartPole-v1", max_episode_steps=2))])
    venv.reset()
    assert [np.ravel(venv.step([0])[1:3]).tolist() for _ in range(4)] == [[1, 0], [1, 1]] * 2


def test_a_dm_control_task_is_seeded_unless_it_has_been():
    def start(own, of_the_run):
        venv = DummyVecEnv([lambda: catalogue.make("dm_control/pendulum-swingup-v0", {"task_kwargs": {"random": own}})])
        seed_if_unseeded(venv, of_the_run)
        return venv.reset()["orientation"].tolist()

    assert start(None, 1) == start(1, 2) != start(None, 2)


def test_importing_dm_control_is_quiet_and_leaves_logging_audible():
    making = "from baselines_repro.core.envs import catalogue; catalogue.current_id('dm_control/pendulum-swingup-v0')"
    job = python("-c", f"{making}; import logging; logging.warning('heard')")
    assert job.stderr == "WARNING:root:heard\n"
