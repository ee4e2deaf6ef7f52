"""One training step of an off-policy algorithm: a piece of a graph that is run in place, or copied and compiled."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.runtime.compile_rules import TRAINING_STEPS, why_not_compile
from baselines_repro.core.runtime.optimizer import flat, unflat
from baselines_repro.core.runtime.session import Call, Session, calls_of
from baselines_repro.core.runtime.subgraph import (
    GRADIENT_OPERATIONS,
    PURE_OPERATIONS,
    WRITING_OPERATIONS,
    NotPureError,
    Subgraph,
)

_ALLOWED = PURE_OPERATIONS | GRADIENT_OPERATIONS | WRITING_OPERATIONS
# The observations that come next, as one vector, and the acting outputs for them.
Prefetched = tuple[np.ndarray, list[np.ndarray]]


class TrainingStep:
    """Returns `fetches` and runs `targets`.

    `acting` is the network's placeholders and outputs. A compiled step goes on to evaluate those for the observations
    that come next, with the new weights, which saves the call that acting would take.
    `critics_only` is the fetches and targets of a step on the same feeds that writes only some of the variables.
    """

    def __init__(
        self,
        fetches: Sequence[Tensor],
        targets: Sequence[Operation],
        acting: tuple[TensorNest, Sequence[Tensor]] | None = None,
        critics_only: tuple[Sequence[Tensor], Sequence[Operation]] | None = None,
    ) -> None:
        self._kinds, self._acting = [(fetches, targets), *([critics_only] if critics_only else [])], acting
        self._to_compile = False
        self._compiled: _Compiled | None = None
        self._restored: Prefetched | None = None

    def plan(self, session: tf.Session, feeds: Collection[Tensor], steps: float, wanted: bool | None) -> str:
        """Choose the faster way for so many steps, and say which. `wanted` overrules whether compiling pays."""
        reason = self._why_not_compile(session, feeds, steps, wanted)
        self._to_compile = reason is None
        return "compiled, one call each" if self._to_compile else f"on the plain graph ({reason})"

    def _why_not_compile(
        self, session: tf.Session, feeds: Collection[Tensor], steps: float, wanted: bool | None
    ) -> str | None:
        if reason := why_not_compile(wanted, TRAINING_STEPS, steps):
            return reason
        if not isinstance(session, Session):
            return "the session is not from tf_util.make_session"
        try:
            pieces = self._pieces(session, feeds)
        except NotPureError as error:
            return f"the network uses {error}, which is not compiled"
        changing = _variables_of(session, pieces)[0]
        if not all(map(_is_float32, changing.values())):
            return "the step changes variables that are not float32"
        size = sum(variable.shape.num_elements() for variable in changing.values())
        return why_not_compile(wanted, TRAINING_STEPS, steps, size)

    def _pieces(self, session: tf.Session, feeds: Collection[Tensor], critics_only: bool = False) -> list[Subgraph]:
        acting = [_lift(session, leaves(self._acting[0]), self._acting[1])] if self._acting else []
        return [_lift(session, feeds, *self._kinds[critics_only]), *acting]

    def run(
        self,
        session: tf.Session,
        feed: Mapping[Tensor, ArrayLike],
        next_observations: Nest | None = None,
        critics_only: bool = False,
    ) -> list[np.ndarray]:
        self._restored = None
        if self._to_compile and next_observations is not None:
            upcoming = leaves(next_observations) if self._acting else []
            arrays = [*map(np.asarray, feed.values()), *upcoming]
            shapes = [array.shape for array in arrays]
            if self._compiled is None:
                self._compiled = _Compiled(session, self._pieces(session, feed), len(feed), shapes)
            if shapes == self._compiled.shapes:
                if critics_only not in self._compiled.steps:
                    self._compiled.add(critics_only, self._pieces(session, feed, critics_only))
                return self._compiled(critics_only, arrays)
        return calls_of(session).run(feed, *self._kinds[critics_only])

    def prefetched(self, observations: Nest) -> list[np.ndarray] | None:
        """The acting outputs, if the last step computed them and nobody can have set the weights since."""
        known = self.state_dict()
        if not known:
            return None
        inputs = np.concatenate(leaves(observations), axis=None, dtype=np.float32)
        return known[1] if inputs.tobytes() == known[0].tobytes() else None

    def state_dict(self) -> Prefetched | None:
        """The prefetched outputs, which differ in their last bits from what the plain graph computes."""
        return self._restored or (self._compiled.prefetched if self._compiled else None)

    def load_state_dict(self, state: Prefetched | None) -> None:
        self._restored = state


def _is_float32(variable: Variable) -> bool:
    return variable.dtype.base_dtype == tf.float32


def _resource_variables(session: tf.Session) -> dict[str, Variable]:
    variables = session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    return {variable.name: variable for variable in variables if variable.op.type == "VarHandleOp"}


def _lift(
    session: tf.Session, feeds: Collection[Tensor], fetches: Sequence[Tensor], targets: Sequence[Operation] = ()
) -> Subgraph:
    inputs, outputs = ({str(index): tensor for index, tensor in enumerate(own)} for own in (feeds, fetches))
    return Subgraph.lift(inputs, outputs, _resource_variables(session), _ALLOWED, targets)


def _build(piece: Subgraph, fed: Sequence[Tensor], values: dict[str, Tensor]) -> list[Tensor]:
    """The piece's fetches. `values` are those of the variables, and are updated in place."""
    outputs = piece.build(dict(zip(piece.inputs, fed, strict=True)), values)
    values |= {name: outputs.pop(name) for name in piece.weights if name in outputs}
    return list(outputs.values())


def _variables_of(session: tf.Session, pieces: Sequence[Subgraph]) -> tuple[dict[str, Variable], dict[str, Variable]]:
    """Those that the pieces write, and those that they only read."""
    every = _resource_variables(session)
    used = {name: every[name] for piece in pieces for name in piece.weights}
    written = {name: variable for name, variable in used.items() if name in pieces[0].outputs}
    return written, {name: variable for name, variable in used.items() if name not in written}


class _Compiled:
    """Every variable and array that goes through a call costs as much as a small layer, so they go as flat vectors.

    It borrows the variables: their values are in its vectors until anything else uses the session.
    """

    def __init__(self, session: Session, pieces: Sequence[Subgraph], fed: int, shapes: list[tuple[int, ...]]) -> None:
        self.shapes, self._session, self._fed = shapes, session, fed
        self.steps: dict[bool, tuple[Call, int]] = {}  # Each with the number of its fetches.
        self.prefetched: Prefetched | None = None
        self._is_ahead = False
        self._sizes = [math.prod(shape) for shape in shapes]
        self._fed_numbers = sum(self._sizes[:fed])
        written, read = _variables_of(session, pieces)
        # Such as running sums, which are few and are read where they are.
        self._unpacked = {name: read.pop(name) for name in list(read) if not _is_float32(read[name])}
        self._groups = list(filter(None, (written, read)))
        with session.graph.as_default():
            self._vectors = vectors = [
                tf.Variable(flat(list(group.values())), trainable=False, collections=[], use_resource=True)
                for group in self._groups
            ]
            changing = list(self._groups[0].values())
            self._borrow = Call(session, [], [], [vector.initializer for vector in vectors])
            assignments = map(tf.assign, changing, unflat(vectors[0].read_value(), changing))
            self._give_back = Call(session, [], [], [tf.group(list(assignments))], aside=True)

    def add(self, critics_only: bool, pieces: Sequence[Subgraph]) -> None:
        graph = self._session.graph
        dtypes = [graph.get_tensor_by_name(name).dtype for piece in pieces for name in piece.inputs.values()]

        @tf2.function(jit_compile=True, autograph=False)
        def step(packed: Tensor) -> list[list[Tensor]]:
            shaped = map(tf.reshape, tf.split(packed, self._sizes), self.shapes)
            parts, fed = list(map(tf.cast, shaped, dtypes)), self._fed
            values = {name: variable.read_value() for name, variable in self._unpacked.items()}
            for group, vector in zip(self._groups, self._vectors, strict=True):
                values |= dict(zip(group, unflat(vector.read_value(), list(group.values())), strict=True))
            results = [
                _build(piece, own, values) for piece, own in zip(pieces, (parts[:fed], parts[fed:]), strict=False)
            ]
            self._vectors[0].assign(flat([values[name] for name in self._groups[0]]))
            return results

        with graph.as_default():
            packed = tf.placeholder(tf.float32, [sum(self._sizes)])
            fetches, *acting = step(packed)
            call = Call(self._session, [packed], [*fetches, *(acting[0] if acting else [])], aside=True)
        self.steps[critics_only] = call, len(fetches)

    def __call__(self, critics_only: bool, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        step, count = self.steps[critics_only]
        if self._session.borrower is not self:
            self._borrow()
            self._session.borrower = self
        packed = np.concatenate(arrays, axis=None, dtype=np.float32)
        results, self._is_ahead = step(packed), True
        ahead = results[count:]
        self.prefetched = (packed[self._fed_numbers :], ahead) if ahead else None
        return results[:count]

    def settle(self, may_write: bool) -> None:
        """Bring the variables up to date, for something that is about to read them or that `may_write` them."""
        if self._is_ahead:
            self._is_ahead = False
            self._give_back()
        if may_write:
            self._session.borrower = self.prefetched = None
