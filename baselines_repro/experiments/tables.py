"""Columns of numbers out of a CSV log, as a logger wrote it or as a spreadsheet saved it again."""

import csv
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from baselines_repro.core.errors import UsageError

MAX_MEGABYTES = 100
_COMMENT = re.compile(r'\ufeff?"?#[\s{]')  # Not a spreadsheet's #N/A, which stands for a number.
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+(e[-+]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


class NoHeaderError(UsageError):
    """No line of the file names the wanted columns."""


@dataclass(frozen=True)
class Table:
    """The wanted columns of a log."""

    preamble: str  # Whatever stands above the header.
    names: list[str]  # What each column is called in this file, in lower case.
    lines: np.ndarray  # [rows], each row's line in the file.
    columns: np.ndarray  # [columns, rows], NaN where a cell is empty.


def bad_line(path: Path, line: int, cause: object) -> UsageError:
    """The error for a line that cannot be read without guessing."""
    return UsageError(f"{path}, line {line}: {cause}. Correct the line or delete it.")


def read_table(path: Path, *wanted: Sequence[str]) -> Table:
    """Read one column for each of `wanted`, which lists the lower-case names that the column goes by."""
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise UsageError(f"{path} is over the limit of {MAX_MEGABYTES} MB for one log. Leave this run out.")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").rstrip().split("\n")
    names = [choices[0] for choices in wanted]
    header = next(
        ((start, mark) for start, line in enumerate(lines) for mark in ",;\t" if _locate(line.split(mark), wanted)),
        None,
    )
    if header is None and any(line and not line.startswith("#") for line in lines):
        raise NoHeaderError(
            f"{path} has no header with the columns {' and '.join(names)}. If it is a log, save it as CSV in UTF-8."
        )
    # A run that has only just begun has written no header yet.
    start, delimiter = header or (len(lines), ",")

    @functools.cache
    def shows_decimal(mark: str) -> bool:
        """Whether some cell uses `mark` where it can only be the decimal mark."""
        cells = (cell for _, row in _rows(path, lines, start, delimiter) for cell in row if mark in cell)
        return any(_DECIMAL.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)

    rows, width = [], 0
    positions: list[int] = []
    for line, row in _rows(path, lines, start, delimiter):
        # Logs that were appended to each other have several headers, and the later ones may bring new columns.
        if located := _locate(row, wanted):
            names, positions, width = list(located), list(located.values()), len(row)
            continue
        # Only what follows a cell shows that it was written in full.
        cut = len(row) < min(width, max(positions) + 2)
        if cut and line == len(lines):
            break
        if cut:
            raise bad_line(path, line, f"it is cut short, with {len(row)} of {width} cells")
        if delimiter == "," and any(row[width:]) and not any("." in cell for cell in row):
            raise bad_line(path, line, "it has more cells than the header, perhaps split at decimal commas")
        try:
            rows.append((line, *(_number(row[position], shows_decimal) for position in positions)))
        except ValueError as error:
            raise bad_line(path, line, error) from None
    numbers = np.array(rows).reshape(-1, 1 + len(wanted)).T
    return Table("\n".join(lines[:start]), names, numbers[0].astype(int), numbers[1:])


def _locate(row: Sequence[str], wanted: Sequence[Sequence[str]]) -> dict[str, int]:
    """The name and position of each wanted column if `row` is a header, and otherwise nothing."""
    cells = [cell.strip(' "\t\xa0').lower() for cell in row]
    positions = {}
    for choices in wanted:
        if not (present := [name for name in choices if name in cells]):
            return {}
        positions[present[0]] = cells.index(present[0])
    return positions


def _rows(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row from `start` on with its line number, without blank rows and comments."""
    uncommented = ("" if _COMMENT.match(text) else text for text in lines[start:])
    reader = csv.reader(uncommented, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start
    try:
        for raw in reader:
            line, row = start + reader.line_num, [cell.strip() for cell in raw]
            if any(row):
                yield line, row
    except csv.Error as error:
        if line + 1 < len(lines):  # The last line may have been cut inside quotes.
            raise bad_line(path, line + 1, f"its quotes do not pair up ({error})") from None


def _number(cell: str, shows_decimal: Callable[[str], bool]) -> float:
    if match := _MAYBE_THOUSANDS.fullmatch(cell):
        mark = match[1]
        if not shows_decimal(mark) and (mark == "," or shows_decimal(",")):
            raise ValueError(f"{cell} could mean {cell.replace(mark, '')} or have three decimals")
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") or "nan")
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a plain number") from None
