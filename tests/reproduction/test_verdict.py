import functools

import numpy as np
import pytest
from scipy import stats

from baselines_repro.reproduction import estimates, verdict
from baselines_repro.reproduction.suite import Published
from baselines_repro.reproduction.suite_files import SHIPPED, load_suite
from baselines_repro.reproduction.verdict import judge


def published(**more):
    return Published(mean=1000, source="a table", **more)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_row_can_fail_and_can_hold(name):
    for row in load_suite(name).rows:
        gain = row.published.mean - row.random
        found = [judge([row.random + gain * share] * 3, row.published, row.random).word for share in (0, 2)]
        assert found == ["below", "above"], row.name


@pytest.mark.parametrize(
    ("scores", "word"),
    [
        ([50, 1000, 1050], "inconclusive"),
        ([690, 700, 710], "below"),
        ([0, 1000, 0, 1000, 1000, 1000], "inconclusive"),
        ([899] * 3, "below"),
        ([901] * 3, "matches"),
        ([1000] * 3, "matches"),
        ([980, 1010, 1040], "matches"),
        ([1040, 1050, 1060], "above"),
        ([800, 1500, 2200], "inconclusive"),
        ([1000, 1000], "too few seeds"),
    ],
)
def test_noise_earns_no_verdict(scores, word):
    assert judge(scores, published(), 0).word == word


def test_the_bounds_are_those_of_scipys_tests():
    scores = [870, 940, 1010, 990]
    for theirs, seeds in [(None, 6), (120, 1), (120, 6)]:
        low, _ = judge(scores, published(run_std=theirs, std=300, seeds=seeds), 0).matching_range
        shifted = np.array(scores) - np.mean(scores) + low  # Seeds like these, whose mean only just matches.
        if theirs:
            if seeds == 1:  # A known spread is that of an endless sample with the same standard error.
                theirs, seeds = theirs * 1e5, 1e10
            test = stats.ttest_ind_from_stats(low, shifted.std(ddof=1), 4, 900, theirs, seeds, False, "greater")
        else:
            test = stats.ttest_1samp(shifted, 900, alternative="greater")
        assert test.pvalue == pytest.approx(0.05)


def test_the_spread_of_a_single_published_run_counts_though_ours_have_none():
    assert judge([950] * 3, published(run_std=100), 0)[:2] == ("inconclusive", pytest.approx((1064.5, 1164.5), abs=0.1))


@pytest.fixture
def quickly(monkeypatch):
    """Simulations need no estimate of the seeds, and take their quantiles from a table."""
    monkeypatch.setattr(verdict, "MOST_SEEDS", 0)
    monkeypatch.setattr(stats.t, "ppf", functools.cache(stats.t.ppf))


def share_that_hold(trials):
    return np.mean([judge(scores, published(), 0).word in ("matches", "above") for scores in trials.tolist()])


@pytest.mark.parametrize("seeds", [3, 10])
@pytest.mark.parametrize("spread", [1, 100, 2000])
def test_an_agent_at_nine_tenths_or_less_holds_at_most_one_time_in_twenty(seeds, spread, quickly):
    noise = spread * np.random.default_rng(seeds).normal(size=(2000, seeds))
    assert share_that_hold(900 + noise) == pytest.approx(0.05, abs=3 * (0.05 * 0.95 / 2000) ** 0.5)
    assert share_that_hold(900 - spread / 4 + noise) < 0.04


@pytest.mark.parametrize("seeds", [3, 10, 14])
def test_an_agent_that_fails_on_a_fifth_of_its_seeds_holds_only_if_none_of_those_is_drawn(seeds, quickly):
    generator = np.random.default_rng(0)
    trials = generator.normal(1000, 10, (2000, seeds)) * (generator.random((2000, seeds)) > 0.2)
    assert share_that_hold(trials) == pytest.approx(np.mean(trials.all(axis=1)), abs=1e-3)


def test_the_seeds_needed_settle_the_row():
    def like_the_first(seeds):
        noise = np.random.default_rng(0).normal(size=seeds)
        return judge((950 + 100 * (noise - noise.mean()) / noise.std(ddof=1)).tolist(), published(), 0)

    needed = like_the_first(3).seeds_needed
    assert [like_the_first(seeds).word for seeds in (needed - 1, needed)] == ["inconclusive", "matches"]
    # No number of ours makes up for a wide spread of the source's.
    assert judge([850, 950, 1050], published(run_std=500, seeds=6), 0)[::2] == ("inconclusive", None)


def test_a_failed_seed_counts_as_random_play():
    assert judge([1000] * 3, published(), 0, failures=1) == judge([1000, 1000, 1000, 0], published(), 0)


@pytest.mark.parametrize("seeds", [3, 5, 12])
def test_intervals_cover_the_truth_19_times_in_20(seeds):
    pairs = np.random.default_rng(seeds).normal(size=(600, 2, seeds)).tolist()
    for interval in (estimates.difference_interval, lambda own, _: estimates.trimmed_interval(own)):
        covered = [low < 0 < high for low, high in (interval(*pair) for pair in pairs)]
        assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_the_intervals_and_the_probability_are_scipys():
    ours, theirs = [1.0, 4.0, 4.0, 9.0], [0.0, 4.0, 3.0]
    welch = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    np.testing.assert_allclose(estimates.difference_interval(ours, theirs), welch)
    np.testing.assert_allclose(estimates.mean_interval(ours), stats.ttest_1samp(ours, 0).confidence_interval())
    assert estimates.probability_of_improvement(ours, theirs) == pytest.approx(stats.mannwhitneyu(ours, theirs)[0] / 12)
    assert estimates.mean_interval([1.0]) is None


def test_the_interquartile_mean_drops_outliers_and_resamples_within_tasks():
    assert estimates.interquartile_mean([[-100, 1, 2, 3], [4, 0, 5, 100]])[0] == 2.5
    assert estimates.interquartile_mean([[1, 1], [3, 3]]) == (2, [2, 2])
