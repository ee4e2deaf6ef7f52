"""Encoders, frame stacks and batches of observations that have parts."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro import UsageError
from baselines_repro.common import models
from baselines_repro.common.cmd_util import make_env
from baselines_repro.common.input import observation_input
from baselines_repro.common.vec_env import VecFrameStack
from baselines_repro.core.nests import leaves, map_nest
from baselines_repro.core.networks.encoders import encode_parts
from baselines_repro.core.spaces import as_batch, is_picture
from baselines_repro.stable_api.common import input as stable_input
from baselines_repro.stable_api.common.buffers import ReplayBuffer
from tests.observations.tasks import Forbidding, Sensors, sensors_space
from tests.support import batch_of, new_default_graph


def pixels(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


def seen_by_an_encoder(space, value, make_input=observation_input):
    session, seen = new_default_graph(), []
    placeholder, encoded = make_input(spaces.Dict(part=space))
    encode_parts(encoded, {"part": lambda part: seen.append(part) or part})
    return session.run(seen[0], {placeholder["part"]: value[None]})[0]


@pytest.mark.parametrize(
    ("space", "to_channels_last"),
    [
        (pixels(6, 8, 3), lambda x: x / 255),
        (pixels(3, 6, 8), lambda x: x.transpose(1, 2, 0) / 255),
        (pixels(12, 10, 10), lambda x: x.transpose(1, 2, 0) / 255),
        (pixels(10, 10, 12), lambda x: x / 255),
        (pixels(6, 8), lambda x: x[..., None] / 255),
        (pixels(2, 6, 8, 3), lambda x: np.concatenate(x, axis=-1) / 255),
        (spaces.Box(-1, 1, (16, 16)), lambda x: (x[..., None] + 1) / 2),
        (spaces.Box(0, np.inf, (6, 6, 1)), lambda x: x),
        (spaces.Box(-5, 5, (10, 8)), lambda x: x),
    ],
)
def test_an_image_reaches_its_encoder_scaled_once_with_channels_last(space, to_channels_last):
    value = space.sample()
    for make_input in (observation_input, lambda space: stable_input.observation_input(space, scale=True)):
        np.testing.assert_allclose(seen_by_an_encoder(space, value, make_input), to_channels_last(value), atol=1e-6)


@pytest.mark.parametrize("shape", [(5, 5, 1), (14, 20, 3), (38, 38, 1)])
def test_the_default_encoder_sees_every_corner(shape):
    session = new_default_graph()
    placeholder, encoded = observation_input(spaces.Dict(image=pixels(*shape)))
    features = encode_parts(encoded)
    session.run(tf.global_variables_initializer())
    images = np.zeros((3, *shape), np.uint8)
    images[1, 0, 0], images[2, -1, -1] = 255, 255
    assert session.run(features, {placeholder["image"]: images}).any(axis=1).tolist() == [False, True, True]


def test_encoders_are_chosen_by_kind_and_by_key():
    def kernels(encoders):
        new_default_graph()
        width = encode_parts(observation_input(sensors_space())[1], encoders).shape[1]
        return width, [len(each.shape) for each in tf.global_variables() if each.name.endswith("/w:0")]

    assert kernels(None) == (3 + 1 + 3 + 2 + 64 + 64, [4, 4, 2] * 2)
    assert kernels({"extras": "flat", "front camera": "flat"}) == (3 + 1 + 3 + 2 + 25 + 144, [])
    assert kernels({"body/speed": "flat", "body": "mlp", "extras/2": "flat"})[0] == 64 + 1 + 3 + 2 + 25 + 64
    assert not is_picture(spaces.Box(0, 1, (3, 3, 2)))


@pytest.mark.parametrize(
    ("space", "network", "encoders", "message"),
    [
        (sensors_space(), "mlp", {"front_camera": "cnn"}, "Did you mean front camera"),
        (sensors_space(), "cnn", {"body": "mpl"}, "encoder of body/joints cannot be 'mpl'"),
        (sensors_space(), "lstm", {"body": "cnn"}, "needs an image"),
        (sensors_space(), "cnn_small", None, "too small"),
        (sensors_space(), "mlp", "cnn", "must be a dictionary"),
        (Forbidding.observation_space, "mlp", {"action_mask": "flat"}, "not a part"),
        *((pixels(36, 36, 1), network, {"image": "cnn"}, "has no parts") for network in models.mapping),
    ],
)
def test_unsuitable_encoders_are_refused(space, network, encoders, message):
    new_default_graph()
    with pytest.raises(UsageError, match=message):
        models.mapping[network](encoders=encoders)(observation_input(space, 1)[1])


def test_every_part_is_stacked_along_its_own_axis():
    plain, stacked = batch_of(Sensors, 2), VecFrameStack(batch_of(Sensors, 2), 2)
    first, blank = plain.reset(), stacked.reset()
    assert not blank["front camera"][:, :3].any()
    second, both = plain.step([0, 0])[0], stacked.step([0, 0])[0]
    for path, join in [
        (lambda x: x["front camera"], lambda pair: np.concatenate(pair, 1)),
        *(
            (part, lambda pair: np.concatenate(pair, -1))
            for part in (lambda x: x["body"]["joints"], lambda x: x["extras"][1])
        ),
        *(
            (part, lambda pair: np.stack(pair, -1))
            for part in (lambda x: x["body"]["speed"], lambda x: x["extras"][0], lambda x: x["extras"][2])
        ),
    ]:
        np.testing.assert_array_equal(path(both), join([path(first), path(second)]), strict=True)
    sequence = stacked.stack_sequence(map_nest(lambda *pair: np.stack(pair)[:, 0], first, second))
    map_nest(np.testing.assert_array_equal, sequence, map_nest(lambda *pair: np.stack(pair)[:, 0], blank, both))
    map_nest(np.testing.assert_array_equal, stacked.newest(both), second)
    for _ in range(4):
        before, restarted = both, plain.step([0, 0])[0]
        both = stacked.step([0, 0])[0]
        assert stacked.observation_space.contains(map_nest(lambda part: part[0], both))
    np.testing.assert_array_equal(both["body"]["speed"], np.stack([[0, 0], restarted["body"]["speed"]], -1))
    last_two = [before["body"]["speed"][1, 1], plain.final_observations[1]["body"]["speed"]]
    np.testing.assert_array_equal(stacked.final_observations[1]["body"]["speed"], last_two)


def test_frames_are_stacked_by_key_and_a_mask_never():
    space = VecFrameStack(batch_of(Sensors), {"front camera": 4, "body/joints": 2}).observation_space
    assert (space["front camera"].shape, space["body"]["joints"].shape) == ((12, 6, 8), (6,))
    assert space["extras"] == sensors_space()["extras"]
    masked = VecFrameStack(batch_of(Forbidding), 3).reset()
    assert (masked["steps"].shape, masked["action_mask"].shape, masked["action_mask"].sum()) == ((1, 3), (1, 4), 2)
    for env, frames, message in [
        (Sensors, {"camera": 2}, "Did you mean front camera"),
        (Sensors, {"body": 0}, "whole number"),
        (Forbidding, {"action_mask": 2}, "not a part"),
        ("CartPole-v1", {"a": 2}, "has no keys"),
    ]:
        with pytest.raises(UsageError, match=message):
            VecFrameStack(batch_of(env), frames)


def test_only_a_dict_of_vectors_is_flattened():
    def space_of(name, **kwargs):
        return make_env(name, None, env_kwargs=kwargs).observation_space

    assert space_of("Beacon-v0", sensors=["position"]).shape == (2,)
    assert set(space_of("Beacon-v0")) == {"image", "position"}
    assert space_of("tests.observations.tasks:Forbidding-v0") == Forbidding.observation_space


def test_what_is_not_a_batch_is_explained():
    space = sensors_space()
    one, batch = space.sample(), batch_of(Sensors, 2).reset()
    assert [as_batch(space, each)[1] for each in (one, batch, [one, one])] == [True, False, False]
    for given, message in [
        ({"body": one["body"]}, "lacks 'extras'"),
        (np.zeros(3), "takes observations of Dict"),
        (batch | {"body": one["body"]}, "as many rows"),
    ]:
        with pytest.raises(UsageError, match=message):
            as_batch(space, given)
    with pytest.raises(UsageError, match=r"spaces\.flatten"):
        as_batch(spaces.flatten_space(space), one)


def test_a_list_of_tuples_is_a_batch():
    batch, single = as_batch(spaces.Tuple([spaces.Discrete(5)] * 2), [(1, 2), (3, 4)])
    assert ([part.tolist() for part in batch], single) == ([[1, 3], [2, 4]], False)


def test_a_tuple_of_numbers_keeps_its_parts_when_replay_is_copied():
    first, second = ReplayBuffer(4), ReplayBuffer(4)
    first.add(observation := (np.array(1), np.array(2)), 0, 0.0, observation, False)
    second.add(*first.storage[0])
    assert [part.tolist() for part in leaves(second.sample(1)[0])] == [[1], [2]]
