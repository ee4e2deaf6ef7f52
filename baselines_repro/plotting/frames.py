"""Whole logs as pandas frames, for the originals' `load_results`, `read_csv` and `read_json`."""

import contextlib
import csv
import io
import itertools
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.sheets import (
    DELIMITERS,
    MAX_COLUMNS,
    MAX_LINES_ABOVE_HEADER,
    Sheet,
    bad_line,
    find_header,
    lines_of,
    read_text,
)

_EPISODE = ("r", "l", "t")
# A number in any spelling, including those that `Sheet.number` will refuse.
_NUMERIC = re.compile(r"[-+\u2212(]?[.,]?\d[\d.,'\u2019 \xa0\u202f]*(e[-+]?\d+)?[-)]?", re.IGNORECASE)
_STEP_COUNT = re.compile(r"(.*total.?(time)?|time|)steps(sofar)?", re.IGNORECASE)
_MOST_CELLS = 10**8


def progress_frame(path: Path) -> pd.DataFrame:
    text = read_text(path)
    if "\0" in text[:1000]:
        raise UsageError(f"{path} is not text in UTF-8. If it is a log, save it as CSV in UTF-8.")
    return _frame(_guess_header(path, lines_of(text)), text.endswith("\n"))


def monitor_frame(path: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    """The JSON above the header, which a spreadsheet may have lost, and the episodes."""
    text = read_text(path)
    sheet = find_header(path, lines_of(text), [[name] for name in _EPISODE])
    return _json_above(sheet), _frame(sheet, text.endswith("\n"), _EPISODE)


def json_lines(path: Path) -> list[dict[str, Any]]:
    """An object from each line, but for a last one that was cut short."""
    lines, records = lines_of(read_text(path)), []
    for number, line in enumerate(lines, 1):
        if line := line.strip().removeprefix("\ufeff"):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if isinstance(record, dict):
                records.append(record)
            elif number < len(lines) or not line.startswith("{") or line.endswith("}") or "}{" in line:
                raise bad_line(path, number, "it is not one whole object of JSON")
    return records


def _json_above(sheet: Sheet) -> dict[str, Any]:
    for line in sheet.lines[: sheet.start]:
        with contextlib.suppress(ValueError, RecursionError, csv.Error):
            if line.startswith('"'):  # A spreadsheet has split it at its commas, and quoted the parts.
                line = ",".join(next(csv.reader([line], delimiter=sheet.delimiter)))
            return json.loads(line[line.index("{") : line.rindex("}") + 1].replace(f'{sheet.delimiter} "', ', "'))
    return {}


def _guess_header(path: Path, lines: list[str]) -> Sheet:
    """The header is the row with the most names above the first numbers; of equals the lowest, as titles come first."""
    top = lines[:MAX_LINES_ABOVE_HEADER]
    found = [(names, start, mark) for mark in DELIMITERS for names, start in _text_rows(Sheet(path, top, 0, mark))]
    names, start, delimiter = max(found, key=lambda row: row[:2], default=(0, 0, ","))
    if names < 2:
        start, delimiter = 0, ","
    return Sheet(path, lines, start, delimiter)


def _text_rows(sheet: Sheet) -> Iterator[tuple[int, int]]:
    """How many different names each has, and its index. Under the wrong delimiter, every row is one name."""
    with contextlib.suppress(UsageError):  # Nor may quotes pair up there.
        rows = itertools.dropwhile(lambda row: _has_numbers(row[1]), sheet.rows())  # A title may have a number.
        for line, row in itertools.takewhile(lambda row: not _has_numbers(row[1]), rows):
            yield sum(name not in ("", "nan", "inf", "True", "False") for name in set(row)), line - 1


def _has_numbers(row: list[str]) -> bool:
    return any(map(_NUMERIC.fullmatch, row))


def _frame(sheet: Sheet, is_ended: bool, needed: tuple[str, ...] = ()) -> pd.DataFrame:
    """`is_ended` if the last line has its line end. Every row must have a number in the `needed` columns."""
    columns, records = dict.fromkeys(needed), list[dict[str, str]]()
    names: list[str] = []
    for line, row in sheet.rows():
        # Logs that were appended to each other have several headers, and the later ones may bring new columns.
        own = [cell.lower() if cell.lower() in needed else cell for cell in row]
        if not names or (own[0] in columns and not _has_numbers(row)):
            sheet.check_header(line, row)
            names = own
            columns |= dict.fromkeys(filter(None, names))
            if len(columns) > MAX_COLUMNS or len(columns) * len(sheet.lines) > _MOST_CELLS:
                raise bad_line(sheet.path, line, f"a log may have {MAX_COLUMNS:,} columns and {_MOST_CELLS:,} cells")
            continue
        record = dict(zip(names, row, strict=False))
        is_short = any(name not in record for name in needed)
        if line == len(sheet.lines) and (is_short or (not is_ended and _is_cut(record, records, names))):
            warnings.warn(f"{sheet.path}, line {line}: it is cut short, so it is left out.", stacklevel=2)
            break
        if is_short:
            raise sheet.cut_short(line, row, len(names))
        sheet.check_width(line, row, len(names))
        records.append({name: _plain(sheet, line, cell, name in needed) for name, cell in record.items()})
    return _typed(list(columns), records)


def _is_cut(record: dict[str, str], earlier: list[dict[str, str]], names: list[str]) -> bool:
    """Editors drop the last line end too, so it takes missing cells, or a fall in a last column that counts steps."""
    if len(record) < len(earlier[-1] if earlier else set(names)):
        return True
    if not _STEP_COUNT.fullmatch(names[-1]):
        return False
    try:
        *before, last = (float(own[names[-1]].replace(",", ".") or "-inf") for own in (*earlier, record))
    except (ValueError, KeyError):
        return False
    return bool(before) and before == sorted(before) and last < before[-1]


def _plain(sheet: Sheet, line: int, cell: str, is_needed: bool) -> str:
    """A number as the logger wrote it, and any other text as it is."""
    if is_needed or _NUMERIC.fullmatch(cell):
        try:
            sheet.number(line, cell)
        except UsageError:
            if is_needed or sheet.delimiter != "," or re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", cell):
                raise
        else:
            return cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    return cell


def _typed(columns: list[str], records: list[dict[str, str]]) -> pd.DataFrame:
    """With the types that pandas gives the clean file."""
    writer = csv.DictWriter(clean := io.StringIO(), columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(records)
    clean.seek(0)
    return pd.read_csv(clean, index_col=None, low_memory=False) if columns else pd.DataFrame()
