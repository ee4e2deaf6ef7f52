"""The goals, shares and rewards of hindsight, and the bit-flipping task."""

from collections import Counter

import numpy as np
import pytest

from baselines_repro import UsageError
from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.goals import BatchedRewards
from baselines_repro.core.experience.hindsight import HindsightBuffer, Step
from baselines_repro.stable_api.common.bit_flipping_env import BitFlippingEnv
from baselines_repro.stable_api.common.buffers import ReplayBuffer
from baselines_repro.stable_api.her import GoalSelectionStrategy, HERGoalEnvWrapper, HindsightExperienceReplayWrapper
from tests.her.tasks import Line
from tests.support import batch_of

UNREACHED = -9


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)


def seen(place):
    parts = {"observation": [place, 1], "achieved_goal": [place], "desired_goal": [UNREACHED]}
    return {key: np.float32(part) for key, part in parts.items()}


def walk(first, last):
    """An episode through these places, in which a step costs one more than the place that it leaves."""
    return [Step(seen(at), [0], -at - 1, seen(at + 1), at + 1 == last, {"cost": at + 1}) for at in range(first, last)]


def filled(strategy, replay_k=4, size=10):
    buffer = HindsightBuffer(size, strategy, replay_k, BatchedRewards(batch_of(Line)))
    for episode in (walk(0, 3), walk(5, 7)):
        buffer.add_episode(episode)
    return buffer


def goals_by_place(places, goals):
    pairs = set(zip(np.ravel(places).tolist(), np.ravel(goals).tolist(), strict=True))
    return {place: {goal for own, goal in pairs if own == place and goal != UNREACHED} for place, _ in pairs}


@pytest.mark.parametrize(
    ("strategy", "size", "expected"),
    [
        ("future", 10, {0: {1, 2, 3}, 1: {2, 3}, 2: {3}, 5: {6, 7}, 6: {7}}),
        ("final", 10, {0: {3}, 1: {3}, 2: {3}, 5: {7}, 6: {7}}),
        ("episode", 10, {0: {1, 2, 3}, 1: {1, 2, 3}, 2: {1, 2, 3}, 5: {6, 7}, 6: {6, 7}}),
        ("episode", 4, {1: {2, 3}, 2: {2, 3}, 5: {6, 7}, 6: {6, 7}}),
        ("random", 3, {2: {3, 6, 7}, 5: {3, 6, 7}, 6: {3, 6, 7}}),
    ],
)
def test_relabelling_when_drawn(strategy, size, expected):
    before, _, rewards, after, dones = filled(strategy, size=size).sample(400)
    places, goals = before["achieved_goal"][:, 0], before["desired_goal"][:, 0]
    assert goals_by_place(places, goals) == expected
    np.testing.assert_array_equal(after["desired_goal"], before["desired_goal"])
    np.testing.assert_array_equal(rewards, np.where(goals == places + 1, 0, -places - 1))
    np.testing.assert_array_equal(dones, (goals == UNREACHED) & np.isin(places, [2, 6]))


@pytest.mark.parametrize(("replay_k", "share"), [(0, 0), (1, 0.5), (4, 0.8)])
def test_the_relabelled_share(replay_k, share):
    goals = filled("future", replay_k).sample(4000)[0]["desired_goal"]
    assert np.mean(goals != UNREACHED) == pytest.approx(share, abs=0.02 if share else 0)


def test_a_restored_buffer_goes_on_alike():
    first, second, draws = filled("episode", size=4), filled("episode", size=4), []
    second.add_episode(walk(1, 4))
    write_archive("state", first.state_dict())
    second.load_state_dict(read_archive("state"))
    for buffer in (first, second):
        np.random.seed(1)
        buffer.add_episode(walk(7, 8))
        draws.append(buffer.sample(50))
    np.testing.assert_equal(*draws)
    assert set(first.sample(20, latest=1)[0]["achieved_goal"].ravel()) == {7}


@pytest.mark.parametrize(
    ("strategy", "use_last_observation", "expected"),
    [
        ("future", False, {0: {1, 2}, 1: {2}, 2: set(), 5: {6}, 6: set()}),
        ("future", True, {0: {1, 2, 3}, 1: {2, 3}, 2: {3}, 5: {6, 7}, 6: {7}}),
        (GoalSelectionStrategy.FINAL, False, {0: {2}, 1: {2}, 2: {2}, 5: {6}, 6: {6}}),
        ("episode", False, {0: {0, 1, 2}, 1: {0, 1, 2}, 2: {0, 1, 2}, 5: {5, 6}, 6: {5, 6}}),
        ("random", False, {0: {0, 1, 2}, 1: {0, 1, 2}, 2: {0, 1, 2}, 5: {0, 1, 2}, 6: {0, 1, 2}}),
    ],
)
def test_copies_at_the_end_of_an_episode(strategy, use_last_observation, expected):
    env, copies = HERGoalEnvWrapper(Line()), 40
    buffer = HindsightExperienceReplayWrapper(
        ReplayBuffer(4000), copies, strategy, env, use_last_observation=use_last_observation
    )
    for number, (before, action, reward, after, done, info) in enumerate(walk(0, 3) + walk(5, 7)):
        assert buffer.can_sample(1) == (number > 2)
        buffer.add(env.convert_dict_to_obs(before), action, reward, env.convert_dict_to_obs(after), done, info)
    before, _, rewards, after, dones = buffer.read_all()
    places, goals = before[:, 2], before[:, 3]
    rare = {5, 6} if strategy == "random" else set()  # The buffer has far more steps than the last episode.
    assert {place: own - rare for place, own in goals_by_place(places, goals).items()} == expected
    assert Counter(places) == {place: 1 + copies * bool(own) for place, own in expected.items()}
    np.testing.assert_array_equal(after[:, 3], goals)
    np.testing.assert_array_equal(rewards, np.where(goals == places + 1, 0, -places - 1))
    np.testing.assert_array_equal(dones, (goals == UNREACHED) & np.isin(places, [2, 6]))


def test_bit_flipping():
    env = catalogue.make("BitFlipping-v0", {"n_bits": 3})
    env.reset(seed=0)
    env.unwrapped.state = np.int8([0, 1, 0])
    assert env.step(0)[1:] == (-1, False, False, {"is_success": False})
    observation, *rest = env.step(2)
    assert observation in env.observation_space and rest == [0, True, False, {"is_success": True}]
    assert catalogue.family_of(env.spec) == "toy_text"

    old = BitFlippingEnv(3, continuous=True, max_steps=1, discrete_obs_space=True)
    assert old.reset()["desired_goal"] == 7
    old.state = np.int8([0, 1, 0])
    observation, *rest = old.step([0.5, 0.5, -0.5])
    assert observation["achieved_goal"] == 1
    assert rest == [-1, True, {"is_success": False, "TimeLimit.truncated": True}]
    assert HERGoalEnvWrapper(old).observation_space.nvec.tolist() == [8, 8, 8]
    with pytest.raises(UsageError, match="n_bits"):
        BitFlippingEnv(0)


def test_scaled_rewards_are_recomputed_on_their_scale():
    env = make_vec_env("BitFlipping-v0", None, 1, 0, reward_scale=0.5, flatten_dict_observations=False)
    assert BatchedRewards(env)(np.eye(2), np.array([[1, 0], [1, 0]]), {}).tolist() == [0, -0.5]
