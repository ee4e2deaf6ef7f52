"""Importing this makes pandas what it was before release 2: what has since become an error works again."""

import contextlib
import datetime
import functools
import inspect
import re
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from baselines_repro.legacy.callers import caller, is_users, supply

_Function = Callable[..., Any]
_TABLES = (pd.DataFrame, pd.Series)
_FREQUENCIES = {"H": "h", "T": "min", "S": "s", "L": "ms", "M": "ME", "Q": "QE", "A": "YE", "Y": "YE"}


def _replaces(owners: Any, *names: str) -> Callable[[_Function], None]:
    """Put a function in the place of these. Its first argument is the one that it replaces."""

    def bound(function: _Function, original: _Function) -> _Function:
        return functools.wraps(original)(lambda *args, **kwargs: function(original, *args, **kwargs))

    def replace(function: _Function) -> None:
        for owner in owners if isinstance(owners, tuple) else (owners,):
            for name in names:
                setattr(owner, name, bound(function, getattr(owner, name)))

    return replace


def _append(table: Any, other: Any, ignore_index: bool = False, **options: Any) -> Any:
    parts = other if isinstance(other, list) else [other]
    if table.ndim == 2 and not all(isinstance(part, pd.DataFrame) for part in parts):
        parts = [pd.DataFrame(parts)]  # They are rows.
    return pd.concat([table, *parts], ignore_index=ignore_index, **options)


class _LabelsOrPositions:
    """`ix`: whole numbers are positions, unless the axis is labelled with them."""

    def __init__(self, table: Any) -> None:
        self._table = table

    def _positions(self, key: Any) -> tuple[Any, ...]:
        found = []
        for axis, part in zip(self._table.axes, key if isinstance(key, tuple) else (key,), strict=False):
            places = pd.Series(np.arange(len(axis)), axis)
            ends = [end for end in (part.start, part.stop) if end is not None] if isinstance(part, slice) else part
            is_position = np.asarray(ends).dtype.kind in "iu" and axis.dtype.kind not in "iuf"
            found.append(np.asarray((places.iloc if is_position else places.loc)[part])[()])
        return tuple(found)

    def __getitem__(self, key: Any) -> Any:
        return self._table.iloc[self._positions(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._table.iloc[self._positions(key)] = value


def _set_value(frame: pd.DataFrame, index: Any, col: Any, value: Any) -> pd.DataFrame:
    frame.loc[index, col] = value
    return frame


def _only_item(series: pd.Series) -> Any:
    if len(series) != 1:
        raise TypeError(f"A Series of {len(series)} items is not a number.")
    return series.iloc[0]


def _add_removed_names() -> None:
    supply(pd, np=np, datetime=datetime.datetime)
    for kind in _TABLES:
        kind.append, kind.iteritems, kind.ix = _append, kind.items, property(_LabelsOrPositions)
        kind.as_matrix = lambda table, columns=None: np.array(table if columns is None else table[columns])
        kind.pad, kind.backfill = kind.ffill, kind.bfill
    pd.DataFrame.applymap, pd.DataFrame.set_value = pd.DataFrame.map, _set_value
    pd.DataFrame.get_value = lambda frame, index, col: frame.at[index, col]
    pd.Series.__float__ = lambda series: float(_only_item(series))
    pd.Series.__int__ = lambda series: int(_only_item(series))
    pd.Series.ravel = lambda series: series.to_numpy()


def _read_with_dates(
    read: _Function,
    *args: Any,
    parse_dates: Any = True,
    date_parser: _Function | None = None,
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


def _take_old_arguments() -> None:
    @_replaces(_TABLES, "fillna")
    def _fill(fillna: _Function, table: Any, value: Any = None, method: str | None = None, **kwargs: Any) -> Any:
        return fillna(table, value, **kwargs) if method is None else getattr(table, method)(**kwargs)

    @_replaces(pd, "read_csv")
    def _read(read: _Function, *args: Any, **kwargs: Any) -> Any:
        kwargs.pop("infer_datetime_format", None)  # It was only a hint for speed.
        if kwargs.pop("delim_whitespace", False):
            kwargs["sep"] = r"\s+"
        if not kwargs.pop("error_bad_lines", True):
            kwargs["on_bad_lines"] = "warn" if kwargs.pop("warn_bad_lines", True) else "skip"
        dates = kwargs.get("parse_dates")
        is_joined = isinstance(dates, dict) or (isinstance(dates, list) and any(type(one) is list for one in dates))
        if is_joined or "date_parser" in kwargs:
            read = functools.partial(_read_with_dates, read)
        squeeze = kwargs.pop("squeeze", False)
        return read(*args, **kwargs).squeeze("columns") if squeeze else read(*args, **kwargs)

    @_replaces(pd, "concat")
    def _concat(concat: _Function, objs: Any, **kwargs: Any) -> Any:
        """A table with no rows had no say in the types."""
        parts = objs if hasattr(objs, "keys") else list(objs)
        joined = concat(parts, **kwargs)
        is_empty = [len(part) == 0 for part in parts if isinstance(part, _TABLES)]
        if any(is_empty) and not all(is_empty) and kwargs.get("axis", 0) in (0, "index"):
            return joined.infer_objects()
        return joined

    def by_position(function: _Function, *args: Any, **kwargs: Any) -> Any:
        """As in `drop("price", 1)`. The arguments that must now be named have kept their order."""
        parameters = _parameters(function)
        unnamed = sum(parameter.kind is not parameter.KEYWORD_ONLY for parameter in parameters)
        named = {parameter.name: value for parameter, value in zip(parameters[unnamed:], args[unnamed:], strict=False)}
        return function(*args[:unnamed], **named, **kwargs)

    _replaces(_TABLES, "drop", "dropna", "sort_values", "sort_index", "reset_index", "any", "all")(by_position)
    _replaces(pd.DataFrame, "set_index", "drop_duplicates", "pivot")(by_position)
    _replaces(pd, "concat")(by_position)

    @_replaces(pd.DataFrame, "mean", "median", "std", "var", "corr", "cov")
    def _of_numbers(reduce: _Function, frame: pd.DataFrame, *args: Any, **kwargs: Any) -> Any:
        """Columns of text were left out."""
        try:
            return reduce(frame, *args, **kwargs)
        except (TypeError, ValueError):
            return reduce(frame, *args, **{"numeric_only": True} | kwargs)


@functools.cache
def _parameters(function: _Function) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.kind is not each.VAR_KEYWORD]


def _todays_frequency(rule: Any) -> Any:
    return re.sub(r"(?<![-A-Za-z])[HTSLMQAY]\b", lambda old: _FREQUENCIES[old[0]], rule) if type(rule) is str else rule


def _read_dates_leniently() -> None:
    @_replaces(pd, "to_datetime")
    def _to_datetime(parse: _Function, arg: Any, *args: Any, **kwargs: Any) -> Any:
        """Without a format each date was read by itself, and any format that began ISO's read all of ISO's."""
        kwargs.pop("infer_datetime_format", None)
        form = kwargs.get("format")
        is_iso = form and len(form) > 2 and "%Y-%m-%d %H:%M:%S.%f".startswith(form.replace("T", " ").replace("/", "-"))
        try:
            return parse(arg, *args, **kwargs | ({"format": "ISO8601"} if is_iso else {}))
        except ValueError:
            if form and not is_iso:
                raise
            return parse(arg, *args, **kwargs | {"format": form or "mixed"})

    @_replaces(_TABLES, "resample", "asfreq")
    def _resample(resample: _Function, table: Any, *args: Any, **kwargs: Any) -> Any:
        is_of_periods = isinstance(table.index, pd.PeriodIndex)  # Those have kept their letters.
        rule = args[:1] if is_of_periods else map(_todays_frequency, args[:1])
        return resample(table, *rule, *args[1:], **kwargs)

    @_replaces(pd, "date_range")
    def _date_range(make: _Function, *args: Any, freq: Any = None, **kwargs: Any) -> Any:
        return make(*args, **kwargs, **({"freq": _todays_frequency(freq)} if freq else {}))


@contextlib.contextmanager
def _writing_through(series: Any) -> Iterator[None]:
    """A frame's column was a view, so `frame["a"][0] = 1` changed the frame. Today it changes only a copy."""
    parent, name = vars(series).get("_column_of", (lambda: None, None))
    frame = parent()
    is_view = frame is not None and name in frame and _shares_data(frame[name], series)
    yield
    if is_view:
        frame[name] = series


def _shares_data(one: pd.Series, other: pd.Series) -> bool:
    return len(one) == len(other) and np.may_share_memory(np.asarray(one.array), np.asarray(other.array))


def _widened(table: Any, write: Callable[[Any], None]) -> None:
    """A value that a column's type cannot hold widened the type."""
    try:
        write(table)
    except TypeError as error:
        if not str(error).startswith("Invalid value"):
            raise
        write(wide := table.astype(object))
        if table.ndim == 1:
            table._update_inplace(wide.infer_objects())
            return
        for place in range(table.shape[1]):
            if not wide.iloc[:, place].equals(table.iloc[:, place].astype(object)):
                table.isetitem(place, wide.iloc[:, place].infer_objects())


def _write_in_place() -> None:
    select = pd.DataFrame.__getitem__

    def column(frame: pd.DataFrame, key: Any) -> Any:
        found = select(frame, key)
        if isinstance(found, pd.Series):
            vars(found)["_column_of"] = weakref.ref(frame), key
        return found

    pd.DataFrame.__getitem__ = column

    def is_position(series: pd.Series, key: Any) -> bool:
        """Whole numbers were positions where the labels are text or dates."""
        return isinstance(key, int | np.integer) and series.index.dtype.kind in "OMT" and key not in series.index

    @_replaces(pd.Series, "__getitem__")
    def _get(get: _Function, series: pd.Series, key: Any) -> Any:
        return series.iloc[key] if is_position(series, key) and len(series) else get(series, key)

    def by_user() -> bool:
        return is_users(inspect.currentframe().f_back.f_back.f_back.f_code.co_filename)  # type: ignore[union-attr]

    @_replaces(pd.Series, "__setitem__")
    def _set(assign: _Function, series: pd.Series, key: Any, value: Any) -> None:
        if not by_user():
            return assign(series, key, value)
        if is_position(series, key) and -len(series) <= key < len(series):
            assign, key = lambda table, key, value: table.iloc.__setitem__(key, value), int(key)
        with _writing_through(series):
            return _widened(series, lambda table: assign(table, key, value))

    indexers = tuple(type(getattr(pd.Series(), name)) for name in ("loc", "iloc", "at", "iat"))

    @_replaces(indexers, "__setitem__")
    def _set_by_indexer(assign: _Function, indexer: Any, key: Any, value: Any) -> None:
        if not by_user():
            return assign(indexer, key, value)
        with _writing_through(indexer.obj):
            return _widened(indexer.obj, lambda table: assign(getattr(table, indexer.name), key, value))

    @_replaces(pd.Series, "fillna", "ffill", "bfill", "replace", "clip", "interpolate", "where", "mask")
    def _in_place(method: _Function, series: pd.Series, *args: Any, **kwargs: Any) -> Any:
        with _writing_through(series) if kwargs.get("inplace") and by_user() else contextlib.nullcontext():
            return method(series, *args, **kwargs)

    for kind in _TABLES:
        kind.values = _writeable(kind.values)


def _writeable(values: Any) -> property:
    def get(table: Any) -> Any:
        array = values.fget(table)
        if isinstance(array, np.ndarray) and not array.flags.writeable and is_users(caller().f_code.co_filename):
            if "_column_of" not in vars(table) and table._mgr.blocks[0].refs.has_reference():
                table._update_inplace(table.copy())  # It shares its numbers with what used to be a copy.
                array = values.fget(table)
            with contextlib.suppress(ValueError):  # The frame was made from an array that cannot be written.
                array.flags.writeable = True
        return array

    return property(get, doc=values.__doc__)


_add_removed_names()
_take_old_arguments()
_read_dates_leniently()
_write_in_place()
warnings.filterwarnings("ignore", category=pd.errors.ChainedAssignmentError)
