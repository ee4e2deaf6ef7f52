"""Minimising a loss: gradient, average over ranks, clip, Adam. The loss is written once and can be run three ways."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Tensor, Variable

from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.compile_rules import MINIBATCHES, why_not_compile
from baselines_repro.core.runtime.compiled import Batch, CompiledEpochs, Exchange, Settings
from baselines_repro.core.runtime.descent import gradients_of
from baselines_repro.core.runtime.optimizer import Adam, clip_by_global_norm, flat, unflat
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.runtime.subgraph import NotPureError

# (a batch, how many units it has, the units of each minibatch [K, M], settings) -> the statistics of each [K, S]
TrainEpochs = Callable[[Batch, int, np.ndarray, Settings], np.ndarray]

# Fixed costs of a minibatch, as the multiplications that take as long: the loss's small operations, and an Allreduce.
_PRODUCTS_LIKE_SMALL_OPERATIONS, _PRODUCTS_LIKE_AN_EXCHANGE = 1_500_000, 1_000_000
_PRODUCTS_LIKE_TAKING_TURNS = 5_000_000  # An exchange between ranks that share cores


def minibatches(batch: Batch, units: int, order: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
    """A unit is a step, or for a recurrent policy an environment: a run of rows in every array."""
    by_unit = {name: array.reshape(units, -1, *array.shape[1:]) for name, array in batch.items()}
    for chosen in order:
        yield {name: array.take(chosen, axis=0).reshape(-1, *array.shape[2:]) for name, array in by_unit.items()}


def shuffled_epochs(units: int, epochs: int, size: int) -> list[np.ndarray]:
    """Each epoch's minibatches, [K, size], less any remainder. As in the originals, each shuffles the one before."""
    order, shuffled = np.arange(units), []
    for _ in range(epochs):
        np.random.shuffle(order)
        shuffled.append(order[: units - units % size].reshape(-1, size).copy())
    return shuffled


def one_by_one(train_minibatch: Callable[[Batch, Settings], ArrayLike]) -> TrainEpochs:
    def train_epochs(batch: Batch, units: int, order: np.ndarray, settings: Settings) -> np.ndarray:
        return np.array([train_minibatch(minibatch, settings) for minibatch in minibatches(batch, units, order)])

    return train_epochs


class Learner:
    """`rows` are the placeholders of a minibatch, and `settings` those of the loss's scalars.

    Two more settings are the learner's own: "lr" and "max_grad_norm". Build it inside the session's graph.
    """

    def __init__(
        self,
        session: tf.Session,
        variables: Mapping[str, Variable],
        loss: Tensor,
        stats: Sequence[Tensor],
        rows: Mapping[str, Tensor],
        settings: Mapping[str, Tensor],
        optimizer: Adam,
        ranks: Ranks,
        max_grad_norm: float | None,
    ) -> None:
        self._session, self._ranks, self.optimizer = session, ranks, optimizer
        self.rows, self.stats = dict(rows), tf.stack(list(stats))
        limit = tf.placeholder_with_default(float(max_grad_norm or math.inf), [], "max_grad_norm")
        self.settings = {**settings, "lr": optimizer.learning_rate, "max_grad_norm": limit}

        self.gradients = {name: tf.identity(gradient) for name, gradient in gradients_of(loss, variables).items()}
        self.trained = {name: variables[name] for name in self.gradients}
        self._exchange: Exchange | None = None
        self.clipped = clip_by_global_norm(self._averaged(list(self.gradients.values())), limit)
        self.train_op = optimizer.apply(self.clipped, self.trained)
        self._calls = calls_of(session)
        self._compiled: CompiledEpochs | None = None

    def _averaged(self, gradients: list[Tensor]) -> list[Tensor]:
        if self._ranks.size == 1:
            return gradients
        own = flat(gradients)
        self._exchange = Exchange(own, tf.numpy_function(self._ranks.average, [own], tf.float32))
        return unflat(self._exchange.averaged, list(self.trained.values()))

    def train_minibatch(self, minibatch: Batch, settings: Settings) -> np.ndarray:
        """One step. Returns the statistics from before it."""
        return self._calls.run(self.feed(minibatch, settings), [self.stats], [self.train_op])[0]

    def feed(self, minibatch: Batch, settings: Settings) -> dict[Tensor, ArrayLike]:
        rows = {placeholder: minibatch[name] for name, placeholder in self.rows.items()}
        return rows | {self.settings[name]: value for name, value in settings.items()}

    def train_in_parts(
        self, rows: Mapping[Tensor, ArrayLike], scalars: Mapping[Tensor, float], parts: int
    ) -> np.ndarray:
        """One step on the mean gradient of equal parts, for a minibatch too large to go through the network at once."""
        wanted = [self.stats, *self.gradients.values()]
        means: list[Any] = [0.0] * len(wanted)
        for part in zip(*(np.split(np.asarray(array), parts) for array in rows.values()), strict=True):
            results = self._calls.run({**dict(zip(rows, part, strict=True)), **scalars}, wanted)
            means = [mean + result / parts for mean, result in zip(means, results, strict=True)]
        self._calls.run({**dict(zip(wanted[1:], means[1:], strict=True)), **scalars}, [], [self.train_op])
        return means[0]

    def plan(self, minibatch_rows: int, minibatches_in_run: int, wanted: bool | None) -> tuple[TrainEpochs, str]:
        """The fastest way to run updates, and a few words on it. `wanted` overrules whether compiling pays."""
        products = minibatch_rows * sum(variable.shape.num_elements() for variable in self.trained.values())
        everyones = self._ranks.gather((minibatch_rows, minibatches_in_run, wanted))
        repeats = minibatches_in_run * self._ranks.planned_ranks_per_core
        reason = why_not_compile(wanted, MINIBATCHES, repeats, products)
        try:
            compiled = None if reason else self._compile()
        except NotPureError as error:
            compiled, reason = None, f"the network uses {error}, which is not compiled"
        if compiled is None:
            return one_by_one(self.train_minibatch), f"stepwise ({reason})"
        if self._ranks.size == 1:
            way, words = compiled.fused, "fused, one compiled call for each minibatch"
        elif len(set(everyones)) == 1 and self._pooling_pays(products):
            way, words = compiled.pooled, "fused on rank 0, which averages all ranks' gradients at every minibatch"
        else:
            way, words = compiled.stepwise, "stepwise, compiled, with gradients averaged at every minibatch"

        def train_epochs(batch: Batch, units: int, order: np.ndarray, settings: Settings) -> np.ndarray:
            can = compiled.can_train_on(batch, units, order)
            return (way if can else one_by_one(self.train_minibatch))(batch, units, order, settings)

        return train_epochs, words

    def _pooling_pays(self, products: int) -> bool:
        """Whether one rank computes every rank's gradient sooner than all compute their own and exchange them."""
        gradient, sharing = products + _PRODUCTS_LIKE_SMALL_OPERATIONS, self._ranks.planned_ranks_per_core
        exchange = _PRODUCTS_LIKE_AN_EXCHANGE if sharing <= 1 else _PRODUCTS_LIKE_TAKING_TURNS
        return self._ranks.size * gradient <= sharing * (gradient + exchange)

    def _compile(self) -> CompiledEpochs:
        if self._compiled is None:
            step = self.stats, self.train_op, self._exchange
            self._compiled = CompiledEpochs(self._session, self.rows, self.settings, *step, self._ranks)
        return self._compiled
