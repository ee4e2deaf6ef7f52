"""What `--list` prints."""

from collections.abc import Sequence

from baselines_repro.reproduction import wording
from baselines_repro.reproduction.suite import Row, Suite
from baselines_repro.reproduction.tables import aligned

_NOTE = "The cost is processor time for all the jobs, roughly. Divide it by your cores."


def of_suites(suites: Sequence[Suite], seeds: int | None) -> str:
    lines = [("Suite", "Rows", "Seeds", "Cost", "Title")]
    for suite in suites:
        count = seeds or suite.seeds
        lines.append((suite.name, str(len(suite.rows)), str(count), cost(suite.rows, count), suite.title))
    return f"{aligned(lines)}\n\n{_NOTE}"


def of_rows(rows: Sequence[Row], seeds: int) -> str:
    lines = [("Row", "Steps", "Published", "Seeds", "Cost", "Training")]
    for row in rows:
        figures = f"{row.timesteps:,}", f"{row.published.mean:,g}", str(seeds), cost([row], seeds)
        lines.append((row.name, *figures, f"{row.alg} on {row.env}"))
    return f"{aligned(lines)}\n\n{_NOTE}"


def cost(rows: Sequence[Row], seeds: int) -> str:
    minutes = [row.minutes for row in rows if row.minutes is not None]
    return wording.duration(60 * seeds * sum(minutes)) if len(minutes) == len(rows) else "unknown"
