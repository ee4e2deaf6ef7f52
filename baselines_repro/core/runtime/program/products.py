"""The kernels for products of matrices, which are nearly all of a program's time.

A tile of the result stays in registers, and the factors are read where they are, so nothing is copied as BLAS would
copy it (this is the inner kernel of Goto and van de Geijn 2008). Each sum runs in order and on one thread, so the
result depends neither on the vectors' width nor on the number of cores.
"""

import itertools
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from baselines_repro.core import native

_FEATURES = binding.get_host_cpu_features()
# The numbers in a vector, and the vectors in a row of a tile. With 6 rows, these fill the registers.
LANES, _MOST_VECTORS = (16, 4) if _FEATURES.get("avx512f") else (8, 2) if _FEATURES.get("avx") else (4, 4)
_ROWS = 6
_DEPTH = 256  # So many rows of the right factor stay in the cache while all of the left one passes by.
_FLOAT, _INDEX, _INT32 = ir.FloatType(), ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)


def _spread(builder: Any, number: Any) -> Any:
    empty = ir.Constant(ir.VectorType(number.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, number, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, LANES), None))


def _load(builder: Any, pointer: Any, vector: int) -> Any:
    """It may read past the end of a row, and of an array, which is why `aligned` leaves room there."""
    return builder.load(builder.bitcast(builder.gep(pointer, [_INDEX(vector * LANES)]), _VECTOR.as_pointer()), align=4)


def _store(builder: Any, value: Any, pointer: Any, vector: int, columns: Any) -> None:
    """Only the numbers that are among the row's first `columns`."""
    places = ir.Constant(ir.VectorType(_INT32, LANES), list(range(vector * LANES, (vector + 1) * LANES)))
    mask = builder.icmp_signed("<", places, _spread(builder, builder.trunc(columns, _INT32)))
    place = builder.bitcast(builder.gep(pointer, [_INDEX(vector * LANES)]), _VECTOR.as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [_VECTOR, place.type, _INT32, mask.type])
    store = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.store.v{LANES}f32.p0")
    builder.call(store, [value, place, _INT32(4), mask])


@native.intrinsic
def _tile(_: object, vectors: Any, arrays: Any, sizes: Any, corner: Any) -> Any:
    """The terms from `first` to `last` of so many vectors of 6 rows. Rows past the end repeat the last one."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        def item(pointer: Any, *terms: Any) -> Any:
            for term in terms:
                pointer = builder.gep(pointer, [_INDEX(term) if isinstance(term, int) else term])
            return pointer

        result, left, right = (builder.load(item(given[1], index)) for index in range(3))
        height, width, _, stride = (builder.load(item(given[2], index)) for index in range(4))
        top, column, first, last = cgutils.unpack_tuple(builder, given[3])
        bottom = builder.sub(height, _INDEX(1))
        rows = [builder.add(top, _INDEX(row)) for row in range(_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", row, bottom), row, bottom) for row in rows]
        lefts = [item(left, builder.load(item(given[2], 4, row))) for row in rows]
        results = [item(result, builder.mul(row, width), column) for row in rows]
        cells = list(itertools.product(range(_ROWS), range(vectors.literal_value)))
        sums = {cell: cgutils.alloca_once_value(builder, ir.Constant(_VECTOR, None)) for cell in cells}
        with builder.if_then(builder.icmp_signed(">", first, _INDEX(0))):
            for row, vector in cells:
                builder.store(_load(builder, results[row], vector), sums[row, vector])
        with cgutils.for_range(builder, last, first) as loop:
            offset = builder.load(item(given[2], 4, height, loop.index))
            line = item(right, builder.mul(loop.index, stride), column)
            factors = [_load(builder, line, vector) for vector in range(vectors.literal_value)]
            for row, start in enumerate(lefts):
                number = _spread(builder, builder.load(item(start, offset)))
                for vector, factor in enumerate(factors):
                    term = builder.fmul(number, factor, flags=["contract"])
                    total = builder.fadd(builder.load(sums[row, vector]), term, flags=["contract"])
                    builder.store(total, sums[row, vector])
        for row, vector in cells:
            _store(builder, builder.load(sums[row, vector]), results[row], vector, builder.sub(width, column))

    return types.void(vectors, arrays, sizes, corner), build


def matrix_product(sizes: Any, arrays: Any) -> None:
    """Sizes: the result's rows and columns, the terms in a sum, and the stride between the right factor's rows.

    Then come an offset for each row of the left factor and one for each column, which add up to a number's.
    """
    height, width, depth = sizes[0], sizes[1], sizes[2]
    for first in range(0, depth, _DEPTH):
        for column in range(0, width, _MOST_VECTORS * LANES):
            vectors = min(_MOST_VECTORS, (width - column + LANES - 1) // LANES)
            for top in range(0, height, _ROWS):
                corner = top, column, first, min(depth, first + _DEPTH)
                if vectors == 1:
                    _tile(1, arrays, sizes, corner)
                elif vectors == 2:
                    _tile(2, arrays, sizes, corner)
                elif vectors == 3:
                    _tile(3, arrays, sizes, corner)
                else:
                    _tile(4, arrays, sizes, corner)


def transpose(sizes: Any, arrays: Any) -> None:
    """Sizes: the result's rows and columns, and the stride between the rows that become its columns."""
    result, x, height, width, stride = arrays[0], arrays[1], sizes[0], sizes[1], sizes[2]
    whole = width - width % 8
    for first in range(0, whole, 8):  # Eight lines of the cache are read to their ends together.
        for row in range(height):
            for column in range(8):
                result[row * width + first + column] = x[(first + column) * stride + row]
    for column in range(whole, width):
        for row in range(height):
            result[row * width + column] = x[column * stride + row]
