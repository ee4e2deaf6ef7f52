"""A learner's minibatch steps under XLA, on flat vectors. The variables are read before an update and written after."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from tensorflow import Tensor, Variable

from baselines_repro.core.mpi import Ranks
from baselines_repro.core.networks.layers import known_shape
from baselines_repro.core.runtime.optimizer import Adam, AdamState, clip_by_global_norm, flat, unflat
from baselines_repro.core.runtime.session import Call
from baselines_repro.core.runtime.subgraph import Subgraph

T = TypeVar("T")

_compile = functools.partial(tf2.function, jit_compile=True, autograph=False)


class CompiledEpochs:
    """`gradient` maps `rows` and `settings` to a flat "gradient" and "stats".

    Every array that goes in or out of a call costs about as much as a small layer, so a batch travels as one table of
    floats with a line for each unit, and the settings as one vector.
    """

    def __init__(
        self,
        session: tf.Session,
        gradient: Subgraph,
        rows: Mapping[str, Tensor],
        settings: Mapping[str, Tensor],
        stat_count: int,
        variables: Mapping[str, Variable],
        optimizer: Adam,
        ranks: Ranks,
    ) -> None:
        self._ranks = ranks
        self._session, self._gradient_graph, self._optimizer = session, gradient, optimizer
        self._rows, self._settings, self._stat_count = rows, list(settings), stat_count
        # Variables that the loss reads but does not train.
        self._frozen = {
            name: tf.identity(variables[name]) for name in sorted(gradient.weights.keys() - optimizer.trained)
        }
        self._calls: dict[tuple, Any] = {}

    def fused(
        self, batch: Mapping[str, np.ndarray], units: int, order: np.ndarray, settings: Mapping[str, float]
    ) -> np.ndarray:
        """A whole update in one call. Rank 0 makes it for all ranks, from their batches, and sends back the result."""
        table, widths = self._as_table(batch, units)
        everyones = self._ranks.collect((table, order, [settings[name] for name in self._settings]))
        result: list[np.ndarray] = []
        if everyones is not None:
            result = self._built(self._build_fused, widths, units, order.shape)(*zip(*everyones, strict=True))
        stats, *state = self._ranks.broadcast(result)
        if everyones is None:
            self._built(self._build_write)(*state)
        return stats[self._ranks.rank]

    def stepwise(
        self,
        batch: Mapping[str, np.ndarray],
        units: int,
        order: np.ndarray,
        settings: Mapping[str, float],
    ) -> np.ndarray:
        """One call a minibatch, which applies the last averaged gradient and computes the next."""
        table, widths = self._as_table(batch, units)
        read, advance, write, size = self._built(self._build_stepwise, widths, order.shape[1])
        (carried,), stats = read([settings[name] for name in self._settings]), []
        for chosen in order:
            (carried,) = advance(carried, table[chosen])
            carried[:size] = self._ranks.average(carried[:size])
            stats.append(carried[-self._stat_count :].copy())
        write(carried)
        return np.array(stats)

    def _as_table(self, batch: Mapping[str, np.ndarray], units: int) -> tuple[np.ndarray, tuple[int, ...]]:
        columns = [batch[name].reshape(units, -1) for name in self._rows]
        return np.concatenate(columns, axis=1, dtype=np.float32), tuple(column.shape[1] for column in columns)

    def _built(self, build: Callable[..., T], *sizes: int | tuple[int, ...]) -> T:
        if (build, sizes) not in self._calls:
            with self._session.graph.as_default():
                self._calls[build, sizes] = build(*sizes)
        return self._calls[build, sizes]

    def _gradient(
        self, weights: Tensor, frozen: dict, table: Tensor, widths: tuple[int, ...], settings: Tensor
    ) -> tuple[Tensor, Tensor]:
        inputs = dict(zip(self._settings, tf.unstack(settings), strict=True))
        for (name, like), columns in zip(self._rows.items(), tf.split(table, widths, axis=1), strict=True):
            inputs[name] = tf.cast(tf.reshape(columns, [-1, *like.shape[1:]]), like.dtype)
        trained = self._optimizer.trained
        current = dict(zip(trained, unflat(weights, list(trained.values())), strict=True))
        outputs = self._gradient_graph.build(inputs, frozen | current)
        return tf.ensure_shape(outputs["gradient"], weights.shape), outputs["stats"]

    def _step(self, state: AdamState, gradient: Tensor, settings: Tensor) -> AdamState:
        learning_rate, limit = (settings[self._settings.index(name)] for name in ("lr", "max_grad_norm"))
        return self._optimizer.step(state, clip_by_global_norm([gradient], limit)[0], learning_rate)

    def _build_fused(self, widths: tuple[int, ...], units: int, order_shape: tuple[int, int]) -> Call:
        ranks, count = self._ranks.size, order_shape[0]

        @_compile
        def update(
            state: AdamState, frozen: dict, tables: Tensor, orders: Tensor, settings: Tensor
        ) -> tuple[Tensor, AdamState]:
            lines = tf.reshape(tables, [ranks * units, -1])

            def train(index: Tensor, carried: tuple[AdamState, tf.TensorArray]) -> tuple[AdamState, tf.TensorArray]:
                state, stats = carried

                def add_rank(rank: Tensor, sums: tuple[Tensor, tf.TensorArray]) -> tuple[Tensor, tf.TensorArray]:
                    minibatch = tf.gather(lines, rank * units + orders[rank, index])
                    gradient, own = self._gradient(state.weights, frozen, minibatch, widths, settings[rank])
                    share = tf.gather(self._ranks.shares, rank)
                    return sums[0] + share * gradient, sums[1].write(rank * count + index, own)

                gradient, stats = _fold(add_rank, ranks, (tf.zeros_like(state.weights), stats))
                return self._step(state, gradient, settings[0]), stats

            stats = tf.TensorArray(tf.float32, ranks * count, element_shape=[self._stat_count])
            state, stats = _fold(train, count, (state, stats))
            return tf.reshape(stats.stack(), [ranks, count, -1]), state

        tables = tf.placeholder(tf.float32, [ranks, units, sum(widths)])
        orders = tf.placeholder(tf.int32, [ranks, *order_shape])
        settings = tf.placeholder(tf.float32, [ranks, len(self._settings)])
        stats, state = update(self._optimizer.read(), self._frozen, tables, orders, settings)
        return Call(self._session, [tables, orders, settings], [stats, *state], [self._optimizer.write(state)])

    def _build_write(self) -> Call:
        state = AdamState(*(tf.placeholder(tf.float32, part.shape) for part in self._optimizer.read()))
        return Call(self._session, state, [], [self._optimizer.write(state)])

    def _build_stepwise(self, widths: tuple[int, ...], units: int) -> tuple[Call, Call, Call, int]:
        """What is carried from call to call is [gradient, *AdamState, settings, whether to apply, statistics]."""
        settings, state = tf.placeholder(tf.float32, [len(self._settings)]), self._optimizer.read()
        first = [tf.zeros_like(state.weights), *state, settings, tf.zeros([]), tf.zeros([self._stat_count])]

        def applied(carried: Tensor) -> tuple[AdamState, Tensor]:
            gradient, *state, settings, pending, _ = unflat(carried, first)
            stepped = self._step(AdamState(*state), gradient, settings)
            return AdamState(*(tf2.where(pending > 0, *pair) for pair in zip(stepped, state, strict=True))), settings

        @_compile
        def advance(carried: Tensor, frozen: dict, table: Tensor) -> Tensor:
            state, settings = applied(carried)
            gradient, stats = self._gradient(state.weights, frozen, table, widths, settings)
            return flat([gradient, *state, settings, tf.ones([]), stats])

        carried, table = tf.placeholder(tf.float32, flat(first).shape), tf.placeholder(tf.float32, [units, sum(widths)])
        return (
            Call(self._session, [settings], [flat(first)]),
            Call(self._session, [carried, table], [advance(carried, self._frozen, table)]),
            Call(self._session, [carried], [], [self._optimizer.write(applied(carried)[0])]),
            known_shape(state.weights)[0],
        )


def _fold(function: Callable[[Any, T], T], count: int, start: T) -> T:
    """`for index in range(count): value = function(index, value)`, as a loop in the graph."""
    if count == 1:
        return function(0, start)
    return tf.while_loop(
        lambda index, _: index < count, lambda index, value: (index + 1, function(index, value)), (0, start)
    )[1]
