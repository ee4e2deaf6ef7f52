"""From each seed's record to the contents of report.json, of which every table, page and figure is a view."""

import dataclasses
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from baselines_repro.reproduction import estimates, verdict
from baselines_repro.reproduction.suite import Row, Suite

Record = Mapping[str, Any]  # as `Job.record` gives it
Report = dict[str, Any]


def build_report(suite: Suite, records: Sequence[Record]) -> Report:
    by_row = [(row, [own for own in records if own["row"] == row.name]) for row in suite.rows]
    rows = [_row(row, sorted(own, key=lambda record: record["seed"]), suite.seeds) for row, own in by_row if own]
    scored = [record for record in records if "score" in record]
    return {
        "suite": suite.name,
        "title": suite.title,
        "description": suite.description,
        "planned_seeds": suite.seeds,
        "rows": rows,
        "not_run": [row.name for row, own in by_row if not own],
        "verdicts": dict(Counter(row["verdict"] for row in rows if row["verdict"])),
        "interquartile_mean": _interquartile_mean(rows),
        "seconds": sum(record["seconds"] for record in scored),
        "cpu_seconds": sum(record["cpu_seconds"] for record in scored),
        "dates": _distinct(record["finished"] for record in scored),
        "machines": _distinct(record["machine"] for record in scored),
        "versions": {
            package: _distinct(record["versions"][package] for record in scored if package in record["versions"])
            for package in dict.fromkeys(package for record in scored for package in record["versions"])
        },
    }


def share_of_gain(row: Mapping[str, Any], score: float) -> float:
    """0 is random play, and 1 the published mean."""
    return (score - row["random"]) / (row["published"]["mean"] - row["random"])


def _scaled_by_experts(row: Row, records: Sequence[Record], expert: float) -> tuple[Row, list[Record]]:
    """In percentages of an expert's gain over random play: the source's `expert` for its figures, and ours for ours."""

    def ours(record: Record) -> Record:
        if "score" not in record:
            return record
        if (unit := (record["expert"] - row.random) / 100) <= 0:
            about = {key: record[key] for key in ("row", "seed", "timesteps")}
            return about | {"failure": "Its expert is no better than random play. Train the expert for longer."}
        scores = {key: (record[key] - row.random) / unit for key in record.keys() & {"score", "cloning"}}
        curve = [None if point is None else (point - row.random) / unit for point in record["curve"]]
        return {**record, **scores, "curve": curve}

    source, unit = row.published, (expert - row.random) / 100
    std, run_std = (spread and spread / unit for spread in (source.std, source.run_std))
    published = dataclasses.replace(source, mean=(source.mean - row.random) / unit, std=std, run_std=run_std)
    return dataclasses.replace(row, published=published, random=0.0), list(map(ours, records))


def _row(row: Row, every: Sequence[Record], seeds: int) -> dict[str, Any]:
    if row.published.expert is not None:
        row, every = _scaled_by_experts(row, every, row.published.expert)
    records = [record for record in every if record["seed"] < seeds]
    scored = [record for record in records if "score" in record]
    scores = [record["score"] for record in scored]
    failures = [{"seed": record["seed"], "error": record["failure"]} for record in records if "failure" in record]
    timesteps = min(record["timesteps"] for record in every)
    is_short, is_whole = timesteps < row.timesteps, len(scores) + len(failures) == seeds
    judged = verdict.judge(scores if is_whole and not is_short else [], row.published, row.random, len(failures))
    return {
        **dataclasses.asdict(row),
        "timesteps": timesteps,
        "full_timesteps": row.timesteps,
        "shortened": is_short,
        "seeds": [record["seed"] for record in scored],
        "scores": scores,
        "failures": failures,
        "unfinished": [record["seed"] for record in records if not record.keys() & {"score", "failure"}],
        "mean": statistics.fmean(scores) if scores else None,
        "interval": estimates.mean_interval(scores),
        "matching_range": judged.matching_range,
        "verdict": None if is_short else judged.word,
        "seeds_needed": judged.seeds_needed,
        "published_is_exact": row.published.run_std is None,
        "uncounted": [
            {"seed": own["seed"], "score": own["score"]} for own in every if own["seed"] >= seeds and "score" in own
        ],
        "expert_scores": [record["expert"] for record in scored if "expert" in record],
        "cloning_scores": [record["cloning"] for record in scored if "cloning" in record],
        "seconds": [record["seconds"] for record in scored],
        "cpu_seconds": [record["cpu_seconds"] for record in scored],
        "all_settings": next((record["settings"] for record in scored if "settings" in record), row.settings),
        "curves": [record["curve"] for record in scored],
    }


def _interquartile_mean(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """Of the shares of the gain. As in the verdict, a failed seed has none."""
    shares = [
        [share_of_gain(row, score) for score in row["scores"]] + [0.0] * len(row["failures"])
        for row in rows
        if row["scores"] and not row["shortened"]
    ]
    if not shares:
        return None
    value, interval = estimates.interquartile_mean(shares)
    return {"value": value, "interval": interval, "rows": len(shares)}


def _distinct(values: Iterable[str]) -> list[str]:
    return sorted(set(values))
