"""A Subgraph, assembled for inputs of given shapes."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from baselines_repro.core.runtime.program import kernels
from baselines_repro.core.runtime.program.assembler import Assembler, aligned, buffers_of
from baselines_repro.core.runtime.program.lowering import Lowering, Value, Varying
from baselines_repro.core.runtime.subgraph import WRITES, Subgraph


class Program:
    """Fill `inputs`, call `run`, and read `outputs`. All are float32. It reads and writes `variables` in place."""

    def __init__(
        self, subgraph: Subgraph, shapes: Sequence[Sequence[int]], variables: Mapping[str, np.ndarray]
    ) -> None:
        assembler, self.inputs = Assembler(), [aligned(shape) for shape in shapes]
        held = dict(zip(subgraph.inputs.values(), self.inputs, strict=True))
        held |= {known_as: variables[name] for name, known_as in subgraph.weights.items()}
        results = _assemble(assembler, subgraph, held, list(subgraph.outputs.values()))
        self.outputs = [aligned(result.shape) for result in results]
        for result, output in zip(results, self.outputs, strict=True):
            assembler.copy(result, assembler.hold(output))
        self._instructions, self._memory = assembler.finish()
        self.run = functools.partial(kernels.runner(), self._instructions)


def _assemble(
    assembler: Assembler, subgraph: Subgraph, held: Mapping[str, np.ndarray], fetched: Sequence[str]
) -> list[np.ndarray]:
    lower, nodes = Lowering(assembler), subgraph.nodes.node
    values: dict[str, Value] = {name: Varying(assembler.hold(array)) for name, array in held.items()}
    last_use = {name: index for index, node in enumerate(nodes) for name in node.input}
    last_use |= dict.fromkeys([*held, *fetched], len(nodes))
    buffers: dict[str, set[int]] = {}  # In which each computed tensor lies, for as long as it is still to be read.
    for index, node in enumerate(nodes):
        if written := node.input[: WRITES.get(node.op, 0)]:
            # A tensor that was read from a variable is that variable's memory, until the variable changes.
            changing = set().union(*(buffers_of(lower.addresses(values[name])) for name in written))
            for name in [name for name, own in buffers.items() if own & changing]:
                values[name] = Varying(copied := assembler.copy(lower.addresses(values[name])))
                buffers[name] = buffers_of(copied)
            variable, *others = (lower.addresses(values[name]) for name in node.input)
            if node.op == "ResourceApplyAdam":
                assembler.adam(variable, *others)
            else:
                assembler.copy(others[0].reshape(variable.shape), variable)
        else:
            for number, value in enumerate(lower(node, [values[name] for name in node.input])):
                if (name := f"{node.name}:{number}") in last_use and name not in held:
                    values[name] = value
                    buffers[name] = buffers_of(value.addresses) if isinstance(value, Varying) else set()
        for name in {name for name in node.input if last_use[name] == index}:
            del values[name], buffers[name]
    return [lower.addresses(values[name]) for name in fetched]
