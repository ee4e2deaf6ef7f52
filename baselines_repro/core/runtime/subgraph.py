"""A piece of a graph lifted out as a pure function of its inputs and weights, to be built again elsewhere.

This is how one loss is both run in place and compiled, and how a user's network is saved without its code.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor, Variable

# Operations that only compute. Being stateless is no test of that: reading a file is stateless too.
PURE_OPERATIONS = frozenset(
    """
    Const Identity IdentityN StopGradient PlaceholderWithDefault Cast ZerosLike OnesLike Fill Range OneHot
    Shape ShapeN Size Rank Reshape ExpandDims Squeeze Transpose Tile BroadcastTo Pad PadV2 ReverseV2
    StridedSlice Slice Pack Unpack Split SplitV ConcatV2 GatherV2 GatherNd
    MatMul BatchMatMul BatchMatMulV2 Einsum BiasAdd
    Add AddV2 AddN Sub Mul RealDiv DivNoNan FloorDiv FloorMod Neg Abs Sign Reciprocal Pow Square SquaredDifference
    Sqrt Rsqrt Exp Expm1 Log Log1p Sin Cos Tan Atan Atan2 Erf Erfc Floor Ceil Round Maximum Minimum ClipByValue
    Lgamma Digamma Polygamma
    Less LessEqual Greater GreaterEqual Equal NotEqual LogicalAnd LogicalOr LogicalNot Select SelectV2
    L2Loss Sum Mean Max Min Prod All Any ArgMax ArgMin Cumsum
    Relu Relu6 LeakyRelu Elu Selu Tanh Sigmoid Softplus Softsign Softmax LogSoftmax
    """.split()  # noqa: SIM905
)
IMAGE_OPERATIONS = frozenset({"Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool", "SpaceToDepth"})
GRADIENT_OPERATIONS = frozenset(
    """
    BroadcastGradientArgs BiasAddGrad ConcatOffset DynamicStitch InvertPermutation StridedSliceGrad
    ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad
    SoftplusGrad IsNan
    """.split()  # noqa: SIM905
)
# Each with how many of its first inputs are variables that it writes.
WRITES = {"AssignVariableOp": 1, "ResourceApplyAdam": 3}
WRITING_OPERATIONS = frozenset({"NoOp", *WRITES})


class NotPureError(ValueError):
    """The piece does something that a Subgraph may not. The message says what."""


def operations_behind(
    wanted: Iterable[Tensor | Operation], given: Collection[str] = (), follow_control: bool = False
) -> list[Operation]:
    """The operations that compute `wanted` from the tensors named in `given`, in the order in which they were built."""
    needed, waiting = set(), list(wanted)
    graph = waiting[0].graph
    while waiting:
        item = waiting.pop()
        operation = item if isinstance(item, Operation) else item.op
        if item.name not in given and operation not in needed:
            needed.add(operation)
            waiting += [*operation.inputs, *(operation.control_inputs if follow_control else ())]
    return [operation for operation in graph.get_operations() if operation in needed]


@dataclass(frozen=True)
class Subgraph:
    nodes: tf.GraphDef  # A node comes after its inputs.
    # Each of these maps a name to the tensor that the nodes know it as.
    inputs: dict[str, str]
    outputs: dict[str, str]
    weights: dict[str, str]

    @classmethod
    def lift(
        cls,
        inputs: Mapping[str, Tensor],
        outputs: Mapping[str, Tensor],
        variables: Mapping[str, Variable],
        allowed: Collection[str],
        targets: Sequence[Operation] = (),
    ) -> "Subgraph":
        """All that computes `outputs` from `inputs` and `variables`, which must be only `allowed` operations.

        Where WRITING_OPERATIONS are allowed, `targets` run too, and only a program can run the result. Variables are
        read and written in the order in which the operations were built.
        """
        handles = {variable.op.outputs[0].name: name for name, variable in variables.items()}
        given, may_write = {*handles, *_names(inputs).values()}, WRITING_OPERATIONS.issubset(allowed)
        operations = operations_behind([*outputs.values(), *targets], given, follow_control=may_write)
        nodes = [node for operation in operations for node in _pure_nodes(operation, allowed) if node.op != "NoOp"]
        used = {*_names(outputs).values(), *(name for node in nodes for name in node.input)}
        weights = {name: handle for handle, name in handles.items() if handle in used}
        return cls(tf.GraphDef(node=nodes), _names(inputs), _names(outputs), weights)

    @property
    def written(self) -> frozenset[str]:
        """The names of the weights that it changes."""
        handles = {handle for node in self.nodes.node for handle in node.input[: WRITES.get(node.op, 0)]}
        return frozenset(name for name, handle in self.weights.items() if handle in handles)

    def build(
        self, inputs: Mapping[str, Tensor], weights: Mapping[str, Tensor], most_numbers: float = math.inf
    ) -> dict[str, Tensor]:
        """Add the operations to the default graph. With `most_numbers`, refuse as soon as they would hold more."""
        tensors = {known_as: inputs[name] for name, known_as in self.inputs.items()}
        tensors |= {known_as: weights[name] for name, known_as in self.weights.items()}
        graph, room = tf.get_default_graph(), most_numbers
        for node in self.nodes.node:
            arguments = [tensors[name] for name in node.input]
            operation = graph.create_op(node.op, arguments, attrs=dict(node.attr))
            tensors |= {f"{node.name}:{index}": output for index, output in enumerate(operation.outputs)}
            if most_numbers < math.inf and node.op != "Identity":
                room -= sum(_size(output) for output in operation.outputs)
                if room < 0:
                    raise NotPureError(f"more than {most_numbers:,} numbers, or an unknown amount, to act once")
        return {name: tensors[known_as] for name, known_as in self.outputs.items()}

    def describe(self) -> dict[str, Any]:
        nodes = np.frombuffer(self.nodes.SerializeToString(deterministic=True), np.uint8)
        return {"nodes": nodes, "inputs": self.inputs, "outputs": self.outputs, "weights": self.weights}

    @classmethod
    def from_description(cls, description: Mapping[str, Any], allowed: Collection[str]) -> "Subgraph":
        """Nothing but the nodes' types, inputs and plain attributes is ever used, so no function or device gets in."""
        nodes = tf.GraphDef.FromString(description["nodes"].tobytes())
        for node in nodes.node:
            if node.op not in allowed or any(name.startswith("_") for name in node.attr):
                raise NotPureError(f"the operation {node.op}")
        return cls(nodes, description["inputs"], description["outputs"], description["weights"])


def _names(tensors: Mapping[str, Tensor]) -> dict[str, str]:
    return {name: tensor.name for name, tensor in tensors.items()}


def _size(tensor: Tensor) -> float:
    return tensor.shape.num_elements() if tensor.shape.is_fully_defined() and tensor.dtype != tf.string else math.inf


def _pure_nodes(operation: Operation, allowed: Collection[str]) -> list[tf.NodeDef]:
    """The operation as it is when a variable's handle stands for its value."""
    attributes = {name: value for name, value in operation.node_def.attr.items() if not name.startswith("_")}
    name, inputs = operation.name, [tensor.name for tensor in operation.inputs]
    for dependency in operation.control_inputs:  # The nodes' own order stands in for these.
        if dependency.type not in allowed and dependency.type != "ReadVariableOp":
            raise NotPureError(f"the operation {dependency.type}")
    if operation.type == "ReadVariableOp":
        return [tf.NodeDef(name=name, op="Identity", input=inputs, attr={"T": attributes["dtype"]})]
    if operation.type == "ResourceGather":  # An embedding.
        int32 = tf.AttrValue(type=tf.int32.as_datatype_enum)
        zero = {"dtype": int32, "value": tf.AttrValue(tensor=tf.make_tensor_proto(0))}
        types = {"Tparams": attributes["dtype"], "Tindices": attributes["Tindices"], "Taxis": int32}
        axis = tf.NodeDef(name=f"{name}/lifted_axis", op="Const", attr=zero)
        return [axis, tf.NodeDef(name=name, op="GatherV2", input=[*inputs, f"{axis.name}:0"], attr=types)]
    if operation.type not in allowed:
        raise NotPureError(f"the operation {operation.type}")
    return [tf.NodeDef(name=name, op=operation.type, input=inputs, attr=attributes)]
