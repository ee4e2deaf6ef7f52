"""The two ways to run a network for acting: through its graph, or, if it is plain and dense, as NumPy layers."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.experience.dense import ACTIVATIONS, INPUT_LIMIT
from baselines_repro.core.experience.policy import Prediction, in_batches_of, recurrent_inputs
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.interpreter import Interpreted, can_interpret
from baselines_repro.core.runtime.session import Call, Session
from baselines_repro.core.runtime.subgraph import IMAGE_OPERATIONS, PURE_OPERATIONS, NotPureError, Subgraph
from baselines_repro.core.runtime.weights import Weights

_ACTING_OPERATIONS = PURE_OPERATIONS | IMAGE_OPERATIONS
# How much a saved graph may compute. The largest stock network, impala_cnn_lstm, needs a tenth of this for a row.
_MOST_NUMBERS_PER_ROW, _MOST_NUMBERS = 2**24, 2**28


class GraphForward:
    """A forward pass for any number of rows, even if the graph was built for a fixed number."""

    def __init__(
        self,
        call: Callable[..., Sequence[np.ndarray]],
        inputs: Sequence[str],
        outputs: Sequence[str],
        fixed_rows: int | None,
        initial_state: Any,
    ) -> None:
        self._call, self._inputs, self._outputs = call, inputs, outputs
        self._fixed_rows, self._initial_state = fixed_rows, initial_state

    @classmethod
    def live(
        cls, session: Any, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor], initial_state: Any = None
    ) -> "GraphForward":
        call = Call(session, list(inputs.values()), list(outputs.values()))
        return cls(call, list(inputs), list(outputs), next(iter(inputs.values())).shape[0], initial_state)

    def __call__(self, observations: Nest, state: Any = None, starts: Any = None) -> Prediction:
        feeds = named_leaves(observations, "observations")
        rows = len(next(iter(feeds.values())))
        if self._initial_state is not None:
            feeds["state"], feeds["episode_starts"] = recurrent_inputs(rows, state, starts, self._initial_state)
        return Prediction(**in_batches_of(self._fixed_rows or rows, self._run, feeds, rows))

    def _run(self, feeds: Mapping[str, Any]) -> dict[str, np.ndarray]:
        return dict(zip(self._outputs, self._call(*(feeds[name] for name in self._inputs)), strict=True))


def dense_layout(network: Network, weights: Weights) -> dict[str, Any] | None:
    """The network as a DenseNetwork takes it, read off its graph; None if it is anything more than dense layers."""
    outputs = network.outputs
    if outputs is None or list(network.inputs) != ["observations"]:
        return None
    names = {variable.op: name for name, variable in weights.variables.items()}
    values = network.values
    if values.op.type == "StridedSlice" and values.op.inputs[0].shape[1:] == [1]:
        values = values.op.inputs[0]
    else:
        return None
    head, value = (_dense_layers(tensor, network.observations, names) for tensor in (outputs["head"], values))
    shared_logstd = getattr(network.distribution, "shared_logstd", None)
    logstd = None if shared_logstd is None else names.get(shared_logstd.op)
    if head is None or value is None or ("logstd" in outputs and logstd is None):
        return None
    return {"head": head, "value": value, "logstd": logstd}


def _dense_layers(tensor: Tensor, observations: Tensor, names: Mapping[Any, str]) -> list[dict[str, Any]] | None:
    def variable_name(read: Tensor, rank: int) -> str | None:
        is_read = read.op.type in ("ReadVariableOp", "Identity") and read.shape.rank == rank
        return names.get(read.op.inputs[0].op) if is_read else None

    layers: list[dict[str, Any]] = []
    while not _is_flattened(tensor, observations):
        if layers and (sums := _sums_before_clip(tensor, observations)) is not None:
            known = [names.get(variable.op) for variable in sums]
            return [{"sums": known}, *layers] if all(known) else None
        activation = tensor.op.type if tensor.op.type in ACTIVATIONS else None
        total = tensor.op.inputs[0].op if activation else tensor.op
        if total.type not in ("AddV2", "BiasAdd") or total.inputs[0].op.type != "MatMul":
            return None
        product = total.inputs[0].op
        weight, bias = variable_name(product.inputs[1], rank=2), variable_name(total.inputs[1], rank=1)
        if weight is None or bias is None or product.get_attr("transpose_a") or product.get_attr("transpose_b"):
            return None
        layers.insert(0, {"weight": weight, "bias": bias, "activation": activation})
        tensor = product.inputs[0]
    return layers


def _sums_before_clip(tensor: Tensor, observations: Tensor) -> list[Any] | None:
    """If the tensor is the observations, perhaps standardised, and then clipped: the variables of their statistics."""
    for kind, limit in (("Maximum", -INPUT_LIMIT), ("Minimum", INPUT_LIMIT)):
        if tensor.op.type != kind or not np.array_equal(tf.get_static_value(tensor.op.inputs[1]), limit):
            return None
        tensor = tensor.op.inputs[0]
    if tensor.op.type == "RealDiv" and tensor.op.inputs[0].op.type == "Sub":
        (source, mean), std = tensor.op.inputs[0].op.inputs, tensor.op.inputs[1]
        statistics = getattr(mean, "running_sums", None)
        fits = statistics and statistics.std is std and statistics.shape == tuple(source.shape[1:])
        return statistics.variables if statistics and fits and _is_flattened(source, observations) else None
    return [] if _is_flattened(tensor, observations) else None


def _is_flattened(tensor: Tensor, observations: Tensor) -> bool:
    if tensor.shape[1:] != [math.prod(observations.shape[1:])]:
        return False
    while tensor.op.type in ("Reshape", "Identity", "Cast") and tensor.dtype == tf.float32:
        tensor = tensor.op.inputs[0]
    return tensor is observations


def describe_acting(network: Network, weights: Weights) -> dict[str, Any]:
    """How another process can act with this network, given its weights and none of its code."""
    drawing = {"distribution": network.sampler.name} if network.sampler else {}
    if layout := dense_layout(network, weights):
        return {"kind": "dense", **layout, **drawing}
    if network.outputs is None:
        return {"kind": "unavailable", "because": "a distribution or recurrent state of its own"}
    return describe_graph(network.inputs, network.outputs, weights, network.initial_state) | drawing


def describe_graph(
    inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor], weights: Weights, initial_state: Any = None
) -> dict[str, Any]:
    """`outputs` are the fields of a Prediction."""
    try:
        subgraph = Subgraph.lift(inputs, outputs, weights.variables, _ACTING_OPERATIONS)
        description = {
            "kind": "graph",
            **subgraph.describe(),
            "placeholders": {name: [tensor.dtype.name, tensor.shape.as_list()] for name, tensor in inputs.items()},
            "initial_state": None if initial_state is None else np.asarray(initial_state)[:1],
        }
        _check_size(subgraph, description["placeholders"], weights.get())
    except NotPureError as error:
        return {"kind": "unavailable", "because": str(error)}
    return description


def _check_size(subgraph: Subgraph, placeholders: Mapping[str, Any], variables: Mapping[str, np.ndarray]) -> None:
    with tf.Graph().as_default():
        inputs = {
            name: tf.placeholder(dtype, [shape[0] or 1, *shape[1:]]) for name, (dtype, shape) in placeholders.items()
        }
        stand_ins = {name: tf.placeholder(variables[name].dtype, variables[name].shape) for name in subgraph.weights}
        rows = next(iter(inputs.values())).shape[0]
        room = min(rows * _MOST_NUMBERS_PER_ROW, _MOST_NUMBERS) - sum(x.shape.num_elements() for x in inputs.values())
        subgraph.build(inputs, stand_ins, room)


def forward_from_description(
    description: Mapping[str, Any], variables: Mapping[str, np.ndarray], threads: int | None = None
) -> GraphForward:
    """The forward pass of a saved graph: in NumPy if it can be, or else in a session of its own."""
    subgraph, placeholders = Subgraph.from_description(description, _ACTING_OPERATIONS), description["placeholders"]
    _check_size(subgraph, placeholders, variables)
    if can_interpret(subgraph):
        dtypes = {name: tf.as_dtype(dtype).as_numpy_dtype for name, (dtype, _) in placeholders.items()}
        fixed_rows = next(iter(placeholders.values()))[1][0]
        call = Interpreted(subgraph, dtypes, variables)
        return GraphForward(call, list(dtypes), list(subgraph.outputs), fixed_rows, description["initial_state"])
    convolutional = any(node.op in IMAGE_OPERATIONS for node in subgraph.nodes.node)
    session = Session(graph=tf.Graph(), config=session_config(convolutional=convolutional, threads=threads))
    with session.graph.as_default():
        inputs = {name: tf.placeholder(dtype, shape) for name, (dtype, shape) in placeholders.items()}
        outputs = subgraph.build(inputs, {name: tf.constant(variables[name]) for name in subgraph.weights})
    return GraphForward.live(session, inputs, outputs, description["initial_state"])
