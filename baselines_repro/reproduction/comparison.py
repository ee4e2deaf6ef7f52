"""From each arm's scores to a comparison's table, its files and its figure."""

import dataclasses
import json
import math
import re
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baselines_repro.core import flags
from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.curves import RETURNS, labelled_curves
from baselines_repro.plotting.runs import Run
from baselines_repro.reproduction import estimates, jobs, tables

Row = dict[str, Any]
_JSON, _CSV, _LATEX, _FIGURE = _FILES = tuple(f"comparison.{kind}" for kind in ("json", "csv", "tex", "pdf"))
_HEADINGS = ("Arm", "Seeds", "Mean", "Interquartile mean", "Difference", "Improvement", "Against the baseline")
_NOTE = (
    "In brackets are 95% t-intervals over seeds. The difference is between the arm's mean and the baseline's. "
    "Improvement is the probability that a run of the arm scores more than one of the baseline."
)


@dataclasses.dataclass(frozen=True)
class Arm:
    """One combination of settings on one task."""

    task: str
    label: str
    scores: list[float]
    runs: list[Run]
    failures: int = 0


def choose_baseline(labels: Sequence[str], wanted: str | None) -> str:
    """The label that is `wanted`, or else the first that has all its words."""
    if wanted is None or wanted in labels:
        return wanted or labels[0]
    for label in labels:
        if _words(wanted) <= _words(label):
            return label
    raise UsageError(f"No arm is like the --baseline {wanted!r}. They are: {'; '.join(labels)}")


def _words(label: str) -> set[str]:
    """With one spelling of each number."""
    parts = (word.partition("=") for word in re.findall(r"[^\s,()]+", label))
    return {f"{name}={flags.parse_literal(value)}" if value else name.rstrip("/") for name, _, value in parts}


def compare(arms: Sequence[Arm], baseline: str | None) -> list[Row]:
    labels = list(dict.fromkeys(arm.label for arm in arms))
    if len(labels) < 2:
        found = f"one arm, {labels[0]}" if labels else "no run that has finished an episode"
        raise UsageError(f"There is {found}. Give runs whose settings differ, or a folder of runs for each arm.")
    chosen = choose_baseline(labels, baseline)
    baselines = {arm.task: arm.scores for arm in arms if arm.label == chosen}
    return [_row(arm, arm.label == chosen, baselines.get(arm.task, [])) for arm in arms]


def _row(arm: Arm, is_baseline: bool, others: Sequence[float]) -> Row:
    scores = arm.scores
    row: Row = {"task": arm.task, "arm": arm.label, "is_baseline": is_baseline, "seeds": len(scores)}
    is_compared = bool(scores and others and not is_baseline)
    return row | {
        "failed": arm.failures,
        "mean": statistics.fmean(scores) if scores else None,
        "mean_interval": estimates.mean_interval(scores),
        "interquartile_mean": estimates.interquartile_mean([scores])[0] if scores else None,
        "interquartile_mean_interval": estimates.trimmed_interval(scores),
        "difference": statistics.fmean(scores) - statistics.fmean(others) if is_compared else None,
        "difference_interval": estimates.difference_interval(scores, others) if is_compared else None,
        "probability_of_improvement": estimates.probability_of_improvement(scores, others) if is_compared else None,
        "scores": scores,
    }


def _cells(row: Mapping[str, Any], places: int) -> list[str]:
    def estimate(name: str, sign: str = "") -> str:
        ends = " to ".join(f"{end:z,.{places}f}" for end in row[f"{name}_interval"] or ())
        return "" if row[name] is None else f"{row[name]:{sign}z,.{places}f}" + (ends and f" ({ends})")

    interval, probability = row["difference_interval"], row["probability_of_improvement"]
    word = "" if not interval else "better" if interval[0] > 0 else "worse" if interval[1] < 0 else "inconclusive"
    return [
        row["arm"],
        str(row["seeds"]) + (f" ({row['failed']} failed)" if row["failed"] else ""),
        *(estimate("mean"), estimate("interquartile_mean"), estimate("difference", "+")),
        "" if probability is None else f"{probability:.0%}",
        "baseline" if row["is_baseline"] else word,
    ]


def _by_task(rows: Sequence[Row]) -> dict[str, list[list[str]]]:
    """Each task's cells, to the places that matter on its scale."""
    lines = {}
    for task in dict.fromkeys(row["task"] for row in rows):
        own = [row for row in rows if row["task"] == task]
        scale = max((abs(score) for row in own for score in row["scores"]), default=0) or 1
        lines[task] = [_cells(row, max(0, 3 - math.floor(math.log10(scale)))) for row in own]
    return lines


def as_text(rows: Sequence[Row]) -> str:
    blocks = [f"{task}\n{tables.aligned([_HEADINGS, *lines])}" for task, lines in _by_task(rows).items()]
    overall = []
    for label in dict.fromkeys(row["arm"] for row in rows):
        chances = [row["probability_of_improvement"] for row in rows if row["arm"] == label]
        if len(known := [chance for chance in chances if chance is not None]) > 1:
            overall.append(f"{label}: improvement {statistics.fmean(known):.0%}, on average over {len(known)} tasks.")
    return "\n\n".join(filter(None, [*blocks, "\n".join(overall), _NOTE]))


def _columns(row: Row) -> Row:
    columns: Row = {}
    for name, value in row.items():
        if name.endswith("_interval"):
            stem = name.removesuffix("_interval")
            columns[f"{stem}_low"], columns[f"{stem}_high"] = value or (None, None)
        elif name != "scores":
            columns[name] = value
    return columns


def check_folder(out: Path) -> None:
    """An earlier comparison's files are replaced, and no others."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Give --out a folder.")
    earlier = jobs.read_json(out / _JSON)
    if not (isinstance(earlier, dict) and "arms" in earlier):  # It is written first.
        for path in filter(Path.exists, map(out.joinpath, _FILES)):
            raise UsageError(f"{path} is from no comparison, and would be overwritten. Give --out another folder.")


def write(rows: Sequence[Row], arms: Sequence[Arm], out: Path) -> list[Path]:
    from baselines_repro.plotting.output import write_curves

    lines = [[task, *cells] for task, own in _by_task(rows).items() for cells in own]
    texts = {
        _JSON: f"{json.dumps({'arms': rows}, indent=1)}\n",
        _CSV: tables.csv_of(list(map(_columns, rows))),
        _LATEX: tables.latex_of(["Task", *_HEADINGS], lines, names=2),
    }
    for name, text in texts.items():
        jobs.write_text(out / name, text)
    groups: dict[str, list[Run]] = {}
    for arm in arms:
        groups.setdefault(arm.label, []).extend(dataclasses.replace(run, task=arm.task) for run in arm.runs)
    if curves := [curve for curve in labelled_curves(groups) if curve.quantity == RETURNS]:
        write_curves(curves, out / _FIGURE)
    return [out / name for name in (_FILES if curves else texts)]
