import numpy as np

from baselines_repro.core.experience.episode_stats import EpisodeCounter


def test_steps_and_rollouts_count_the_same_episodes():
    rewards, dones = np.array([1.0, 2, 3, 4, 5, 6]), np.array([0, 1, 1, 0, 1, 0], bool)
    by_step, by_rollout = EpisodeCounter(1), EpisodeCounter(1)
    stepped = [own for step in zip(rewards[:, None], dones[:, None], strict=True) for own in by_step.add_step(*step)]
    rolled = by_rollout.add_rollout(rewards[:4], dones[:4]) + by_rollout.add_rollout(rewards[4:], dones[4:])
    assert stepped == rolled == [[2, 3], [1, 3], [2, 9]]
    assert by_step.under_way.tolist() == by_rollout.under_way.tolist() == [[1, 6]]


def test_each_environment_and_kind_of_reward_is_counted_apart():
    counter = EpisodeCounter(2, reward_kinds=2)
    assert counter.add_rollout([[1, 2, 3], [10, 20, 30]], np.array([False, True, False]), index=1) == [[2, 3, 30]]
    assert counter.under_way.tolist() == [[0, 0, 0], [1, 3, 30]]
