"""A running mean and deviation that live in the graph, and are shared by all ranks."""

import functools
from collections.abc import Sequence

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike

from baselines_repro.core.acting.dense import LEAST_VARIANCE
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.session import SessionFinder, calls_of, in_graph_mode


class RunningMeanStd:
    """`mean` and `std` are tensors. It starts as if it had seen `epsilon` samples of mean 0 and variance 1."""

    def __init__(self, epsilon: float = 1e-2, shape: Sequence[int] = ()) -> None:
        self.shape = tuple(shape)
        with in_graph_mode():
            self._find_session = SessionFinder()
            self.variables = [
                tf.get_variable(name, size, tf.float64, tf.constant_initializer(first), trainable=False)
                for name, size, first in (
                    ("runningsum", shape, 0),
                    ("runningsumsq", shape, epsilon),
                    ("count", (), epsilon),
                )
            ]
            total, squares, count = self._sums = [tf.identity(variable) for variable in self.variables]
            self.mean = tf.cast(total / count, tf.float32)
            self.std = tf.sqrt(tf.maximum(tf.cast(squares / count, tf.float32) - tf.square(self.mean), LEAST_VARIANCE))
            self.mean.running_sums = self  # By which a dense network is recognised as having these before it.
            self._more = [tf.placeholder(tf.float64, variable.shape) for variable in self.variables]
            self._add = tf.group(list(map(tf.assign_add, self.variables, self._more)))

    def pin(self, session: tf.Session) -> None:
        """Use this session from now on, whichever is the default."""
        with session.graph.as_default():
            self._find_session = SessionFinder(session)

    @functools.cached_property
    def _ranks(self) -> Ranks:
        return Ranks.join()

    def update(self, x: ArrayLike, ranks: Ranks | None = None) -> None:
        """Count a batch from each of the `ranks`, by default all. Every one of them must call this."""
        self.update_in_turn(np.reshape(x, (1, -1, *self.shape)), ranks)

    def update_in_turn(self, batches: np.ndarray, ranks: Ranks | None = None) -> list[np.ndarray]:
        """`update` for each of [K, B, ...]. Returns the sums, squares and counts as they were after each."""
        rows = np.asarray(batches, float).reshape(*batches.shape[:2], -1)
        own = np.column_stack([rows.sum(axis=1), np.square(rows).sum(axis=1), np.full(len(rows), rows.shape[1])])
        parts = np.split((ranks or self._ranks).total(own).cumsum(axis=0), [rows.shape[2], 2 * rows.shape[2]], axis=1)
        added = [part.reshape(-1, *more.shape) for part, more in zip(parts, self._more, strict=True)]
        calls = calls_of(self._find_session())
        after = [before + more for before, more in zip(calls.run({}, self._sums), added, strict=True)]
        calls.run({placeholder: more[-1] for placeholder, more in zip(self._more, added, strict=True)}, [], [self._add])
        return after
