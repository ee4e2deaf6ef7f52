"""TensorFlow's operations in ONNX. Each function takes a Writer, the operation and its inputs' names."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Operation

from baselines_repro.core.runtime.operations import slices
from baselines_repro.core.saved.export.onnx_writer import Writer

Translation = Callable[..., Any]
_END = 2**62


class UntranslatableError(Exception):
    """An operation has attributes or inputs that ONNX's counterpart lacks."""


def _known(op: Operation, index: int) -> np.ndarray:
    if (value := tf.get_static_value(op.inputs[index])) is None:
        raise UntranslatableError
    return np.asarray(value)


def _require(op: Operation, **attributes: object) -> None:
    if any(name in op.node_def.attr and op.get_attr(name) != value for name, value in attributes.items()):
        raise UntranslatableError


def _same(name: str) -> Translation:
    return lambda w, op, *inputs: w(name, *inputs)


def _like(w: Writer, op: Operation, value: object) -> str:
    """A constant with the type of the operation's first input."""
    return w.constant(np.array(value, op.inputs[0].dtype.as_numpy_dtype))


def _reducing(name: str) -> Translation:
    def reduce(w: Writer, op: Operation, x: str, _: str) -> str:
        axes, keepdims = _known(op, 1).ravel(), op.get_attr("keep_dims")
        if op.inputs[0].dtype == tf.bool:
            return w.cast(w(name, w.cast(x, np.int32), w.integers(axes), keepdims=keepdims), bool) if axes.size else x
        return w(name, x, w.integers(axes), keepdims=keepdims) if axes.size else x

    return reduce


def _extreme(name: str) -> Translation:
    return lambda w, op, x, _: w.cast(w(name, x, axis=int(_known(op, 1)), keepdims=0), op.outputs[0].dtype)


def _product(w: Writer, op: Operation, a: str, b: str) -> str:
    flags = ("transpose_a", "transpose_b") if op.type == "MatMul" else ("adj_x", "adj_y")

    def flipped(index: int, name: str) -> str:
        rank = op.inputs[index].shape.rank
        return w("Transpose", name, perm=[*range(rank - 2), rank - 1, rank - 2]) if op.get_attr(flags[index]) else name

    return w("MatMul", flipped(0, a), flipped(1, b))


def _strided_slice(w: Writer, op: Operation, x: str, *_: str) -> str:
    index = list(slices(op.node_def.attr, *(_known(op, place) for place in (1, 2, 3))))
    spare = [slice(None)] * (op.inputs[0].shape.rank - sum(part is not None and part is not ... for part in index))
    index = [own for part in index for own in (spare if part is ... else [part])]
    old = [part for part in index if part is not None]
    bounds = [
        (part, part + 1 or _END, 1)
        if not isinstance(part, slice)
        else (
            (0 if (part.step or 1) > 0 else -1) if part.start is None else part.start,
            np.sign(part.step or 1) * np.int64(_END) if part.stop is None else part.stop,
            part.step or 1,
        )
        for part in old
    ]
    if bounds:
        starts, ends, steps = map(w.integers, zip(*bounds, strict=True))
        x = w("Slice", x, starts, ends, w.integers(range(len(old))), steps)
    if dropped := [axis for axis, part in enumerate(old) if not isinstance(part, slice)]:
        x = w("Squeeze", x, w.integers(dropped))
    kept = [part for part in index if part is None or isinstance(part, slice)]
    added = [axis for axis, part in enumerate(kept) if part is None]
    return w("Unsqueeze", x, w.integers(added)) if added else x


def _slice(w: Writer, op: Operation, x: str, *_: str) -> str:
    starts, sizes = _known(op, 1).astype(np.int64), _known(op, 2)
    return w("Slice", x, w.integers(starts), w.integers(np.where(sizes < 0, _END, starts + sizes)))


def _pieces(w: Writer, op: Operation, x: str, axis: int) -> list[str]:
    sizes = [output.shape[axis] for output in op.outputs]
    if None in sizes:
        raise UntranslatableError
    ends = np.cumsum([0, *sizes])
    return [
        w("Slice", x, *map(w.integers, ([end - size], [end], [axis])))
        for size, end in zip(sizes, ends[1:], strict=True)
    ]


def _one_hot(w: Writer, op: Operation, x: str, _: str, on: str, off: str) -> str:
    _require(op, axis=-1)
    places = w("Unsqueeze", w.cast(x, np.int64), w.integers([-1]))
    return w("Where", w("Equal", places, w.integers(range(int(_known(op, 1))))), on, off)


def _select(w: Writer, op: Operation, condition: str, *choices: str) -> str:
    """Unlike SelectV2, it takes a vector as one condition for each row."""
    rank = op.outputs[0].shape.rank
    if op.inputs[0].shape.rank == 1 and rank > 1:
        condition = w("Unsqueeze", condition, w.integers(range(1, rank)))
    return w("Where", condition, *choices)


def _floor_quotient(w: Writer, op: Operation, x: str, y: str) -> str:
    if op.inputs[0].dtype.is_floating:
        return w("Floor", w("Div", x, y))
    return w("Div", w("Sub", x, w("Mod", x, y)), y)


def _gather(w: Writer, op: Operation, x: str, indices: str, _: str) -> str:
    _require(op, batch_dims=0)
    return w("Gather", x, w.cast(indices, np.int64), axis=int(_known(op, 2)))


def _bias_add(w: Writer, op: Operation, x: str, bias: str) -> str:
    _require(op, data_format=b"NHWC")
    return w("Add", x, bias)


def _over_image(w: Writer, op: Operation, name: str, sides: Sequence[int], x: str, *others: str, **more: Any) -> str:
    """ONNX has the channels first. Runtimes cancel the transpositions between two such operations."""
    _require(op, data_format=b"NHWC")
    strides, padding = op.get_attr("strides")[1:3], op.get_attr("padding")
    pads = [0] * 4
    if padding == b"EXPLICIT":
        pads = np.reshape(op.get_attr("explicit_paddings")[2:6], (2, 2)).T.ravel().tolist()
    elif padding == b"SAME":
        spans = [(side - 1) * gap + 1 for side, gap in zip(sides, more.get("dilations", (1, 1)), strict=True)]
        sizes = zip(op.inputs[0].shape[1:3], spans, strides, strict=True)
        totals = [max(span - (size % stride or stride), 0) for size, span, stride in sizes]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    x = w(name, w("Transpose", x, perm=[0, 3, 1, 2]), *others, kernel_shape=sides, strides=strides, pads=pads, **more)
    return w("Transpose", x, perm=[0, 2, 3, 1])


def _convolve(w: Writer, op: Operation, x: str, kernel: str) -> str:
    *sides, channels, _ = cast(list[int], op.inputs[1].shape.as_list())
    if op.type == "DepthwiseConv2dNative":
        kernel, channels = w("Reshape", kernel, w.integers([*sides, 1, -1])), 1
    kernel, groups = w("Transpose", kernel, perm=[3, 2, 0, 1]), cast(int, op.inputs[0].shape[3]) // channels
    return _over_image(w, op, "Conv", sides, x, kernel, dilations=op.get_attr("dilations")[1:3], group=groups)


def _pooling(name: str) -> Translation:
    return lambda w, op, x: _over_image(w, op, name, op.get_attr("ksize")[1:3], x)


def _space_to_depth(w: Writer, op: Operation, x: str) -> str:
    _require(op, data_format=b"NHWC")
    x = w("SpaceToDepth", w("Transpose", x, perm=[0, 3, 1, 2]), blocksize=op.get_attr("block_size"))
    return w("Transpose", x, perm=[0, 2, 3, 1])


def _atan2(w: Writer, op: Operation, y: str, x: str) -> str:
    zero, angle = _like(w, op, 0), w("Atan", w("Div", y, x))
    turn = w("Where", w("Less", y, zero), _like(w, op, -math.pi), _like(w, op, math.pi))
    return w("Where", w("Less", x, zero), w("Add", angle, turn), w("Where", w("Equal", y, zero), zero, angle))


def _reverse(w: Writer, op: Operation, x: str, _: str) -> str:
    axes = _known(op, 1).tolist()
    return w("Slice", x, *map(w.integers, ([-1] * len(axes), [-_END] * len(axes), axes, [-1] * len(axes))))


_UNCHANGED = """Add Sub Mul Neg Abs Sign Reciprocal Pow Sqrt Exp Log Sin Cos Tan Atan Erf Floor Ceil Round Less Greater
    Equal Relu Elu Selu Tanh Sigmoid Softplus Softsign Softmax LogSoftmax"""
_RENAMED = {"AddV2": "Add", "RealDiv": "Div", "Maximum": "Max", "Minimum": "Min", "SelectV2": "Where"}
_RENAMED |= {"LessEqual": "LessOrEqual", "GreaterEqual": "GreaterOrEqual", "Range": "Range"}
_RENAMED |= {f"Logical{name}": name for name in ("And", "Or", "Not")}
TRANSLATIONS: dict[str, Translation] = {
    **{name: _same(name) for name in _UNCHANGED.split()},
    **{name: _same(own) for name, own in _RENAMED.items()},
    **{name: _reducing(f"Reduce{name}") for name in ("Sum", "Mean", "Max", "Min", "Prod")},
    **{name: _extreme(name) for name in ("ArgMax", "ArgMin")},
    **dict.fromkeys(("Identity", "IdentityN", "StopGradient", "PlaceholderWithDefault"), lambda w, op, *xs: list(xs)),
    **dict.fromkeys(("MatMul", "BatchMatMul", "BatchMatMulV2"), _product),
    **dict.fromkeys(("Conv2D", "DepthwiseConv2dNative"), _convolve),
    **dict.fromkeys(("Shape", "ShapeN"), lambda w, op, *xs: [w.cast(w("Shape", x), op.outputs[0].dtype) for x in xs]),
    **dict.fromkeys(
        ("Pad", "PadV2"), lambda w, op, x, _, *value: w("Pad", x, w.integers(_known(op, 1).T.ravel()), *value)
    ),
    "All": _reducing("ReduceMin"),
    "Any": _reducing("ReduceMax"),
    "Cast": lambda w, op, x: w.cast(x, op.outputs[0].dtype),
    "BiasAdd": _bias_add,
    "AddN": lambda w, op, *terms: functools.reduce(lambda x, y: w("Add", x, y), terms),
    "Square": lambda w, op, x: w("Mul", x, x),
    "SquaredDifference": lambda w, op, x, y: w("Mul", difference := w("Sub", x, y), difference),
    "Rsqrt": lambda w, op, x: w("Reciprocal", w("Sqrt", x)),
    "Expm1": lambda w, op, x: w("Sub", w("Exp", x), _like(w, op, 1)),
    "Log1p": lambda w, op, x: w("Log", w("Add", x, _like(w, op, 1))),
    "Erfc": lambda w, op, x: w("Sub", _like(w, op, 1), w("Erf", x)),
    "Atan2": _atan2,
    "DivNoNan": lambda w, op, x, y: w("Where", w("Equal", y, zero := _like(w, op, 0)), zero, w("Div", x, y)),
    "FloorDiv": _floor_quotient,
    "FloorMod": lambda w, op, x, y: w("Sub", x, w("Mul", _floor_quotient(w, op, x, y), y)),
    "ClipByValue": lambda w, op, x, low, high: w("Min", w("Max", x, low), high),
    "NotEqual": lambda w, op, x, y: w("Not", w("Equal", x, y)),
    "Select": _select,
    "Relu6": lambda w, op, x: w("Clip", x, _like(w, op, 0), _like(w, op, 6)),
    "LeakyRelu": lambda w, op, x: w("LeakyRelu", x, alpha=op.get_attr("alpha")),
    "Cumsum": lambda w, op, x, axis: w(
        "CumSum", x, axis, **{key: op.get_attr(key) for key in ("exclusive", "reverse")}
    ),
    "Einsum": lambda w, op, *xs: w("Einsum", *xs, equation=op.get_attr("equation")),
    "Size": lambda w, op, x: w.cast(w("Size", x), op.outputs[0].dtype),
    "ZerosLike": lambda w, op, x: w("Expand", _like(w, op, 0), w("Shape", x)),
    "OnesLike": lambda w, op, x: w("Expand", _like(w, op, 1), w("Shape", x)),
    "Fill": lambda w, op, shape, value: w("Expand", value, w.cast(shape, np.int64)),
    "BroadcastTo": lambda w, op, x, shape: w("Expand", x, w.cast(shape, np.int64)),
    "Reshape": lambda w, op, x, shape: w("Reshape", x, w.cast(shape, np.int64)),
    "Tile": lambda w, op, x, times: w("Tile", x, w.cast(times, np.int64)),
    "ExpandDims": lambda w, op, x, _: w("Unsqueeze", x, w.integers(_known(op, 1).ravel())),
    "Squeeze": lambda w, op, x: w(
        "Squeeze",
        x,
        w.integers(op.get_attr("squeeze_dims") or [axis for axis, size in enumerate(op.inputs[0].shape) if size == 1]),
    ),
    "Transpose": lambda w, op, x, _: w("Transpose", x, perm=_known(op, 1).tolist()),
    "ReverseV2": _reverse,
    "StridedSlice": _strided_slice,
    "Slice": _slice,
    "ConcatV2": lambda w, op, *xs: w("Concat", *xs[:-1], axis=int(_known(op, -1))),
    "Pack": lambda w, op, *xs: w(
        "Concat", *(w("Unsqueeze", x, w.integers([op.get_attr("axis")])) for x in xs), axis=op.get_attr("axis")
    ),
    "Unpack": lambda w, op, x: [
        w("Gather", x, w.constant(np.array(index, np.int64)), axis=op.get_attr("axis"))
        for index in range(len(op.outputs))
    ],
    "Split": lambda w, op, _, x: _pieces(w, op, x, int(_known(op, 0))),
    "SplitV": lambda w, op, x, *_: _pieces(w, op, x, int(_known(op, 2))),
    "GatherV2": _gather,
    "GatherNd": lambda w, op, x, indices: w("GatherND", x, w.cast(indices, np.int64)),
    "OneHot": _one_hot,
    "MaxPool": _pooling("MaxPool"),
    "AvgPool": _pooling("AveragePool"),
    "SpaceToDepth": _space_to_depth,
}
