"""A class's `load` takes all that a file records, and puts nothing in the place of what it lacks."""

import pickle

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from baselines_repro import DDPG, PPO2, SAC, TD3, UsageError
from baselines_repro.core.checkpoints import stable_files
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.core.checkpoints.reading import NotCarriedOver
from baselines_repro.core.checkpoints.unpickled import Function
from baselines_repro.stable_api.common import saving
from baselines_repro.stable_api.common.noise import AdaptiveParamNoiseSpec, NormalActionNoise
from baselines_repro.stable_api.gail import ExpertDataset

OBSERVATION = np.float32([1, 0, 0.5])


class OwnNoise(NormalActionNoise):
    def __call__(self):
        return 2 * super().__call__()


class OwnSpec(AdaptiveParamNoiseSpec):
    pass


@pytest.mark.parametrize(
    ("kind", "name", "noise"),
    [*((kind, "action_noise", OwnNoise([0], [1])) for kind in (TD3, DDPG, SAC)), (DDPG, "param_noise", OwnSpec())],
)
def test_a_users_noise_must_be_given_again_to_train(kind, name, noise):
    (model := kind("MlpPolicy", "Pendulum-v1", **{name: noise})).save("model")
    with pytest.warns(NotCarriedOver, match=name):
        kind.load("model").save("again")
        loaded = kind.load("again", "Pendulum-v1")
    assert loaded.predict(OBSERVATION)[0] == model.predict(OBSERVATION)[0]
    with pytest.raises(UsageError, match=rf"load\(path, {name}="):
        loaded.learn(2)
    setattr(loaded, name, noise)
    assert loaded.learn(2).num_timesteps == 2


def test_a_schedule_that_was_not_saved_has_no_default():
    PPO2("MlpPolicy", "CartPole-v1", n_steps=8).save("model.zip")
    contents = read_archive("model.zip")
    contents["stable_api"]["settings"]["learning_rate"] = {"not saved": "function"}
    write_archive("model.zip", contents)
    with pytest.warns(NotCarriedOver), pytest.raises(UsageError, match="learning_rate="):
        PPO2.load("model", "CartPole-v1").learn(8)
    assert PPO2.load("model", "CartPole-v1", learning_rate=1e-3).learn(8).num_timesteps == 8


@pytest.mark.parametrize(
    ("bytecode", "at_a_quarter"),
    [
        (b"\x88\x00S\x00", 8),  # val
        (b"|\x00\x88\x00\x14\x00S\x00", 2),  # remaining * val
        (b"|\x00\x00\x88\x00\x00\x14S", 2),  # the same in Python 3.5
        (b"d\x01|\x00\x14\x00S\x00", 1),  # 4 * remaining
        (b"|\x00\x88\x00\x13\x00S\x00", None),  # remaining ** val
    ],
)
def test_an_old_schedule_is_read_only_if_it_is_constant_or_linear(bytecode, at_a_quarter):
    schedule = saving.restored_setting(stable_files._schedule(Function("own.py", {"val": 8}, bytecode, (None, 4))))
    assert (schedule(0.25) if callable(schedule) else schedule) == at_a_quarter


def test_ddpgs_weights_may_be_listed_twice_before_its_statistics(tmp_path):
    model = DDPG("MlpPolicy", "Pendulum-v1", normalize_observations=True, normalize_returns=True)
    expected = {name: value + 1 for name, value in model.get_parameters().items()}
    parameters = model.get_parameter_list()
    weights = [expected[own.name] for own in parameters if own.trainable]
    (tmp_path / "old.pkl").write_bytes(pickle.dumps(weights + [expected[own.name] for own in parameters]))
    model.load_parameters(tmp_path / "old.pkl")
    for own in parameters:
        np.testing.assert_array_equal(model.sess.run(own), expected[own.name])


def test_settings_that_cannot_train_do_not_keep_a_file_from_acting():
    (model := DDPG("MlpPolicy", "Pendulum-v1")).save("model")
    for changes, message in (({"buffer_size": 100}, "never holds"), ({"enable_popart": True}, "normalize_returns")):
        loaded = DDPG.load("model", "Pendulum-v1", **changes)
        assert loaded.predict(OBSERVATION)[0] == model.predict(OBSERVATION)[0]
        with pytest.raises(UsageError, match=message):
            loaded.learn(2)


def test_policy_kwargs_that_contradict_the_file_are_refused():
    PPO2("MlpPolicy", "CartPole-v1", policy_kwargs={"act_fun": tf.nn.relu}).save("model")
    assert PPO2.load("model", policy_kwargs={"act_fun": tf.nn.relu}).policy_kwargs["act_fun"] is tf.nn.relu
    with pytest.raises(UsageError, match="does not act as the saved policy"):
        PPO2.load("model", policy_kwargs={"act_fun": tf.tanh})


def test_memory_policy_is_refused():
    with pytest.raises(UsageError, match="replay_buffer"):
        DDPG("MlpPolicy", "Pendulum-v1", memory_policy=list)


def test_load_warns_only_when_it_is_called_on_a_model(recwarn):
    (model := PPO2("MlpPolicy", "CartPole-v1")).save("model")
    PPO2.load("model")
    assert not [own for own in recwarn if "load" in str(own.message)]
    with pytest.warns(UserWarning, match="returns a new PPO2"):
        assert model.load("model") is not model


def test_an_expert_file_from_a_vector_environment_opens():
    starts = np.array([True, *(np.array([step == 3]) for step in range(1, 5))], object)
    table = {"obs": np.zeros((5, 4)), "actions": np.zeros((5, 1)), "rewards": np.ones((5, 1)), "episode_starts": starts}
    np.savez("expert.npz", **table)
    for source in ({"expert_path": "expert.npz"}, {"traj_data": table}):
        assert list(ExpertDataset(**source, verbose=0).returns) == [3, 2]
