"""The old gym by itself. Figures marked "gym 0.15.7" were printed by that release."""

import copy
import pickle
import subprocess
import sys

import cloudpickle
import gym
import numpy as np
import pytest
from gym import spaces
from gym.envs.classic_control import CartPoleEnv, rendering
from gym.utils import seeding


def play(env, action=0):
    env.reset()
    steps, done = 0, False
    while not done:
        _, _, done, info = env.step(action)
        steps += 1
    return steps, info


@pytest.mark.parametrize(
    ("env_id", "first", "sixth"),
    [  # gym 0.15.7
        ("CartPole-v0", [0.03074, 0.00145, -0.03089, -0.03131], [0.03098, -0.19116, -0.03613, 0.20617]),
        ("Pendulum-v0", [-0.35283, 0.93569, 0.029], [-0.77102, 0.63682, 3.25348]),
        ("MountainCarContinuous-v0", [-0.43852, 0.0], [-0.44699, -0.00319]),
        ("FrozenLake8x8-v0", 0, 8),
        ("Taxi-v3", 403, 403),
    ],
)
def test_a_seed_gives_the_episode_that_it_gave(env_id, first, sixth):
    env = gym.make(env_id)
    assert env.seed(1) == [1]
    env.action_space.seed(1)
    np.testing.assert_allclose(env.reset(), first, atol=1e-5)
    observations = [env.step(env.action_space.sample())[0] for _ in range(5)]
    np.testing.assert_allclose(observations[-1], sixth, atol=1e-5)


def test_the_generator_is_the_old_one_and_survives_pickling():
    generator, seed = seeding.np_random(0)
    twin = pickle.loads(pickle.dumps(generator))
    assert seed == 0 and isinstance(generator, np.random.RandomState)
    assert generator.randint(1000) == twin.integers(1000)
    with pytest.raises(gym.error.Error, match="-1"):
        seeding.np_random(-1)


def test_the_time_limit_can_be_read_assigned_and_dropped():
    env = gym.make("MountainCar-v0")
    assert env.spec.timestep_limit == env.spec.tags["wrapper_config.TimeLimit.max_episode_steps"] == 200
    env._max_episode_steps = 7
    assert play(env) == (7, {"TimeLimit.truncated": True}) and env._elapsed_steps == 7
    task = env.env
    assert task is env.unwrapped and not any(task.step(0)[2] for _ in range(300))
    task.state = np.array([0.6, 0.01])
    observation, _, done, _ = task.step(2)
    assert done is True and observation.dtype == np.float64 and env.state is task.state


def test_the_mode_is_chosen_at_each_render(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make("CartPole-v1")
    env.reset()
    assert env.render() and env.viewer is None
    picture = env.render(mode="rgb_array")
    monkeypatch.setenv("DISPLAY", "unused")
    assert env.render("human") and env.viewer.window.size == picture.shape[1::-1] == (600, 400)
    env.render(close=True)
    assert env.viewer is None
    with pytest.raises(gym.error.UnsupportedMode, match="rgb_array"):
        env.render("ansi")
    gym.make("FrozenLake-v0").render()
    assert "HFFG" in capsys.readouterr().out


def test_register_takes_the_old_keywords():
    limit = {"wrapper_config.TimeLimit.max_episode_steps": 3}
    gym.register(id="Firm-v0", entry_point="gym.envs.toy_text:FrozenLakeEnv", kwargs={"is_slippery": False}, tags=limit)
    env = gym.make("Firm-v0", map_name="8x8")
    assert env.nS == 64 and len(env.P[0][0]) == 1 and play(env)[0] == 3 and env.spec.id == "Firm-v0"
    assert gym.spec("Firm-v0")._kwargs == {"is_slippery": False}
    with pytest.raises(gym.error.Error, match="re-register"):
        gym.envs.registration.register(id="Firm-v0", entry_point=CartPoleEnv)
    with pytest.raises(gym.error.UnregisteredEnv, match="Did you mean CartPole-v1"):
        gym.make("CartPol-v1")
    families = {spec.id: str(spec._entry_point).split(":")[0].split(".")[-1] for spec in gym.envs.registry.all()}
    assert (families["Hopper-v2"], families["Pong-ram-v0"]) == ("mujoco", "atari")


def test_a_script_hears_of_a_successor_once_and_loads_nothing_heavy():
    script = (
        "import gym, sys; [gym.make('Pendulum-v0').reset() for _ in 'ab'];"
        "print([name for name in ('tensorflow', 'mpi4py', 'gym_notices') if name in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n" and done.stderr.count("successor, Pendulum-v1") == 1


def test_a_task_that_only_gymnasium_has_speaks_the_old_interface():
    env = gym.make("Reacher-v5")
    env._max_episode_steps = 2
    env.seed(3)
    first = env.reset()
    env.seed(3)
    assert np.array_equal(first, env.reset()) and play(env, np.zeros(2))[0] == 2 and env.spec.timestep_limit == 50


def test_spaces_take_what_they_took():
    box = spaces.Box([0, -np.inf], [np.inf, 300], dtype=np.uint8)
    assert box.low.tolist() == [0, 0] and box.high.tolist() == [255, 255]
    box = spaces.box.Box(-1, 1, (2,))
    assert box.dtype == np.float32 and box.contains([0.5, 0.1]) and not box.contains(np.array([0.5, 2.0]))
    box.shape = (1, 2)
    assert box.shape == (1, 2)
    stock = gym.make("CartPole-v0").action_space
    assert type(stock) is spaces.Discrete and type(stock.n) is type(stock.sample()) is int
    assert spaces.MultiDiscrete([[0, 4], [-1, 1]]).contains([4, -1])


def test_the_shared_generator_decides_unseeded_spaces(monkeypatch):
    monkeypatch.setattr("baselines_repro.legacy.gym.prng._in_use", False)
    spaces.prng.seed(5)
    assert [spaces.Discrete(99).sample() for _ in range(3)] == np.random.RandomState(5).randint(99, size=3).tolist()


class Counter(gym.Env):
    """In the manner of 2017."""

    observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Discrete(2)

    def _seed(self, seed):
        return [seed]

    def _reset(self):
        self.count = 0
        return np.zeros(1)

    def _step(self, action):
        self.count += 1
        return np.array([self.count]), action, self.count == 3, {}

    def _render(self, mode, close):
        return mode, close


def test_methods_with_an_underscore_are_the_public_ones():
    class Doubled(gym.ObservationWrapper):
        def _observation(self, observation):
            return 2 * observation

    class Bonus(gym.Wrapper):
        def __init__(self, env):
            self.env = env

        def _step(self, action):
            observation, reward, done, info = super()._step(action)
            return observation, reward + 10, done, info

    env = cloudpickle.loads(cloudpickle.dumps(Bonus(Doubled(Counter()))))
    assert env.seed(4) == [4] and env.reset() == 0 and env.step(1) == (2, 11, False, {})
    assert env.count == 1 and env.action_space.n == 2 and env.render() == ("human", False)


def test_a_stock_task_and_its_wrappers_answer_to_the_underscore():
    env, other = gym.make("CartPole-v0"), gym.make("CartPole-v0").unwrapped
    env._max_episode_steps = 1
    assert env._seed(3) == other._seed(3) == [3] and np.array_equal(env._reset(), other._reset())
    assert env._step(0)[2] and not other._step(0)[2]


def test_a_private_helper_is_left_alone():
    class Own(CartPoleEnv):
        _seed = None

        def _step(self):
            return 5.0

        def step(self, action):
            observation, _, done, info = super().step(action)
            return observation, self._step(), done, info

    env = Own()
    env.reset()
    assert env.step(0)[1] == 5 and env._seed is None and env.steps_beyond_done is None and isinstance(env, gym.Env)


def test_mujoco_has_its_old_sizes_and_sim():
    env = gym.make("Ant-v2")
    assert env.reset().shape == (111,) and isinstance(env.unwrapped, gym.envs.mujoco.MujocoEnv)
    state, action = env.sim.get_state(), np.ones((1, 8))
    env.step(action)
    moved = env.sim.data.qpos.copy()
    env.sim.set_state_from_flattened(state.flatten())
    env.step(action)
    np.testing.assert_allclose(env.data.qpos, moved, atol=1e-4)
    torso = env.model.body_names.index("torso")
    assert np.array_equal(env.sim.data.get_body_xpos("torso"), env.sim.data.body_xpos[torso])
    assert copy.deepcopy(env).spec.id == "Ant-v2"


def test_a_users_mujoco_task():
    class Pole(gym.envs.mujoco.mujoco_env.MujocoEnv, gym.utils.EzPickle):
        def __init__(self):
            gym.utils.EzPickle.__init__(self)
            super().__init__("inverted_pendulum.xml", 2)

        def step(self, action):
            self.do_simulation(action, self.frame_skip)
            return self.state_vector(), 1.0, False, {}

        def reset_model(self):
            self.set_state(self.init_qpos + self.np_random.rand(2) / 100, self.init_qvel)
            return self.state_vector()

    env = copy.deepcopy(Pole())
    env.seed(0)
    assert env.observation_space.shape == env.reset().shape == (4,) and env.step([1.0])[0][2] > 0


def test_box2d_and_atari_ids_keep_their_settings():
    lander = gym.make("LunarLanderContinuous-v2")
    assert lander.reset().shape == (8,) and len(lander.step(np.zeros(2))) == 4
    assert not isinstance(lander.unwrapped, gym.envs.atari.atari_env.AtariEnv)
    game = gym.make("SpaceInvaders-ramDeterministic-v0")
    assert isinstance(game.unwrapped, gym.envs.atari.AtariEnv) and game._max_episode_steps == 100_000
    assert game.reset().shape == (128,) and game.ale.getFloat("repeat_action_probability") == 0.25
    before = game.ale.getEpisodeFrameNumber()
    assert game.step(np.array([0]))[3]["ale.lives"] == 3 and game.ale.getEpisodeFrameNumber() == before + 3


def test_the_monitor_records_scores_and_videos_and_keeps_earlier_ones(tmp_path):
    task = gym.wrappers.TimeLimit(gym.make("MountainCar-v0").env, 2)
    with gym.wrappers.Monitor(task, tmp_path, video_callable=lambda episode: episode == 1) as env:
        play(env), play(env)
        with pytest.raises(gym.error.ResetNeeded):
            env.step(0)
    with pytest.raises(gym.error.Error, match="resume=True"):
        gym.wrappers.Monitor(task, tmp_path)
    play(gym.wrappers.Monitor(task, tmp_path, False, resume=True))  # Dropped without being closed.
    results = gym.wrappers.monitor.load_results(tmp_path)
    assert results["episode_rewards"] == [-2, -2, -2] and env.get_episode_lengths() == [2, 2]
    assert [str(video) for video in tmp_path.glob("*.mp4")] == [results["videos"][0][0]]
    (tmp_path / "notes.txt").touch()
    env = gym.wrappers.Monitor(task, tmp_path, False, force=True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_small_wrappers():
    wrappers = gym.wrappers
    parts = wrappers.TransformObservation(Counter(), lambda count: {"a": count, "b": -count, "c": count})
    parts.observation_space = spaces.Dict(dict.fromkeys("abc", Counter.observation_space))
    for env, expected in [
        (wrappers.FlattenDictWrapper(parts, ["b", "a"]), [-1, 1]),
        (wrappers.FlattenObservation(wrappers.FilterObservation(parts, ["b", "a"])), [1, -1]),
        (wrappers.FrameStack(Counter(), 2), [[0], [1]]),
        (wrappers.SkipWrapper(1)(Counter()), [2]),
    ]:
        assert env.reset().shape == env.observation_space.shape and env.step(0)[0].tolist() == expected
    with pytest.raises(ValueError, match="no 'd'"):
        wrappers.FilterObservation(parts, ["d"])
    assert wrappers.ClipAction(wrappers.RescaleAction(gym.make("Pendulum-v0"), 0, 1)).env.action([0.75]) == 1
    scored = wrappers.RecordEpisodeStatistics(wrappers.TransformReward(Counter(), np.negative))
    assert play(scored, 1)[1]["episode"]["r"] == -3
    pictures = wrappers.TransformObservation(Counter(), lambda _: np.full((8, 8, 3), 7, np.uint8))
    pictures.observation_space = spaces.Box(0, 255, (8, 8, 3), np.uint8)
    small = wrappers.ResizeObservation(wrappers.GrayScaleObservation(pictures), (2, 4))
    assert np.array_equal(small.reset(), np.full(small.observation_space.shape, 7))


def test_shapes_are_drawn_with_the_origin_at_the_bottom_left():
    viewer = rendering.Viewer(100, 50)
    viewer.set_bounds(-5, 5, 0, 5)
    rod = rendering.make_capsule(2, 0.6)
    rod.set_color(1, 0, 0)
    rod.add_attr(rendering.Transform(rotation=np.pi / 2))
    rod.add_attr(rendering.Transform(translation=(3, 0)))
    viewer.add_geom(rod)
    viewer.draw_line((-5, 4), (5, 4), color=(0, 0, 1), linewidth=3)
    first, second = (viewer.render(return_rgb_array=True) for _ in range(2))
    assert first[35, 80].tolist() == [255, 0, 0] and first[10, 20].tolist() == [0, 0, 255]
    assert second[10, 20].tolist() == second[48, 95].tolist() == [255, 255, 255]


def test_a_monitor_that_cannot_film_still_keeps_scores(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with gym.wrappers.Monitor(gym.make("MountainCar-v0"), tmp_path) as env:
        play(env)
    assert gym.wrappers.monitor.load_results(tmp_path)["episode_lengths"] == [200]
    assert "no videos" in capsys.readouterr().err


def test_a_task_with_its_own_reset_does_not_pass_for_one_of_2017():
    from gym.envs.classic_control import CartPoleEnv

    class Later(CartPoleEnv):
        def reset(self, length=0.5):
            self.length = length
            return super().reset()

    class Earlier(CartPoleEnv):
        def reset(self):
            return 0 * self._reset()

    assert not hasattr(Later(), "_reset") and Earlier().reset().tolist() == [0] * 4
