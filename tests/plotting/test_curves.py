from pathlib import Path

import numpy as np
import pytest

from baselines_repro.plotting.curves import learning_curves, trailing_mean
from baselines_repro.plotting.runs import Run


def run(steps=(10,), returns=(1,), **fields):
    return Run("Ant-v4", "ppo2", np.array(steps, float), np.array(returns, float), **fields)


@pytest.mark.parametrize(("window", "expected"), [(1, [2, 5, 12]), (2, [2, 5, 9]), (10**30, [2, 4, 6])])
def test_the_window_trails_and_takes_simultaneous_episodes_together(window, expected):
    steps, means = trailing_mean(np.array([10, 20, 20, 30]), np.array([2.0, 4.0, 6.0, 12.0]), window)
    assert (list(steps), list(means)) == ([10, 20, 30], expected)


def test_a_huge_return_is_forgotten_once_it_leaves_the_window():
    assert list(trailing_mean(np.arange(3), np.array([-1e30, 1.0, 2.0]), 2)[1])[-1] == 1.5


def test_a_seed_counts_from_its_first_episode_to_its_last():
    (curve,) = learning_curves([run([10, 30], [1, 3]), run([20, 40], [5, 9]), run([], [])], window=1)
    assert (curve.runs, list(curve.steps), list(curve.seeds)) == (2, [10, 20, 30, 40], [1, 2, 2, 1])
    assert (list(curve.mean), list(curve.std)) == ([1, 3, 4, 9], [0, 2, 1, 0])


def test_seeds_that_end_nearly_together_all_count_at_the_end():
    (curve,) = learning_curves([run([500, 990], [0, 2]), run([500, 1000], [0, 8])], window=1)
    assert (curve.steps[-1], curve.mean[-1], curve.seeds[-1]) == (1000, 5, 2)


def test_means_from_progress_are_not_smoothed_again():
    assert list(learning_curves([run([1, 2], [0, 8], averaged=True)], window=100)[0].mean) == [0, 8]


def test_runs_with_other_settings_are_not_seeds_of_each_other():
    curves = learning_curves([run(settings={"lr": lr, "gamma": "0.99"}) for lr in ("0.1", "0.2", "0.1")], window=1)
    assert [(curve.label, curve.runs) for curve in curves] == [("ppo2 (lr=0.1)", 2), ("ppo2 (lr=0.2)", 1)]


def test_folders_of_one_name_in_different_places_stay_apart():
    curves = learning_curves([run(place=Path("/logs/new")), run(place=Path("/logs/old"))], window=1)
    assert [curve.label for curve in curves] == ["ppo2 (in new)", "ppo2 (in old)"]
