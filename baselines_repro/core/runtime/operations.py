"""TensorFlow's operations in NumPy."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

Attributes = Mapping[str, tf.AttrValue]


def _softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def _elu(x: np.ndarray) -> np.ndarray:
    return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))


def slices(attr: Attributes, begin: np.ndarray, end: np.ndarray, strides: np.ndarray) -> tuple:
    """A StridedSlice as NumPy's index."""

    def index(axis: int) -> Any:
        def marked(mask: str) -> int:
            return attr[f"{mask}_mask"].i >> axis & 1

        if marked("ellipsis") or marked("new_axis"):
            return ... if marked("ellipsis") else None
        if marked("shrink_axis"):
            return begin[axis]
        return slice(None if marked("begin") else begin[axis], None if marked("end") else end[axis], strides[axis])

    return tuple(map(index, range(len(begin))))


def _windows(attr: Attributes, images: np.ndarray, sides: Sequence[int], filler: float) -> np.ndarray:
    """[B, H, W, C] -> [B, H', W', C, *sides]."""
    strides = attr["strides"].list.i[1:3]
    if attr["padding"].s == b"SAME":
        sizes = zip(images.shape[1:3], sides, strides, strict=True)
        totals = [max(side - (size % stride or stride), 0) for size, side, stride in sizes]
        margins = [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)]
        images = np.pad(images, margins, constant_values=filler)
    return sliding_window_view(images, tuple(sides), axis=(1, 2))[:, :: strides[0], :: strides[1]]


def _convolve(attr: Attributes, images: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return np.tensordot(_windows(attr, images, kernel.shape[:2], 0), kernel, ([4, 5, 3], [0, 1, 2]))


def _reducing(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda attr, x, axes: function(x, axis=tuple(axes.flat), keepdims=attr["keep_dims"].b)


def _dtype(attribute: tf.AttrValue) -> DTypeLike:
    return tf.as_dtype(attribute.type).as_numpy_dtype


def _flipped(matrices: np.ndarray, attribute: tf.AttrValue) -> np.ndarray:
    return matrices.mT if attribute.b else matrices


OF_INPUTS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Identity", "StopGradient", "PlaceholderWithDefault"), lambda x: x),
    **dict.fromkeys(("Add", "AddV2", "BiasAdd"), np.add),
    **{name: getattr(np, name.lower()) for name in ("Abs", "Sign", "Square", "Sqrt", "Exp", "Log", "Log1p", "Tanh")},
    **{name: getattr(np, name.lower()) for name in ("Sin", "Cos", "Maximum", "Minimum", "Less", "Greater", "Equal")},
    "IdentityN": lambda *all_of: list(all_of),
    "Sub": np.subtract,
    "Mul": np.multiply,
    "RealDiv": np.divide,
    "Neg": np.negative,
    "Pow": np.power,
    "AddN": lambda *terms: sum(terms),
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "SquaredDifference": lambda x, y: np.square(x - y),
    "ClipByValue": np.clip,
    "SelectV2": np.where,
    "Relu": lambda x: np.maximum(x, 0),
    "Relu6": lambda x: np.clip(x, 0, 6),
    "Elu": _elu,
    "Selu": lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * _elu(x)),
    "Sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Softmax": _softmax,
    "Shape": lambda x: np.array(x.shape),
    "Reshape": lambda x, shape: x.reshape(shape),
    "ExpandDims": lambda x, axis: np.expand_dims(x, axis.item()),
    "Transpose": np.transpose,
    "Tile": np.tile,
    "Pad": np.pad,
    "Fill": np.full,
    "ZerosLike": np.zeros_like,
    "ConcatV2": lambda *parts: np.concatenate(parts[:-1], parts[-1].item()),
    "GatherV2": lambda x, indices, axis: x.take(indices, axis.item()),
    "OneHot": lambda x, depth, on, off: np.where(x[..., None] == np.arange(depth), on, off),
}
# These take the node's attributes first. A list is several outputs.
OF_ATTRIBUTES_AND_INPUTS: dict[str, Callable[..., Any]] = {
    "Const": lambda attr: tf.make_ndarray(attr["value"].tensor),
    "Cast": lambda attr, x: x.astype(_dtype(attr["DstT"])),
    "MatMul": lambda attr, a, b: _flipped(a, attr["transpose_a"]) @ _flipped(b, attr["transpose_b"]),
    "BatchMatMulV2": lambda attr, a, b: _flipped(a, attr["adj_x"]) @ _flipped(b, attr["adj_y"]),
    "LeakyRelu": lambda attr, x: np.where(x > 0, x, attr["alpha"].f * x),
    "Squeeze": lambda attr, x: x.squeeze(tuple(attr["squeeze_dims"].list.i) or None),
    "Pack": lambda attr, *parts: np.stack(parts, attr["axis"].i),
    "Unpack": lambda attr, x: list(np.moveaxis(x, attr["axis"].i, 0)),
    "Split": lambda attr, axis, x: np.split(x, attr["num_split"].i, axis.item()),
    "StridedSlice": lambda attr, x, *bounds: x[slices(attr, *bounds)],
    "Conv2D": _convolve,
    "MaxPool": lambda attr, x: _windows(attr, x, attr["ksize"].list.i[1:3], -np.inf).max(axis=(4, 5)),
    **{name: _reducing(getattr(np, name.lower())) for name in ("Sum", "Mean", "Max", "Min", "Prod")},
}


def in_numpy(node: tf.NodeDef) -> Callable[..., Any] | None:
    """The node's operation as a function of its inputs, if that is in the tables with these attributes."""
    given = dict(node.attr)  # Looking up one that is missing would add it.
    if (
        ("data_format" in given and given["data_format"].s != b"NHWC")
        or ("padding" in given and given["padding"].s == b"EXPLICIT")
        or ("dilations" in given and set(given["dilations"].list.i) != {1})
        or ("batch_dims" in given and given["batch_dims"].i)
        or (node.op == "OneHot" and given["axis"].i != -1)
    ):
        return None
    if node.op in OF_ATTRIBUTES_AND_INPUTS:
        return functools.partial(OF_ATTRIBUTES_AND_INPUTS[node.op], node.attr)
    return OF_INPUTS.get(node.op)
