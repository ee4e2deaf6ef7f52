"""A network as a file holds it, so that it acts without its code."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.acting import GraphForward, dense_layout
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.session import Session
from baselines_repro.core.runtime.subgraph import IMAGE_OPERATIONS, PURE_OPERATIONS, NotPureError, Subgraph
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.saved.interpreter import Interpreted, can_interpret

ACTING_OPERATIONS = PURE_OPERATIONS | IMAGE_OPERATIONS
# How much a saved graph may compute. The largest stock network, impala_cnn_lstm, needs a tenth of this for a row.
_MOST_NUMBERS_PER_ROW, _MOST_NUMBERS = 2**24, 2**28


def describe_acting(network: Network, weights: Weights) -> dict[str, Any]:
    """How another process can act with this network, given its weights and none of its code."""
    drawing = {"distribution": network.sampler.name} if network.sampler else {}
    if layout := dense_layout(network, weights):
        return {"kind": "dense", **layout, **drawing}
    if network.outputs is None:
        return {"kind": "unavailable", "because": "a distribution or recurrent state of its own"}
    return describe_graph(network.inputs, network.outputs, weights, network.initial_state) | drawing


def describe_graph(
    inputs: Mapping[str, Tensor],
    outputs: Mapping[str, Tensor],
    weights: Weights,
    initial_state: np.ndarray | None = None,
) -> dict[str, Any]:
    """`outputs` are the fields of a Prediction."""
    try:
        subgraph = Subgraph.lift(inputs, outputs, weights.variables, ACTING_OPERATIONS)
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
    subgraph, placeholders = Subgraph.from_description(description, ACTING_OPERATIONS), description["placeholders"]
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
