"""HER's scripts and the classes that copies of them import, and its pickled policies."""

import pickle
import sys
from pathlib import Path

import gym
import numpy as np
import pytest
import tensorflow as tf
from baselines import logger
from baselines.common.vec_env.dummy_vec_env import DummyVecEnv
from baselines.her import her
from baselines.her.experiment import config, play, plot, train
from baselines.her.rollout import RolloutWorker

import baselines_repro
from baselines_repro.her import defaults

SMALL = {"hidden": 4, "layers": 1, "batch_size": 8, "n_cycles": 1, "n_batches": 2, "n_test_rollouts": 1, "max_u": 0.5}
SEEN = {"observation": np.float32([0.3, 1]), "achieved_goal": np.float32([0.3]), "desired_goal": np.float32([-0.4])}


class Slider(gym.GoalEnv):
    action_space = gym.spaces.Box(-1, 1, (1,))
    observation_space = gym.spaces.Dict({key: gym.spaces.Box(-9, 9, own.shape) for key, own in SEEN.items()})

    def reset(self):
        self.place, self.goal = np.random.uniform(-1, 1, (2, 1))
        return self.step(0)[0]

    def step(self, action):
        self.place = self.place + action
        seen = {"observation": np.append(self.place, 1), "achieved_goal": self.place, "desired_goal": self.goal}
        reward = self.compute_reward(self.place, self.goal, {})
        return seen, reward, False, {"is_success": reward == 0}

    def compute_reward(self, achieved_goal, goal, info):
        return -np.float32(np.abs(achieved_goal - goal).max(-1) > 0.2)


gym.register("Slider-v0", entry_point=Slider, max_episode_steps=4)


@pytest.fixture(autouse=True)
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


def unpickled(path):
    with Path(path).open("rb") as file:
        return pickle.load(file)


def test_the_scripts_train_play_and_plot_and_every_loader_opens_the_pickle(monkeypatch):
    train.launch("Slider-v0", "run", 2, 1, 0, "future", 5, True, override_params=SMALL | {"relative_goals": True})
    assert {path.name for path in Path("run").glob("*.pkl")} == {"policy_0.pkl", "policy_best.pkl", "policy_latest.pkl"}
    assert list(logger.read_csv("run/progress.csv")["train/episode"]) == [2, 4]

    action = unpickled("run/policy_best.pkl").step(SEEN)[0]
    np.testing.assert_allclose(baselines_repro.load("run/policy_best.pkl").predict(SEEN)[0], action, rtol=1e-5)
    model = her.learn(env=gym.make("Slider-v0"), total_timesteps=0, load_path="run/policy_best.pkl")
    np.testing.assert_allclose(model.step(SEEN)[0][0], action, rtol=1e-5)

    monkeypatch.setattr(sys, "argv", ["plot", "run"])
    plot.main()
    assert Path("run/fig_Slider-v0.png").is_file()
    logger.configure("played", ["csv"])
    monkeypatch.setattr(sys, "argv", ["play", "run/policy_best.pkl", "--n_test_rollouts", "3", "--render", "0"])
    play.main()
    assert list(logger.read_csv("played/progress.csv")["test/episode"]) == [3]


def test_a_scripts_pickle_load_opens_what_learn_saved_with_the_changed_defaults(monkeypatch):
    monkeypatch.setitem(defaults.DEFAULT_PARAMS, "hidden", 256)
    monkeypatch.setitem(config.DEFAULT_PARAMS, "hidden", 3)
    monkeypatch.setitem(config.DEFAULT_ENV_PARAMS, "Slider-v0", {"layers": 1, "max_u": 0.1})
    model = her.learn(env=gym.make("Slider-v0"), total_timesteps=0, max_u=0.5)
    model.save("policy_best.pkl")
    policy = unpickled("policy_best.pkl")
    assert (policy.hidden, policy.layers, policy.max_u, policy.info) == (3, 1, 0.5, {"env_name": "Slider-v0"})
    np.testing.assert_allclose(policy.step(SEEN)[0], model.step(SEEN)[0][0], rtol=1e-5)


def test_a_vector_environments_episodes_train_beside_demonstrations():
    np.savez(
        "shown", obs=np.array([[SEEN] * 5]), acs=np.full((1, 4, 1), 0.25), info=np.array([[{"is_success": 1}] * 4])
    )
    shown = {"bc_loss": 1, "q_filter": 1, "num_demo": 1, "demo_batch_size": 3}
    params = config.prepare_params({**config.DEFAULT_PARAMS, **SMALL, **shown, "env_name": "Slider-v0"})
    policy = config.configure_ddpg(dims := config.configure_dims(params), params)
    policy.init_demo_buffer("shown.npz")
    episodes = RolloutWorker(DummyVecEnv([params["make_env"]] * 2), policy, dims, logger, 4, 2).generate_rollouts()
    assert (episodes["o"].shape, episodes["u"].shape, episodes["info_is_success"].shape) == (
        (2, 4, 2),
        (2, 3, 1),
        (2, 3, 1),
    )
    policy.store_episode(episodes)
    batch = dict(zip(policy.stage_shapes, policy.sample_batch(), strict=True))
    assert list(batch["u"].ravel() == 0.25) == [False] * 5 + [True] * 3
    before = policy.step(SEEN)[0]
    policy.train()
    assert policy.step(SEEN)[0] != before


def test_a_pickle_that_names_its_own_network_is_refused_without_importing_it():
    params = config.prepare_params({**config.DEFAULT_PARAMS, **SMALL, "env_name": "Slider-v0"})
    policy = config.configure_ddpg(config.configure_dims(params), params)
    policy.network_class = "absent_module:Network"
    Path("policy.pkl").write_bytes(pickle.dumps(policy))
    with pytest.raises(ValueError, match="never run"):
        baselines_repro.load("policy.pkl")


def test_a_wrapper_takes_the_usual_names_for_a_rewards_arguments():
    assert gym.make("Slider-v0").compute_reward(achieved_goal=np.zeros(1), desired_goal=np.ones(1), info={}) == -1
