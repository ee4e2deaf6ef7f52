"""One training step of an algorithm that takes many small ones: on the session's graph, or as a compiled program."""

import contextlib
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Operation, Tensor

from baselines_repro.core.runtime.compile_rules import TRAINING_STEPS, why_not_compile
from baselines_repro.core.runtime.mirror import Mirror
from baselines_repro.core.runtime.session import Session, calls_of
from baselines_repro.core.runtime.subgraph import NotPureError


class TrainingStep:
    """Returns `fetches` and runs `targets`.

    If it is compiled, so are the calls made inside `with step.compiling:`, which is how an agent acts. A user's own
    `predict` stays on the graph, so that it gives the same bits before saving and after loading.
    """

    def __init__(self, fetches: Sequence[Tensor], targets: Sequence[Operation]) -> None:
        self._fetches, self._targets = fetches, targets
        self.compiling: contextlib.AbstractContextManager = contextlib.nullcontext()

    def plan(self, session: tf.Session, feeds: Collection[Tensor], steps: float, wanted: bool | None) -> str:
        """Choose the faster way for so many steps, and say which. `wanted` overrules whether compiling pays."""
        reason = self._why_not_compile(session, feeds, steps, wanted)
        self.compiling = contextlib.nullcontext() if reason else Mirror.of(session)
        return f"on the plain graph ({reason})" if reason else "compiled, one call each"

    def _why_not_compile(
        self, session: tf.Session, feeds: Collection[Tensor], steps: float, wanted: bool | None
    ) -> str | None:
        if reason := why_not_compile(wanted, TRAINING_STEPS, steps):
            return reason
        if not isinstance(session, Session):
            return "the session is not from tf_util.make_session"
        try:
            piece = Mirror.of(session).lift(feeds, self._fetches, self._targets)
        except NotPureError as error:
            return f"the network uses {error}, which is not compiled"
        return why_not_compile(wanted, TRAINING_STEPS, steps, piece.size)

    def run(self, session: tf.Session, feed: Mapping[Tensor, ArrayLike]) -> list[np.ndarray]:
        with self.compiling:
            return calls_of(session).run(feed, self._fetches, self._targets)
