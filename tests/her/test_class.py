"""Stable Baselines' HER."""

import gymnasium
import numpy as np
import pytest

import baselines_repro
from baselines_repro import PPO2, UsageError, evaluate
from baselines_repro.core.envs import catalogue
from baselines_repro.core.training.attaching import attached
from baselines_repro.stable_api.bench import Monitor
from baselines_repro.stable_api.common.bit_flipping_env import BitFlippingEnv
from baselines_repro.stable_api.common.callbacks import EvalCallback
from baselines_repro.stable_api.deepq import DQN
from baselines_repro.stable_api.her import HER, GoalSelectionStrategy, HERGoalEnvWrapper
from tests.her.tasks import Line, limited_line
from tests.support import DATA, assert_all_equal, batch_of, mean_return
from tests.test_reproduction import Interrupt, Resume

SMALL = {"batch_size": 8, "policy_kwargs": {"layers": [8]}, "seed": 0}
EARLY = {"learning_starts": 10}
CASES = {
    "DQN": (lambda: BitFlippingEnv(4), EARLY | {"prioritized_replay": True}),
    "SAC": (lambda: batch_of("BitFlippingContinuous-v0"), EARLY),
    "DDPG": (
        lambda: Monitor(limited_line(), None),
        {"nb_rollout_steps": 4, "nb_train_steps": 2, "eval_env": limited_line(), "nb_eval_steps": 2},
    ),
    "TD3": (lambda: batch_of(limited_line), EARLY | {"train_freq": 4, "gradient_steps": 2}),
}


@pytest.mark.parametrize("name", CASES)
def test_each_class_learns_saves_and_loads(name):
    make, settings = CASES[name]
    model = HER("MlpPolicy", make(), getattr(baselines_repro, name), 2, "episode", **SMALL, **settings)
    untrained = model.get_parameters()
    model.learn(30).save("model")
    assert len(model.replay_buffer) + 3 * len(model.replay_buffer.episode_transitions) == 3 * 30
    assert any(not np.array_equal(value, untrained[key]) for key, value in model.get_parameters().items())

    space = make().observation_space
    space.seed(0)
    each = [space.sample() for _ in range(6)]
    batch = {key: np.array([own[key] for own in each]) for key in space}
    actions, loaded = model.predict(batch)[0], HER.load("model")
    assert loaded.model_class.__name__ == name and loaded.goal_selection_strategy is GoalSelectionStrategy.EPISODE
    for policy in (model, loaded, baselines_repro.load("model")):
        np.testing.assert_allclose(policy.predict(batch)[0], actions, atol=1e-5)
        np.testing.assert_allclose(policy.predict(each[1])[0], actions[1], atol=1e-5)
        np.testing.assert_allclose(policy.predict(model.env.convert_dict_to_obs(each[1]))[0], actions[1], atol=1e-5)
    task = [] if name in ("DQN", "SAC") else ["--env", "tests.her.tasks:Line"]
    assert 0 <= evaluate.main(["model", "--episodes", "2", *task])["success_rate"] <= 1
    loaded.set_env(make())
    assert loaded.learn(12, reset_num_timesteps=False).num_timesteps == 42


def test_episodes_end_at_a_time_limit_that_is_bootstrapped_and_between_calls():
    model = HER("MlpPolicy", limited_line(), baselines_repro.SAC, 1, "final", bootstrap_time_limits=True, **SMALL)
    model.n_sampled_goal, model.gamma = 2, 0.5
    before, _, _, after, dones = model.learn(7).learn(5).replay_buffer.read_all()
    assert model.model.gamma == 0.5 and not dones.any()
    places, goals = after[::3, 2], before[1::3, 3]
    np.testing.assert_array_equal(goals, places[[4] * 5 + [6] * 2 + [11] * 5])


def test_a_task_of_the_old_gym_and_callbacks_on_its_dictionaries():
    gym = pytest.importorskip("gym")

    class OldTask(gym.Env):
        def __init__(self):
            self._bits, self.action_space = BitFlippingEnv(3), gym.spaces.Discrete(3)
            self.observation_space = gym.spaces.Dict(
                dict.fromkeys(self._bits.observation_space, gym.spaces.Box(0, 1, (3,)))
            )
            self.step, self.seed, self.compute_reward = self._bits.step, self._bits.seed, self._bits.compute_reward

        def reset(self):
            return self._bits.reset()

    callback = EvalCallback(OldTask(), n_eval_episodes=1, eval_freq=15, best_model_save_path=".", verbose=0)
    HER("MlpPolicy", Monitor(OldTask(), None), DQN, **SMALL, **EARLY).learn(20, callback)
    wrapped = HERGoalEnvWrapper(OldTask())
    action = HER.load("best_model", wrapped, n_sampled_goal=1).predict(wrapped.reset())[0]
    assert len(wrapped.step(action)) == 4


def test_resume():
    def run(seed, *hooks):
        model = HER("MlpPolicy", "BitFlipping-v0", DQN, **SMALL | {"seed": seed}, **EARLY, buffer_size=90)
        with attached(*hooks):
            return model.learn(70).get_parameters()

    run(0, Interrupt())
    assert_all_equal(run(99, Resume()), run(0))


def test_refusals():
    without_rewards = gymnasium.Env()
    without_rewards.observation_space, without_rewards.action_space = Line().observation_space, Line().action_space
    for arguments, message in [
        (("CartPole-v1", DQN), "CartPole-v1 is not one, since its observations are Box.*deepq"),
        ((without_rewards, DQN), "no compute_reward"),
        (("BitFlipping-v0", PPO2), "DQN, SAC, DDPG or TD3"),
        (("BitFlipping-v0", DQN, 4, "futur"), "future"),
        (("BitFlipping-v0", DQN, -1), "n_sampled_goal"),
        ((batch_of("BitFlipping-v0", 2), DQN), "one environment"),
    ]:
        with pytest.raises(UsageError, match=message):
            HER("MlpPolicy", *arguments)
    with pytest.raises(UsageError, match="not saved by the class HER"):
        HER.load(DATA / "formats" / "1" / "dqn.zip")
    with pytest.raises(UsageError, match="trained on"):
        HER.load(DATA / "formats" / "1" / "her_class.zip", BitFlippingEnv(5))


def test_a_file_of_format_1():
    path = DATA / "formats" / "1" / "her_class.zip"
    observation = {"observation": [0, 1, 0], "achieved_goal": [0, 1, 0], "desired_goal": [1, 1, 1]}
    np.testing.assert_allclose(
        HER.load(path).action_probability(observation), [0.468578, 0.113870, 0.417553], atol=1e-5
    )
    assert evaluate.main([str(path), "--episodes", "20"])["success_rate"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_dqn_solves_15_bits_only_with_hindsight(seed):
    def task():
        return catalogue.make("BitFlipping-v0", {"n_bits": 15})

    settings = {"learning_rate": 1e-3, "gamma": 0.9, "batch_size": 128, "buffer_size": 200_000, "seed": seed}
    settings["target_network_update_freq"] = 200
    with_hindsight = HER("MlpPolicy", task(), DQN, **settings).learn(30_000)
    alone = DQN("MlpPolicy", HERGoalEnvWrapper(task()), **settings).learn(30_000)
    # The best that can be done averages -6.5, and never arriving is -15.
    assert mean_return(with_hindsight.predict, task(), 100) > -7.5
    assert mean_return(alone.predict, HERGoalEnvWrapper(task()), 100) < -14
