import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from baselines_repro import UsageError
from baselines_repro.reproduction import figures, jobs, tables
from baselines_repro.reproduction.page import as_html
from baselines_repro.reproduction.report import build_report
from baselines_repro.reproduction.suite_files import load_suite
from run_scripts import results
from tests.reproduction.samples import records, result, suite_of


def test_each_row_says_where_it_stands():
    suite = suite_of(*(f"name = '{name}'" for name in ("good", "poor", "few", "short", "broken", "left")))
    good, poor, few, short, broken, _ = suite.rows
    report = build_report(
        suite,
        records(good, [410, 420, 430])
        + records(poor, [210, 220, 230])
        + records(few, [420, "NaN", 420])
        + [own | {"timesteps": 100} for own in records(short, [20] * 3)]
        + records(broken, ["No such task"]),
    )
    assert [row["verdict"] for row in report["rows"]] == ["matches", "below", "inconclusive", None, "too few seeds"]
    assert (report["rows"][2]["seeds"], report["rows"][2]["failures"]) == ([0, 2], [{"seed": 1, "error": "NaN"}])
    assert report["not_run"] == ["left"]
    assert report["interquartile_mean"]["value"] == pytest.approx((0.5 + 0.525 + 0.975 + 1 + 1) / 5)
    text = tables.as_text(report)
    assert re.search(r"poor +3 +220.0 +195.2 to 244.8 +420.0 +396.9 to 436.9 +50% +below", text)
    assert "broken: Seed 0 failed. No such task" in text
    assert "1 matching, 1 inconclusive, 1 below, 1 shortened (no verdict), 1 failed." in text
    assert "no spread between runs, so its means are taken as exact" in text


def test_imitation_is_scored_by_each_sides_own_expert():
    expert = "expert = { alg = 'ppo2', timesteps = 0, episodes = 2 }"
    suite = suite_of(f"alg = 'gail'\n{expert}\npublished = {{ std = 50, expert = 520 }}")
    experts = [{"expert": 120, "cloning": 30}, {"expert": 220, "cloning": 0}, {"expert": 70, "cloning": 70}]
    found = [record | own for record, own in zip(records(suite.rows[0], [100, 182, 59.5]), experts, strict=True)]
    (row,) = (report := build_report(suite, found))["rows"]
    assert (row["scores"], row["cloning_scores"], row["curves"][1]) == ([80, 81, 79], [10, -10, 100], [None, 81])
    assert (row["published"]["mean"], row["published"]["std"], row["verdict"]) == (80, 10, "matches")
    for text in (tables.as_text(report), as_html(report)):
        assert "percentages of an expert's gain" in text
        assert "-10.00" in text

    found[0]["expert"] = 20
    (failure,) = build_report(suite, found)["rows"][0]["failures"]
    assert "no better than random play" in failure["error"]


def test_a_verdict_is_on_the_planned_seeds_and_no_others():
    suite = suite_of("", head="seeds = 4")
    scores = [210, 220, 230, 220, 9000, 9000]
    few, whole, more = (build_report(suite, records(suite.rows[0], scores[:count])) for count in (3, 4, 6))
    assert [report["rows"][0]["verdict"] for report in (few, whole, more)] == ["too few seeds", "below", "below"]
    assert "not counted: 9,000.0 (seed 4), 9,000.0 (seed 5)" in tables.as_text(more)


def test_a_curve_has_its_band_and_the_published_line():
    suite = suite_of("")
    (row,) = build_report(suite, records(suite.rows[0], [100, 200, 600]))["rows"]
    axes, scores = figures.learning_curve(row).axes
    assert [line.get_ydata()[-1] for line in axes.lines] == [300, 420, 20]
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1]) == set(row["interval"])
    assert list(scores.lines[0].get_ydata()) == [100, 200, 600]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_suites_text_stays_text_and_the_page_needs_nothing_else():
    name = r'=1+1 "><script>$\frac$ & 5% a_b'
    suite = suite_of(f"name = '{name}'\npublished.source = '@<script>'", head="title = '</title><script>'")
    report = build_report(suite, records(suite.rows[0], [-5, 410, "<script>"]))
    page = Page(as_html(report))
    assert "script" not in page.tags
    assert name in page.text
    assert sorted(link[:5] for link in page.links) == ["#row0", "data:", "data:"]
    (line,) = csv.DictReader(io.StringIO(tables.as_csv(report)))
    assert (line["name"], line["published_source"], line["interval_low"][0]) == (f"'{name}", "'@<script>", "-")
    assert r"\textgreater{}\$\textbackslash{}frac\$ \& 5\% a\_b & 2 (1 failed) & 202.5 & $-$2,434.0" in tables.as_latex(
        report
    )


def test_the_results_page_is_that_of_the_kept_scores():
    expected = results.page(results.read_reports(results.KEPT), results.KEPT)
    assert results.KEPT.with_suffix(".md").read_text(encoding="utf-8") == expected, "Run python -m run_scripts.results"


def finished(out, seeds, steps=None):
    for job in jobs.plan_jobs(load_suite("ppo2-classic").rows[:1], 3, Path(out), steps):
        if job.seed in seeds:
            jobs.write_text(job.folder / jobs.PLAN, json.dumps(job.plan))
            jobs.write_text(job.folder / jobs.SCORE, json.dumps(result(job.seed, 490 + job.seed)))
    return f"ppo2-classic={out}"


def test_kept_scores_accumulate_and_must_be_of_the_suite_as_it_is():
    kept = Path("docs/results")
    results.main([finished("first", [0, 1]), finished("second", [2])], kept)
    page = Path("docs/results.md").read_text(encoding="utf-8")
    assert re.search(r"\| CartPole-v1 \| 3 \| 491.0 .* matches \|", page)
    assert "**Not run:** Acrobot-v1." in page
    assert "**Not run:** PongNoFrameskip-v4, " in page
    assert (kept / "overview.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(UsageError, match="timesteps was 1000 and is 500000"):
        results.main([finished("short", [0], steps=1000)], kept)
    scores = kept / "ppo2-classic.jsonl"
    scores.write_text(scores.read_text().replace('"plan":"', '"plan":"0'))
    with pytest.raises(UsageError, match="has changed CartPole-v1"):
        results.read_reports(kept)
