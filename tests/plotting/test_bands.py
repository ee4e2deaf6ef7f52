import numpy as np
import pytest

from baselines_repro.plotting.bands import half_width


@pytest.mark.parametrize(("degrees", "tabulated"), [(1, 12.7062), (2, 4.3027), (3, 3.1824), (4, 2.7764), (99, 1.9842)])
def test_students_t(degrees, tabulated):
    width = half_width("ci", np.sqrt([degrees]), np.array([degrees + 1]))
    assert width == pytest.approx([tabulated], abs=1e-4)


@pytest.mark.parametrize("seeds", [2, 5])
def test_the_interval_covers_the_true_mean_95_times_in_100(seeds):
    scores = np.random.default_rng(0).normal(size=(20_000, seeds))
    width = half_width("ci", scores.std(axis=1), np.full(len(scores), seeds))
    assert np.mean(abs(scores.mean(axis=1)) < width) == pytest.approx(0.95, abs=0.005)
