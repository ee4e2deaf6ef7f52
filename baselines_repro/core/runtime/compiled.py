"""A learner's minibatch steps as compiled programs."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor

from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.mirror import Mirror
from baselines_repro.core.runtime.subgraph import NotPureError

if TYPE_CHECKING:
    from baselines_repro.core.runtime.program.program import Program

Batch = Mapping[str, np.ndarray]
Settings = Mapping[str, float]


class Exchange(NamedTuple):
    """Where a step goes between the ranks. Both are flat gradients."""

    own: Tensor
    averaged: Tensor


class CompiledEpochs:
    """Its methods are three ways of training on a batch. Each takes and returns what a `TrainEpochs` does.

    On one rank, one program takes a whole step. On several, one computes the gradient, and another applies the average.
    """

    def __init__(
        self,
        session: tf.Session,
        rows: Mapping[str, Tensor],
        settings: Mapping[str, Tensor],
        stats: Tensor,
        train_op: Operation,
        exchange: Exchange | None,
        ranks: Ranks,
    ) -> None:
        self._mirror = mirror = Mirror.of(session)
        self._rows, self._settings, self._ranks = list(rows), list(settings), ranks
        feeds = [*rows.values(), *settings.values()]
        if exchange is None:
            self._pieces = [mirror.lift(feeds, [stats], [train_op])]
        else:
            apply = mirror.lift([exchange.averaged, *settings.values()], [], [train_op])
            self._pieces = [mirror.lift(feeds, [stats, exchange.own]), apply]
        self._programs: dict[tuple, list[Program]] = {}

    def can_train_on(self, batch: Batch, units: int, order: np.ndarray) -> bool:
        """Some operations are found to be beyond a program only once the shapes are known."""
        return bool(self._assembled(batch, units, order))

    def _assembled(self, batch: Batch, units: int, order: np.ndarray) -> list["Program"]:
        shapes = tuple((len(batch[name]) // units * order.shape[1], *batch[name].shape[1:]) for name in self._rows)
        if shapes not in self._programs:
            scalars: list[tuple[int, ...]] = [()] * len(self._settings)
            self._programs[shapes], pieces = [], self._pieces
            with contextlib.suppress(NotPureError):
                first = self._mirror.assemble(pieces[0], [*shapes, *scalars])
                more = [self._mirror.assemble(piece, [first.outputs[1].shape, *scalars]) for piece in pieces[1:]]
                self._programs[shapes] = [first, *more]
        return self._programs[shapes]

    def fused(self, batch: Batch, units: int, order: np.ndarray, settings: Settings) -> np.ndarray:
        """On one rank."""
        (step,) = self._assembled(batch, units, order)
        with self._mirror.borrowing(self._pieces):
            return np.array([step.outputs[0].copy() for _ in self._run_on_each(step, batch, units, order, settings)])

    def stepwise(self, batch: Batch, units: int, order: np.ndarray, settings: Settings) -> np.ndarray:
        """Each rank computes its own gradients."""
        gradient, apply = self._assembled(batch, units, order)
        (own_stats, own), stats, share = gradient.outputs, [], self._ranks.shares[self._ranks.rank]
        self._set(apply, settings)
        with self._mirror.borrowing(self._pieces):
            for _ in self._run_on_each(gradient, batch, units, order, settings):
                stats.append(own_stats.copy())
                self._ranks.total(np.multiply(own, share, out=own), out=apply.inputs[0])
                apply.run()
        return np.array(stats)

    def pooled(self, batch: Batch, units: int, order: np.ndarray, settings: Settings) -> np.ndarray:
        """Rank 0 computes every rank's gradients, from their batches, and sends back the result."""
        gradient, apply = self._assembled(batch, units, order)
        everyones = self._ranks.collect(({name: batch[name] for name in self._rows}, units, order, dict(settings)))
        with self._mirror.borrowing(self._pieces):
            state = [self._mirror.arrays[name] for name in sorted(self._pieces[1].written)]
            stats, new_state = self._ranks.broadcast(
                everyones and (self._train_for_all(gradient, apply, everyones), state)
            )
            for array, new in zip(state, new_state, strict=True):
                array[...] = new
        return stats[:, self._ranks.rank]

    def _train_for_all(self, gradient: "Program", apply: "Program", everyones: Sequence[tuple]) -> np.ndarray:
        (own_stats, own), total, stats = gradient.outputs, apply.inputs[0], []
        turns = [self._run_on_each(gradient, *arguments) for arguments in everyones]
        _, _, order, settings = everyones[0]
        self._set(apply, settings)
        for _ in order:
            total[:] = 0
            for turn, share in zip(turns, self._ranks.shares, strict=True):
                next(turn)
                stats.append(own_stats.copy())
                total += np.multiply(own, share, out=own)
            apply.run()
        return np.reshape(stats, (len(order), len(turns), -1))

    def _set(self, program: "Program", settings: Settings) -> None:
        for place, name in zip(program.inputs[-len(self._settings) :], self._settings, strict=True):
            place[...] = settings[name]

    def _run_on_each(
        self, program: "Program", batch: Batch, units: int, order: np.ndarray, settings: Settings
    ) -> Iterator[None]:
        """Yields after each minibatch."""
        pairs = [
            (np.ascontiguousarray(batch[name], np.float32).reshape(units, -1), place.reshape(order.shape[1], -1))
            for name, place in zip(self._rows, program.inputs, strict=False)
        ]
        for chosen in order:
            self._set(program, settings)
            for table, place in pairs:
                table.take(chosen, 0, place, "clip")  # In another mode, NumPy would fill a buffer first.
            program.run()
            yield
