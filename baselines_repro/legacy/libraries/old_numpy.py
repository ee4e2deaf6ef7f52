"""Importing this makes NumPy what it was until 2020.

Libraries keep today's functions, because they rely on the errors, and Numba on the functions' identities.
"""

import ctypes
import functools
import importlib
import math
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from baselines_repro.legacy.callers import PicklableModule, caller, is_users, supply

_BUILTINS = {"float": float, "int": int, "complex": complex, "object": object, "str": str, "unicode": str}
_RENAMED = {
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "inf"),
    **dict.fromkeys(("NaN", "NAN"), "nan"),
    **{"float_": "float64", "complex_": "complex128", "cfloat": "complex128", "longfloat": "longdouble"},
    **{"bool8": "bool_", "int0": "intp", "uint0": "uintp", "string_": "bytes_", "unicode_": "str_"},
    **{"product": "prod", "cumproduct": "cumprod", "alltrue": "all", "sometrue": "any", "round_": "round"},
    **{"trapz": "trapezoid", "row_stack": "vstack", "mat": "asmatrix", "rank": "ndim"},
}
# Editors wrote imports from these private modules by themselves.
_MODULES = ("arraypad", "arraysetops", "function_base", "histograms", "index_tricks", "shape_base", "type_check")
_OPERATORS = ("add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor")
_IMMUTABLE, _PLACE_OF_FLAGS = 1 << 8, 21  # Py_TPFLAGS_IMMUTABLETYPE, and the word of a type that is its tp_flags.

_Function = Callable[..., Any]


def _forgiving(make: _Function, copy: bool | None) -> _Function:
    """`copy=False` copies if it must, and ragged rows make an array of objects."""

    @functools.wraps(make)
    def old_array(object: Any, dtype: Any = None, *args: Any, copy: bool | None = copy, **kwargs: Any) -> Any:
        try:
            return make(object, dtype, *args, copy=copy or None, **kwargs)
        except ValueError as error:
            if "inhomogeneous" not in str(error):
                raise
            ragged = make(object, "O", *args, **kwargs)
            # The first item decided the depth, and an array of one number counted as that number.
            is_numeric = dtype is not None or np.isscalar(ragged.flat[0])
            if is_numeric and all(np.isscalar(item) or getattr(item, "size", 0) == 1 for item in ragged.flat):
                return make([np.asarray(item).reshape(()) for item in ragged.flat], dtype).reshape(ragged.shape)
            if dtype is not None:
                raise
            return ragged

    return old_array


def _taking_iterators(join: _Function) -> _Function:
    @functools.wraps(join)
    def old_join(arrays: Any, *args: Any, **kwargs: Any) -> Any:
        return join(arrays if hasattr(arrays, "__getitem__") else list(arrays), *args, **kwargs)

    return old_join


def _sum(a: Any, *args: Any, **kwargs: Any) -> Any:
    return sum(a) if isinstance(a, Iterator) else np.sum(a, *args, **kwargs)


def _fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> np.ndarray:
    return np.fromstring(string, dtype, count, sep=sep) if sep else np.frombuffer(string, dtype, count).copy()


def _linspace(start: Any, stop: Any, num: float = 50, *args: Any, **kwargs: Any) -> Any:
    return np.linspace(start, stop, int(num), *args, **kwargs)


def _reshape(a: Any, newshape: Any = None, order: Any = "C", *, shape: Any = None) -> np.ndarray:
    return np.reshape(a, shape if newshape is None else newshape, order)


def _set_printoptions(precision: Any = None, threshold: Any = None, *args: Any, **kwargs: Any) -> None:
    """A threshold of NaN asked for whole arrays."""
    np.set_printoptions(precision, sys.maxsize if str(threshold) == "nan" else threshold, *args, **kwargs)


def _load(*args: Any, **kwargs: Any) -> Any:
    return importlib.import_module("baselines_repro.legacy.libraries.object_arrays").load(*args, **kwargs)


def _for_users(name: str, old: _Function) -> property:
    old.__name__, old.__doc__ = name, getattr(np, name).__doc__

    def get(module: Any) -> Any:
        return old if is_users(caller().f_code.co_filename) else vars(module)[name]

    return property(get, lambda module, value: vars(module).update({name: value}))


def _of_one_element(convert: _Function) -> _Function:
    return lambda array: convert(np.asarray(array).reshape(()) if array.ndim and array.size == 1 else array)


def _comparing(name: str, if_unlike: bool) -> _Function:
    """Arrays whose shapes did not fit were simply unequal, so scripts ask `if state == []`."""
    compare = getattr(np.ndarray, name)

    def old_compare(array: np.ndarray, other: object) -> Any:
        try:
            return compare(array, other)
        except ValueError:
            if is_users(caller().f_code.co_filename):
                return if_unlike
            raise

    return old_compare


def _widening(name: str) -> _Function:
    """A byte and a Python integer gave a wide integer, so that `ram[3] * 100` or a pixel plus 200 did not wrap."""
    narrow = getattr(np.uint8, name)

    def operate(byte: np.uint8, other: Any, *modulus: Any) -> Any:
        if type(other) is int and is_users(caller().f_code.co_filename):
            return getattr(np.int64(byte), name)(other, *modulus)
        return narrow(byte, other, *modulus)

    return operate


def _set_methods(kind: type, methods: dict[str, _Function]) -> None:
    flags = ctypes.c_ulong.from_address(id(kind) + _PLACE_OF_FLAGS * ctypes.sizeof(ctypes.c_void_p))
    if flags.value != kind.__flags__:  # This Python lays out its types in another way.
        return
    flags.value &= ~_IMMUTABLE
    for name, method in methods.items():
        setattr(kind, name, method)
    flags.value |= _IMMUTABLE


def _restore_methods() -> None:
    """`float(x)`, `math.cos(x)` and `row[0] = x` all end in the array's own `__float__`, so only that reaches all."""
    methods = {name: _of_one_element(getattr(np.ndarray, name)) for name in ("__float__", "__int__")}
    is_true = np.ndarray.__bool__
    methods["__bool__"] = lambda array: array.size > 0 and is_true(array)
    methods |= {"__eq__": _comparing("__eq__", if_unlike=False), "__ne__": _comparing("__ne__", if_unlike=True)}
    methods["tostring"] = np.ndarray.tobytes
    methods["ptp"] = lambda array, *args, **kwargs: np.ptp(np.asarray(array), *args, **kwargs)
    _set_methods(np.ndarray, methods)
    _set_methods(np.bool_, {"__index__": lambda truth: int(bool(truth))})  # As in `["no", "yes"][x > 0]`.
    operators = [f"__{side}{name}__" for name in _OPERATORS for side in ("", "r")]
    _set_methods(np.uint8, {name: _widening(name) for name in operators})


def _restore_names() -> None:
    supply(np, **_BUILTINS, **{old: getattr(np, new) for old, new in _RENAMED.items()})
    supply(np, NINF=-math.inf, PZERO=0.0, NZERO=-0.0, math=math, warnings=warnings)
    supply(np, VisibleDeprecationWarning=np.exceptions.VisibleDeprecationWarning, AxisError=np.exceptions.AxisError)
    supply(
        np,
        asscalar=lambda a: a.item(),
        alen=len,
        asfarray=lambda a, dtype=float: np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float),
        in1d=lambda *args, **kwargs: np.isin(*args, **kwargs).ravel(),
    )
    supply(np.lib, pad=np.pad, **dict.fromkeys(_MODULES, np))
    sys.modules.update({f"numpy.lib.{name}": np for name in _MODULES})
    supply(np.linalg, linalg=sys.modules.setdefault("numpy.linalg.linalg", np.linalg))
    changed: dict[str, _Function] = {
        "array": _forgiving(np.array, copy=True),
        "asarray": _forgiving(np.asarray, copy=None),
        **{name: _taking_iterators(getattr(np, name)) for name in ("stack", "vstack", "hstack")},
        **{"fromstring": _fromstring, "linspace": _linspace, "load": _load, "reshape": _reshape, "sum": _sum},
        "set_printoptions": _set_printoptions,
    }
    np.__class__ = type("module", (PicklableModule,), {name: _for_users(name, old) for name, old in changed.items()})


_restore_names()
_restore_methods()
