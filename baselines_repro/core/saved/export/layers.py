"""A network's output as one chain of dense layers, whatever way it was built.

Whatever lies between two activations is linear, so its weights are found by feeding it unit vectors. That turns shared
layers, a dueling head and the scaling of inputs alike into plain layers that compute the same.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.runtime.devices import session_config

ACTIVATIONS = ("Relu", "Tanh", "Elu", "Selu", "Sigmoid", "Softplus", "Softsign", "LeakyRelu", "Relu6")
_UNIT = 1024.0  # A large one, so that subtracting the bias loses no precision.


class NoCounterpartError(Exception):
    """The network has something that the other library's networks lack. The message says what."""


class Layer(NamedTuple):
    weight: np.ndarray  # [outputs, inputs], as in PyTorch
    bias: np.ndarray


class Chain(NamedTuple):
    source: Tensor  # The observations, their one-hot form, or the last convolution's activations
    layers: list[Layer]  # All but the last are followed by an activation.
    activations: list[Tensor]


def chain_of(output: Tensor) -> Chain:
    layers: list[Layer] = []
    activations: list[Tensor] = []
    wanted = [output]
    with tf.Session(graph=output.graph, config=session_config(threads=1)) as session:
        while True:
            behind = list(dict.fromkeys(tensor for own in wanted for tensor in _nearest(own)))
            layers.insert(0, _linear_map(session, behind, wanted))
            deepest = max(map(_depth, behind))
            if not deepest:
                if len(behind) > 1:
                    raise NoCounterpartError("separate encoders for its observations")
                return Chain(behind[0], layers, activations)
            # A shallower branch passes unchanged through the other's layer, which is exact only after a ReLU.
            if any(tensor.op.type != "Relu" for tensor in behind if _depth(tensor) < deepest):
                raise NoCounterpartError("branches of different depths")
            activations += behind
            wanted = [tensor.op.inputs[0] if _depth(tensor) == deepest else tensor for tensor in behind]


def _is_source(tensor: Tensor) -> bool:
    return tensor.op.type in ("Placeholder", "OneHot") or (tensor.op.type in ACTIVATIONS and tensor.shape.rank == 4)


@functools.lru_cache(4096)
def _nearest(tensor: Tensor) -> tuple[Tensor, ...]:
    """The activations and sources that it is computed from directly."""
    if _is_source(tensor) or tensor.op.type in ACTIVATIONS:
        return (tensor,)
    if tensor.op.type == "Shape":
        return ()
    if tensor.op.type in ("Rsqrt", "Sqrt") and _nearest(tensor.op.inputs[0]):
        raise NoCounterpartError("layer normalisation")
    if tensor.op.type in ("Maximum", "Minimum", "ClipByValue") and _nearest(tensor.op.inputs[0]):
        raise NoCounterpartError("inputs or layers that it clips itself")
    return tuple(dict.fromkeys(found for source in tensor.op.inputs for found in _nearest(source)))


def _depth(tensor: Tensor) -> int:
    return 0 if _is_source(tensor) else 1 + max(map(_depth, _nearest(tensor.op.inputs[0])))


def _linear_map(session: tf.Session, inputs: list[Tensor], outputs: list[Tensor]) -> Layer:
    widths = [tensor.shape[1:].num_elements() for tensor in inputs]

    def at(points: np.ndarray) -> Any:
        parts = zip(inputs, np.split(points, np.cumsum(widths)[:-1], axis=1), strict=True)
        feeds = {tensor: part.reshape(len(points), *tensor.shape[1:]) for tensor, part in parts}
        return np.concatenate([each.reshape(len(points), -1) for each in session.run(outputs, feeds)], 1, dtype=float)

    unit = _UNIT if all(tensor.dtype.is_floating for tensor in inputs) else 1
    bias = at(np.zeros((1, sum(widths))))[0]
    weight = (at(unit * np.eye(sum(widths), dtype=np.float32)) - bias) / unit
    points = np.random.default_rng(0).integers(0, 2, (8, sum(widths)))
    if not np.allclose(at(points), points @ weight + bias, rtol=1e-3, atol=1e-3):
        raise NoCounterpartError("operations other than dense layers and their activations")
    return Layer(weight.T.astype(np.float32), bias.astype(np.float32))


def convolutions_of(source: Tensor) -> tuple[list[Layer], list[int]]:
    """The convolutions that lead to a source, with PyTorch's order of axes, and their strides."""
    operations = source.graph.get_operations()
    found = [op for op in operations[: operations.index(source.op)] if op.type == "Conv2D"]
    with tf.Session(graph=source.graph, config=session_config(threads=1)) as session:
        pairs = [session.run([op.inputs[1], op.outputs[0].consumers()[0].inputs[-1]]) for op in found]
    strides = [op.get_attr("strides")[1] for op in found]
    return [Layer(kernel.transpose(3, 2, 0, 1), bias.ravel()) for kernel, bias in pairs], strides
