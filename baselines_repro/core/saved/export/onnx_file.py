"""A saved policy as an ONNX model, which takes a batch of raw observations and gives deterministic actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime.subgraph import operations_behind
from baselines_repro.core.saved.export.acting_graph import ActingGraph, input_names, sample_observations
from baselines_repro.core.saved.export.onnx_operations import TRANSLATIONS, UntranslatableError
from baselines_repro.core.saved.export.onnx_writer import Writer
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.versions import __version__

_OPSET, _IR_VERSION = 18, 8  # Those of ONNX 1.13, from 2022.
_ROWS_TO_CHECK = 16


def as_onnx(contents: Mapping[str, Any], policy: SavedPolicy) -> onnx.ModelProto:
    """`policy` is the one that `contents` open as. The model has been run, and held against it."""
    acting = ActingGraph(contents, policy)
    if acting.fixed_rows:
        graph = _for_any_rows(acting.inputs, acting.outputs, acting.fixed_rows)
    else:
        graph = translated(acting.inputs, acting.outputs)
    model = as_model(graph)
    about = {"algorithm": policy.algorithm, "task": policy.env_id}
    onnx.helper.set_model_props(model, {name: value for name, value in about.items() if value})
    _check(model, acting, policy)
    return model


def as_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [onnx.helper.make_opsetid("", _OPSET)]
    return onnx.helper.make_model(
        graph,
        opset_imports=opsets,
        ir_version=_IR_VERSION,
        producer_name="baselines-repro",
        producer_version=__version__,
    )


def translated(
    inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor], rows: int | str = "batch"
) -> onnx.GraphProto:
    writer, names = Writer("x"), {tensor.name: name for name, tensor in inputs.items()}
    for operation in operations_behind(outputs.values(), names):
        values = [tf.get_static_value(output) for output in operation.outputs]
        if all(value is not None for value in values):
            dtypes = [output.dtype.as_numpy_dtype for output in operation.outputs]
            results = list(map(writer.constant, map(np.asarray, values, dtypes)))
        else:
            try:
                translation = TRANSLATIONS[operation.type]
                results = translation(writer, operation, *(names[tensor.name] for tensor in operation.inputs))
            except (KeyError, UntranslatableError):
                raise UsageError(
                    f"The network uses {operation.type} in a way that has no counterpart in ONNX. "
                    "Act with baselines_repro.load, or train a network without it."
                ) from None
        results = [results] if isinstance(results, str) else results
        names |= {tensor.name: name for tensor, name in zip(operation.outputs, results, strict=True)}
    return writer.graph(inputs, outputs, [names[tensor.name] for tensor in outputs.values()], rows)


def _for_any_rows(inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor], size: int) -> onnx.GraphProto:
    """As `acting.policy.in_batches_of`: the rows are padded, and go through the network `size` at a time."""
    inner = [{f"some.{name}": tensor for name, tensor in tensors.items()} for tensors in (inputs, outputs)]
    w = Writer("batch")
    rows = w("Shape", next(iter(inputs)), end=1)
    zero, one, each = (w.constant(np.array(number, np.int64)) for number in (0, 1, size))
    last = w("Sub", w("Squeeze", rows), one)
    padded = w("Range", zero, w("Mul", w("Add", w("Div", last, each), one), each), one)
    places = w("Reshape", w("Min", padded, last), w.integers([-1, size]))
    groups = [w("Gather", name, places) for name in inputs]
    body = translated(inner[0], inner[1], size)
    stacks = w.with_outputs(len(outputs), "Scan", *groups, body=body, num_scan_inputs=len(groups))
    results = [
        w("Slice", w("Reshape", stack, w.integers([-1, *tensor.shape[1:]])), w.integers([0]), rows)
        for stack, tensor in zip(stacks, outputs.values(), strict=True)
    ]
    return w.graph(inputs, outputs, results, "batch")


def _check(model: onnx.ModelProto, acting: ActingGraph, policy: SavedPolicy) -> None:
    """A user's own network may use an operation in a way that no test has."""
    observations = sample_observations(policy.observation_space, _ROWS_TO_CHECK)
    feeds = input_names(observations)
    if "state" in acting.inputs:
        feeds["state"] = np.zeros((_ROWS_TO_CHECK, *acting.inputs["state"].shape[1:]), np.float32)
    way_out = "Nothing was written. Act with baselines_repro.load."
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
        actions = session.run(["action"], feeds)[0]
    except Exception as error:  # onnxruntime's errors have no common base.
        raise UsageError(f"onnxruntime cannot run this network: {error} {way_out}") from None
    # Rounding may break a tie between two discrete actions the other way.
    if np.isclose(actions, policy.predict(observations)[0], 1e-3, 1e-3).mean() < 0.9:
        raise UsageError(f"In ONNX, this network would choose other actions. {way_out}")
