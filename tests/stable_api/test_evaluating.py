"""Evaluation shows a model what it saw in training, scores in the task's units, and leaves everything as it was."""

import copy

import gymnasium
import numpy as np
import pytest

import baselines_repro
from baselines_repro import HER, PPO2, SAC, UsageError
from baselines_repro.common.vec_env import VecExtractDictObs
from baselines_repro.core import originals
from baselines_repro.core.envs import wrapper_statistics
from baselines_repro.stable_api.common.bit_flipping_env import BitFlippingEnv
from baselines_repro.stable_api.common.callbacks import EvalCallback
from baselines_repro.stable_api.common.cmd_util import make_vec_env
from baselines_repro.stable_api.common.evaluation import evaluate_policy
from baselines_repro.stable_api.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from baselines_repro.stable_api.her import HERGoalEnvWrapper
from baselines_repro.stable_api.her.utils import KEY_ORDER


class Count(gymnasium.Env):
    """Shows 100, 110, 120 and 130, and pays 7 and the action for each step."""

    observation_space, action_space = gymnasium.spaces.Box(0, 200, (1,)), gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.shown = 100
        return np.float32([100]), {}

    def step(self, action):
        self.shown += 10
        return np.float32([self.shown]), 7 + float(action[0]), self.shown == 130, False, {}


def bare():
    return DummyVecEnv([Count])


def trained(env, steps=16, **settings):
    return PPO2("MlpPolicy", env, n_steps=16, nminibatches=1, noptepochs=1, seed=0).learn(steps, **settings)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The model, its file and its true return."""
    env, path = VecNormalize(bare(), clip_obs=0.5), tmp_path_factory.mktemp("saved") / "model.zip"
    (model := trained(env)).save(path)
    actions = model.predict(env.normalize_obs(np.float32([[100], [110], [120]])), deterministic=True)[0]
    return model, path, pytest.approx(21 + actions.sum(), abs=1e-5)


@pytest.mark.parametrize("opened", [None, PPO2.load, baselines_repro.load])
def test_the_models_statistics_are_applied_once_and_no_normaliser_changes(saved, opened):
    model, path, expected = saved
    fresh, loaded = VecNormalize(bare()), VecNormalize.load(path, bare())
    before = copy.deepcopy([fresh.describe(), loaded.describe()])
    model = opened(path) if opened else model
    for env in (Count(), bare(), fresh, loaded):
        assert evaluate_policy(model, env, 2)[0] == expected
    np.testing.assert_equal([fresh.describe(), loaded.describe()], before)


def test_a_model_keeps_its_statistics_on_a_bare_environment_and_does_not_train_there(saved):
    original, path, expected = saved
    with pytest.warns(UserWarning, match="trained behind VecNormalize"):
        model = PPO2.load(path, bare())
    assert evaluate_policy(model, model.get_env(), 1)[0] == expected
    with pytest.raises(UsageError, match=r"set_env\(VecNormalize"):
        model.learn(16)
    with pytest.raises(UsageError, match="trained behind VecNormalize"), pytest.warns(UserWarning, match="behind"):
        PPO2.load(path, VecNormalize(bare(), norm_obs=False)).learn(16)
    model.set_env(env := VecNormalize(bare()))
    assert (env.obs_rms.mean, env.clip_obs) == (original.env.obs_rms.mean, 0.5)
    assert model.learn(16).num_timesteps == 16


def test_load_parameters_fills_a_fresh_normaliser(saved):
    original, path, _ = saved
    PPO2("MlpPolicy", env := VecNormalize(bare())).load_parameters(path)
    assert env.obs_rms.mean == original.env.obs_rms.mean


def test_a_normaliser_inside_a_stack_is_asked_for():
    model = trained(VecFrameStack(VecNormalize(bare()), 2))
    with pytest.raises(UsageError, match="inside VecFrameStack"):
        evaluate_policy(model, VecFrameStack(bare(), 2))
    assert evaluate_policy(model, VecFrameStack(VecNormalize(bare()), 2), 1) == evaluate_policy(model, model.env, 1)


def test_gymnasiums_normalisers_are_loaded_and_left_alone():
    def wrapped():
        return gymnasium.wrappers.NormalizeReward(gymnasium.wrappers.NormalizeObservation(Count()))

    (model := trained(env := wrapped())).save("model")
    running, before = env.env.obs_rms, wrapper_statistics.read(env)
    seen = (np.float32([[100], [110], [120]]) - running.mean) / np.sqrt(running.var)
    expected = pytest.approx(21 + model.predict(seen, deterministic=True)[0].sum(), abs=1e-5)
    assert evaluate_policy(model, env, 2)[0] == expected
    assert evaluate_policy(PPO2.load("model"), wrapped(), 2)[0] == expected
    PPO2.load("model", fresh := wrapped())
    np.testing.assert_equal([wrapper_statistics.read(own) for own in (env, fresh)], [before] * 2)
    assert env.update_running_mean and env.env.update_running_mean and env.epsilon
    with pytest.raises(UsageError, match="inside NormalizeObservation"):
        evaluate_policy(model, Count())


def test_hindsight_is_shown_normalised_goals():
    def task():
        env = BitFlippingEnv(3, continuous=True, max_steps=3)
        env.observation_space = gymnasium.spaces.Dict({key: gymnasium.spaces.Box(0, 1, (3,)) for key in KEY_ORDER})
        return env

    env = VecNormalize(HERGoalEnvWrapper(DummyVecEnv([task])))
    model, seen = HER("MlpPolicy", env, SAC).learn(12), []
    fresh = DummyVecEnv([task])
    evaluate_policy(model, fresh, 1, callback=lambda local, _: seen.append((local["obs"], local["env"].old_obs)))
    np.testing.assert_allclose(seen[0][0], env.normalize_obs(seen[0][1]))


@pytest.mark.parametrize("wrap", [VecNormalize, lambda env: env])
def test_the_callback_scores_in_the_tasks_units(wrap):
    callback = EvalCallback(wrap(make_vec_env("MountainCar-v0")), n_eval_episodes=1, eval_freq=16, verbose=0)
    trained(VecNormalize(make_vec_env("MountainCar-v0")), callback=callback)
    assert callback.last_mean_reward == -200


def test_evaluating_on_the_training_environment_does_not_change_training():
    def parameters(eval_freq):
        env = VecNormalize(make_vec_env("CartPole-v1", seed=0))
        return trained(env, callback=EvalCallback(env, None, 1, eval_freq, verbose=0)).get_parameters()

    np.testing.assert_equal(parameters(5), parameters(0))
    with pytest.warns(UserWarning, match="interrupts its episodes"):
        trained(env := bare(), callback=EvalCallback(env, None, 1, 16, verbose=0))


def test_the_last_observation_is_on_each_wrappers_scale():
    def keyed():
        space = gymnasium.spaces.Dict(count=Count.observation_space)
        return gymnasium.wrappers.TransformObservation(Count(), lambda count: {"count": count}, space)

    normalizer = VecNormalize(VecExtractDictObs(DummyVecEnv([keyed]), "count"))
    (env := VecFrameStack(normalizer, 2)).reset()
    _, (before, *_), (*_, infos) = (env.step(np.zeros((1, 1))) for _ in range(3))
    expected = [before[0, 1], *normalizer.normalize_obs(np.float32([130]))]
    np.testing.assert_allclose(infos[0]["terminal_observation"], expected, rtol=1e-6)


@pytest.mark.parametrize(("original", "counts"), [(False, [1, 0]), (True, [0, 1])])
def test_reset_counts_the_observation_and_no_return(original, counts):
    with originals.applied(original):
        VecNormalize(bare()).save("statistics")
    (env := VecNormalize.load("statistics", bare())).reset()
    assert [round(own.count) for own in env.all_statistics()] == counts
