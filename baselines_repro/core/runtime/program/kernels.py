"""The C functions of which a program is a list. Each takes an array of sizes and an array of addresses.

The first address is the result's, which is contiguous. Numba compiles a kernel when a program first needs it.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from baselines_repro.core import jit, native
from baselines_repro.core.runtime.program import products, scalars

Kernel = Callable[[Any, Any], None]
_ONE = np.float32(1)


def _address(kernel: Kernel, *helpers: Callable[..., Any], reorders: bool = False) -> int:
    signature = types.void(types.CPointer(types.int64), types.CPointer(types.CPointer(types.float32)))
    liberties = {"contract", "reassoc"} if reorders else {"contract"}
    _loaded.append(function := jit.c_function(kernel, signature, *helpers, fastmath=liberties))
    return function.address


_loaded: list[object] = []  # A function's machine code lasts only as long as it does.


@functools.cache
def elementwise(operation: str, steps: tuple[int, ...]) -> int:
    """Sizes: rows, columns, and each operand's stride between rows. `steps` are their strides along one, 0 or 1."""
    function, (first, second, third) = _named(operation), (*steps, 0, 0)[:3]

    def unary(sizes: Any, arrays: Any) -> None:
        result, x, columns = arrays[0], arrays[1], sizes[1]
        for row in range(sizes[0]):
            start, i = row * columns, row * sizes[2]
            for column in range(columns):
                result[start + column] = function(x[i + first * column])

    def binary(sizes: Any, arrays: Any) -> None:
        result, x, y, columns = arrays[0], arrays[1], arrays[2], sizes[1]
        for row in range(sizes[0]):
            start, i, j = row * columns, row * sizes[2], row * sizes[3]
            for column in range(columns):
                result[start + column] = function(x[i + first * column], y[j + second * column])

    def ternary(sizes: Any, arrays: Any) -> None:
        result, x, y, z, columns = arrays[0], arrays[1], arrays[2], arrays[3], sizes[1]
        for row in range(sizes[0]):
            start, i, j, k = row * columns, row * sizes[2], row * sizes[3], row * sizes[4]
            for column in range(columns):
                result[start + column] = function(x[i + first * column], y[j + second * column], z[k + third * column])

    return _address((unary, binary, ternary)[len(steps) - 1], function, *scalars.HELPERS)


def _named(operation: str) -> Any:
    """Numba's cache knows a function by its name, under which it must be found in its module."""
    function = scalars.ELEMENTWISE[operation]
    function.__name__ = function.__qualname__ = operation
    setattr(scalars, operation, function)
    return function


@functools.cache
def reduction(operation: str) -> int:
    """Folds the middle axis of a contiguous array. Sizes: its three axes'."""
    function = _named(operation)

    def reduce(sizes: Any, arrays: Any) -> None:
        result, x, count, columns = arrays[0], arrays[1], sizes[1], sizes[2]
        for block in range(sizes[0]):
            start, first = block * columns, block * count * columns
            if columns == 1:
                total = x[first]
                for row in range(1, count):
                    total = function(total, x[first + row])
                result[block] = total
                continue
            for column in range(columns):
                result[start + column] = x[first + column]
            for row in range(1, count):
                for column in range(columns):
                    result[start + column] = function(result[start + column], x[first + row * columns + column])

    return _address(reduce, function, *scalars.HELPERS, reorders=True)


def _copy(sizes: Any, arrays: Any) -> None:
    """Joins runs of numbers. Sizes: how many runs, the stride within each, and their lengths."""
    result, start, step = arrays[0], 0, sizes[1]
    for run in range(sizes[0]):
        x, length = arrays[1 + run], sizes[2 + run]
        if step == 1:
            for index in range(length):
                result[start + index] = x[index]
        elif step == 0:
            value = x[0]
            for index in range(length):
                result[start + index] = value
        else:
            for index in range(length):
                result[start + index] = x[index * step]
        start += length


def _argmax(sizes: Any, arrays: Any) -> None:
    """Of each row. Sizes: rows and columns."""
    result, x, columns = arrays[0], arrays[1], sizes[1]
    for row in range(sizes[0]):
        best = 0
        for column in range(1, columns):
            if x[row * columns + column] > x[row * columns + best]:
                best = column
        result[row] = best


def _take_rows(sizes: Any, arrays: Any) -> None:
    """A row that the table lacks is NaN. Sizes: how many indices, and the table's rows and columns."""
    result, table, indices, columns = arrays[0], arrays[1], arrays[2], sizes[2]
    for row in range(sizes[0]):
        is_there = 0 <= indices[row] < sizes[1]
        start = int(indices[row]) * columns if is_there else 0
        for column in range(columns):
            result[row * columns + column] = table[start + column] if is_there else np.nan


def _adam(sizes: Any, arrays: Any) -> None:
    """In place, on the inputs of ResourceApplyAdam (Kingma and Ba 2015, the form at the end of section 2)."""
    weights, mean, variance, gradient = arrays[0], arrays[1], arrays[2], arrays[9]
    rate = arrays[5][0] * math.sqrt(_ONE - arrays[4][0]) / (_ONE - arrays[3][0])
    mean_share, variance_share, epsilon = _ONE - arrays[6][0], _ONE - arrays[7][0], arrays[8][0]
    for index in range(sizes[0]):
        new_mean = mean[index] + (gradient[index] - mean[index]) * mean_share
        new_variance = variance[index] + (gradient[index] * gradient[index] - variance[index]) * variance_share
        mean[index], variance[index] = new_mean, new_variance
        weights[index] -= rate * new_mean / (math.sqrt(new_variance) + epsilon)


_PLAIN = {"copy": _copy, "argmax": _argmax, "take_rows": _take_rows, "adam": _adam}
_PLAIN |= {"matrix_product": products.matrix_product, "transpose": products.transpose}


@functools.cache
def plain(name: str) -> int:
    return _address(_PLAIN[name])


def _run(instructions: np.ndarray) -> None:
    mode = native.flush_denormals()
    for index in range(len(instructions)):
        native.call(instructions[index, 0], (instructions[index, 1], instructions[index, 2]))
    native.restore_denormals(mode)


def runner() -> Callable[[np.ndarray], None]:
    """It takes a row for each instruction: the addresses of its kernel, its sizes and its addresses."""
    return jit.compiled(_run)
