"""A piece of a graph that reads and writes variables, built again as a pure function of their values."""

from collections.abc import Collection, Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.runtime.subgraph import GRADIENT_OPERATIONS, PURE_OPERATIONS, NotPureError

# How many of each one's first inputs are variables that it writes.
_WRITES = {"AssignVariableOp": 1, "ResourceApplyAdam": 3}
_KNOWN = PURE_OPERATIONS | GRADIENT_OPERATIONS | {"ReadVariableOp", "NoOp", *_WRITES}


class Piece:
    """What it takes to get from `feeds` and the variables to `fetches` and `targets`.

    Variables are read and written in the order in which the operations were built.
    """

    def __init__(self, feeds: Collection[Tensor], fetches: Sequence[Tensor], targets: Sequence[Any] = ()) -> None:
        self._feeds, self._fetches = list(feeds), list(fetches)
        given, needed, waiting = {feed.name for feed in feeds}, set(), [*fetches, *targets]
        while waiting:
            item = waiting.pop()
            operation = item if isinstance(item, tf.Operation) else item.op
            if item.name not in given and operation not in needed:
                needed.add(operation)
                waiting += [*operation.inputs, *operation.control_inputs]
        operations = [operation for operation in fetches[0].graph.get_operations() if operation in needed]
        self._operations = [operation for operation in operations if operation.type not in ("VarHandleOp", "NoOp")]
        for operation in self._operations:
            if operation.type not in _KNOWN:
                raise NotPureError(f"the operation {operation.type}")
        # The variables' names, as those of their handles.
        self.used = [operation.outputs[0].name for operation in operations if operation.type == "VarHandleOp"]
        self.written = {handle.name for op in self._operations for handle in op.inputs[: _WRITES.get(op.type, 0)]}

    def build(self, fed: Sequence[Tensor], values: dict[str, Tensor]) -> list[Tensor]:
        """The fetches, in the default graph. `values` are those of the variables, and are updated in place."""
        copies = {feed.name: tf.cast(value, feed.dtype) for feed, value in zip(self._feeds, fed, strict=True)}
        for operation in self._operations:
            names = [tensor.name for tensor in operation.inputs]
            inputs = [values[name] if name in values else copies[name] for name in names]
            if operation.type == "ReadVariableOp":
                outputs = inputs
            elif operation.type in _WRITES:
                outputs, new = [], _adam(*inputs) if operation.type == "ResourceApplyAdam" else inputs[1:]
                values.update(zip(names, new, strict=False))
            else:
                attributes = {name: value for name, value in operation.node_def.attr.items() if name[0] != "_"}
                outputs = tf.get_default_graph().create_op(operation.type, inputs, attrs=attributes).outputs
            for original, copy in zip(operation.outputs, outputs, strict=True):
                copies.setdefault(original.name, copy)
        return [copies[fetch.name] for fetch in self._fetches]


def _adam(weights: Tensor, mean: Tensor, variance: Tensor, *scalars_and_gradient: Tensor) -> list[Tensor]:
    beta1_power, beta2_power, learning_rate, beta1, beta2, epsilon, gradient = scalars_and_gradient
    mean += (gradient - mean) * (1 - beta1)
    variance += (tf.square(gradient) - variance) * (1 - beta2)
    rate = learning_rate * tf.sqrt(1 - beta2_power) / (1 - beta1_power)
    return [weights - rate * mean / (tf.sqrt(variance) + epsilon), mean, variance]
