"""A report's table for a terminal, a spreadsheet, LaTeX and Markdown. A suite's text stays text in each."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from baselines_repro.core.log_formats import spreadsheet_safe
from baselines_repro.reproduction import wording
from baselines_repro.reproduction.report import Report

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    # At the start of a line of the table, these would be taken as part of the command before.
    "[": "{[}",
    "*": "{*}",
}


def aligned(lines: Sequence[Sequence[str]]) -> str:
    """The first and last columns are words, and the others figures."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:-1], widths[1:]), line[-1]]) for line in lines
    )


def as_text(report: Report) -> str:
    rows = report["rows"]
    table = aligned([wording.HEADINGS, *map(wording.cells, rows)]) if rows else ""
    notes = ["\n".join(wording.remarks(rows)), wording.scaling(rows), wording.exactness(rows)]
    summary = f"{wording.headline(rows)} {wording.overall(report)}".strip()
    return "\n\n".join(filter(None, [table, *notes, summary]))


def as_csv(report: Report) -> str:
    return csv_of([_columns(row) for row in report["rows"]])


def csv_of(lines: Sequence[Mapping[str, Any]]) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerows([*map(list, lines[:1]), *(map(spreadsheet_safe, line.values()) for line in lines)])
    return text.getvalue()


def _columns(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        **{key: row[key] for key in ("name", "env", "alg", "timesteps", "metric", "verdict")},
        "seeds": len(row["scores"]),
        "failed": len(row["failures"]),
        "mean": row["mean"],
        **dict(zip(("interval_low", "interval_high"), row["interval"] or (None, None), strict=True)),
        **dict(zip(("matches_from", "matches_to"), row["matching_range"] or (None, None), strict=True)),
        **{f"published_{key}": row["published"][key] for key in ("mean", "std", "seeds", "source")},
        "random": row["random"],
        **{key: row[key] for key in ("seeds_needed", "published_is_exact")},
        "difference": wording.difference(row),
    }


def as_latex(report: Report) -> str:
    return latex_of(wording.HEADINGS, list(map(wording.cells, report["rows"])))


def latex_of(headings: Sequence[str], lines: Sequence[Sequence[str]], names: int = 1) -> str:
    """A `tabular`, for the package booktabs. So many columns are `names`, and figures follow."""

    def line(cells: Sequence[str]) -> str:
        safe = [cell.translate(str.maketrans(_LATEX)) for cell in cells]
        return " & ".join([*safe[:names], *(cell.replace("-", "$-$") for cell in safe[names:])]) + r" \\"

    head = [rf"\begin{{tabular}}{{{'l' * names}{'r' * (len(headings) - names - 1)}l}}", r"\toprule", line(headings)]
    return "\n".join([*head, r"\midrule", *map(line, lines), r"\bottomrule", r"\end{tabular}", ""])


def as_markdown(report: Report) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"[\\|*_`<\[]", r"\\\g<0>", cell) for cell in cells) + " |"

    rule = f"|---|{'---:|' * (len(wording.HEADINGS) - 2)}---|"
    return "\n".join([line(wording.HEADINGS), rule, *(line(wording.cells(row)) for row in report["rows"])])
