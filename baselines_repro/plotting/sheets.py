"""The header, rows and numbers of a log, as a logger wrote it or as a spreadsheet saved it again."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from baselines_repro.core.errors import UsageError

MAX_MEGABYTES = 100
MAX_LINES = 10**7
MAX_LINES_ABOVE_HEADER = 1000
MAX_COLUMNS = 10_000
DELIMITERS = ",;\t"
_COMMENT = re.compile(r'\ufeff?"?#[\s{]')  # Not a spreadsheet's #N/A, which stands for a number.
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+(e[-+]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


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


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise UsageError(f"{path} is over the limit of {MAX_MEGABYTES} MB for one log. Leave this run out.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if text.count("\n") > MAX_LINES:
        raise UsageError(f"{path} is over the limit of {MAX_LINES:,} lines for one log. Leave this run out.")
    return text


def lines_of(text: str) -> list[str]:
    return text.rstrip().split("\n")


class Sheet:
    """The lines of a CSV file from `start` on, where its header is."""

    def __init__(self, path: Path, lines: list[str], start: int, delimiter: str) -> None:
        self.path, self.lines, self.start, self.delimiter = path, lines, start, delimiter
        self._shown: dict[str, bool] = {}

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number, without blank rows and comments."""
        uncommented = ("" if _COMMENT.match(text) else f"{text}\n" for text in self.lines[self.start :])
        reader = csv.reader(uncommented, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = self.start
        try:
            for raw in reader:
                line, row = self.start + reader.line_num, [cell.strip() for cell in raw]
                if any(row):
                    yield line, row
        except csv.Error as error:
            if line + 1 < len(self.lines):  # The last line may have been cut inside quotes.
                raise bad_line(self.path, line + 1, f"its quotes do not pair up ({error})") from None

    def check_header(self, line: int, names: list[str]) -> None:
        """A header that has lost its line end has the first row's numbers in it, and is wider than the next row."""
        if any(map(_NUMBER.fullmatch, names[1:])):
            following = next((row for number, row in self.rows() if number > line), [])
            if len(following) < len(names):
                raise bad_line(self.path, line, "the header has numbers in it, as if a line end were missing after it")

    def check_width(self, line: int, row: list[str], width: int) -> None:
        """A row may have a cell that the header does not name, but not the cells of two rows."""
        if not any(row[width:]):
            return
        cause = "it has more cells than the header"
        if self.delimiter == "," and not any("." in cell for cell in row):
            raise bad_line(self.path, line, f"{cause}, perhaps split at decimal commas or short of a line end")
        if len(row) >= 2 * width - 1:
            raise bad_line(self.path, line, f"{cause}, as if a line end were missing between two rows")

    def cut_short(self, line: int, row: list[str], width: int) -> UsageError:
        return bad_line(self.path, line, f"it is cut short, with {len(row)} of {width} cells")

    def number(self, line: int, cell: str) -> float:
        """NaN for an empty cell."""
        if match := _MAYBE_THOUSANDS.fullmatch(cell):
            mark = match[1]
            if not self._shows_decimal(mark) and (mark == "," or self._shows_decimal(",")):
                raise bad_line(self.path, line, f"{cell} could mean {cell.replace(mark, '')} or have three decimals")
        try:
            return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") or "nan")
        except ValueError:
            raise bad_line(self.path, line, f"{cell[:40]!r} is not a plain number") from None

    def _shows_decimal(self, mark: str) -> bool:
        """Whether some cell uses `mark` where it can only be the decimal mark."""
        if mark not in self._shown:
            cells = (cell for _, row in self.rows() for cell in row if mark in cell)
            self._shown[mark] = any(_DECIMAL.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)
        return self._shown[mark]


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
    sheet = find_header(path, lines_of(read_text(path)), [known])
    return next((_as_names(row) for _, row in sheet.rows()), [])


def _as_names(row: Sequence[str]) -> list[str]:
    return [cell.strip(' "\t\xa0').lower() for cell in row]


def read_table(path: Path, *wanted: Sequence[str], truth_values: bool = False) -> Table:
    """Read one column for each of `wanted`, which lists the lower-case names that the column goes by.

    With `truth_values`, True and False are read as 1 and 0.
    """
    words = {"true": "1", "false": "0"} if truth_values else {}
    lines = lines_of(read_text(path))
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
            raise sheet.cut_short(line, row, width)
        sheet.check_width(line, row, width)
        cells = (row[position] for position in positions)
        rows.append((line, *(sheet.number(line, words.get(cell.lower(), cell)) for cell in cells)))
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
