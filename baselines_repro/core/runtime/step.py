"""One training step of an off-policy algorithm: a piece of a graph that is run in place, or copied and compiled."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf

from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.runtime.subgraph import GRADIENT_OPERATIONS, PURE_OPERATIONS, NotPureError

_OPTIMIZERS = ("Adam", "RMSProp", "CenteredRMSProp", "Momentum", "GradientDescent", "Adagrad", "Adadelta")
_COMPILABLE = (
    PURE_OPERATIONS
    | GRADIENT_OPERATIONS
    | {"ReadVariableOp", "AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp", "NoOp"}
    | {f"ResourceApply{name}" for name in _OPTIMIZERS}
)
# Compiling takes a second or two, and saves about a millisecond a step.
FEWEST_STEPS_TO_COMPILE = 2000


class TrainingStep:
    """Returns `fetches` and runs `targets`.

    `acting` is the network's placeholders and outputs. A compiled step goes on to evaluate those for the observations
    that come next, with the new weights, which saves the call that acting would take.
    """

    def __init__(
        self, fetches: Sequence[Tensor], targets: Sequence[Any], acting: tuple[Nest, Sequence[Tensor]] | None = None
    ) -> None:
        self._fetches, self._targets, self._acting = list(fetches), list(targets), acting
        self._to_compile = False
        self._layout: tuple | None = None
        self._compiled: tuple[Tensor, list[Tensor]]
        self._foreseen: dict[str, Any] | None = None
        self._runs_then: int | None = None

    def plan(self, feeds: Collection[Tensor], steps: float, wanted: bool | None) -> str:
        """Choose the faster way for so many steps, and say which. `wanted` overrules whether compiling pays."""
        self._to_compile = False
        if wanted is False:
            return "on the plain graph (as asked)"
        if wanted is None and steps < FEWEST_STEPS_TO_COMPILE:
            return "on the plain graph (the run is too short to repay compiling)"
        try:
            _operations([*self._fetches, *self._targets], feeds)
            if self._acting:
                _operations(self._acting[1], leaves(self._acting[0]))
        except NotPureError as error:
            return f"on the plain graph (the network uses {error}, which is not compiled)"
        self._to_compile = True
        return "compiled, one call each"

    def run(self, session: Any, feed: Mapping[Tensor, Any], next_observations: Nest = None) -> list[np.ndarray]:
        self._foreseen = None
        if self._to_compile:
            upcoming = leaves(next_observations) if self._acting and next_observations is not None else []
            arrays = [np.asarray(value) for value in (*feed.values(), *upcoming)]
            layout = (*map(id, feed), *(array.shape for array in arrays))
            if self._layout is None:
                with session.graph.as_default():
                    self._compiled, self._layout = self._compile(list(feed), arrays), layout
            if layout == self._layout:
                # Every array that goes into a call costs about as much as a small layer, so they go as one.
                packed = np.concatenate(arrays, axis=None, dtype=np.float32)
                results = calls_of(session).run({self._compiled[0]: packed}, self._compiled[1])
                if upcoming:
                    self._foreseen = {"inputs": packed[-sum(part.size for part in upcoming) :], "outputs": results}
                    self._runs_then = getattr(session, "runs", None)
                return results[: len(self._fetches)]
        return calls_of(session).run(feed, self._fetches, self._targets)

    def foreseen(self, session: Any, observations: Nest) -> list[np.ndarray] | None:
        """The acting outputs, if the last step computed them and nobody can have set the weights since."""
        if self._foreseen is None or self._runs_then is None or session.runs != self._runs_then:
            return None
        inputs = np.concatenate(leaves(observations), axis=None, dtype=np.float32)
        same = inputs.tobytes() == self._foreseen["inputs"].tobytes()
        return self._foreseen["outputs"][len(self._fetches) :] if same else None

    def state_dict(self, session: Any) -> dict[str, Any] | None:
        """What was foreseen, which differs in its last bits from what the plain graph computes."""
        return self._foreseen if getattr(session, "runs", None) == self._runs_then else None

    def load_state_dict(self, session: Any, state: dict[str, Any] | None) -> None:
        self._foreseen, self._runs_then = state, getattr(session, "runs", None)

    def _compile(self, feeds: list[Tensor], arrays: Sequence[np.ndarray]) -> tuple[Tensor, list[Tensor]]:
        sizes = [array.size for array in arrays]

        @tf2.function(jit_compile=True, autograph=False)
        def step(packed: Tensor) -> list[Tensor]:
            parts = [tf.reshape(part, like.shape) for part, like in zip(tf.split(packed, sizes), arrays, strict=True)]
            results = _copy(self._fetches, self._targets, feeds, parts[: len(feeds)])
            if self._acting and len(parts) > len(feeds):
                results += _copy(self._acting[1], [], leaves(self._acting[0]), parts[len(feeds) :])
            return results

        packed = tf.placeholder(tf.float32, [sum(sizes)])
        return packed, step(packed)


def _operations(wanted: Sequence[Any], feeds: Collection[Tensor]) -> list[Any]:
    """What it takes to get from the feeds and the variables to the tensors and operations wanted, as it was built."""
    if wide := [feed for feed in feeds if feed.dtype == tf.float64]:
        raise NotPureError(f"an input of {wide[0].dtype.name}")
    given, needed, waiting = {feed.name for feed in feeds}, set(), list(wanted)
    while waiting:
        item = waiting.pop()
        operation = item if isinstance(item, tf.Operation) else item.op
        if item.name in given or operation in needed or operation.type == "VarHandleOp":
            continue
        if operation.type not in _COMPILABLE:
            raise NotPureError(f"the operation {operation.type}")
        needed.add(operation)
        waiting += [*operation.inputs, *operation.control_inputs]
    return [operation for operation in wanted[0].graph.get_operations() if operation in needed]


def _copy(
    fetches: Sequence[Tensor], targets: Sequence[Any], feeds: Sequence[Tensor], values: Sequence[Tensor]
) -> list[Tensor]:
    """Build it again in the function being traced, which reads and writes variables in the order of building."""
    copies = {feed.name: tf.cast(value, feed.dtype) for feed, value in zip(feeds, values, strict=True)}
    for operation in _operations([*fetches, *targets], feeds):
        if operation.type != "NoOp":
            attributes = {name: value for name, value in operation.node_def.attr.items() if not name.startswith("_")}
            inputs = [copies.get(tensor.name, tensor) for tensor in operation.inputs]
            made = tf.get_default_graph().create_op(operation.type, inputs, attrs=attributes)
            for original, copy in zip(operation.outputs, made.outputs, strict=True):
                copies.setdefault(original.name, copy)
    return [copies[fetch.name] for fetch in fetches]
