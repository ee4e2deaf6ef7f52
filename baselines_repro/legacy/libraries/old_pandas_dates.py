"""Importing this makes pandas read dates as it did before release 2: leniently, and in nanoseconds."""

import contextlib
import re
import sys
from typing import Any

import pandas as pd

from baselines_repro.legacy.libraries.replacing import Function, replaces

_FREQUENCIES = {
    **{"H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"},
    **{"M": "ME", "BM": "BME", "Q": "QE", "BQ": "BQE", "A": "YE", "Y": "YE", "AS": "YS"},
}
_OLD_FREQUENCY = re.compile(rf"(?<![-A-Za-z])({'|'.join(_FREQUENCIES)})(?![A-Za-z])")
# Each of pandas' modules has imported the function for itself.
_READ_FREQUENCIES = tuple(
    module for path, module in sys.modules.items() if path.startswith("pandas.core.") and "to_offset" in vars(module)
)


def _in_todays_letters(read: Function, freq: Any, *args: Any, **kwargs: Any) -> Any:
    if type(freq) is str and not kwargs.get("is_period"):  # Periods have kept their letters for months and years.
        freq = _OLD_FREQUENCY.sub(lambda old: _FREQUENCIES[old[0]], freq)
    return read(freq, *args, **kwargs)


replaces(_READ_FREQUENCIES, "to_offset")(_in_todays_letters)
replaces(pd.core.arrays.datetimelike, "get_unit_for_round")(_in_todays_letters)


def _in_nanoseconds(dates: Any) -> Any:
    """Scripts get seconds by `astype("int64") // 10**9`, which in any other unit is silently wrong."""
    with contextlib.suppress(pd.errors.OutOfBoundsDatetime):
        if isinstance(dates, pd.Timestamp | pd.DatetimeIndex):
            return dates.as_unit("ns")
        if isinstance(dates, pd.Series) and dates.dtype.kind == "M":
            return dates.dt.as_unit("ns")
    return dates


@replaces(pd, "to_datetime")
def _to_datetime(parse: Function, arg: Any, *args: Any, **kwargs: Any) -> Any:
    """Without a format each date was read by itself, and any format that began ISO's read all of ISO's."""
    kwargs.pop("infer_datetime_format", None)
    if kwargs.get("errors") == "coerce" and not (kwargs.get("format") or kwargs.get("unit")):
        kwargs["format"] = "mixed"  # Otherwise every date that is not written like the first is lost.
    form = kwargs.get("format")
    is_iso = form and len(form) > 2 and "%Y-%m-%d %H:%M:%S.%f".startswith(form.replace("T", " ").replace("/", "-"))
    try:
        return _in_nanoseconds(parse(arg, *args, **kwargs | ({"format": "ISO8601"} if is_iso else {})))
    except ValueError:
        if form and not is_iso:
            raise
        return _in_nanoseconds(parse(arg, *args, **kwargs | {"format": form or "mixed"}))


@replaces(pd, "date_range")
def _date_range(make: Function, *args: Any, closed: str | None = None, **kwargs: Any) -> Any:
    dates = make(*args, **kwargs, **({"inclusive": closed} if closed else {}))
    return dates if "unit" in kwargs else _in_nanoseconds(dates)


@replaces(pd, "read_csv")
def _read(read: Function, *args: Any, **kwargs: Any) -> Any:
    kwargs.pop("infer_datetime_format", None)  # It was only a hint for speed.
    dates = kwargs.get("parse_dates")
    is_joined = isinstance(dates, dict) or (isinstance(dates, list) and any(type(one) is list for one in dates))
    frame = _read_with_dates(read, *args, **kwargs) if is_joined or "date_parser" in kwargs else read(*args, **kwargs)
    if dates is not None and isinstance(frame, pd.DataFrame):
        frame.index = _in_nanoseconds(frame.index)
        for name in frame.select_dtypes(["datetime", "datetimetz"]):
            frame[name] = _in_nanoseconds(frame[name])
    return frame


def _read_with_dates(
    read: Function,
    *args: Any,
    parse_dates: Any = True,
    date_parser: Function | None = None,
    keep_date_col: bool = False,
    index_col: Any = None,
    **kwargs: Any,
) -> pd.DataFrame:
    """`parse_dates=[["Date", "Time"]]` joined those columns into a first one, Date_Time, which could be the index."""
    source = args[0] if args else kwargs["filepath_or_buffer"]
    start = source.tell() if hasattr(source, "tell") else None
    columns = read(*args, **kwargs | {"nrows": 1}).columns
    if start is not None:
        source.seek(start)

    def named(keys: Any, among: pd.Index) -> list[Any]:
        return [among[key] if type(key) is int and key not in among else key for key in _listed(keys)]

    def parsed(parts: list[Any]) -> Any:
        texts = frame[parts]
        if date_parser is None:
            return pd.to_datetime(texts.agg(" ".join, axis=1), dayfirst=kwargs.get("dayfirst", False))
        return [date_parser(*row) for row in texts.itertuples(index=False)]

    if not isinstance(parse_dates, dict):
        groups = [named(keys, columns) for keys in _listed(index_col if parse_dates is True else parse_dates)]
        parse_dates = {parts[0] if len(parts) == 1 else "_".join(map(str, parts)): parts for parts in groups}
    dates = {name: named(keys, columns) for name, keys in parse_dates.items()}
    used = {part for parts in dates.values() for part in parts}
    frame = read(*args, **kwargs | {"converters": dict.fromkeys(used, str) | (kwargs.get("converters") or {})})
    for name, values in reversed({name: parsed(parts) for name, parts in dates.items()}.items()):
        if name not in frame:
            frame.insert(0, name, None)
        frame[name] = values
    frame = frame if keep_date_col else frame.drop(columns=list(used - dates.keys()))
    return frame.set_index(named(index_col, frame.columns)) if _listed(index_col) else frame


def _listed(keys: Any) -> list[Any]:
    return [] if keys is None or keys is False else keys if isinstance(keys, list) else [keys]


def _add_removed_names() -> None:
    for kind in (pd.DatetimeIndex, pd.core.indexes.accessors.DatetimeProperties):
        kind.week = kind.weekofyear = property(lambda dates: _like(dates.day, dates.isocalendar().week))
        kind.weekday_name = property(lambda dates: dates.day_name())


def _like(days: Any, weeks: pd.Series) -> Any:
    numbers = weeks.astype(float if weeks.hasnans else int)
    return pd.Index(numbers) if isinstance(days, pd.Index) else numbers


_add_removed_names()
