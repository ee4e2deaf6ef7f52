"""Stable Baselines' DDPG and TD3."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
from baselines_repro import DDPG, TD3, UsageError
from baselines_repro.stable_api.common.noise import AdaptiveParamNoiseSpec, NormalActionNoise
from baselines_repro.stable_api.ddpg.policies import DDPGPolicy
from tests.support import Rows, assert_all_equal, batch_of
from tests.tasks import OldStyle

SHORT = {
    DDPG: {"nb_rollout_steps": 10, "nb_train_steps": 4},
    TD3: {"train_freq": 10, "gradient_steps": 4, "learning_starts": 5},
}
OBSERVATION = np.array([0.5, -0.5, 1.0])


def small(kind, env="Pendulum-v1", like=None, **settings):
    return kind(
        "MlpPolicy", env, batch_size=8, seed=0, policy_kwargs={"layers": [8, 4]}, **SHORT[like or kind], **settings
    )


def test_ddpg_has_the_original_parameters_and_keeps_its_noise():
    model = small(DDPG, param_noise=AdaptiveParamNoiseSpec(), normalize_observations=True).learn(20)
    actor = [f"pi/{layer}/{part}:0" for layer in ("fc0", "fc1", "pi") for part in ("kernel", "bias")]
    both = actor + [f"qf/{layer}/{part}:0" for layer in ("fc0", "fc1", "qf_output") for part in ("kernel", "bias")]
    scopes = {"model": both, "noise": actor, "noise_adapt": actor, "target": both}
    scopes["input/obs_rms"] = ["runningsum:0", "runningsumsq:0", "count:0"]
    parameters = model.get_parameters()
    assert list(parameters) == [f"{scope}/{name}" for scope, names in scopes.items() for name in names]
    assert parameters["model/qf/fc1/kernel:0"].shape == (9, 4)
    assert np.abs(parameters["target/pi/pi/kernel:0"]).max() < 0.0031
    assert model.policy_tf.value([OBSERVATION], [[0.3]]).shape == (1,)
    model.save("model")
    loaded = DDPG.load("model.zip")
    assert_all_equal(loaded.get_parameters(), parameters)
    assert loaded.param_noise.current_stddev == model.param_noise.current_stddev != 0.1
    model.param_noise = None
    assert not any("noise" in name for name in model.learn(10).get_parameters())


@pytest.mark.parametrize("kind", SHORT)
def test_callbacks_logs_wrappers_and_an_overridden_step(kind):
    class Counting(kind):
        def _train_step(self, *arguments):
            calls.append(arguments)
            return super()._train_step(*arguments)

    calls, steps, wrapped, rows = [], [], [], Rows()
    plain = small(kind, OldStyle(), action_noise=NormalActionNoise([0], [0.3]), verbose=1, tensorboard_log="board")
    plain.learn(
        99,
        lambda names, _: steps.append(names["self"].num_timesteps) or len(steps) <= 20,
        log_interval=1,
        replay_wrapper=lambda buffer: wrapped.append(buffer) or buffer,
    )
    assert steps == list(range(1, 22)) and len(wrapped[0]) == 21
    assert np.isfinite(rows.rows[-1]["train/loss_critic" if kind is DDPG else "qf2_loss"])
    assert list(Path("board").glob(f"{kind.__name__}_1/events*"))
    own = small(Counting, OldStyle(), kind, action_noise=NormalActionNoise([0], [0.3])).learn(20)
    assert len(calls) == 8 and (kind is DDPG or [call[-1] for call in calls] == [False, True] * 4)
    assert_all_equal(own.get_parameters(), plain.get_parameters())


class Linear(DDPGPolicy):
    def make_actor(self, obs=None, reuse=False, scope="pi"):
        with tf.variable_scope(scope, reuse=reuse):
            return tf.sin(obs @ tf.get_variable("w", [3, 1]))

    def make_critic(self, obs=None, action=None, reuse=False, scope="qf"):
        with tf.variable_scope(scope, reuse=reuse):
            return tf.concat([obs, action], 1) @ tf.get_variable("w", [4, 1])


def test_a_policy_of_ones_own_trains_and_acts_from_its_file():
    model = DDPG(Linear, "Pendulum-v1", batch_size=8, seed=0, **SHORT[DDPG])
    untrained = model.predict(OBSERVATION)[0]
    model.learn(20).save("model.zip")
    assert model.predict(OBSERVATION)[0] != untrained
    for loaded in (DDPG.load("model.zip"), DDPG.load("model.zip", policy=Linear), baselines_repro.load("model.zip")):
        np.testing.assert_allclose(loaded.predict(OBSERVATION)[0], model.predict(OBSERVATION)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (DDPG, {"env": batch_of("Pendulum-v1", 2)}, "steps one environment"),
        (DDPG, {"param_noise": 0.1}, "AdaptiveParamNoiseSpec"),
        (DDPG, {"return_range": (1, 0)}, "The end of return_range"),
        (TD3, {"env": "CartPole-v1"}, "needs a Box action space"),
        (TD3, {"policy_delay": 0}, "policy_delay must be"),
    ],
)
def test_refusals(kind, settings, message):
    with pytest.raises(UsageError, match=message):
        small(kind, **settings)
