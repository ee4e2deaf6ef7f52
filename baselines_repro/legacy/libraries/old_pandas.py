"""Importing this makes pandas what it was before release 2: what has since become an error works again."""

import contextlib
import datetime
import functools
import re
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from baselines_repro.legacy.callers import caller, is_users, supply
from baselines_repro.legacy.libraries import old_pandas_dates, old_pandas_results  # noqa: F401
from baselines_repro.legacy.libraries.replacing import Function, by_position, by_user, renaming, replaces

_TABLES = (pd.DataFrame, pd.Series)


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


def _rolling(name: str, arg: Any, window: int, min_periods: int | None = None, center: bool = False) -> Any:
    if isinstance(arg, _TABLES):
        return getattr(arg.rolling(window, min_periods, center), name)()
    return np.array(_rolling(name, pd.DataFrame(arg), window, min_periods, center)).reshape(np.shape(arg))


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
    pd.Series.nonzero = lambda series: series.to_numpy().nonzero()
    for kind in (*_TABLES, pd.Index):
        kind.get_values = lambda table: np.array(table)
    pd.Series.is_monotonic = pd.Index.is_monotonic = property(lambda values: values.is_monotonic_increasing)
    supply(pd, value_counts=lambda values, **options: pd.Series(values).value_counts(**options))
    supply(pd, ewma=lambda arg, *args, **kwargs: arg.ewm(*args, **kwargs).mean())
    supply(
        pd, **{f"rolling_{name}": functools.partial(_rolling, name) for name in ("max", "mean", "min", "std", "sum")}
    )
    supply(pd.io.json, json_normalize=pd.json_normalize)
    for module in (pd.errors, pd.core.common):  # Scripts import it to silence it.
        supply(module, SettingWithCopyWarning=pd.errors.ChainedAssignmentError)


def _take_old_arguments() -> None:
    @replaces(_TABLES, "fillna")
    def _fill(fillna: Function, table: Any, value: Any = None, method: str | None = None, **kwargs: Any) -> Any:
        return fillna(table, value, **kwargs) if method is None else getattr(table, method)(**kwargs)

    @replaces(pd, "read_csv")
    def _read(read: Function, *args: Any, **kwargs: Any) -> Any:
        if kwargs.pop("delim_whitespace", False):
            kwargs["sep"] = r"\s+"
        if not kwargs.pop("error_bad_lines", True):
            kwargs["on_bad_lines"] = "warn" if kwargs.pop("warn_bad_lines", True) else "skip"
        squeeze = kwargs.pop("squeeze", False)
        return read(*args, **kwargs).squeeze("columns") if squeeze else read(*args, **kwargs)

    @replaces(pd, "concat")
    def _concat(concat: Function, objs: Any, **kwargs: Any) -> Any:
        """A table with no rows had no say in the types."""
        parts = objs if hasattr(objs, "keys") else list(objs)
        joined = concat(parts, **kwargs)
        is_empty = [len(part) == 0 for part in parts if isinstance(part, _TABLES)]
        if any(is_empty) and not all(is_empty) and kwargs.get("axis", 0) in (0, "index"):
            return joined.infer_objects()
        return joined

    replaces(_TABLES, "drop", "dropna", "sort_values", "sort_index", "reset_index", "any", "all")(by_position)
    replaces(pd.DataFrame, "set_index", "drop_duplicates")(by_position)
    replaces(pd, "concat", "read_csv")(by_position)
    replaces(_TABLES, "to_csv")(by_position)
    replaces(_TABLES, "to_csv")(renaming(line_terminator="lineterminator"))
    replaces(pd.Series.str, "split", "rsplit")(by_position)

    @replaces(pd.DataFrame, "pivot")
    def _pivot(pivot: Function, frame: pd.DataFrame, *args: Any, **kwargs: Any) -> Any:
        """Today's signature begins with `columns`."""
        given = zip(("index", "columns", "values"), args, strict=False)
        return pivot(frame, **{name: value for name, value in given if value is not None}, **kwargs)

    @replaces(pd, "to_numeric")
    def _to_numeric(convert: Function, arg: Any, errors: str = "raise", *args: Any, **kwargs: Any) -> Any:
        if errors != "ignore":
            return convert(arg, errors, *args, **kwargs)
        with contextlib.suppress(TypeError, ValueError):
            return convert(arg, "raise", *args, **kwargs)
        return arg

    @replaces(pd.api.typing.DataFrameGroupBy, "__getitem__")
    def _of_groups(select: Function, groups: Any, key: Any) -> Any:
        return select(groups, list(key) if isinstance(key, tuple) and key not in groups.obj else key)

    @replaces(pd, "set_option")
    def _set_option(assign: Function, *pairs: Any) -> None:
        """These names were unambiguous, and a width of -1 was no limit."""
        for name, value in zip(pairs[::2], pairs[1::2], strict=True) if len(pairs) > 1 else dict(*pairs).items():
            is_short = name in ("max_columns", "max_rows", "precision")
            assign(f"display.{name}" if is_short else name, None if "colwidth" in name and value == -1 else value)


@contextlib.contextmanager
def _writing_through(series: Any) -> Iterator[None]:
    """A frame's column was a view, so `frame["a"][0] = 1` changed the frame. Today it changes only a copy."""
    frame, name = _viewed_by(series)
    yield
    if frame is not None:
        frame[name] = series


def _viewed_by(series: Any) -> tuple[Any, Any]:
    """The frame whose column this still is, and the column's name; or else two Nones."""
    parent, name = vars(series).get("_column_of", (lambda: None, None))
    frame = parent()
    is_view = frame is not None and name in frame and _shares_data(frame[name], series)
    return (frame, name) if is_view else (None, None)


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
        try:
            found = select(frame, key)
        except KeyError:
            if isinstance(frame.index, pd.DatetimeIndex) and isinstance(key, str) and re.match(r"\d{4}\b", key):
                return frame.loc[key]  # The rows of a year or a month.
            raise
        if isinstance(found, pd.Series):
            vars(found)["_column_of"] = weakref.ref(frame), key
        return found

    pd.DataFrame.__getitem__ = column

    def is_position(series: pd.Series, key: Any) -> bool:
        """Whole numbers were positions where the labels are text or dates."""
        return isinstance(key, int | np.integer) and series.index.dtype.kind in "OMT" and key not in series.index

    @replaces(pd.Series, "__getitem__")
    def _get(get: Function, series: pd.Series, key: Any) -> Any:
        if type(key) is tuple and any(part is None for part in key) and series.index.nlevels == 1:
            return series.to_numpy()[key]  # As in `prices[:, None]`.
        return series.iloc[key] if is_position(series, key) and len(series) else get(series, key)

    @replaces(pd.Series, "__setitem__")
    def _set(assign: Function, series: pd.Series, key: Any, value: Any) -> None:
        if not by_user():
            return assign(series, key, value)
        if is_position(series, key) and -len(series) <= key < len(series):
            assign, key = lambda table, key, value: table.iloc.__setitem__(key, value), int(key)
        with _writing_through(series):
            return _widened(series, lambda table: assign(table, key, value))

    indexers = tuple(type(getattr(pd.Series(), name)) for name in ("loc", "iloc", "at", "iat"))

    @replaces(indexers, "__setitem__")
    def _set_by_indexer(assign: Function, indexer: Any, key: Any, value: Any) -> None:
        if not by_user():
            return assign(indexer, key, value)
        with _writing_through(indexer.obj):
            return _widened(indexer.obj, lambda table: assign(getattr(table, indexer.name), key, value))

    @replaces(pd.Series, "fillna", "ffill", "bfill", "replace", "clip", "interpolate", "where", "mask")
    def _in_place(method: Function, series: pd.Series, /, *args: Any, **kwargs: Any) -> Any:
        with _writing_through(series) if kwargs.get("inplace") and by_user() else contextlib.nullcontext():
            return method(series, *args, **kwargs)

    for kind in _TABLES:
        kind.values = _writeable(kind.values)


def _shares_with_a_copy(table: Any) -> bool:
    """What used to be a copy now shares its numbers until one is written. A column may share with its own frame."""
    references = table._mgr.blocks[0].refs
    if "_column_of" not in vars(table):
        return references.has_reference()
    frame = vars(table)["_column_of"][0]()
    own = () if frame is None else frame._mgr.blocks
    of_frames = (block for reference in references.referenced_blocks if getattr(block := reference(), "ndim", 0) == 2)
    return any(block not in own for block in of_frames)


def _writeable(values: Any) -> property:
    def get(table: Any) -> Any:
        array = values.fget(table)
        if isinstance(array, np.ndarray) and not array.flags.writeable and is_users(caller().f_code.co_filename):
            if _shares_with_a_copy(table):
                frame, name = _viewed_by(table)
                table._update_inplace(table.copy())
                if frame is not None:
                    frame[name] = table
                array = values.fget(table)
            with contextlib.suppress(ValueError):  # The frame was made from an array that cannot be written.
                array.flags.writeable = True
        return array

    return property(get, doc=values.__doc__)


_add_removed_names()
_take_old_arguments()
_write_in_place()
warnings.filterwarnings("ignore", category=pd.errors.ChainedAssignmentError)
