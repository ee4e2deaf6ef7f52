from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from baselines_repro import PPO2, UsageError
from baselines_repro.stable_api.common import callbacks, make_vec_env
from baselines_repro.stable_api.common.cmd_util import make_atari_env
from baselines_repro.stable_api.common.env_checker import check_env
from baselines_repro.stable_api.common.evaluation import evaluate_policy
from baselines_repro.stable_api.common.vec_env import SubprocVecEnv, VecCheckNan, VecFrameStack, VecNormalize
from tests.stable_api.test_ppo2 import small
from tests.support import assert_all_equal
from tests.tasks import DoubleReward, Echo, FindTheSquare, OldStyle


def test_a_callback_sees_every_event_and_can_stop():
    events = []

    class Recorder(callbacks.BaseCallback):
        def _on_training_start(self):
            events.append("start")

        def _on_rollout_start(self):
            events.append("(")

        def _on_step(self):
            events.append(self.num_timesteps)

        def _on_rollout_end(self):
            events.append(")")

        def _on_training_end(self):
            events.append("end")

    model = small(env=make_vec_env(Echo, 2), n_steps=2)
    model.learn(100, [Recorder(), lambda local, _: local["self"].num_timesteps < 6])
    assert events == ["start", "(", 2, 4, ")", "(", 6, ")", "end"]
    assert model.num_timesteps == 6


def test_evaluating_and_saving_do_not_change_the_training():
    def train(callback):
        return small(env=VecNormalize(make_vec_env("Pendulum-v1"))).learn(48, callback)

    eval_env = VecNormalize(make_vec_env("Pendulum-v1", seed=0), training=False, norm_reward=False)
    evaluation = callbacks.EvalCallback(
        eval_env, n_eval_episodes=2, eval_freq=20, log_path="log", best_model_save_path="log"
    )
    model = train([evaluation, callbacks.EveryNTimesteps(24, callbacks.CheckpointCallback(1, "saves"))])
    assert_all_equal(model.get_parameters(), train(None).get_parameters())
    assert sorted(path.name for path in Path("saves").iterdir()) == ["rl_model_24_steps.zip", "rl_model_48_steps.zip"]
    with np.load("log/evaluations.npz") as log:
        assert list(log["timesteps"]) == [20, 40]
        assert log["results"].mean(axis=1).max() == pytest.approx(evaluation.best_mean_reward)
    assert PPO2.load("log/best_model").num_timesteps in (20, 40)
    assert eval_env.obs_rms.count == pytest.approx(1 + 40, abs=0.01)  # the reset and the steps


def test_stopping_at_a_threshold():
    stop = callbacks.EvalCallback(Echo(), callbacks.StopTrainingOnRewardThreshold(0), eval_freq=5, verbose=0)
    assert small(env=Echo()).learn(1000, stop).num_timesteps == 5


def test_evaluate_policy():
    class Perfect:
        def predict(self, observation, state, deterministic):
            return observation, None

    assert evaluate_policy(Perfect(), Echo(), 3) == (10, 0)
    assert evaluate_policy(
        Perfect(), make_vec_env(Echo, wrapper_class=DoubleReward), 2, return_episode_rewards=True
    ) == (
        [20, 20],
        [10, 10],
    )
    with pytest.raises(AssertionError, match="threshold"):
        evaluate_policy(Perfect(), Echo(), reward_threshold=11)


def test_workers_give_terminal_observations_and_access():
    env = VecFrameStack(make_vec_env(OldStyle, 2, seed=0, env_kwargs={"length": 2}, vec_env_cls=SubprocVecEnv), 2)
    env.reset()
    env.set_attr("length", 3, indices=1)
    assert env.get_attr("length") == [2, 3]
    before, _ = env.step(np.zeros((2, 1)))[0]
    _, _, dones, infos = env.step(np.zeros((2, 1)))
    assert list(dones) == [True, False]
    np.testing.assert_array_equal(infos[0]["terminal_observation"][:2], before[2:])
    assert env.env_method("get_episode_lengths") == [[2], []]
    env.close()


def test_vec_normalize_counts_as_the_original_did_and_saves():
    env = VecNormalize(make_vec_env("Pendulum-v1", 2, seed=0), clip_obs=3, count_first_observation=False)
    env.reset()
    observations = env.step(np.zeros((2, 1)))[0]
    assert (env.obs_rms.count, env.ret_rms.count) == pytest.approx((2.0001, 4.0001))
    env.save("statistics.pkl")
    loaded = VecNormalize.load("statistics.pkl", make_vec_env("Pendulum-v1"))
    assert loaded.clip_obs == 3
    np.testing.assert_array_equal(loaded.normalize_obs(env.get_original_obs()), observations)
    with pytest.raises(UsageError, match="task that they came from"):
        VecNormalize.load("statistics.pkl", make_vec_env("CartPole-v1"))


def test_check_nan():
    env = VecCheckNan(make_vec_env(OldStyle), raise_exception=True)
    env.reset()
    with pytest.raises(ValueError, match="model gave nan in actions"):
        env.step(np.array([[np.nan]]))


def test_make_atari_env():
    assert VecFrameStack(make_atari_env("BreakoutNoFrameskip-v4", 2, seed=0), 4).reset().shape == (2, 84, 84, 4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env", [OldStyle(), Echo(), FindTheSquare(), gymnasium.make("CartPole-v1")])
def test_check_env_passes_good_tasks(env):
    assert check_env(env) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reset": lambda: np.zeros(3)}, "reset gave the shape"),
        ({"reset": lambda: [0, 0]}, "NumPy array"),
        ({"step": lambda action: (np.full(2, 99.0), 0, False, {})}, "outside"),
        ({"step": lambda action: (np.zeros(2), np.nan, False, {})}, "finite number"),
        ({"step": lambda action: (np.zeros(2), 0, 1, {})}, "booleans"),
        ({"step": lambda action: (np.zeros(2), 0, False)}, "step must return"),
        ({"action_space": 3}, "action_space must be"),
    ],
)
def test_check_env_finds_faults(changes, message):
    env = OldStyle()
    vars(env).update(changes)
    with pytest.raises(AssertionError, match=message):
        check_env(env)


def test_check_env_warns():
    with pytest.warns(UserWarning, match="symmetric"):
        check_env(Echo(spaces.Box(0, 5, (1,))))
