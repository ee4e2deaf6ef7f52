"""A learner's minibatch steps under XLA, on flat vectors. The variables are read before an update and written after."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf

from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.runtime.optimizer import Adam, AdamState, clip_by_global_norm, unflat
from baselines_repro.core.runtime.session import Call
from baselines_repro.core.runtime.subgraph import Subgraph

_compile = functools.partial(tf2.function, jit_compile=True, autograph=False)


class CompiledEpochs:
    """`gradient` maps `rows` and `settings` to a flat "gradient" and "stats"."""

    def __init__(
        self,
        session: Any,
        gradient: Subgraph,
        rows: Mapping[str, Tensor],
        settings: Mapping[str, Tensor],
        variables: Mapping[str, Any],
        optimizer: Adam,
    ) -> None:
        self._session, self._gradient_graph, self._optimizer = session, gradient, optimizer
        self._rows, self._settings = rows, list(settings)
        # Variables that the loss reads but does not train.
        self._frozen = {name: tf.identity(variables[name]) for name in gradient.weights.keys() - optimizer.trained}
        self._fused_calls: dict[tuple[int, ...], Call] = {}

    def _gradient(self, weights: Tensor, frozen: dict, minibatch: dict, settings: Tensor) -> tuple[Tensor, Tensor]:
        trained = self._optimizer.trained
        inputs = minibatch | dict(zip(self._settings, tf.unstack(settings), strict=True))
        current = dict(zip(trained, unflat(weights, list(trained.values())), strict=True))
        outputs = self._gradient_graph.build(inputs, frozen | current)
        return tf.ensure_shape(outputs["gradient"], weights.shape), outputs["stats"]

    def _step(self, state: AdamState, gradient: Tensor, settings: Tensor) -> AdamState:
        learning_rate, limit = (settings[self._settings.index(name)] for name in ("lr", "max_grad_norm"))
        return self._optimizer.step(state, clip_by_global_norm([gradient], limit)[0], learning_rate)

    def _as_vector(self, settings: Mapping[str, float]) -> np.ndarray:
        return np.array([settings[name] for name in self._settings], np.float32)

    def fused(
        self, batch: Mapping[str, np.ndarray], units: int, order: np.ndarray, settings: Mapping[str, float]
    ) -> np.ndarray:
        """A whole update in one call."""
        arrays = [batch[name].reshape(units, -1, *batch[name].shape[1:]) for name in self._rows]
        key = (*order.shape, *(size for array in arrays for size in array.shape))
        if key not in self._fused_calls:
            with self._session.graph.as_default():
                self._fused_calls[key] = self._build_fused([array.shape for array in arrays], order.shape)
        return self._fused_calls[key](*arrays, order, self._as_vector(settings))[0]

    def _build_fused(self, shapes: list[tuple[int, ...]], order_shape: tuple[int, ...]) -> Call:
        @_compile
        def update(state: AdamState, frozen: dict, batch: dict, order: Tensor, settings: Tensor) -> Any:
            def train(index: Tensor, state: AdamState, stats: Any) -> tuple:
                minibatch = {
                    name: tf.reshape(tf.gather(by_unit, order[index]), [-1, *by_unit.shape[2:]])
                    for name, by_unit in batch.items()
                }
                gradient, own_stats = self._gradient(state.weights, frozen, minibatch, settings)
                return index + 1, self._step(state, gradient, settings), stats.write(index, own_stats)

            start = (0, state, tf.TensorArray(tf.float32, order_shape[0]))
            _, state, stats = tf.while_loop(lambda index, *_: index < order_shape[0], train, start)
            return state, stats.stack()

        batch = {
            name: tf.placeholder(row.dtype, shape)
            for (name, row), shape in zip(self._rows.items(), shapes, strict=True)
        }
        order, settings = tf.placeholder(tf.int32, order_shape), tf.placeholder(tf.float32, [len(self._settings)])
        state, stats = update(self._optimizer.read(), self._frozen, batch, order, settings)
        return Call(self._session, [*batch.values(), order, settings], [stats], [self._optimizer.write(state)])

    def stepwise(
        self,
        minibatches: Iterable[Mapping[str, np.ndarray]],
        settings: Mapping[str, float],
        average: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """One call a minibatch, which applies the last averaged gradient and computes the next."""
        read, advance, write = self._stepwise_calls
        state, vector, stats = read(), self._as_vector(settings), []
        gradient = np.zeros_like(state[0])
        for minibatch in minibatches:
            rows = (minibatch[name] for name in self._rows)
            *state, gradient, own_stats = advance(*state, gradient, vector, bool(stats), *rows)
            gradient = average(gradient)
            stats.append(own_stats)
        write(*state, gradient, vector)
        return np.array(stats)

    @functools.cached_property
    def _stepwise_calls(self) -> tuple[Call, Call, Call]:
        @_compile
        def advance(
            state: AdamState, gradient: Tensor, settings: Tensor, apply: Tensor, frozen: dict, rows: dict
        ) -> Any:
            stepped = self._step(state, gradient, settings)
            state = AdamState(*(tf2.where(apply, new, old) for new, old in zip(stepped, state, strict=True)))
            return *state, *self._gradient(state.weights, frozen, rows, settings)

        with self._session.graph.as_default():
            current = self._optimizer.read()
            state = AdamState(*(tf.placeholder(tf.float32, part.shape) for part in current))
            gradient = tf.placeholder(tf.float32, current.weights.shape)
            settings, apply = tf.placeholder(tf.float32, [len(self._settings)]), tf.placeholder(tf.bool, [])
            advanced = advance(state, gradient, settings, apply, self._frozen, dict(self._rows))
            last_step = self._optimizer.write(self._step(state, gradient, settings))
        return (
            Call(self._session, [], current),
            Call(self._session, [*state, gradient, settings, apply, *self._rows.values()], advanced),
            Call(self._session, [*state, gradient, settings], [], [last_step]),
        )
