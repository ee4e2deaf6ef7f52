"""A piece of a graph that reads and writes variables, built again as a pure function of their values."""

from collections.abc import Collection, Sequence

import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor

from baselines_repro.core.runtime.subgraph import (
    GRADIENT_OPERATIONS,
    PURE_OPERATIONS,
    NotPureError,
    operations_behind,
    public_attributes,
)

# How many of each one's first inputs are variables that it writes.
_WRITES = {"AssignVariableOp": 1, "ResourceApplyAdam": 3}
_KNOWN = PURE_OPERATIONS | GRADIENT_OPERATIONS | {"ReadVariableOp", "NoOp", *_WRITES}


class Piece:
    """What it takes to get from `feeds` and the variables to `fetches` and `targets`.

    Variables are read and written in the order in which the operations were built.
    """

    def __init__(self, feeds: Collection[Tensor], fetches: Sequence[Tensor], targets: Sequence[Operation] = ()) -> None:
        self._feeds, self._fetches = list(feeds), list(fetches)
        operations = operations_behind([*fetches, *targets], {feed.name for feed in feeds}, follow_control=True)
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
                attributes = public_attributes(operation)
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
