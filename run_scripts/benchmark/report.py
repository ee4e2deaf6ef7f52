"""Turns measurements into Markdown."""

from collections.abc import Iterable
from statistics import median

from .cases import CASES, Case
from .measure import Measurement

METHOD = (
    "Each figure is the median over rounds, with the range in brackets; ratios are taken within each round. "
    "Start-up runs from launch to the end of the first update, and the rate covers the whole updates after it."
)


def markdown(machine: dict[str, str], measurements: list[Measurement]) -> str:
    facts = machine | {"Rounds": str(max(entry.round for entry in measurements))}
    blocks = ["# Training speed", "\n".join(f"- {name}: {value}" for name, value in facts.items()), METHOD]
    for name in dict.fromkeys(entry.case for entry in measurements):
        case, entries = CASES[name], [entry for entry in measurements if entry.case == name]
        blocks += [f"## {name}: {case.title}", table(case, entries), notes(case), *problems(entries)]
    return "\n\n".join(filter(None, blocks))


def table(case: Case, entries: list[Measurement]) -> str:
    first = case.contestants[0].name
    reference = {run.round: run.steps_per_second for run in entries if run.contestant == first and run.status == "ok"}
    rows = [
        cells(case, [run for run in entries if run.contestant == contestant.name], reference)
        for contestant in case.contestants
    ]
    header = list(rows[0])
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cells(case: Case, runs: list[Measurement], reference: dict[int, float]) -> dict[str, str]:
    """One contestant's row, by column. `reference` is the first contestant's rate in each round."""
    good = [run for run in runs if run.status == "ok"]
    bad = [run for run in runs if run.status != "ok"]
    rate = spread((run.steps_per_second for run in good), ",.0f")
    if bad:
        rate = f"{rate}; **{bad[-1].status}** in {len(bad)} of {len(runs)}" if good else f"**{bad[-1].status}**"
    row = {"Contestant": runs[0].contestant, "Steps per second": rate}
    ratios = [run.steps_per_second / reference[run.round] for run in good if run.round in reference]
    if case.scaling:
        row[f"Ratio to {case.contestants[0].name}"] = spread(ratios, ".2f")
        row["Peak MB per rank"] = spread((max(run.trace.peak_memory_mb) for run in good if run.trace), ",.0f")
    else:
        row["Ours / theirs"] = spread((1 / ratio for ratio in ratios), ".2f")
    row["Start-up seconds"] = spread((run.startup_seconds for run in good), ".1f")
    row["Seconds timed"] = spread((run.timed_seconds for run in good), ".1f")
    return row


def spread(values: Iterable[float], style: str) -> str:
    ordered = sorted(values)
    if not ordered:
        return "-"
    middle, low, high = (format(value, style) for value in (median(ordered), ordered[0], ordered[-1]))
    return middle if low == high else f"{middle} ({low}-{high})"


def notes(case: Case) -> str:
    return "\n".join(f"- {contestant.name}: {contestant.note}" for contestant in case.contestants if contestant.note)


def problems(entries: list[Measurement]) -> list[str]:
    latest = {run.contestant: run for run in entries if run.status != "ok"}
    return [f"{name}, {run.status} in round {run.round}:\n\n```\n{run.last_lines}\n```" for name, run in latest.items()]


def progress(entry: Measurement) -> str:
    outcome = f"{entry.steps_per_second:,.0f} steps/s" if entry.status == "ok" else entry.status
    return f"round {entry.round}, {entry.case}, {entry.contestant}: {outcome}"
