import io
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro import PPO2, UsageError, evaluate
from baselines_repro.stable_api.common import make_vec_env
from baselines_repro.stable_api.common.callbacks import BaseCallback
from baselines_repro.stable_api.common.policies import ActorCriticPolicy, FeedForwardPolicy, register_policy
from baselines_repro.stable_api.common.tf_layers import linear
from baselines_repro.stable_api.common.vec_env import VecNormalize
from tests.support import Rows, assert_all_close, assert_all_equal, batch_of
from tests.tasks import Echo, FindTheSquare, OldStyle

OBSERVATIONS = np.random.default_rng(0).normal(size=(6, 3))


def small(policy="MlpPolicy", env="Pendulum-v1", kind=PPO2, **kwargs):
    return kind(policy, env, **{"n_steps": 16, "nminibatches": 1, "noptepochs": 2, "seed": 0, **kwargs})


def actions_of(model):
    return model.predict(OBSERVATIONS, deterministic=True)[0]


class OnlySettings(FeedForwardPolicy):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs, net_arch=[8, {"vf": [4]}], act_fun=tf.nn.relu, feature_extraction="mlp")


class FromScratch(ActorCriticPolicy):
    steps = 0

    def __init__(self, sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse=False):
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse=reuse)
        with tf.variable_scope("model", reuse=reuse):
            latent = tf.sin(linear(self.processed_obs, "own", 8))
            self._value_fn = linear(latent, "vf", 1)
            self._proba_distribution, self._policy, _ = self.pdtype.proba_distribution_from_latent(latent, latent)
        self._setup_init()

    def step(self, obs, state=None, mask=None, deterministic=False):
        self.steps += 1
        wanted = [self.deterministic_action if deterministic else self.action, self.value_flat, self.neglogp]
        action, value, neglogp = self.sess.run(wanted, {self.obs_ph: obs})
        return action, value, self.initial_state, neglogp

    def proba_step(self, obs, state=None, mask=None):
        return self.sess.run(self.policy_proba, {self.obs_ph: obs})

    def value(self, obs, state=None, mask=None):
        return self.sess.run(self.value_flat, {self.obs_ph: obs})


register_policy("OnlySettingsPolicy", OnlySettings)


@pytest.mark.parametrize(
    "policy",
    ["MlpPolicy", "MlpLstmPolicy", "MlpLnLstmPolicy", "OnlySettingsPolicy"],
)
def test_save_load_and_go_on(policy):
    kwargs = {"n_lstm": 8, "act_fun": tf.nn.relu} if "Lstm" in policy else {}
    model = small(policy, make_vec_env("Pendulum-v0", 2), policy_kwargs=kwargs, learning_rate=lambda left: 1e-2 * left)
    model.learn(64).save("model")
    loaded = PPO2.load("model", gamma=0.5)
    assert_all_equal(loaded.get_parameters(), model.get_parameters())
    assert (loaded.policy_kwargs, loaded.gamma, loaded.learning_rate(0.25)) == (kwargs, 0.5, pytest.approx(2.5e-3))
    for other in (loaded, baselines_repro.load("model.zip")):
        np.testing.assert_allclose(actions_of(other), actions_of(model), atol=1e-6)

    with pytest.raises(UsageError, match="set_env"):
        loaded.learn(16)
    loaded.set_env(gymnasium.make("Pendulum-v1"))
    assert loaded.learn(16, reset_num_timesteps=False).num_timesteps == 80
    assert not np.allclose(actions_of(loaded), actions_of(model))


@pytest.mark.parametrize("policy", ["CnnPolicy", "CnnLstmPolicy", "CnnLnLstmPolicy"])
def test_image_policies(policy):
    model, file = small(policy, FindTheSquare(), n_steps=4).learn(4), io.BytesIO()
    assert model.act_model.obs_ph.dtype == tf.uint8
    assert (
        model.sess.run(model.act_model.processed_obs, {model.act_model.obs_ph: np.full((1, 36, 36, 1), 255)}).max() == 1
    )
    model.save(file)
    image = FindTheSquare().reset(seed=0)[0]
    loaded = PPO2.load(io.BytesIO(file.getvalue()))
    np.testing.assert_array_equal(loaded.action_probability(image), model.action_probability(image))


def test_a_subclass_that_only_passes_settings_is_fast_and_needs_no_code_to_load():
    class Unregistered(OnlySettings):
        pass

    log = Rows()
    model = small(Unregistered, verbose=1, compile_updates=True).learn(32)
    assert "Updates are fused" in log.text
    assert type(model._make_collector()).__name__ == "SnapshotCollector"
    model.save("model")
    loaded = PPO2.load("model", env="Pendulum-v1")
    np.testing.assert_array_equal(actions_of(loaded), actions_of(model))
    assert loaded.learn(16).num_timesteps == 16


def test_a_policy_from_scratch_steps_itself_and_acts_from_its_file():
    model = small(FromScratch).learn(32)
    assert model.act_model.steps == 32
    model.save("model")
    acting_only = PPO2.load("model", env="Pendulum-v1")
    acting_only.save("again")
    for loaded in (acting_only, PPO2.load("again", policy=FromScratch), baselines_repro.load("again")):
        np.testing.assert_allclose(actions_of(loaded), actions_of(model), atol=1e-6)
    with pytest.raises(UsageError, match="policy=YourPolicy"):
        acting_only.learn(16)


def test_overridden_methods_are_called_and_give_the_same_result():
    calls = []

    class Subclass(PPO2):
        def setup_model(self):
            calls.append("setup")
            super().setup_model()

        def _train_step(self, *args, **kwargs):
            calls.append("step")
            return super()._train_step(*args, **kwargs)

    overridden = small(kind=Subclass, cliprange_vf=-1).learn(32).get_parameters()
    assert calls == ["setup", *["step"] * 4]
    assert_all_close(overridden, small(cliprange_vf=-1).learn(32).get_parameters(), atol=1e-6)


@pytest.mark.parametrize("compiled", [False, True])
def test_settings_assigned_between_two_learns_take_effect(compiled):
    model = small(compile_updates=compiled, vf_coef=0).learn(16)
    before = model.get_parameters()
    assert not before["model/vf/b:0"].any()
    model.learning_rate, model.n_steps = 0, 8
    assert model.learn(20).num_timesteps == 16
    assert_all_equal(model.get_parameters(), before)
    model.learning_rate, model.vf_coef = 1e-3, 1
    assert model.learn(8).get_parameters()["model/vf/b:0"].any()


def test_predict():
    model = small(env=OldStyle())
    model.load_parameters({"model/pi/logstd:0": np.full((1, 1), 3.0)}, exact_match=False)
    assert model.predict(np.zeros(2))[0].shape == (1,)
    actions, state = model.predict(np.zeros((200, 2)))
    assert (actions.min(), actions.max(), state) == (-1, 1, None)
    with pytest.raises(UsageError, match="Pass the observation alone"):
        model.predict((np.zeros(2), {}))


@pytest.mark.parametrize("space", [spaces.Discrete(3), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)], ids=str)
def test_action_probabilities_are_how_often_predict_picks_each(space):
    model, observation = small(env=Echo(space)), space.sample()
    model.load_parameters(
        {name: 30 * value if "/pi/" in name else value for name, value in model.get_parameters().items()}
    )
    actions, counts = np.unique(model.predict(np.array([observation] * 5000))[0], axis=0, return_counts=True)
    chances = model.action_probability(np.array([observation] * len(actions)), actions=actions)
    np.testing.assert_allclose(chances[:, 0], counts / 5000, atol=0.025)


def test_gaussian_density():
    model = small()
    mean, std = model.action_probability(OBSERVATIONS[0])
    assert std == 1
    assert model.action_probability(OBSERVATIONS[0], actions=mean + 1, logp=True) == pytest.approx(-1.4189385)


def test_load_parameters_sets_all_or_nothing():
    model = small()
    before = model.get_parameters()
    changed = {name: value + 1 for name, value in before.items()}
    for bad, message in [
        ({"model/pi/b:0": np.ones(1)}, "exact_match=False"),
        ({**changed, "model/pi/bias:0": 0}, "Did you mean model/pi/b:0"),
        ({**changed, "model/q/b:0": np.ones(7)}, "of shape"),
    ]:
        with pytest.raises(UsageError, match=message):
            model.load_parameters(bad)
        assert_all_equal(model.get_parameters(), before)
    model.load_parameters(list(changed.values()))
    assert_all_equal(model.get_parameters(), changed)


def test_weights_set_by_a_callback_act_at_once():
    class Push(BaseCallback):
        def _on_step(self):
            seen.append(
                (self.locals["actions"][0, 0], self.locals["clipped_actions"][0, 0], self.locals["neglogpacs"][0])
            )
            if self.n_calls == 5:
                self.model.load_parameters({"model/pi/b:0": [100.0]}, exact_match=False)

    seen, log = [], Rows()
    small(verbose=1, noptepochs=1).learn(16, Push())
    actions, clipped, neglogp = np.transpose(seen)
    assert list(actions > 50) == [False] * 5 + [True] * 11
    assert clipped.max() == 2
    assert neglogp.max() < 10
    assert log.rows[0]["clipfrac"] == 5 / 16  # The first five are judged by the weights that took them.


def test_the_file_has_the_task_and_the_normaliser():
    env = VecNormalize(make_vec_env("Pendulum-v1", 2, seed=0))
    model = small(env=env).learn(64)
    model.save("model")
    expected = model.predict(env.normalize_obs(OBSERVATIONS), deterministic=True)[0]
    PPO2.load("model").save("again")
    np.testing.assert_allclose(actions_of(baselines_repro.load("again")), expected, atol=1e-6)
    assert evaluate.main(["again.zip", "--episodes", "1"])["lengths"] == [200]
    fresh = PPO2.load("model", env=VecNormalize(make_vec_env("Pendulum-v1"))).get_vec_normalize_env()
    np.testing.assert_array_equal(fresh.obs_rms.mean, env.obs_rms.mean)
    with pytest.warns(UserWarning, match="trained behind VecNormalize"):
        PPO2.load("model", env="Pendulum-v1")


def test_logging_is_by_verbosity_and_makes_no_folder(capsys):
    small(env=batch_of(Echo)).learn(16)
    assert capsys.readouterr().out == ""
    small(env=batch_of(Echo), verbose=1).learn(16)
    printed = capsys.readouterr().out
    assert all(f"| {key} " in printed for key in ("ep_reward_mean", "n_updates", "approxkl", "total_timesteps"))
    assert not list(Path().iterdir())


def test_tensorboard():
    model = small(env=Echo(), tensorboard_log="tb", full_tensorboard_log=True)
    model.learn(32).learn(16, reset_num_timesteps=False).learn(16)
    assert sorted(folder.name for folder in Path("tb").iterdir()) == ["PPO2_1", "PPO2_2"]
    events = [event for file in Path("tb/PPO2_1").iterdir() for event in tf.train.summary_iterator(str(file))]
    steps = {}
    for event in events:
        for value in event.summary.value:
            steps.setdefault(value.tag, set()).add(event.step)
    assert steps["loss/loss"] == steps["histograms/model/pi/w"] == {16, 32, 48}
    assert steps["episode_reward"] == {10, 20, 30, 40}


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: small("MlpPolcy"), "Did you mean MlpPolicy"),
        (lambda: small(policy_kwargs={"net_arc": [8]}), "Did you mean net_arch"),
        (lambda: small(policy_kwargs={"net_arch": {"pi": [8]}}), "net_arch is a list"),
        (lambda: small("MlpLstmPolicy", nminibatches=4), "must divide their number, 1"),
        (lambda: small().set_env(Echo()), r"observation space Box\(3,\)"),
        (lambda: small(device="gpu"), "finds no GPU"),
        (lambda: small().save("model") or PPO2.load("model", gama=1), "Did you mean gamma"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(UsageError, match=message):
        attempt()


def test_a_callback_may_change_the_learning_rate_and_shape_rewards():
    def meddle(local, _):
        local["self"].learning_rate = 0
        local["rewards"] += 1000
        episodes.append(len(local["ep_infos"]))

    episodes, log, model = [], Rows(), small(env=batch_of(Echo), verbose=1)
    before = model.get_parameters()
    assert_all_equal(model.learn(32, meddle).get_parameters(), before)
    assert log.rows[0]["value_loss"] > 1e6
    assert episodes == [0] * 9 + [1] * 7 + [0] * 3 + [1] * 10 + [2] * 3


def test_saving_neither_calls_a_schedule_nor_grows_the_graph():
    calls = []
    model = small(learning_rate=lambda left: calls.append(left) or 1e-3).learn(32)
    model.save("model")
    size = len(model.graph.get_operations())
    model.save("model")
    model.load_parameters(model.get_parameters())
    assert (calls, len(model.graph.get_operations())) == ([1, 0.5], size)


def test_wrappers_and_limits_from_python_are_recorded():
    env = make_vec_env("Pendulum-v1", wrapper_class=lambda env: gymnasium.wrappers.RescaleAction(env, -1.0, 1.0))
    env.set_attr("_max_episode_steps", 7)
    small(env=env).save("model")
    with pytest.raises(UsageError, match=r"--wrapper gymnasium\.wrappers\.transform_action:RescaleAction"):
        evaluate.main(["model"])
    assert evaluate.main(["model", "--wrapper", "gymnasium.wrappers:RescaleAction", "--episodes", "1"])["lengths"] == [
        7
    ]


def test_a_task_with_a_hand_made_spec_is_saved_without_an_id():
    env = Echo()
    env.spec = gymnasium.envs.registration.EnvSpec("Mine-v0")
    small(env=env).save("model")
    assert baselines_repro.load("model").env_id is None


def test_the_task_gets_actions_within_its_bounds():
    taken = []
    env = gymnasium.wrappers.TransformAction(
        Echo(spaces.Box(-0.1, 0.1, (1,))), lambda own: taken.append(own) or own, None
    )
    small(env=env).learn(16)
    assert np.abs(taken).max() == np.float32(0.1)
