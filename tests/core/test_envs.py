import sys
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium import spaces

from baselines_repro import UsageError
from baselines_repro.bench import Monitor
from baselines_repro.common import atari_wrappers
from baselines_repro.common.vec_env import (
    DummyVecEnv,
    ShmemVecEnv,
    SubprocVecEnv,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)
from baselines_repro.common.wrappers import from_dm_control
from baselines_repro.core.envs import catalogue
from tests.support import DATA, python
from tests.tasks import Echo, OldStyle, TwoSensors


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Hopper-v2", "Hopper-v4"),
        ("Ant-v1", "Ant-v4"),
        ("Pendulum-v0", "Pendulum-v1"),
        ("Pusher-v2", "Pusher-v5"),
        ("BipedalWalker-v2", "BipedalWalker-v3"),
        ("FrozenLake-v0", "FrozenLake-v1"),
        ("PongDeterministic-v3", "PongDeterministic-v4"),
        ("CartPole-v0", "CartPole-v0"),
    ],
)
def test_retired_ids(old, new):
    notices = []
    assert catalogue.current_id(old, notices.append) == new
    assert len(notices) == (old != new)


@pytest.mark.parametrize(
    ("env_id", "module", "extra"),
    [
        ("ALE/Absent-v5", "ale_py", "atari"),
        ("dm_control/absent-run-v0", "dm_control", "dm-control"),
        ("LunarLander-v3", "Box2D", "box2d"),
    ],
)
def test_a_missing_extra_is_named(env_id, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf"pip install '.\[{extra}\]'"):
        catalogue.make(env_id)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Acrobot-v1", "Pendulum-v1", "FrozenLake-v1"])
def test_gyms_own_tasks(env_id):
    import gym

    def trace():
        env = DummyVecEnv([lambda: gym.make(env_id)])
        env.seed(0)
        env.action_space.seed(0)
        assert isinstance(env.action_space, gymnasium.Space)
        return [env.reset(), *(env.step(np.array([env.action_space.sample()]))[0] for _ in range(30))]

    np.testing.assert_array_equal(trace(), trace())
    assert not hasattr(np, "float_")


def test_a_dm_control_object_is_flattened_unless_asked():
    from dm_control.suite import humanoid_CMU

    env = DummyVecEnv([humanoid_CMU.stand])
    assert env.reset().shape == env.step(np.zeros((1, 56)))[0].shape == (1, 137)
    assert DummyVecEnv([lambda: from_dm_control(humanoid_CMU.stand(), flatten=False)]).reset()[
        "joint_angles"
    ].shape == (1, 56)


def test_a_monitor_answers_as_what_it_wraps_and_writes_the_originals_file():
    old = Monitor(OldStyle(length=2), "old", info_keywords=("own",))
    assert old.reset().shape == (2,)
    old.step([0.25])
    with pytest.raises(RuntimeError, match="allow_early_resets"):
        old.reset()
    *_, done, info = result = old.step([0.5])
    assert (len(result), done, info["episode"]["r"], info["TimeLimit.truncated"]) == (4, True, 0.75, True)
    lines = Path("old.monitor.csv").read_bytes().splitlines(keepends=True)
    recorded = (DATA / "baselines/logs/ppo2/0.0.monitor.csv").read_bytes().splitlines(keepends=True)
    assert (lines[0][:13], lines[0][-3:]) == (recorded[0][:13], recorded[0][-3:])
    assert lines[1] == recorded[1].replace(b"t", b"t,own")
    assert lines[2].startswith(b"0.75,2,")

    new = gymnasium.wrappers.TimeLimit(Monitor(Echo(), None), 5)
    assert (len(new.reset(seed=0)), len(new.step(0))) == (2, 5)


@pytest.mark.parametrize("vectorize", [lambda fns: SubprocVecEnv(fns, in_series=2), ShmemVecEnv])
@pytest.mark.parametrize(("make", "action"), [(lambda: OldStyle(length=2), [0.5]), (TwoSensors, 1)])
def test_workers_give_what_one_process_gives(vectorize, make, action):
    def trace(env):
        env.seed(3)
        steps = [env.reset()]
        for _ in range(3):
            steps.append((*env.step(np.array([action] * 2)), env.truncated.copy(), env.final_observations))
        env.close()
        return steps

    np.testing.assert_equal(trace(vectorize([make] * 2)), trace(DummyVecEnv([make] * 2)))


def test_an_ending_keeps_its_info_and_its_last_observation():
    env = VecNormalize(DummyVecEnv([lambda: OldStyle(length=1)]))
    env.seed(0)
    env.reset()
    observations, _, dones, infos = env.step(np.zeros((1, 1)))
    assert (list(dones), list(env.truncated), infos) == ([True], [True], [{"TimeLimit.truncated": True, "own": 1}])
    _, last, first_of_next = np.random.RandomState(0).uniform(size=(3, 2)).astype(np.float32)
    np.testing.assert_allclose(env.final_observations[0], env.normalize_obs(last))
    np.testing.assert_allclose(observations[0], env.normalize_obs(first_of_next))


def test_a_workers_error_or_death_is_reported():
    env = SubprocVecEnv([OldStyle] * 2)
    env.reset()
    with pytest.raises(RuntimeError, match="IndexError"):
        env.step(np.zeros((2, 0)))
    assert env.reset().shape == (2, 2)
    env.ps[1].kill()
    with pytest.raises(RuntimeError, match="worker 1 died"):
        env.step(np.zeros((2, 1)))
    env.close()
    assert not any(process.is_alive() for process in env.ps)


def test_frame_stack_forgets_at_an_ending():
    env = VecMonitor(VecFrameStack(DummyVecEnv([lambda: OldStyle(length=2)]), 3), keep_buf=5)
    stacks = [env.reset()[0], *(env.step(np.ones((1, 1)))[0][0] for _ in range(2))]
    assert [np.count_nonzero(stack) for stack in stacks] == [2, 4, 2]
    np.testing.assert_array_equal(stacks[1][2:4], stacks[0][4:])
    assert (list(env.epret_buf), list(env.eplen_buf)) == ([2], [2])


def test_a_lost_life_ends_an_episode_but_not_the_game():
    monitor = Monitor(atari_wrappers.make_atari("BreakoutNoFrameskip-v4"), None)
    env = atari_wrappers.wrap_deepmind(monitor, frame_stack=True)
    observation, lives = env.reset(seed=0)[0], 0
    assert (np.asarray(observation).shape, np.asarray(observation).dtype) == ((84, 84, 4), np.uint8)
    while not monitor.episode_rewards:
        if env.step(1)[2]:
            lives += 1
            env.reset()
    assert lives == 5


def test_an_observation_that_does_not_fit_its_space_is_named():
    env = OldStyle()
    env.observation_space = spaces.Box(0, 1, (3,))
    with pytest.raises(UsageError, match=r"shape \(2,\), but its observation_space has shape \(3,\)"):
        DummyVecEnv([lambda: env]).reset()


def test_environments_and_logging_import_neither_tensorflow_nor_mpi():
    code = (
        "import sys; from baselines_repro import bench, logger; from baselines_repro.common import atari_wrappers, "
        "cmd_util, set_global_seeds, vec_env; from baselines_repro.stable_api.common import make_vec_env; "
        "set_global_seeds(0); cmd_util.make_vec_env('CartPole-v1', None, 1, 0).reset(); print(*sys.modules)"
    )
    loaded = python("-c", code, OPENAI_LOGDIR="log").stdout.split()
    assert "gymnasium" in loaded
    assert not {"tensorflow", "mpi4py", "numba"} & set(loaded)


def test_a_reward_may_be_an_array_of_one():
    env = OldStyle(length=1)
    env.step = lambda action: (np.zeros(2), -abs(action), True, {})
    venv = DummyVecEnv([lambda: Monitor(env, None)])
    venv.reset()
    _, rewards, _, (info,) = venv.step(np.array([[0.5]]))
    assert (list(rewards), info["episode"]["r"]) == ([-0.5], -0.5)


def test_a_seed_gets_past_a_wrapper_whose_reset_takes_none():
    class Bare(gymnasium.Wrapper):
        def reset(self):
            return self.env.reset()

    venv = DummyVecEnv([lambda: Bare(gymnasium.make("CartPole-v1"))])
    first, again, other = ((venv.seed(seed), venv.reset())[1].tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_an_entry_of_envs_may_be_replaced():
    venv = DummyVecEnv([Echo])
    venv.envs[0] = Monitor(venv.envs[0], None)
    venv.reset()
    venv.step(np.zeros(1, int))
    assert venv.envs[0].get_total_steps() == 1


def test_workers_outlive_a_signal_to_the_group_but_not_their_parent():
    Path("script.py").write_text(
        "import os; from baselines_repro.common.vec_env import SubprocVecEnv; from tests.tasks import Echo\n"
        "if __name__ == '__main__':\n"
        "    env = SubprocVecEnv([Echo]); env.ps[0].terminate(); print(len(env.reset()), env.ps[0].pid)"
    )
    count, worker = map(int, python("script.py", timeout=60).stdout.split())
    assert (count, psutil.pid_exists(worker)) == (1, False)


def test_skipped_frames_need_not_be_drawn():
    def trace(wrap):
        game = catalogue.make("ALE/Breakout-v5", {"frameskip": 1, "max_num_frames_per_episode": 201})
        env = atari_wrappers.MaxAndSkipEnv(wrap(game))
        env.reset(seed=0)
        return bool(env._bare_game()[0]), [env.step(action) for action in np.random.default_rng(0).integers(4, size=51)]

    (fast, steps), (slow, expected) = trace(lambda env: env), trace(gymnasium.Wrapper)
    assert (fast, slow, steps[-1][3]) == (True, False, True)
    np.testing.assert_equal(steps, expected)
