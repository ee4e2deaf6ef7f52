"""Old files in the repository: what is found beside them, what is asked for, and what is carried over."""

import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
from baselines_repro import DDPG, HER, PPO2, TD3, UsageError, convert, deepq, evaluate
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.networks import q_values
from baselines_repro.stable_api.common.policies import FeedForwardPolicy
from baselines_repro.stable_api.common.vec_env import VecNormalize
from tests.old_files import samples
from tests.old_files.samples import CHECKPOINTS, MODELS
from tests.support import Recording, assert_all_close, batch_of

EXPECTED = json.loads((MODELS / "expected.json").read_text())


def assert_acts_as(name, predict):
    state = None
    for observation, expected in zip(EXPECTED[name]["observations"], EXPECTED[name]["actions"], strict=True):
        actions, state = predict(np.array([observation]), state, deterministic=True)
        np.testing.assert_allclose(actions[0], expected, atol=1e-4)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in ("ppo2.zip", "vecnormalize.pkl")])
def test_each_class_opens_what_stable_baselines_saved(name):
    model = getattr(baselines_repro, Path(name).stem.upper()).load(MODELS / name)
    assert_acts_as(name, model.predict)
    assert_all_close(model.get_parameters(), read_any(MODELS / name)["variables"], atol=0)
    if name == "td3.zip":
        assert model.action_noise._sigma == pytest.approx(0.1)
    if name == "her.zip":
        assert (model.goal_selection_strategy.name, model.model_class.__name__) == ("FINAL", "SAC")


def test_another_class_is_pointed_to_the_right_one():
    with pytest.raises(UsageError, match=r"Use TD3\.load"):
        DDPG.load(MODELS / "td3.zip")
    with pytest.raises(UsageError, match="not saved by the class HER"):
        HER.load(MODELS / "td3.zip")


def test_a_users_policy_class_is_asked_for():
    class Narrow(FeedForwardPolicy):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs, net_arch=[4, {"pi": [3], "vf": [2]}], feature_extraction="mlp")

    with pytest.raises(UsageError, match=r"policy class Narrow.*activation='tanh'"):
        baselines_repro.load(MODELS / "ppo2.zip")
    assert_acts_as("ppo2.zip", baselines_repro.load(MODELS / "ppo2.zip", activation="tanh").predict)
    assert_acts_as("ppo2.zip", PPO2.load(MODELS / "ppo2.zip", policy=Narrow).predict)


def test_the_normalizer_is_found_beside_a_model():
    raw, normalized = (np.array(rows) for rows in EXPECTED["vecnormalize.pkl"].values())
    env = VecNormalize.load(MODELS / "vecnormalize.pkl", batch_of("Pendulum-v1"))
    np.testing.assert_allclose(env.normalize_obs(raw), normalized, atol=1e-6)
    bare = TD3.load(shutil.copy(MODELS / "td3.zip", "agent.zip"))
    shutil.copy(MODELS / "vecnormalize.pkl", "agent.vecnormalize.pkl")
    np.testing.assert_allclose(baselines_repro.load("agent").predict(raw)[0], bare.predict(normalized)[0], atol=1e-5)


def test_the_settings_in_a_zoo_folder_say_whether_to_normalize():
    def found_with(setting):
        tag = "!!python/object/apply:collections.OrderedDict"
        Path("agent/config.yml").write_text(f"{tag}\n- - - n_steps\n    - 5\n  - - normalize\n    - {setting}\n")
        return read_any("agent.zip")["normalizer"]

    shutil.copy(MODELS / "td3.zip", "agent.zip")
    Path("agent").mkdir()
    with pytest.raises(UsageError, match="copy them there"):
        found_with("true")
    shutil.copy(MODELS / "vecnormalize.pkl", "agent")
    assert (found_with("true")["clip_obs"], found_with("false")) == (2, None)


def test_a_checkpoint_asks_for_what_it_does_not_record(capsys):
    old, recorded = str(CHECKPOINTS / "ppo2_cartpole.joblib"), Recording("baselines/checkpoints/ppo2_cartpole")
    with pytest.raises(UsageError, match="--env ID"):
        evaluate.main([old])
    with pytest.raises(UsageError, match="--activation tanh"):
        evaluate.main([old, "--env=CartPole-v0"])
    with pytest.raises(UsageError, match=r"ppo2_cartpole.joblib.*shape"):
        evaluate.main([old, "--env=Acrobot-v1", "--activation=tanh"])

    convert.main([old, "new.zip", "--env=CartPole-v0", "--activation=tanh"])
    assert "Not carried over: the settings" in capsys.readouterr().out
    np.testing.assert_equal(baselines_repro.load("new.zip").predict(recorded["obs"])[0], recorded["logits"].argmax(1))
    assert evaluate.main(["new.zip", "--episodes=2"])["mean_return"] > 150
    with pytest.raises(UsageError, match="exists already"):
        convert.main([old, "new.zip"])


@pytest.mark.parametrize("path", ["saver", "saver/model", "saver/model.index", "saver/checkpoint"])
def test_a_savers_checkpoint_by_any_of_its_names(path):
    variables = joblib.load(CHECKPOINTS / "a2c_cartpole.joblib")
    samples.saver_files(variables)
    assert_all_close(read_any(path)["variables"], variables, atol=0)


def test_a_dill_act_file():
    variables, observations, actions = samples.q_variables()
    members = samples.saver_files(variables)
    Path("stock.pkl").write_bytes(samples.dill_act(members))
    np.testing.assert_equal(deepq.load("stock.pkl")(observations, stochastic=False), actions)

    def q_func(x, count, scope, reuse=False):
        with tf.variable_scope(scope, reuse=reuse):
            return q_values.stream(x, [3], count, False, tf.nn.relu)

    Path("own.pkl").write_bytes(samples.dill_act(members, "train.py"))
    with pytest.raises(UsageError, match="q_func="):
        deepq.load_act("own.pkl")
    np.testing.assert_equal(deepq.load_act("own.pkl", q_func=q_func)(observations, stochastic=False), actions)


def test_an_old_atari_checkpoint_gets_its_frames():
    pytest.importorskip("ale_py")
    shapes = {"pi/c1": (8, 8, 4, 8), "pi/c2": (4, 4, 8, 16), "pi/fc1": (1296, 128), "pi": (128, 6), "vf": (128, 1)}
    variables = {}
    for name, shape in shapes.items():
        variables[f"a2c_model/{name}/w:0"] = np.zeros(shape, np.float32)
        variables[f"a2c_model/{name}/b:0"] = np.zeros((1, shape[-1], 1, 1) if "/c" in name else shape[-1], np.float32)
    joblib.dump(variables, "pong")
    scores = evaluate.main(["pong", "--env=PongNoFrameskip-v4", "--episodes=1", "--max_steps=120"])
    assert scores["lengths"] == [120]
    assert scores["mean_return"] < 0
