"""Turns operations on arrays of fixed shapes into a list of kernels and their arguments.

An array is known here by the addresses of its numbers, which are themselves held in an array of the same shape. So
reshaping, slicing, joining and broadcasting are done by NumPy, once, and cost the program nothing. Numbers are copied
only where a kernel cannot reach them by strides.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from baselines_repro.core.runtime.program import kernels

# Until the end, an address is its buffer's number in the high bits, and an index in that buffer in the low ones.
Addresses = np.ndarray
_BITS = 40
_ALIGNMENT = 64
_NARROW = 16


def aligned(shape: Sequence[int]) -> np.ndarray:
    """Zeros in float32 that begin a line of the processor's cache, and past whose end a vector can be read."""
    size = math.prod(shape)
    memory = np.zeros(size + 2 * _ALIGNMENT // 4, np.float32)
    return memory[-memory.ctypes.data % _ALIGNMENT // 4 :][:size].reshape(shape)


def buffers_of(addresses: Addresses) -> set[int]:
    buffers = np.ravel(addresses >> _BITS)
    return set(buffers[np.diff(buffers, prepend=-1) != 0].tolist())


def _strides(table: Addresses) -> tuple[int, int] | None:
    """From row to row and from column to column, if those lead to every number of a matrix in one buffer."""
    (rows, columns), first = table.shape, table[0, 0]
    down, along = int(table[1, 0] - first) if rows > 1 else 0, int(table[0, 1] - first) if columns > 1 else 0
    last = first + down * (rows - 1) + along * (columns - 1)
    if table[-1, -1] != last or last >> _BITS != first >> _BITS:
        return None
    is_regular = (table == np.arange(rows)[:, None] * down + (np.arange(columns) * along + first)).all()
    return (down, along) if is_regular else None


def _row_stride(table: Addresses) -> int | None:
    """If each row of the matrix is contiguous, and they are evenly spaced."""
    down, along = _strides(table) or (0, None)
    return down if along == 1 or (along == 0 and table.shape[1] == 1) else None


class _Instruction(NamedTuple):
    kernel: int
    sizes: Sequence[int]
    addresses: Addresses  # The first is written.


class Assembler:
    def __init__(self) -> None:
        self._sizes: list[int] = []  # of each buffer
        self._arrays: dict[int, np.ndarray] = {}  # The buffers that outlast a run. The others share memory.
        self._instructions: list[_Instruction] = []
        self._constants: dict[tuple, Addresses] = {}

    def new(self, shape: Sequence[int]) -> Addresses:
        self._sizes.append(math.prod(shape))
        return np.arange(self._sizes[-1], dtype=np.int64).reshape(shape) + np.int64((len(self._sizes) - 1) << _BITS)

    def hold(self, array: np.ndarray) -> Addresses:
        """The addresses of an array from `aligned`, which the program will read and write in place."""
        self._arrays[len(self._sizes)] = array
        return np.asarray(self.new(array.shape))

    def constant(self, value: object) -> Addresses:
        array = np.asarray(value, np.float32)
        if array.size > 1 and (array == array.flat[0]).all():
            return np.broadcast_to(self.constant(array.flat[0]), array.shape)
        if (key := (array.shape, array.tobytes())) not in self._constants:
            (held := aligned(array.shape))[...] = array
            self._constants[key] = self.hold(held)
        return self._constants[key]

    def _emit(self, kernel: int, sizes: Sequence[int], *arrays: Addresses) -> None:
        self._instructions.append(_Instruction(kernel, sizes, np.array([array.flat[0] for array in arrays])))

    def copy(self, x: Addresses, into: Addresses | None = None) -> Addresses:
        result, source = self.new(x.shape) if into is None else into, x.ravel()
        if x.ndim == 2 and min(x.shape) > 1 and (stride := _row_stride(x.T)) is not None:
            self._emit(kernels.plain("transpose"), [*x.shape, stride], result, x)
        elif source.size:
            gaps = np.diff(source)
            usual = int(np.partition(gaps, len(gaps) // 2)[len(gaps) // 2]) if len(gaps) else 1
            step = usual if abs(usual) < 1 << (_BITS - 1) else 1
            starts = np.flatnonzero(np.append(True, gaps != step))
            sizes = [len(starts), step, *np.diff(starts, append=source.size).tolist()]
            addresses = np.append(result.flat[0], source[starts])
            self._instructions.append(_Instruction(kernels.plain("copy"), sizes, addresses))
        return np.asarray(result)

    def contiguous(self, x: Addresses) -> Addresses:
        return x if x.size <= 1 or _strides(x.reshape(1, -1)) == (0, 1) else self.copy(x)

    def elementwise(self, operation: str, *operands: Addresses) -> Addresses:
        """One of `scalars.ELEMENTWISE`, with broadcasting."""
        spread = np.broadcast_arrays(*operands)
        result = np.asarray(self.new(spread[0].shape))
        if not result.size:
            return result
        layouts = []
        for rows in dict.fromkeys(itertools.accumulate((1, *result.shape[:-1]), lambda total, size: total * size)):
            found = [_strides(x.reshape(rows, -1)) for x in spread]
            layouts.append((rows, [own if own and own[1] in (0, 1) else None for own in found]))
            if all(layouts[-1][1]):
                break
        rows, strides = min(layouts, key=lambda layout: layout[1].count(None))
        columns = result.size // rows
        reached = [x if own else self.copy(x) for x, own in zip(spread, strides, strict=True)]
        down, along = zip(*(own or (columns, 1) for own in strides), strict=True)
        steps = along if columns > 1 else (1,) * len(along)  # Any would do, and fewer kernels load sooner.
        self._emit(kernels.elementwise(operation, steps), [rows, columns, *down], result, *reached)
        return result

    def reduce(self, operation: str, x: Addresses, axes: Sequence[int]) -> Addresses:
        """Fold these axes by a binary operation. They are left with a size of 1."""
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        if not (axes := sorted(axis for axis in set(axes) if x.shape[axis] > 1)):
            return x.reshape(shape)
        together = np.moveaxis(x, axes, range(axes[0], axes[0] + len(axes)))
        blocks = together.reshape(math.prod(x.shape[: axes[0]]), math.prod(x.shape[axis] for axis in axes), -1)
        result = self.new(shape)
        self._emit(kernels.reduction(operation), blocks.shape, result, self.contiguous(blocks))
        return result

    def argmax(self, x: Addresses) -> Addresses:
        """Along the last axis."""
        result = np.asarray(self.new(x.shape[:-1]))
        self._emit(kernels.plain("argmax"), [result.size, x.shape[-1]], result, self.contiguous(x))
        return result

    def take_rows(self, table: Addresses, indices: Addresses) -> Addresses:
        result = np.asarray(self.new((*indices.shape, *table.shape[1:])))
        sizes = [indices.size, len(table), table.size // len(table)]
        self._emit(kernels.plain("take_rows"), sizes, result, self.contiguous(table), self.contiguous(indices))
        return result

    def matrix_product(self, left: Addresses, right: Addresses) -> Addresses:
        (rows, inner), (same, columns) = left.shape, right.shape
        if inner != same or not left.size * right.size:
            raise ValueError(f"a product of matrices of shapes {left.shape} and {right.shape}")
        if columns < min(rows, _NARROW) and _row_stride(left.T) is not None:  # The kernel's vectors lie along rows.
            return self.matrix_product(right.T, left.T).T
        if (stride := _row_stride(right)) is None:
            right, stride = self.copy(right), columns
        down, along = left[:, 0] - left[0, 0], left[0] - left[0, 0]
        if len(buffers_of(left)) > 1 or (left != left[0, 0] + down[:, None] + along).any():
            left, down, along = self.copy(left), np.arange(rows) * inner, np.arange(inner)
        result, sizes = self.new((rows, columns)), [rows, columns, inner, stride, *down.tolist(), *along.tolist()]
        self._emit(kernels.plain("matrix_product"), sizes, result, left, right)
        return result

    def adam(self, weights: Addresses, *others: Addresses) -> None:
        self._emit(kernels.plain("adam"), [weights.size], weights, *map(self.contiguous, others))

    def finish(self) -> tuple[np.ndarray, object]:
        """The argument of `kernels.runner()`, and what must be kept for as long as that is used."""
        instructions = self._needed()
        bases, memory = self._allocate(instructions)
        parts = [
            np.asarray(part, np.int64)
            for _, sizes, addresses in instructions
            for part in (sizes, bases[addresses >> _BITS] + 4 * (addresses & ((1 << _BITS) - 1)))
        ]
        arguments = np.concatenate([np.zeros(0, np.int64), *parts])
        starts = arguments.ctypes.data + 8 * np.cumsum([0, *map(len, parts)])[:-1].reshape(-1, 2)
        table = np.column_stack([np.array([each.kernel for each in instructions], np.int64), starts])
        return table, (arguments, memory, self._arrays)

    def _needed(self) -> list[_Instruction]:
        """A graph computes some tensors only to ask for their shapes."""
        read, needed = set(self._arrays), []
        for instruction in reversed(self._instructions):
            if int(instruction.addresses[0]) >> _BITS in read:
                read |= buffers_of(instruction.addresses)
                needed.append(instruction)
        return needed[::-1]

    def _allocate(self, instructions: Sequence[_Instruction]) -> tuple[np.ndarray, np.ndarray]:
        """Where each buffer begins. One that is no longer read gives way to the next, which is then in the cache."""
        used = [sorted(buffers_of(each.addresses) - self._arrays.keys()) for each in instructions]
        last_use = {buffer: index for index, buffers in enumerate(used) for buffer in buffers}
        offsets: dict[int, int] = {}
        free: dict[int, list[int]] = defaultdict(list)
        total = 0
        for index, buffers in enumerate(used):
            sizes = {buffer: -(-4 * self._sizes[buffer] // _ALIGNMENT) * _ALIGNMENT for buffer in buffers}
            for buffer in (buffer for buffer in buffers if buffer not in offsets):
                if not free[sizes[buffer]]:
                    free[sizes[buffer]].append(total)
                    total += sizes[buffer]
                offsets[buffer] = free[sizes[buffer]].pop()
            for buffer in (buffer for buffer in buffers if last_use[buffer] == index):
                free[sizes[buffer]].append(offsets[buffer])
        memory, bases = aligned([total // 4]), np.zeros(len(self._sizes), np.int64)
        bases[list(offsets)] = memory.ctypes.data + np.array(list(offsets.values()), np.int64)
        bases[list(self._arrays)] = [array.ctypes.data for array in self._arrays.values()]
        return bases, memory
