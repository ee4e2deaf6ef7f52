"""The Kronecker factors of each variable's block of the Fisher matrix, read off the graph, whoever built it.

Martens and Grosse 2015 for dense layers, and Grosse and Martens 2016 for convolutions.
"""

import math
from collections.abc import Iterator, Mapping

import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core.networks.layers import known_shape
from baselines_repro.core.runtime.subgraph import operations_behind

_PASSING_ON = ("ReadVariableOp", "Identity", "Reshape")
_ADDING = ("Add", "AddV2", "BiasAdd", "Sub")


def fisher_factors(log_likelihood: Tensor, variables: Mapping[str, Variable]) -> dict[str, list[Tensor]]:
    """[inputs' factor, outputs' factor] for a kernel, and [outputs' factor] for a bias or gain, from one batch.

    `log_likelihood` is a mean over the batch. A variable that is used in any other way has no factors.
    """
    return {name: moments(own) if own else [] for name, own in layer_samples(log_likelihood, variables).items()}


def layer_samples(log_likelihood: Tensor, variables: Mapping[str, Variable]) -> dict[str, list[Tensor]]:
    """What each of `fisher_factors` is the second moment of, as [batch, places in an image, width]."""
    involved = set(operations_behind([log_likelihood]))
    uses = {name: list(_uses(variable.op.outputs[0], involved)) for name, variable in variables.items()}
    outputs = list(dict.fromkeys(operation.outputs[0] for own in uses.values() for operation, _ in own))
    slopes = dict(zip(outputs, tf.gradients(log_likelihood, outputs), strict=True))
    found = {}
    for name, own in uses.items():
        # A recurrent layer is used once for each step, and each use adds its rows to the batch.
        live = [(operation, read) for operation, read in own if slopes[operation.outputs[0]] is not None]
        samples = [_samples(operation, read, slopes[operation.outputs[0]]) for operation, read in live]
        is_known = all(samples) and len(set(map(len, samples))) == 1
        found[name] = [tf.concat(rows, 0) for rows in zip(*samples, strict=True)] if is_known else []
    return found


def biases_of(log_likelihood: Tensor, variables: Mapping[str, Variable]) -> dict[str, str]:
    """By a kernel's name, that of the variable that `bias_add` adds to each of its outputs, and to nothing else."""
    involved = set(operations_behind([log_likelihood]))
    uses = {name: [use for use, _ in _uses(own.op.outputs[0], involved)] for name, own in variables.items()}
    kernels = {frozenset(own): name for name, own in uses.items() if own}
    biases = (name for name, own in uses.items() if all(use.type == "BiasAdd" for use in own))
    before = {frozenset(use.inputs[0].op for use in uses[name]): name for name in biases}
    return {kernels[layer]: name for layer, name in before.items() if layer in kernels}


def _uses(tensor: Tensor, involved: set[Operation]) -> Iterator[tuple[Operation, Tensor]]:
    """Each operation that computes with a variable, and the variable as it arrives there."""
    for operation in sorted(involved.intersection(tensor.consumers()), key=lambda each: each.name):
        if operation.type in _PASSING_ON:
            yield from _uses(operation.outputs[0], involved)
        elif operation.outputs[0].dtype == tf.float32:
            yield operation, tensor


def _samples(operation: Operation, read: Tensor, slope: Tensor) -> list[Tensor]:
    if len(operation.inputs) != 2 or not read.shape.is_fully_defined():
        return []
    is_second, slope = read is operation.inputs[1], tf.convert_to_tensor(slope)
    other, shape = operation.inputs[0 if is_second else 1], known_shape(read)
    width = math.prod(shape)
    if operation.type == "MatMul" and is_second and not any(map(operation.get_attr, ("transpose_a", "transpose_b"))):
        return [_by_place(other, shape[0]), _by_place(slope, shape[1])]
    if operation.type == "Conv2D" and is_second and operation.get_attr("data_format") == b"NHWC":
        layout = map(operation.get_attr, ("strides", "dilations", "padding"))
        patches = tf.extract_image_patches(other, [1, *shape[:2], 1], *layout)
        return [_by_place(patches, width // shape[3]), _by_place(slope, shape[3])]
    if operation.type in (*_ADDING, "Mul") and operation.outputs[0].shape[1:][-1:] == [width]:
        per_place = _by_place(slope * other if operation.type == "Mul" else slope, width)
        return [tf.reduce_sum(per_place, axis=1, keepdims=True)]
    return []


def _by_place(tensor: Tensor, width: int) -> Tensor:
    return tf.reshape(tensor, [tf.shape(tensor)[0], -1, width])


def moments(samples: list[Tensor]) -> list[Tensor]:
    """The last is of slopes, which the mean over the batch has divided by its size, and which add up over places."""
    batch, places = (tf.cast(tf.shape(samples[0])[axis], tf.float32) for axis in (0, 1))
    rows = [tf.reshape(each, [-1, each.shape[-1]]) for each in samples]
    *of_inputs, of_slopes = (tf.matmul(each, each, transpose_a=True) for each in rows)
    return [*(each / (batch * places) for each in of_inputs), of_slopes * batch]
