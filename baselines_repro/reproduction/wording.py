"""A report's numbers as the plain text that the terminal, the page, LaTeX and Markdown all show."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from baselines_repro.reproduction import verdict
from baselines_repro.reproduction.report import Report, share_of_gain

HEADINGS = (
    "Row",
    "Seeds",
    "Ours",
    "95% interval",
    "Published",
    "Range that matches",
    "Gain",
    "Seeds needed",
    "Verdict",
)
COLUMNS = (
    "Ours is the mean over seeds, with Student's t-interval. A published ± is as the source prints it. Gain is our "
    "mean on a scale from random play (0%) to the published mean (100%). The range that matches holds the means that "
    "would match at this spread and number of seeds, so a wide spread can put it beyond the task's best score. The "
    "seeds needed would settle an inconclusive row, if its mean and spread stayed as they are."
)


def cells(row: Mapping[str, Any]) -> list[str]:
    """One for each of `HEADINGS`."""
    published, mean = row["published"], row["mean"]
    return [
        row["name"],
        str(len(row["scores"])) + (f" ({len(row['failures'])} failed)" if row["failures"] else ""),
        "" if mean is None else score(row, mean),
        _span(row, row["interval"]),
        score(row, published["mean"]) + ("" if published["std"] is None else f" ± {score(row, published['std'])}"),
        _span(row, row["matching_range"]),
        "" if mean is None else f"{share_of_gain(row, mean):z.0%}",
        seeds_needed(row),
        standing(row),
    ]


def seeds_needed(row: Mapping[str, Any]) -> str:
    if row["verdict"] != verdict.INCONCLUSIVE:
        return ""
    return str(row["seeds_needed"] or f"over {verdict.MOST_SEEDS:,}")


def score(row: Mapping[str, Any], value: float) -> str:
    """To the places that matter on this row's scale."""
    places = max(0, 3 - math.floor(math.log10(row["published"]["mean"] - row["random"])))
    return f"{value:z,.{places}f}"


def _span(row: Mapping[str, Any], ends: Sequence[float] | None) -> str:
    return " to ".join(score(row, end) for end in ends or ())


def standing(row: Mapping[str, Any]) -> str:
    """The verdict, or why there is none."""
    return "failed" if row["failures"] and not row["scores"] else row["verdict"] or "shortened"


def headline(rows: Sequence[Mapping[str, Any]]) -> str:
    words = [standing(row) for row in rows]
    order = (
        verdict.ABOVE,
        verdict.MATCHES,
        verdict.INCONCLUSIVE,
        verdict.BELOW,
        verdict.TOO_FEW,
        "shortened",
        "failed",
    )
    phrases = {
        verdict.MATCHES: "matching",
        verdict.TOO_FEW: "with too few seeds",
        "shortened": "shortened (no verdict)",
    }
    counts = [f"{words.count(word)} {phrases.get(word, word)}" for word in order if word in words]
    return f"{count(len(rows), 'row')}: {', '.join(counts)}." if rows else "Nothing has been run."


def overall(report: Report) -> str:
    if not (mean := report["interquartile_mean"]):
        return ""
    interval = " (95% interval {:.0%} to {:.0%})".format(*mean["interval"]) if mean["interval"] else ""
    rows = count(mean["rows"], "row")
    return f"The interquartile mean over {rows} is {mean['value']:.0%} of the published gain{interval}."


def difference(row: Mapping[str, Any]) -> str:
    """How our task or method differs from the source's."""
    theirs = row["published"]["env"]
    versions = f"Ours is {row['env']} and the source's {theirs}." if theirs not in (None, row["env"]) else ""
    return f"{versions} {row['difference']}".strip()


def troubles(row: Mapping[str, Any]) -> list[str]:
    counted = " It counts as random play." if row["matching_range"] else ""
    lines = [f"Seed {own['seed']} failed.{counted} {own['error']}" for own in row["failures"]]
    lines += [f"Seed {seed} is unfinished." for seed in row["unfinished"]]
    if later := ", ".join(f"{score(row, own['score'])} (seed {own['seed']})" for own in row["uncounted"]):
        lines.append(f"Seeds beyond those that were planned are not counted: {later}.")
    return lines


def scaling(rows: Sequence[Mapping[str, Any]]) -> str:
    names = [row["name"] for row in rows if row["published"]["expert"] is not None]
    which = "Scores" if len(names) == len(rows) else f"The scores of {', '.join(names)}"
    scale = "are percentages of an expert's gain over random play: our expert's for us, and the source's for it."
    return f"{which} {scale}" if names else ""


def remarks(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The lines that go under a table, each with its row's name."""
    return [f"{row['name']}: {line}" for row in rows for line in (*_cloning(row), *troubles(row))]


def _cloning(row: Mapping[str, Any]) -> list[str]:
    ours, cloned = (", ".join(score(row, own) for own in row[key]) for key in ("scores", "cloning_scores"))
    return [f"GAIL's seeds score {ours}, and clones of the same demonstrations {cloned}."] if cloned else []


def exactness(rows: Sequence[Mapping[str, Any]]) -> str:
    names = [row["name"] for row in rows if row["published_is_exact"]]
    where = "" if len(names) == len(rows) else f" for {', '.join(names)}"
    return f"The source gives no spread between runs{where}, so its means are taken as exact." if names else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
