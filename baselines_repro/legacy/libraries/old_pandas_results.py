"""Importing this gives back pandas' old results, where the same call now gives another or refuses a column of text."""

import contextlib
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, Expanding, ExponentialMovingWindow, Resampler, Rolling

from baselines_repro.legacy.libraries.replacing import Function, by_user, replaces

_TABLES = (pd.DataFrame, pd.Series)


def _of_numbers(reduce: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Columns of text were left out."""
    try:
        return reduce(*args, **kwargs)
    except (TypeError, ValueError, pd.errors.DataError):
        if "numeric_only" in kwargs:
            raise
    return reduce(*args, numeric_only=True, **kwargs)


replaces((pd.DataFrame, DataFrameGroupBy, Resampler), "mean", "median", "std", "var", "quantile")(_of_numbers)
replaces((Expanding, ExponentialMovingWindow, Rolling), "mean", "std", "var", "sum")(_of_numbers)
replaces(pd.DataFrame, "corr", "cov")(_of_numbers)


@replaces(_TABLES, "pct_change")
def _change(
    change: Function, table: Any, periods: int = 1, fill_method: Any = "pad", limit: Any = None, **kwargs: Any
) -> Any:
    """Gaps were filled first, so a missing price made one return 0, and not two of them NaN."""
    if fill_method is not None:
        fill = {"pad": "ffill", "backfill": "bfill"}.get(fill_method, fill_method)
        table = getattr(table, fill)(axis=kwargs.get("axis", 0), limit=limit)
    return change(table, periods, **kwargs)


@replaces(_TABLES, "fillna", "replace")
def _narrowing(fill: Function, table: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A column of objects became one of numbers as soon as it held nothing else."""
    filled = fill(table, *args, **kwargs)
    if not kwargs.get("inplace"):
        return filled.infer_objects()
    table._update_inplace(table.infer_objects())
    return filled


@replaces(pd.Series.str, "replace")
def _replace_text(replace: Function, texts: Any, pat: Any, *args: Any, **kwargs: Any) -> Any:
    """A pattern was a regular expression, unless it was one character."""
    is_expression = by_user() and len(args) < 5 and not (isinstance(pat, str) and len(pat) == 1)
    return replace(texts, pat, *args, **({"regex": True} if is_expression else {}) | kwargs)


@replaces(pd, "get_dummies")
def _dummies(encode: Function, *args: Any, dtype: Any = np.uint8, **kwargs: Any) -> Any:
    """Booleans beside numbers would make the frame's `values` an array of objects."""
    return encode(*args, dtype=dtype, **kwargs)


# Text was held as objects, so its `values` were an array, and any value could be written among it.
with warnings.catch_warnings(action="ignore"), contextlib.suppress(pd.errors.OptionError):
    pd.set_option("future.infer_string", False)
