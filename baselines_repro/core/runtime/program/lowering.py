"""Each of TensorFlow's operations in terms of the assembler's. What depends only on shapes is worked out here, once."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.runtime.operations import Attributes, in_numpy, slices
from baselines_repro.core.runtime.program.assembler import Addresses, Assembler
from baselines_repro.core.runtime.program.scalars import ELEMENTWISE
from baselines_repro.core.runtime.subgraph import NotPureError

_LARGEST_EXACT_INTEGER = 2**24
_FLOAT, _BOOL = tf.float32.as_datatype_enum, tf.bool.as_datatype_enum
_INTEGERS = (tf.int32.as_datatype_enum, tf.int64.as_datatype_enum)


class Varying(NamedTuple):
    """A tensor that is known only when the program runs. Any other is a NumPy array."""

    addresses: Addresses

    @property
    def shape(self) -> tuple[int, ...]:
        return self.addresses.shape


Value = Varying | np.ndarray


def _broadcast_axes(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """The axes along which each of two shapes is broadcast."""
    rank = max(len(first), len(second))
    return [np.flatnonzero(np.pad(shape, (rank - len(shape), 0), constant_values=1) == 1) for shape in (first, second)]


def _stitched(*parts: np.ndarray) -> np.ndarray:
    indices, data = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    size = 1 + max(own.max(initial=-1) for own in indices)
    result = np.zeros((size, *data[0].shape[indices[0].ndim :]), data[0].dtype)
    for own, values in zip(indices, data, strict=True):
        result[own] = values
    return result


def _concat_offsets(axis: np.ndarray, *shapes: np.ndarray) -> list[np.ndarray]:
    starts = np.cumsum(shapes, axis=0) - shapes
    return list(starts * (np.arange(starts.shape[1]) == axis % starts.shape[1]))


def _slice(x: np.ndarray, begin: np.ndarray, size: np.ndarray) -> np.ndarray:
    return x[tuple(slice(first, None if n < 0 else first + n) for first, n in zip(begin, size, strict=True))]


def _split_unevenly(x: np.ndarray, sizes: np.ndarray, axis: np.ndarray) -> list[np.ndarray]:
    sizes = np.where(sizes < 0, x.shape[axis.item()] - sizes.sum() - 1, sizes)
    return np.split(x, np.cumsum(sizes)[:-1], axis.item())


# What gradients compute from shapes, and more ways of arranging numbers than a saved policy needs.
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    "BroadcastGradientArgs": _broadcast_axes,
    "DynamicStitch": _stitched,
    "ConcatOffset": _concat_offsets,
    "InvertPermutation": np.argsort,
    "Range": lambda start, limit, delta: np.arange(start, limit, delta, dtype=start.dtype),
    "FloorDiv": np.floor_divide,
    "FloorMod": np.mod,
    "GreaterEqual": np.greater_equal,
    "LessEqual": np.less_equal,
    "NotEqual": np.not_equal,
    "BroadcastTo": lambda x, shape: np.broadcast_to(x, tuple(shape)),
    "ReverseV2": lambda x, axes: np.flip(x, tuple(axes)),
    "Slice": _slice,
    "SplitV": _split_unevenly,
    "PadV2": lambda x, margins, filler: np.pad(x, margins, constant_values=filler),
}
_OF_SHAPES: dict[str, Callable[..., Any]] = {
    "Shape": lambda x: np.array(x.shape, np.int64),
    "ShapeN": lambda *all_of: [np.array(x.shape, np.int64) for x in all_of],
    "Size": lambda x: math.prod(x.shape),
    "Rank": lambda x: len(x.shape),
    "ZerosLike": lambda x: np.zeros(x.shape),
    "OnesLike": lambda x: np.ones(x.shape),
}
# The operations that only arrange numbers, and which of their inputs hold those.
_ARRANGING: dict[str, slice] = {
    **dict.fromkeys(("Identity", "IdentityN", "StopGradient", "PlaceholderWithDefault", "Pack"), slice(None)),
    **dict.fromkeys(("Reshape", "ExpandDims", "Squeeze", "Transpose", "Tile", "BroadcastTo", "ReverseV2"), slice(1)),
    **dict.fromkeys(("StridedSlice", "Slice", "Unpack", "SplitV", "GatherV2"), slice(1)),
    **dict.fromkeys(("Split", "Fill"), slice(1, None)),
    "ConcatV2": slice(-1),
    "PadV2": slice(None, None, 2),
}
_SAME_AS = {"Add": "AddV2", "BiasAdd": "AddV2", "LogicalAnd": "Minimum", "LogicalOr": "Maximum"}
_FOLDS = {"Sum": "AddV2", "Mean": "AddV2", "Prod": "Mul", "Max": "Maximum", "Min": "Minimum"}
_FOLDS |= {"Any": "Maximum", "All": "Minimum"}
# Integers are held as floats, so these are all that may be done with them. Others could leave what a float holds.
_ON_INTEGERS = frozenset(
    """
    Add AddV2 Sub Neg Abs Sign FloorDiv FloorMod Maximum Minimum ClipByValue Max Min Sum ArgMax ArgMin
    Less LessEqual Greater GreaterEqual Equal NotEqual Select SelectV2 OneHot
    """.split()  # noqa: SIM905
)


def _known(value: Value) -> np.ndarray:
    if isinstance(value, Varying):
        raise NotPureError("a shape or an axis that depends on the data")
    return value


class Lowering:
    def __init__(self, assembler: Assembler) -> None:
        self._assembler, self._apply = assembler, assembler.elementwise

    def addresses(self, value: Value) -> Addresses:
        if isinstance(value, Varying):
            return value.addresses
        is_exact = value.dtype.kind in "bf" or np.abs(value).max(initial=0) <= _LARGEST_EXACT_INTEGER
        if not is_exact:
            raise NotPureError("integers that float32 does not hold")
        return self._assembler.constant(value)

    def __call__(self, node: tf.NodeDef, inputs: Sequence[Value]) -> list[Value]:
        """The node's outputs."""
        on_constants = in_numpy(node) or _ON_CONSTANTS.get(node.op)
        if node.op in _OF_SHAPES:
            return _listed(_OF_SHAPES[node.op](*inputs))
        if on_constants and not any(isinstance(value, Varying) for value in inputs):
            with np.errstate(all="ignore"):
                return _listed(on_constants(*inputs))
        if node.op == "GatherV2" and on_constants and isinstance(inputs[1], Varying):
            results: Any = self._gather(*inputs)
        elif on_constants and node.op in _ARRANGING:
            moved = range(len(inputs))[_ARRANGING[node.op]]
            results = on_constants(*(self.addresses(x) if i in moved else _known(x) for i, x in enumerate(inputs)))
        else:
            results = self._computed(node, inputs)
        return [Varying(addresses) for addresses in _listed(results)]

    def _computed(self, node: tf.NodeDef, inputs: Sequence[Value]) -> Addresses:
        attr, operation = dict(node.attr), _SAME_AS.get(node.op, node.op)
        kind = attr["T"].type if "T" in attr else _FLOAT
        if kind not in (_FLOAT, _BOOL) and not (kind in _INTEGERS and node.op in _ON_INTEGERS):
            raise NotPureError(f"the operation {node.op} on {tf.as_dtype(kind).name}")
        if "data_format" in attr and attr["data_format"].s != b"NHWC":
            raise NotPureError("channels before pixels")
        if operation in _FOLDS:
            return self._reduce(operation, attr["keep_dims"].b, *inputs)
        if operation in ELEMENTWISE:
            slope = [np.array(attr["alpha"].f, np.float32)] if "alpha" in attr else []
            return self._apply(operation, *map(self.addresses, (*inputs, *slope)))
        if operation not in _COMPOSED:
            raise NotPureError(f"the operation {node.op}")
        return _COMPOSED[operation](self, attr, *inputs)

    def _reduce(self, operation: str, keeps_axes: bool, value: Value, axes: Value) -> Addresses:
        x = self.addresses(value)
        folded = tuple({axis % x.ndim for axis in _known(axes).flat})
        result = self._assembler.reduce(_FOLDS[operation], x, folded)
        if operation == "Mean" and x.size != result.size:
            result = self._apply("RealDiv", result, self._assembler.constant(x.size / result.size))
        return result if keeps_axes else result.squeeze(folded)

    def _gather(self, table: Value, indices: Value, axis: Value) -> Addresses:
        first, rank = _known(axis).item() % len(table.shape), len(indices.shape)
        rows = self._assembler.take_rows(np.moveaxis(self.addresses(table), first, 0), self.addresses(indices))
        return np.moveaxis(rows, range(rank), range(first, first + rank))

    def cast(self, attr: Attributes, value: Value) -> Addresses:
        x, source, wanted = self.addresses(value), tf.as_dtype(attr["SrcT"].type), tf.as_dtype(attr["DstT"].type)
        if wanted == tf.bool:
            return self._apply("NotEqual", x, self._assembler.constant(0))
        if wanted not in (tf.float32, tf.int32, tf.int64):
            raise NotPureError(f"numbers of type {wanted.name}")
        return self._apply("Truncate", x) if source.is_floating and wanted.is_integer else x

    def add_all(self, _: Attributes, *terms: Value) -> Addresses:
        return functools.reduce(functools.partial(self._apply, "AddV2"), map(self.addresses, terms))

    def select(self, _: Attributes, *values: Value) -> Addresses:
        """Its condition may be one for each row."""
        condition, x, y = map(self.addresses, values)
        return self._apply("SelectV2", np.expand_dims(condition, tuple(range(condition.ndim, x.ndim))), x, y)

    def matrix_product(self, attr: Attributes, *factors: Value) -> Addresses:
        flags = ("transpose_a", "transpose_b") if "transpose_a" in attr else ("adj_x", "adj_y")
        left, right = (x.mT if attr[flag].b else x for x, flag in zip(map(self.addresses, factors), flags, strict=True))
        batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
        left, right = (np.broadcast_to(x, (*batch, *x.shape[-2:])).reshape(-1, *x.shape[-2:]) for x in (left, right))
        products = np.stack(list(map(self._assembler.matrix_product, left, right)))
        return products.reshape(*batch, *products.shape[1:])

    def bias_gradient(self, _: Attributes, gradient: Value) -> Addresses:
        return self._reduce("Sum", False, gradient, np.arange(len(gradient.shape) - 1))

    def half_sum_of_squares(self, _: Attributes, value: Value) -> Addresses:
        squares = self._apply("Square", self.addresses(value)).ravel()
        return self._apply("Mul", self._assembler.reduce("AddV2", squares, [0]), self._assembler.constant(0.5))[0]

    def softmax(self, _: Attributes, logits: Value, logarithm: bool = False) -> Addresses:
        x, last = self.addresses(logits), [len(logits.shape) - 1]
        powers = self._apply("Exp", shifted := self._apply("Sub", x, self._assembler.reduce("Maximum", x, last)))
        total = self._assembler.reduce("AddV2", powers, last)
        if logarithm:
            return self._apply("Sub", shifted, self._apply("Log", total))
        return self._apply("RealDiv", powers, total)

    def argmax(self, _: Attributes, value: Value, axis: Value, least: bool = False) -> Addresses:
        x = self._apply("Neg", self.addresses(value)) if least else self.addresses(value)
        return self._assembler.argmax(np.moveaxis(x, _known(axis).item(), -1))

    def one_hot(self, attr: Attributes, indices: Value, depth: Value, *on_and_off: Value) -> Addresses:
        choices = self._assembler.constant(np.arange(_known(depth).item()))
        is_chosen = self._apply("Equal", self.addresses(indices)[..., None], choices)
        return np.moveaxis(self._apply("SelectV2", is_chosen, *map(self.addresses, on_and_off)), -1, attr["axis"].i)

    def pad(self, _: Attributes, value: Value, margins: Value) -> Addresses:
        return np.pad(self.addresses(value), _known(margins), constant_values=self._assembler.constant(0))

    def slice_gradient(self, attr: Attributes, shape: Value, *bounds_and_gradient: Value) -> Addresses:
        result = np.full(_known(shape), self._assembler.constant(0))
        result[slices(attr, *map(_known, bounds_and_gradient[:-1]))] = self.addresses(bounds_and_gradient[-1])
        return result

    def polygamma(self, _: Attributes, order: Value, value: Value) -> Addresses:
        if (_known(order) != 1).any():
            raise NotPureError("a polygamma function after the first")
        return self._apply("Trigamma", self.addresses(value))


_COMPOSED: dict[str, Callable[..., Addresses]] = {
    **dict.fromkeys(("MatMul", "BatchMatMul", "BatchMatMulV2"), Lowering.matrix_product),
    "Cast": Lowering.cast,
    "AddN": Lowering.add_all,
    "Select": Lowering.select,
    "BiasAddGrad": Lowering.bias_gradient,
    "L2Loss": Lowering.half_sum_of_squares,
    "Softmax": Lowering.softmax,
    "LogSoftmax": functools.partial(Lowering.softmax, logarithm=True),
    "ArgMax": Lowering.argmax,
    "ArgMin": functools.partial(Lowering.argmax, least=True),
    "OneHot": Lowering.one_hot,
    "Pad": Lowering.pad,
    "StridedSliceGrad": Lowering.slice_gradient,
    "Polygamma": Lowering.polygamma,
}


def _listed(results: object) -> list[Any]:
    return [np.asarray(result) for result in (results if isinstance(results, list) else [results])]
