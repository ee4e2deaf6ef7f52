"""Copies of a session's variables in NumPy, and the programs that run on them in place of the session."""

import contextlib
import math
import threading
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core.runtime.session import Call, Session
from baselines_repro.core.runtime.subgraph import (
    GRADIENT_OPERATIONS,
    PURE_OPERATIONS,
    WRITING_OPERATIONS,
    NotPureError,
    Subgraph,
    operations_behind,
)

if TYPE_CHECKING:
    from baselines_repro.core.runtime.program.program import Program

_COMPILED = (PURE_OPERATIONS | GRADIENT_OPERATIONS | WRITING_OPERATIONS) - {"Einsum", "Cumsum", "GatherNd"}
# A program is assembled for each shape of a call's feeds, which takes time and memory in proportion to their size.
_MOST_SHAPES, _MOST_FED_NUMBERS = 8, 2**21


class Piece(NamedTuple):
    """What a call computes."""

    subgraph: Subgraph
    written: frozenset[str]  # The variables that it changes.
    size: int  # How many numbers those hold.


class _Source(NamedTuple):
    """A float32 variable, or a float32 tensor that follows from other variables, such as the mean of running sums."""

    tensor: Tensor
    variables: frozenset[str]


class Mirror(contextlib.ContextDecorator):
    """Inside `with mirror:`, each Call on the session runs as a program, if it can.

    Programs change the copies, and not the session's variables. Anything that then uses the session is first given
    back the variables that it needs, and the copies of those that it writes are loaded again before the next program.
    """

    def __init__(self, session: tf.Session) -> None:
        self._session, self._lock, self.depth = session, threading.RLock(), 0
        self.arrays: dict[str, np.ndarray] = {}  # Each is known by the name of its operation.
        self._sources: dict[str, _Source] = {}
        self._stale: set[str] = set()  # The copies that are older than the session's values,
        self._ahead: set[str] = set()  # and those that are newer.
        self._assignments: dict[str, Operation] = {}
        self._loads: dict[frozenset[str], Call] = {}
        self._returns: dict[frozenset[str], Call] = {}
        self._pieces: dict[Call, Piece | None] = {}
        self._programs: dict[Call, dict[tuple, Program | None]] = {}

    @classmethod
    def of(cls, session: tf.Session) -> "Mirror":
        if getattr(session, "baselines_repro_mirror", None) is None:
            session.baselines_repro_mirror = cls(session)
        return session.baselines_repro_mirror

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if not self.depth and not isinstance(self._session, Session):  # It would not tell us when it is used.
            self.give_back()
            self.forget()

    def lift(self, feeds: Iterable[Tensor], fetches: Sequence[Tensor], targets: Sequence[Operation] = ()) -> Piece:
        """Raises NotPureError if a program cannot do this."""
        if any(device.device_type == "GPU" for device in self._session.list_devices()):
            raise NotPureError("a GPU")
        inputs, outputs = ({str(index): tensor for index, tensor in enumerate(own)} for own in (feeds, fetches))
        floats, others = self._variables()
        fed = {tensor.name for tensor in inputs.values()}
        derived = _derived_tensors(operations_behind([*fetches, *targets], fed, follow_control=True), fed, others)
        inputs |= {name: source.tensor for name, source in derived.items()}
        subgraph = Subgraph.lift(inputs, outputs, floats, _COMPILED, targets)
        for name in derived:  # To a program, these are variables.
            subgraph.weights[name] = subgraph.inputs.pop(name)
        for name in subgraph.weights.keys() - self._sources.keys():
            tensor: Any = None if name in derived else self._session.graph.as_graph_element(floats[name])
            self._sources[name] = derived.get(name) or _Source(tensor, frozenset([name]))
        written = subgraph.written
        return Piece(subgraph, written, sum(floats[name].shape.num_elements() for name in written))

    def _variables(self) -> tuple[dict[str, Variable], dict[str, Variable]]:
        """Those of float32, and the others."""
        every = self._session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        known = {own.op.name: own for own in every if own.op.type == "VarHandleOp" and own.shape.is_fully_defined()}
        floats = {name: variable for name, variable in known.items() if variable.dtype.base_dtype == tf.float32}
        return floats, {name: variable for name, variable in known.items() if name not in floats}

    def assemble(self, piece: Piece, shapes: Sequence[Sequence[int]]) -> "Program":
        """This too raises NotPureError, for the few things that `lift` lets by."""
        from baselines_repro.core.runtime.program.assembler import aligned
        from baselines_repro.core.runtime.program.program import Program

        for name in piece.subgraph.weights.keys() - self.arrays.keys():
            self.arrays[name] = aligned(cast(list[int], self._sources[name].tensor.shape.as_list()))
            self._stale.add(name)
        try:
            return Program(piece.subgraph, shapes, self.arrays)
        except (ValueError, IndexError) as error:  # If the feeds do not fit, TensorFlow will say so in its own words.
            raise NotPureError(str(error)) from error

    @contextlib.contextmanager
    def borrowing(self, pieces: Iterable[Piece]) -> Iterator[None]:
        """Run these pieces' programs only inside this."""
        with self._lock, self:
            for piece in pieces:
                self._borrow(piece)
            yield

    def _borrow(self, piece: Piece) -> None:
        if self._stale and (names := frozenset(self._stale.intersection(piece.subgraph.weights))):
            if names not in self._loads:
                self._loads[names] = Call(self._session, [], [self._sources[name].tensor for name in sorted(names)])
            for name, value in zip(sorted(names), self._loads[names].in_session(), strict=True):
                self.arrays[name][...] = value
            self._stale -= names
        self._ahead |= piece.written

    def give_back(self, variables: Set[str] | None = None) -> None:
        """Bring these variables of the session up to date, or all of them."""
        with self._lock:
            if names := frozenset(self._ahead if variables is None else self._ahead & variables):
                if names not in self._returns:
                    targets = list(map(self._assignment, sorted(names)))
                    self._returns[names] = Call(self._session, [target.inputs[1] for target in targets], [], targets)
                # Copies, because a variable may go on using the memory of the array that it is given.
                self._returns[names].in_session(*(self.arrays[name].copy() for name in sorted(names)))
                self._ahead -= names

    def _assignment(self, name: str) -> Operation:
        if name not in self._assignments:
            graph = self._session.graph
            with graph.as_default(), graph.control_dependencies(None):
                handle, value = graph.get_tensor_by_name(f"{name}:0"), tf.placeholder(tf.float32)
                self._assignments[name] = tf.raw_ops.AssignVariableOp(resource=handle, value=value)
        return self._assignments[name]

    def forget(self, variables: Set[str] | None = None) -> None:
        """The session may have changed these variables, or any."""
        with self._lock:
            sources = self._sources
            names = [name for name in self.arrays if variables is None or variables & sources[name].variables]
            self._stale |= set(names) - self._ahead  # Another thread may have trained since they were given back.

    def run(self, call: Call, values: Sequence[ArrayLike]) -> list[np.ndarray] | None:
        """The call's results, unless no program can make it."""
        arrays = list(map(np.asarray, values))
        shapes = tuple([array.shape for array in arrays])
        with self._lock:
            program = self._programs.get(call, {}).get(shapes) or self._add_program(call, shapes)
            piece = self._pieces[call]
            if program is None or piece is None:
                return None
            self._borrow(piece)
            for place, array in zip(program.inputs, arrays, strict=True):
                place[...] = array
            program.run()
            results = map(np.ndarray.astype, program.outputs, call.result_types)
            return [result if result.ndim else result[()] for result in results]

    def _add_program(self, call: Call, shapes: tuple) -> "Program | None":
        programs = self._programs.setdefault(call, {})
        if shapes in programs or len(programs) >= _MOST_SHAPES:
            return None
        programs[shapes] = None
        try:
            if call not in self._pieces:
                self._pieces[call] = None
                self._pieces[call] = self.lift(call.feeds, call.fetches, call.targets)
            if (piece := self._pieces[call]) and sum(map(math.prod, shapes)) <= _MOST_FED_NUMBERS:
                programs[shapes] = self.assemble(piece, shapes)
        except NotPureError:
            pass
        return programs[shapes]


def _derived_tensors(operations: list[Operation], fed: Set[str], variables: dict[str, Variable]) -> dict[str, _Source]:
    """The casts to float32 of what depends only on these variables, which programs cannot hold."""
    derived = {}
    for result in (own for own in operations if own.type == "Cast" and own.outputs[0].dtype == tf.float32):
        if result.inputs[0].dtype == tf.float64 and result.outputs[0].shape.is_fully_defined():
            behind = operations_behind([result])
            read = frozenset(own.name for own in behind if own.name in variables)
            is_pure = all(own.name in read or own.type in {*PURE_OPERATIONS, "ReadVariableOp"} for own in behind)
            if read and is_pure and not fed & {output.name for own in behind for output in own.outputs}:
                derived[result.name] = _Source(result.outputs[0], read)
    return derived
