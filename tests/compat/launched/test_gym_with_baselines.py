"""Old environments in our wrappers, batches and learners, and the originals' toy tasks."""

import gzip
import importlib

import gym
import gymnasium
import numpy as np
import pytest
from baselines import bench, logger
from baselines.common import atari_wrappers, cmd_util, retro_wrappers
from baselines.common.tests.envs import fixed_sequence_env, identity_env, mnist_env
from baselines.common.vec_env import DummyVecEnv, SubprocVecEnv
from stable_baselines.common.identity_env import IdentityEnvBox

from baselines_repro.core.envs.recipe import recipe_of


class Ramp(gym.Env):
    """Frames whose brightness counts the steps. The action is the reward."""

    observation_space, action_space = gym.spaces.Box(0, 255, (8, 8, 3), np.uint8), gym.spaces.Discrete(2)

    def reset(self, **ignored):
        self.time = 0
        return np.zeros((8, 8, 3), np.uint8)

    def step(self, action):
        self.time += 1
        return np.full((8, 8, 3), self.time, np.uint8), action, False, None

    def seed(self, seed=None):
        self.seeded_with = seed


def test_our_wrappers_are_gyms_and_seed_at_once():
    class Transposed(atari_wrappers.FrameStack):
        def _get_ob(self):
            return np.transpose(super()._get_ob())

        def reset(self):
            self.frames.extend([self.env.reset()] * self.k)
            return self._get_ob()

    env = Transposed(bench.Monitor(gym.Wrapper(gym.wrappers.TimeLimit(Ramp(), 1)), None), 2)
    assert env.seed(5) == [5] and env.unwrapped.seeded_with == 5
    assert env.reset().shape == (6, 8, 8) and env.step(1)[1:3] == (1, True) and env.get_episode_rewards() == [1]
    assert isinstance(env, gym.Wrapper) and isinstance(atari_wrappers.WarpFrame(env.env), gym.ObservationWrapper)


def test_what_we_make_by_id_speaks_the_old_interface():
    env = gym.Wrapper(cmd_util.make_env("Pendulum-v0", "classic_control", seed=1))
    np.testing.assert_allclose(env.reset(), [-0.35283, 0.93569, 0.029], atol=1e-5)  # gym 0.15.7
    infos = [env.step(np.array([9.0]))[3] for _ in range(200)]
    assert infos[-1]["TimeLimit.truncated"] and infos[-1]["episode"]["l"] == 200 and env.spec.id == "Pendulum-v0"
    assert len(cmd_util.make_mujoco_env("Hopper-v2", 0).reset()) == 11


def test_skipping_unseen_frames_changes_neither_the_game_nor_its_limit():
    def frames_until_done(between):
        game = gym.make("BreakoutNoFrameskip-v4")
        game._max_episode_steps = 41
        env = atari_wrappers.MaxAndSkipEnv(between(game))
        env.seed(0)
        env.reset()
        steps = [env.step(1) for _ in range(11)]
        assert [done for _, _, done, _ in steps] == [False] * 10 + [True] and game._elapsed_steps == 41
        return env._bare_game()[0], [frame for frame, *_ in steps]

    (bare, fast), (none, plain) = frames_until_done(lambda game: game), frames_until_done(gym.Wrapper)
    assert bare and not none and np.array_equal(fast, plain)


def test_deepminds_preprocessing():
    env = atari_wrappers.wrap_deepmind(atari_wrappers.make_atari("PongNoFrameskip-v4"), frame_stack=True)
    assert np.shape(env.reset()) == (84, 84, 4) and len(env.step(0)) == 4 and env.render("rgb_array").shape[0] == 210


def test_workers_give_what_this_process_gives():
    env = gym.make("Pendulum-v0")
    env.seed(0)
    env._max_episode_steps = 2
    remote, local = SubprocVecEnv([lambda: env], context="spawn"), DummyVecEnv([lambda: env])
    assert np.array_equal(remote.reset(), local.reset()) and remote.observation_space == env.observation_space
    for _ in range(2):
        np.testing.assert_equal(remote.step(np.ones((1, 1)))[:3], local.step(np.ones((1, 1)))[:3])
    assert remote.truncated.all()
    remote.close()


def test_a_run_resumes_in_mid_episode():
    first, second = (DummyVecEnv([lambda: gym.make("CartPole-v0")]) for _ in range(2))
    first.reset(), first.step([0])
    assert second.load_state_dict(first.state_dict())
    for _ in range(30):
        np.testing.assert_equal(first.step([0])[:3], second.step([0])[:3])


def test_a_saved_policy_names_a_task_that_needs_no_launcher():
    env = gym.make("Ant-v2")
    limited, bare = (recipe_of(DummyVecEnv([lambda env=env: env])) for env in (env, env.unwrapped))
    assert limited["wrappers"] == [] and bare["env_kwargs"]["max_episode_steps"] == -1
    assert gymnasium.make(limited["env"], **limited["env_kwargs"]).observation_space.shape == (111,)


def test_the_identity_tasks():
    env = identity_env.DiscreteIdentityEnv(1000, episode_len=3, delay=1)
    env.seed(0)
    shown = env.reset()
    second, reward, _, _ = env.step(env.q[0])
    assert reward == 0 and env.step(shown)[1:3] == (1, False) and env.step(second + 1)[1:3] == (0, True)
    box = identity_env.BoxIdentityEnv((2,))
    assert box.step(box.reset() + 1)[1] == pytest.approx(-1)
    near = IdentityEnvBox(ep_length=2)
    assert near.step(near.reset() + 0.04)[1:3] == (1, False) and near.step(near.state + 0.06)[1:3] == (0, True)
    sequence = fixed_sequence_env.FixedSequenceEnv(episode_len=2)
    assert [sequence.step(action)[1:3] for action in (5, 1)] == [(1, False), (0, True)]


def test_mnist_is_read_from_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MNIST_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="never downloads"):
        mnist_env.MnistEnv()
    labels = np.arange(10, dtype=np.uint8)
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + labels.tobytes()))
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + labels.repeat(784).tobytes()))
    env = mnist_env.MnistEnv(episode_len=2)
    image, reward, done, _ = env.step(env.reset()[0, 0, 0])
    assert (image.shape, reward, done) == ((28, 28, 1), 1, False) and env.step(0)[2]


def test_the_retro_wrappers():
    retro = retro_wrappers
    sticky = retro.StochasticFrameSkip(Ramp(), 4, stickprob=1)
    sticky.reset()
    assert [sticky.step(action)[1] for action in (1, 0)] == [4, 1]
    stack = retro.PartialFrameStack(retro.Downsample(Ramp(), 2), 3)
    assert stack.reset().shape == (4, 4, 5) and stack.step(0)[0][0, 0].tolist() == [0, 0, 1, 1, 1]
    timed = retro.AppendTimeout(retro.TimeLimit(retro.Rgb2gray(Ramp()), 4))
    assert timed.reset() in timed.observation_space and timed.step(0)[0]["value_estimation_timeout"] == 0.25
    forwards = retro.AllowBacktracking(Ramp())
    forwards.reset()
    assert [forwards.step(move)[1] for move in (2, -1, 3)] == [2, 0, 2]
    assert np.flatnonzero(retro.SonicDiscretizer(Ramp()).action(5)).tolist() == [0, 5]
    warmed = retro.StartDoingRandomActionsWrapper(Ramp(), 50)
    assert warmed.reset().max() == warmed.time
    assert retro.wrap_deepmind_retro(Ramp()).reset().shape == (84, 84, 4)


def test_a_stock_mujoco_task_can_be_stepped_lean():
    from baselines_repro.core.envs.mujoco.stepping import as_lean

    assert as_lean(gym.make("Hopper-v2")) and as_lean(gym.make("Ant-v2"))


@pytest.mark.parametrize("package", ["baselines", "stable_baselines"])
def test_the_old_classes_do_not_pass_for_patched(package, monkeypatch):
    from baselines_repro.core.envs.mujoco.stepping import as_lean
    from baselines_repro.core.training import fast_rollout

    class Ancient(gym.Wrapper):  # Defining it gives gym's own Wrapper a `_step`.
        def _step(self, action):
            return super()._step(action)

    vec_env, own_bench = (importlib.import_module(f"{package}.{name}") for name in ("common.vec_env", "bench"))
    venv = vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: own_bench.Monitor(gym.make("Hopper-v2"), None)]))
    assert (
        fast_rollout._is_plain_normalizer(venv)
        and fast_rollout._is_one_plain_env(venv.venv)
        and all(venv.map_envs(as_lean))
    )
    monkeypatch.setattr(gym.envs.mujoco.HopperEnv, "do_simulation", lambda self, ctrl, n_frames: None)
    assert venv.map_envs(as_lean) == [None]


def test_a_spawned_worker_has_the_logs_folder_and_the_scripts_ids(tmp_path):
    gym.register("OnlyHere-v0", entry_point="gym.envs.classic_control:CartPoleEnv", max_episode_steps=3)
    with logger.scoped_configure(tmp_path, []):
        envs = SubprocVecEnv([lambda: bench.Monitor(gym.make("OnlyHere-v0"), logger.get_dir())])
    envs.reset()
    for _ in range(3):
        envs.step([0])
    envs.close()
    assert bench.load_results(tmp_path).l.tolist() == [3]


def test_a_batch_passes_on_a_tasks_own_arguments_to_render():
    class Chart(Ramp):
        def render(self, mode="human", title=None):
            return mode, title

    assert DummyVecEnv([Chart]).render(mode="live", title="BTC") == ("live", "BTC")


def test_a_star_brings_what_the_old_module_had_imported():
    exec("from baselines.common.cmd_util import *", names := {})
    assert names["gym"] is gym and names["Monitor"] is bench.Monitor


def test_workers_send_frames_that_were_transposed_without_their_space():
    class ChannelsFirst(gym.ObservationWrapper):
        def observation(self, frame):
            return frame.transpose(2, 0, 1)

    envs = SubprocVecEnv([lambda: ChannelsFirst(gym.wrappers.TimeLimit(Ramp(), 1))], context="fork")
    assert envs.reset().shape == envs.step([0])[0].shape == (1, 3, 8, 8)
    envs.close()
