"""The two ways to run a network for acting: through its graph, or, if it is plain and dense, as NumPy layers."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core.acting.dense import ACTIVATIONS, INPUT_LIMIT
from baselines_repro.core.acting.policy import Prediction, in_batches_of, recurrent_inputs
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.networks.layers import known_shape
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.session import Call
from baselines_repro.core.runtime.weights import Weights


class GraphForward:
    """A forward pass for any number of rows, even if the graph was built for a fixed number."""

    def __init__(
        self,
        call: Callable[..., Sequence[np.ndarray]],
        inputs: Sequence[str],
        outputs: Sequence[str],
        fixed_rows: int | None,
        initial_state: np.ndarray | None,
    ) -> None:
        self._call, self._inputs, self._outputs = call, inputs, outputs
        self._fixed_rows, self._initial_state = fixed_rows, initial_state

    @classmethod
    def live(
        cls,
        session: tf.Session,
        inputs: Mapping[str, Tensor],
        outputs: Mapping[str, Tensor],
        initial_state: np.ndarray | None = None,
    ) -> "GraphForward":
        call = Call(session, list(inputs.values()), list(outputs.values()))
        return cls(call, list(inputs), list(outputs), next(iter(inputs.values())).shape[0], initial_state)

    def __call__(
        self, observations: Nest, state: np.ndarray | None = None, starts: np.ndarray | None = None
    ) -> Prediction:
        feeds = named_leaves(observations, "observations")
        rows = len(next(iter(feeds.values())))
        if self._initial_state is not None:
            feeds["state"], feeds["episode_starts"] = recurrent_inputs(rows, state, starts, self._initial_state)
        return Prediction(**in_batches_of(self._fixed_rows or rows, self._run, feeds, rows))  # type: ignore[arg-type]

    def _run(self, feeds: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
        return dict(zip(self._outputs, self._call(*(feeds[name] for name in self._inputs)), strict=True))


def dense_layout(network: Network, weights: Weights) -> dict[str, Any] | None:
    """The network as a DenseNetwork takes it, read off its graph; None if it is anything more than dense layers."""
    outputs = network.outputs
    if outputs is None or list(network.inputs) != ["observations"]:
        return None
    observations = network.inputs["observations"]
    names = {variable.op: name for name, variable in weights.variables.items()}
    values = network.values
    if values.op.type == "StridedSlice" and values.op.inputs[0].shape[1:] == [1]:
        values = values.op.inputs[0]
    else:
        return None
    head, value = (_dense_layers(tensor, observations, names) for tensor in (outputs["head"], values))
    shared_logstd = getattr(network.distribution, "shared_logstd", None)
    logstd = None if shared_logstd is None else names.get(shared_logstd.op)
    if head is None or value is None or ("logstd" in outputs and logstd is None):
        return None
    return {"head": head, "value": value, "logstd": logstd}


def _dense_layers(tensor: Tensor, observations: Tensor, names: Mapping[Operation, str]) -> list[dict[str, Any]] | None:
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


def _sums_before_clip(tensor: Tensor, observations: Tensor) -> list[Variable] | None:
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
    if tensor.shape[1:] != [math.prod(known_shape(observations)[1:])]:
        return False
    while tensor.op.type in ("Reshape", "Identity", "Cast") and tensor.dtype == tf.float32:
        tensor = tensor.op.inputs[0]
    return tensor is observations
