"""Sessions, and calls into them that cost a third of `Session.run`."""

import atexit
import contextlib
import functools
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import Any, Protocol

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space
from numpy.typing import ArrayLike
from tensorflow import Operation, Tensor
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.framework.ops import has_default_graph

from baselines_repro.core.errors import UsageError
from baselines_repro.core.quiet import hushed
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.subgraph import operations_behind

# Contexts that were entered for good. Left to the garbage collector, they would print tracebacks at exit.
_defaults = contextlib.ExitStack()
_calls: "weakref.WeakSet[Call]" = weakref.WeakSet()
_READS = frozenset({"ReadVariableOp", "ResourceGather", "VariableShape", "VarIsInitializedOp"})


class Mirror(Protocol):
    """Keeps its own copies of a session's variables, and runs calls on those while `depth` is above 0."""

    depth: int

    def run(self, call: "Call", values: Sequence[ArrayLike]) -> list[np.ndarray] | None: ...

    def give_back(self, variables: Set[str] | None = None) -> None: ...

    def forget(self, variables: Set[str] | None = None) -> None: ...


class Session(tf.Session):
    """Counts its runs. Ours go through `Call`, so a change means that the user's code may have set the weights."""

    runs, _any_was_made = 0, False
    baselines_repro_mirror: Mirror | None = None

    def __init__(self, target: str = "", graph: tf.Graph | None = None, config: Any = None) -> None:
        if not Session._any_was_made and os.getenv("TF_CPP_MIN_LOG_LEVEL", "3") == "3" and sys.stderr:
            # TensorFlow 2.20 says that MLIR is off at a process's first run, whatever its log level.
            with hushed(), tf.Graph().as_default(), tf.Session(config=config) as first:
                first.run(tf.no_op())
        Session._any_was_made = True
        super().__init__(target, graph, config)

    def run(self, *args: object, **kwargs: object) -> Any:
        return self._on_own_variables(super().run, *args, **kwargs)

    def make_callable(self, *args: object, **kwargs: object) -> Callable[..., Any]:
        return functools.partial(self._on_own_variables, super().make_callable(*args, **kwargs))

    def _make_callable_from_options(self, options: object) -> Callable[..., Any]:
        """Keras runs its models this way."""
        return functools.partial(self._on_own_variables, super()._make_callable_from_options(options))

    def _on_own_variables(self, run: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
        self.runs += 1
        if (mirror := self.baselines_repro_mirror) is None or self._closed:
            return run(*args, **kwargs)
        mirror.give_back()
        try:
            return run(*args, **kwargs)
        finally:
            mirror.forget()


def make_default(session: tf.Session, with_graph: bool) -> None:
    """Make a session the default from now on. A graph entered for good turns eager mode off, so only on request."""
    if with_graph:
        _defaults.enter_context(session.graph.as_default())
    _defaults.enter_context(session.as_default())


def leave_defaults() -> None:
    """Undo every `make_default`."""
    _defaults.close()


def default_session(config: tf.ConfigProto | None = None, observation_space: Space | None = None) -> tf.Session:
    """The session of the default graph. If it has none, one is made, by `config` or else to suit the observations."""
    graph, current = tf.get_default_graph(), tf.get_default_session()
    no_graph_entered = not has_default_graph()
    # One that we made for the global graph is out of date once the user resets that graph.
    outlived = current is not None and current.graph is not graph and current is _made_for(current.graph)
    usable = current is not None and not current._closed and not outlived
    if usable and (current.graph is graph or no_graph_entered):
        return current
    made = _made_for(graph)
    if made is None or made._closed:
        made = graph.baselines_repro_session = Session(graph=graph, config=config or session_config(observation_space))
    if no_graph_entered:
        make_default(made, with_graph=False)
    return made


def _made_for(graph: tf.Graph) -> tf.Session | None:
    return getattr(graph, "baselines_repro_session", None)


class SessionFinder:
    """Call it for the session of the graph that it was made in, which scripts may make only after building."""

    def __init__(self, pinned: tf.Session | None = None) -> None:
        self.graph = tf.get_default_graph()
        self._pinned, self._latest = pinned, None
        self._look()

    def _look(self) -> None:
        if (current := tf.get_default_session()) is not None and current.graph is self.graph:
            self._latest = current

    def __call__(self) -> tf.Session:
        if self._pinned is not None:
            return self._pinned
        self._look()
        if self._latest is None:
            with self.graph.as_default():
                self._latest = default_session()
        return self._latest


@contextlib.contextmanager
def building(session: tf.Session) -> Iterator[None]:
    """Make a session and its graph the defaults for a while."""
    with session.graph.as_default(), session.as_default():
        yield


def in_graph_mode() -> contextlib.AbstractContextManager:
    """The default graph for a while, even if none has been entered and so TensorFlow is eager."""
    return contextlib.nullcontext() if has_default_graph() else building(default_session())


class Call:
    """`call(*values)` feeds `feeds` and returns `fetches`, on the calling thread. `targets` run but give nothing."""

    def __init__(
        self,
        session: tf.Session,
        feeds: Sequence[Tensor],
        fetches: Sequence[Tensor],
        targets: Sequence[Operation] = (),
    ) -> None:
        self._session, self.feeds, self.fetches, self.targets = session, list(feeds), list(fetches), list(targets)
        self._types, self.result_types = ([each.dtype.as_numpy_dtype for each in own] for own in (feeds, fetches))
        self._callable: Callable[..., list[np.ndarray]] | None = None
        _calls.add(self)

    def __call__(self, *values: ArrayLike) -> list[np.ndarray]:
        mirror: Mirror | None = getattr(self._session, "baselines_repro_mirror", None)
        if mirror is None or self._session._closed:
            return self.in_session(*values)
        if mirror.depth and (results := mirror.run(self, values)) is not None:
            return results
        used, written = self._variables
        mirror.give_back(used)
        try:
            return self.in_session(*values)
        finally:
            if written:
                mirror.forget(written)

    def in_session(self, *values: ArrayLike) -> list[np.ndarray]:
        """On the session's own variables, whatever its mirror holds."""
        if self._session._closed:
            raise UsageError("This model's session has been closed. Use the model inside that session's `with` block.")
        if self._callable is None:
            self._callable = self._prepare()
        return self._callable(*map(np.asarray, values, self._types))

    @functools.cached_property
    def _variables(self) -> tuple[set[str], set[str]]:
        """The names of those that it uses, and of those that it may write."""
        wanted: list[Tensor | Operation] = [*self.fetches, *self.targets]
        fed = {feed.name for feed in self.feeds}
        uses = [
            (tensor.op.name, operation.type)
            for operation in (operations_behind(wanted, fed, follow_control=True) if wanted else ())
            for tensor in operation.inputs
            if tensor.op.type == "VarHandleOp"
        ]
        return {name for name, _ in uses}, {name for name, kind in uses if kind not in _READS}

    def _prepare(self) -> Callable[..., list[np.ndarray]]:
        session, feeds, wanted = self._session, self.feeds, [self.fetches, self.targets]
        prepare = getattr(tf.Session, "_make_callable_from_options", None)  # It is private, so it may go.
        if prepare is None or not hasattr(session, "_make_callable_from_options"):
            return lambda *values: tf.Session.run(session, wanted, dict(zip(feeds, values, strict=True)))[0]
        options = config_pb2.CallableOptions(
            feed=[feed.name for feed in feeds],
            fetch=[fetch.name for fetch in self.fetches],
            target=[target.name for target in self.targets],
        )
        options.run_options.inter_op_thread_pool = -1
        return prepare(session, options)


class Feed(Mapping[Tensor, Any]):
    """A feed that is made at every step. A dictionary would spend ten microseconds on hashing its tensors."""

    def __init__(self, tensors: Sequence[Tensor], values: Sequence[Any]) -> None:
        self._tensors, self._values = tensors, values

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __getitem__(self, tensor: Tensor) -> Any:
        return dict(zip(self._tensors, self._values, strict=True))[tensor]

    def values(self) -> Any:
        return self._values


class Calls:
    """`Session.run` for feeds that recur, each through its own Call."""

    def __init__(self, session: tf.Session) -> None:
        self._session = session
        self._calls: dict[tuple[int, ...], Call] = {}

    def run(
        self,
        feed: Mapping[Tensor, ArrayLike],
        fetches: Sequence[Tensor],
        targets: Sequence[Operation] = (),
    ) -> list[np.ndarray]:
        key = (len(feed), len(fetches), *map(id, (*feed, *fetches, *targets)))
        if key not in self._calls:
            self._calls[key] = Call(self._session, list(feed), fetches, targets)
        return self._calls[key](*feed.values())


def calls_of(session: tf.Session) -> Calls:
    if not hasattr(session, "baselines_repro_calls"):
        session.baselines_repro_calls = Calls(session)
    return session.baselines_repro_calls


@atexit.register
def _release() -> None:
    for call in list(_calls):
        call._callable = None
    leave_defaults()
