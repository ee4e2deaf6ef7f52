"""Named columns of numbers out of a CSV log."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.sheets import (
    DELIMITERS,
    MAX_COLUMNS,
    MAX_LINES_ABOVE_HEADER,
    Sheet,
    bad_line,
    read_text,
)


class NoHeaderError(UsageError):
    """No line of the file names the wanted columns."""


@dataclass(frozen=True)
class Table:
    """The wanted columns of a log."""

    preamble: str  # Whatever stands above the header.
    names: list[str]  # What each column is called in this file, in lower case.
    lines: np.ndarray  # [rows], each row's line in the file.
    columns: np.ndarray  # [columns, rows], NaN where a cell is empty.


def find_header(path: Path, lines: list[str], wanted: Sequence[Sequence[str]]) -> Sheet:
    for start, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        for mark in DELIMITERS:
            if _locate(line.split(mark, MAX_COLUMNS), wanted):
                return Sheet(path, lines, start, mark)
    if any(line and not line.startswith("#") for line in lines):
        names = " and ".join(choices[0] for choices in wanted)
        way_out = "If it is a log, save it as CSV in UTF-8, with a line end before the header and after it."
        raise NoHeaderError(f"{path} has no header with the columns {names}. {way_out}")
    return Sheet(path, lines, len(lines), ",")  # A run that has only just begun has written no header yet.


def column_names(path: Path, known: Sequence[str]) -> list[str]:
    """In lower case, from the header that has one of the `known` names."""
    sheet = find_header(path, read_text(path).rstrip().split("\n"), [known])
    return next((_as_names(row) for _, row in sheet.rows()), [])


def _as_names(row: Sequence[str]) -> list[str]:
    return [cell.strip(' "\t\xa0').lower() for cell in row]


def read_table(path: Path, *wanted: Sequence[str]) -> Table:
    """Read one column for each of `wanted`, which lists the lower-case names that the column goes by."""
    lines = read_text(path).rstrip().split("\n")
    sheet, names = find_header(path, lines, wanted), [choices[0] for choices in wanted]
    rows, width = [], 0
    positions: list[int] = []
    for line, row in sheet.rows():
        # Logs that were appended to each other have several headers, and the later ones may bring new columns.
        if located := _locate(row, wanted):
            sheet.check_header(line, row)
            names, positions, width = list(located), list(located.values()), len(row)
            continue
        # Only what follows a cell shows that it was written in full.
        cut = len(row) < min(width, max(positions) + 2)
        if cut and line == len(lines):
            break
        if cut:
            raise bad_line(path, line, f"it is cut short, with {len(row)} of {width} cells")
        sheet.check_width(line, row, width)
        rows.append((line, *(sheet.number(line, row[position]) for position in positions)))
    numbers = np.array(rows).reshape(-1, 1 + len(wanted)).T
    return Table("\n".join(lines[: sheet.start]), names, numbers[0].astype(int), numbers[1:])


def _locate(row: Sequence[str], wanted: Sequence[Sequence[str]]) -> dict[str, int]:
    """The name and position of each wanted column if `row` is a header, and otherwise nothing."""
    cells = _as_names(row)
    positions = {}
    for choices in wanted:
        if not (present := [name for name in choices if name in cells]):
            return {}
        positions[present[0]] = cells.index(present[0])
    return positions
