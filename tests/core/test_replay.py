import pickle
import random

import numpy as np
import pytest

from baselines_repro import UsageError
from baselines_repro.common.atari_wrappers import LazyFrames
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.deepq import PrioritizedReplayBuffer, ReplayBuffer
from baselines_repro.stable_api.common import buffers


def counting(buffer, steps, episode=1000):
    for step in range(steps):
        buffer.add(np.array([step, -step]), step % 3, step / 2, np.array([step + 1, 0]), step % episode == episode - 1)
    return buffer


def test_it_keeps_the_latest_steps_and_draws_as_randint_does():
    buffer = counting(ReplayBuffer(5), 7)
    assert (len(buffer), buffer.read_all()[0][:, 0].tolist()) == (5, [2, 3, 4, 5, 6])
    random.seed(3)
    expected, following = [[5, 6, 2, 3, 4][random.randint(0, 4)] for _ in range(50)], random.random()
    random.seed(3)
    observations, actions, rewards, *_ = buffer.sample(50)
    assert (observations[:, 0].tolist(), random.random()) == (expected, following)
    np.testing.assert_array_equal([actions, rewards], [np.mod(expected, 3), np.divide(expected, 2)])
    buffer.clear()
    assert len(buffer) == 0
    with pytest.raises(UsageError, match="empty"):
        buffer.sample(1)


def test_a_whole_number_first_does_not_round_what_follows():
    buffer = ReplayBuffer(3)
    buffer.add((1, 2, True), 0, 0, (1, 2, True), False)
    buffer.add((1.5, 2, False), 1, -0.5, (3, 2, True), 1.0)
    observations, _, rewards, _, dones = buffer.read_all()
    assert (observations.tolist(), rewards.tolist(), dones.tolist()) == ([[1, 2, 1], [1.5, 2, 0]], [0, -0.5], [0, 1])


@pytest.mark.parametrize("odd", [np.zeros(3), {"a": np.zeros(2)}])
def test_a_step_that_is_refused_spoils_no_other(odd):
    buffer = counting(ReplayBuffer(2), 2)
    with pytest.raises(UsageError, match=r"alike|same parts"):
        buffer.add(np.array([9, 9]), 0, 0.0, odd, False)
    assert buffer.read_all()[0].tolist() == [[0, 0], [1, -1]]


def test_sequences_of_nested_steps_never_cross_the_newest():
    buffer = ReplayBuffer(10)
    for step in range(14):
        observation = {"time": step, "parts": (np.full(2, step, np.uint8), np.zeros(3))}
        buffer.add(observation, 0, 0.0, observation, False)
    observations, _, rewards, _, _ = buffer.sample_sequences(200, 4)
    assert (observations["parts"][0].shape, observations["parts"][0].dtype, rewards.shape) == (
        (200, 4, 2),
        np.uint8,
        (200, 4),
    )
    assert set(observations["time"][:, 0]) == set(range(4, 11))
    assert (np.diff(observations["time"]) == 1).all()
    with pytest.raises(UsageError, match="too few"):
        buffer.sample_sequences(1, 11)


@pytest.mark.parametrize(("episode", "length"), [(10, 3), (40, 40), (3, 1)])
def test_sequences_within_episodes(episode, length):
    buffer = counting(ReplayBuffer(120), 130, episode)
    starts = buffer.sample_sequences(3000, length, within_episodes=True)[0][:, 0, 0]
    assert set(starts) == {start for start in range(10, 131 - length) if start % episode + length <= episode}
    with pytest.raises(UsageError, match="No episode"):
        buffer.sample_sequences(1, episode + 1, within_episodes=True)


def stacked_steps(generator, count, episode, axis=-1, blank=False):
    for step in range(count):
        if step % episode == 0:
            first = generator.integers(256, size=(20, 20), dtype=np.uint8)
            frames = [first * (not blank)] * 3 + [first]
        before, frames = np.stack(frames, axis), [*frames[1:], generator.integers(256, size=(20, 20), dtype=np.uint8)]
        yield before, 0, 0.0, np.stack(frames, axis), step % episode == episode - 1


def unrelated_steps(generator, count, episode):
    yield from stacked_steps(generator, 1, episode)
    for before, after in generator.integers(2, size=(count - 1, 2, 20, 20, 4), dtype=np.uint8) * np.uint8([1, 0, 0, 1]):
        yield before, 0, 0.0, after, False


@pytest.mark.parametrize("size", [1, 7, 200])
@pytest.mark.parametrize(
    ("make", "settings", "frames_per_step"),
    [
        (stacked_steps, {}, 1.1),
        (stacked_steps, {"axis": 0}, 1.1),
        (stacked_steps, {"blank": True}, 1.2),
        (unrelated_steps, {}, 8),
    ],
)
def test_images_come_back_whole_and_frames_are_stored_once(make, settings, frames_per_step, size):
    steps, buffer = list(make(np.random.default_rng(0), 500, 20, **settings)), PrioritizedReplayBuffer(size, 0.5)
    for step in steps[:450]:
        buffer.add(*step)
    write_archive("state", buffer.state_dict())
    restored = PrioritizedReplayBuffer(size, 0.5)
    restored.load_state_dict(read_archive("state"))
    for each in (pickle.loads(pickle.dumps(buffer)), restored, buffer):
        for step in steps[450:]:
            each.add(*step)
        for found, expected in zip(each.read_all(), zip(*steps[-size:], strict=True), strict=True):
            np.testing.assert_array_equal(found, np.array(expected), strict=True)
        assert each._leaves[0]._pool._touched <= frames_per_step * size + 12


def test_a_pickled_buffer_can_grow():
    steps, buffer = list(unrelated_steps(np.random.default_rng(0), 60, 20)), ReplayBuffer(50)
    buffer.add(*steps[0])
    buffer = pickle.loads(pickle.dumps(buffer, 5))
    for step in steps:
        buffer.add(*step)
    np.testing.assert_array_equal(buffer.read_all()[0][-1], steps[-1][0])


def test_lazy_frames():
    frames, buffer = list(np.random.default_rng(0).integers(256, size=(5, 20, 20, 1), dtype=np.uint8)), ReplayBuffer(2)
    buffer.add(LazyFrames(frames[:4]), 0, 0.0, LazyFrames(frames[1:]), False)
    np.testing.assert_array_equal(buffer.sample(1)[3][0], np.concatenate(frames[1:], axis=-1), strict=True)


def test_a_buffer_that_cannot_fit_is_refused_at_its_first_step():
    buffer, image = PrioritizedReplayBuffer(10**10, 0.6), np.zeros((84, 84, 4), np.uint8)
    with pytest.raises(UsageError, match=r"10,000,000,000 steps needs 75,\d\d\d.\d GB.*Lower buffer_size"):
        buffer.add(image, 0, 0.0, image, False)
    assert len(buffer) == 0


@pytest.mark.parametrize(
    ("slots", "priorities"),
    [([0], [0.0]), ([0], [np.nan]), ([0], [np.inf]), ([3], [1.0]), ([-1], [1.0]), ([0, 1], [1.0])],
)
def test_bad_priorities_are_refused(slots, priorities):
    with pytest.raises(UsageError):
        counting(PrioritizedReplayBuffer(8, 0.6), 3).update_priorities(slots, priorities)


def test_stable_baselines_buffers():
    class Doubling:
        normalize_obs = normalize_reward = staticmethod(lambda values: 2 * values)

    buffer = buffers.PrioritizedReplayBuffer(3, 1.0)
    buffer.extend([[1], [2], [3]], [0, 1, 2], [1.0, 2.0, 3.0], [[2], [3], [4]], [False] * 3)
    assert (buffer.is_full(), buffer.can_sample(4), buffer.storage[1][2]) == (True, False, 2.0)
    buffer.update_priorities([0, 1], [1.0, 3.0])
    np.random.seed(0)
    observations, _, rewards, _, _, weights, slots = buffer.sample(4000, beta=1.0, env=Doubling)
    np.testing.assert_allclose(np.bincount(slots) / 4000, [0.2, 0.6, 0.2], atol=0.03)
    np.testing.assert_allclose(
        [observations[:, 0], rewards, weights], [2 * slots + 2, 2 * slots + 2, 3.0 ** -(slots % 2)]
    )
