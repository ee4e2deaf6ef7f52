"""Behaviour cloning: supervised learning of a demonstrator's actions."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.networks.distributions import make_pdtype
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.networks.layers import flatten
from baselines_repro.core.runtime.learner import Learner, one_by_one
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.runtime.session import building, calls_of
from baselines_repro.core.settings import BaseConfig, setting

BATCHES_A_CALL = 100


@dataclass(frozen=True, kw_only=True)
class Config(BaseConfig):
    steps: float = setting(lambda _, steps: check.count("The steps of cloning", steps, least=0), "Steps of cloning.")
    optim_batch_size: int = setting(check.count, "Demonstrated steps in a minibatch.", 128)
    optim_stepsize: float = setting(check.nonnegative, "Adam's learning rate.", 3e-4)
    adam_epsilon: float = setting(check.nonnegative, "What Adam adds to its denominator.", 1e-5)


class Cloning:
    """`predicted` is the policy's action for a Box, which gets the squared error, and else its logits.

    With a `std`, the error is that of a drawn action, as in Baselines, so that the spread shrinks too.
    """

    def __init__(
        self,
        session: tf.Session,
        variables: Mapping[str, tf.Variable],
        observations: Tensor,
        predicted: Tensor,
        action_space: spaces.Space,
        ranks: Ranks,
        adam_epsilon: float,
        std: Tensor | None = None,
    ) -> None:
        self._session, self.steps = session, 0
        with building(session):
            actions, taken = action_placeholder(action_space)
            self._rows = {"observations": observations, "actions": actions}
            if std is not None:
                self._rows["noise"] = tf.placeholder(tf.float32, [None, taken.shape[1]])
                predicted = predicted + std * self._rows["noise"]
            if isinstance(action_space, spaces.Box):
                self._loss = tf.reduce_mean(tf.square(taken - flatten(predicted)))
            else:
                self._loss = tf.reduce_mean(make_pdtype(action_space).pdfromflat(predicted).neglogp(taken))
            adam = Adam(check.number("adam_epsilon", adam_epsilon, 0))
            self._learner = Learner(session, variables, self._loss, [self._loss], self._rows, {}, adam, ranks, None)
        session.run([variable.initializer for variable in adam.variables.values()])
        self._train_epochs = one_by_one(self._learner.train_minibatch)

    def plan(self, rows: int, steps: int) -> None:
        self._train_epochs, _ = self._learner.plan(rows, steps, None)

    def _as_batch(self, observations: np.ndarray, actions: np.ndarray) -> dict[str, np.ndarray]:
        given = {"observations": observations, "actions": actions}
        batch = {name: np.reshape(given[name], (len(actions), *self._rows[name].shape[1:])) for name in given}
        if "noise" in self._rows:
            batch["noise"] = np.random.standard_normal((len(actions), np.size(actions[0])))
        return batch

    def train(self, minibatches: Iterable[tuple[np.ndarray, np.ndarray]], learning_rate: float) -> float:
        """A step on each pair of observations and actions. Returns their mean loss."""
        settings = {"lr": check.number("The learning rate", learning_rate, 0), "max_grad_norm": np.inf}
        losses: list[float] = []
        for size, alike in itertools.groupby(minibatches, lambda pair: len(pair[1])):
            while chunk := list(itertools.islice(alike, BATCHES_A_CALL)):
                batch = self._as_batch(*map(np.concatenate, zip(*chunk, strict=True)))
                order = np.arange(size * len(chunk)).reshape(-1, size)
                losses.extend(self._train_epochs(batch, order.size, order, settings)[:, 0])
        if not np.isfinite(losses).all():
            raise UsageError("Cloning's loss is not finite. Look for huge numbers in the demonstrations.")
        self.steps += len(losses)
        return float(np.mean(losses))

    def loss(self, observations: np.ndarray, actions: np.ndarray) -> float:
        if not len(actions):
            return float("nan")
        feed = {self._rows[name]: values for name, values in self._as_batch(observations, actions).items()}
        return float(calls_of(self._session).run(feed, [self._loss])[0])
