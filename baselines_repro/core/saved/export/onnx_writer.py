"""The nodes of one ONNX graph, as they are added."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
import tensorflow.compat.v1 as tf
from tensorflow import Tensor


class Writer:
    """Calling it adds a node, and gives the name of that node's output. Every name begins with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names = (f"{prefix}{number}" for number in itertools.count())

    def __call__(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.with_outputs(1, kind, *inputs, **attributes)[0]

    def with_outputs(self, count: int, kind: str, *inputs: str, **attributes: Any) -> list[str]:
        outputs = list(itertools.islice(self._names, count))
        self.nodes.append(onnx.helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def constant(self, value: np.ndarray) -> str:
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name

    def integers(self, values: Iterable[Any]) -> str:
        return self.constant(np.array(list(values), np.int64))

    def cast(self, x: str, dtype: Any) -> str:
        return self("Cast", x, to=_element_type(dtype))

    def graph(
        self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor], results: Iterable[str], rows: int | str
    ) -> onnx.GraphProto:
        """The tensors give the names, types and shapes. `results` are what the nodes call the outputs."""

        def declared(tensors: Mapping[str, Tensor]) -> list[onnx.ValueInfoProto]:
            return [
                onnx.helper.make_tensor_value_info(name, _element_type(tensor.dtype), [rows, *tensor.shape[1:]])
                for name, tensor in tensors.items()
            ]

        named = [onnx.helper.make_node("Identity", [own], [name]) for own, name in zip(results, outputs, strict=True)]
        used = {name for node in self.nodes + named for name in node.input}
        constants = [constant for constant in self._constants if constant.name in used]
        return onnx.helper.make_graph(self.nodes + named, "policy", declared(inputs), declared(outputs), constants)


def _element_type(dtype: Any) -> int:
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(tf.as_dtype(dtype).as_numpy_dtype))
