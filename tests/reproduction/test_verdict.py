import numpy as np
import pytest

from baselines_repro.reproduction import estimates
from baselines_repro.reproduction.suite import Published
from baselines_repro.reproduction.suite_files import SHIPPED, load_suite
from baselines_repro.reproduction.verdict import judge


def published(**more):
    return Published(mean=1000, source="a table", **more)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_row_can_fail_and_can_hold(name):
    for row in load_suite(name).rows:
        gain = row.published.mean - row.random
        for spread in (0, 0.1, 10):
            found = [
                judge(row.random + gain * (share + spread * np.array([-1, 0, 1])), row.published, row.random)[0]
                for share in (0, 0.5, 1)
            ]
            assert found == ["below", "below", "matches"], row.name


def test_the_margin_is_two_standard_errors_from_both_sides():
    margin = 2 * (30**2 / 3 + 120**2 / 6) ** 0.5
    assert judge([870, 900, 930], published(run_std=120, seeds=6), 0) == (
        "matches",
        pytest.approx((1000 - margin, 1000 + margin)),
    )
    # A spread that may be over episodes excuses nothing.
    assert judge([870, 900, 930], published(std=120, seeds=6), 0)[0] == "below"
    assert judge([750, 900, 1050], published(seeds=6), 0)[0] == "matches"


@pytest.mark.parametrize(("score", "verdict"), [(949, "below"), (951, "matches"), (1049, "matches"), (1051, "above")])
def test_equal_seeds_have_a_twentieth_of_the_gain(score, verdict):
    assert judge([score] * 3, published(), 0)[0] == verdict


def test_noise_neither_excuses_a_large_shortfall_nor_earns_above():
    assert judge([0, 600, 1350], published(), 0)[0] == "below"
    assert judge([800, 1500, 2200], published(), 0)[0] == "matches"


def test_few_and_failed_seeds():
    assert judge([1000, 1000], published(), 0, failures=1) == ("too few seeds", None)
    assert judge([1000] * 3, published(), 0, failures=2)[0] == "below"


def test_the_bootstrap_agrees_with_the_normal_interval():
    scores = np.random.default_rng(0).normal(size=100)
    expected = scores.mean() + np.array([-1.96, 1.96]) * scores.std() / 10
    np.testing.assert_allclose(estimates.mean_interval(scores), expected, atol=0.01)
    assert estimates.mean_interval([1.0]) is None


def test_the_interquartile_mean_drops_outliers_and_resamples_within_tasks():
    assert estimates.interquartile_mean([[-100, 1, 2, 3], [4, 0, 5, 100]])[0] == 2.5
    assert estimates.interquartile_mean([[1, 1], [3, 3]]) == (2, [2, 2])
