"""A saved graph, run in NumPy.

A process that was forked after TensorFlow had made a session hangs if it makes another, and that is how
`multiprocessing` starts the workers to which people send policies. For one observation this is also faster.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from baselines_repro.core.runtime.operations import in_numpy
from baselines_repro.core.runtime.subgraph import Subgraph


def can_interpret(subgraph: Subgraph) -> bool:
    return all(map(in_numpy, subgraph.nodes.node))


class Interpreted:
    """Called with the inputs, in the order of `dtypes`, it returns the outputs. The rest is computed only once."""

    def __init__(self, subgraph: Subgraph, dtypes: Mapping[str, DTypeLike], weights: Mapping[str, np.ndarray]) -> None:
        self._inputs = [(subgraph.inputs[name], dtype) for name, dtype in dtypes.items()]
        self._outputs = list(subgraph.outputs.values())
        self._constants = {known_as: weights[name] for name, known_as in subgraph.weights.items()}
        self._steps = []
        for node in subgraph.nodes.node:
            function = in_numpy(node)
            assert function, "Ask can_interpret first."
            step = (node.name, function, list(node.input))
            if all(name in self._constants for name in node.input):
                _run(self._constants, *step)
            else:
                self._steps.append(step)

    def __call__(self, *inputs: ArrayLike) -> list[np.ndarray]:
        values = dict(self._constants)
        for (name, dtype), value in zip(self._inputs, inputs, strict=True):
            values[name] = np.asarray(value, dtype)
        for step in self._steps:
            _run(values, *step)
        return [np.array(values[name]) for name in self._outputs]


def _run(values: dict[str, np.ndarray], name: str, function: Callable[..., Any], inputs: list[str]) -> None:
    result = function(*(values[source] for source in inputs))
    for index, output in enumerate(result if isinstance(result, list) else [result]):
        values[f"{name}:{index}"] = output
