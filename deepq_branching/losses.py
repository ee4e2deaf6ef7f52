"""Internal: branching DQN's targets and losses (Tavakoli et al. 2018, eqs. 4 to 8)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.dqn.actor import LiveQActor
from baselines_repro.core.algorithms.dqn.agent import value_of
from baselines_repro.core.algorithms.dqn.learner import QLearner, Transitions, clipped_gradients
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.layers import huber_loss

# How the branches' next values become each one's. [B, N] -> [B, N or 1].
_TARGETS: dict[str, Callable[[Tensor], Tensor]] = {
    "mean": lambda values: tf.reduce_mean(values, axis=1, keepdims=True),
    "max": lambda values: tf.reduce_max(values, axis=1, keepdims=True),
    "indep": lambda values: values,
}
_PENALTIES = {"L2": tf.square, "Huber": huber_loss}
_BRANCHES_APART = (3, 4)


@dataclass(frozen=True, kw_only=True)
class Config:
    gamma: float
    double_q: bool
    target_version: str
    loss_type: str
    # 1: of the mean error. 2: the mean over branches. 3: each branch's apart, through one optimiser. 4: the same,
    # through one each. 5: of the mean absolute error.
    losses_version: int
    grad_norm_clipping: float | None
    independent: bool
    dueling: bool

    def __post_init__(self) -> None:
        for name, choices in (("target_version", _TARGETS), ("loss_type", _PENALTIES), ("losses_version", range(1, 6))):
            object.__setattr__(self, name, check.one_of(name, getattr(self, name), choices))
        for name in ("double_q", "independent", "dueling"):
            check.switch(name, getattr(self, name))
        check.number("gamma", self.gamma, 0, 1)
        check.limit("grad_norm_clipping", self.grad_norm_clipping)
        if self.independent and (self.losses_version, self.target_version) != (4, "indep"):
            raise UsageError("Independent branches learn apart, so they need losses_version=4, target_version='indep'.")


def build_learner(actor: LiveQActor, make_optimizer: Callable[[], Any], config: Config) -> QLearner:
    batch, version = Transitions(actor, config.double_q), config.losses_version
    next_values = value_of(batch.next_values.table, tf.argmax(batch.next_ranking.table, axis=-1))
    future = config.gamma * (1.0 - batch.dones[:, None]) * _TARGETS[config.target_version](next_values)
    targets = tf.stop_gradient(batch.rewards[:, None] + future + tf.zeros_like(next_values))

    def loss_of(errors: Tensor) -> Tensor:
        """[B, any] -> []."""
        return tf.reduce_mean(batch.weights[:, None] * _PENALTIES[config.loss_type](errors))

    if version in _BRANCHES_APART:
        apart = [(value_of(q, batch.taken[:, index]) - targets[:, index])[:, None] for index, q in enumerate(actor.q)]
        errors, losses = tf.reduce_sum(tf.abs(tf.concat(apart, axis=1)), axis=1), list(map(loss_of, apart))
    elif version == 2:
        deltas = value_of(actor.q.table, batch.taken) - targets
        errors, losses = tf.reduce_sum(tf.abs(deltas), axis=1), [loss_of(deltas)]
    else:
        deltas = value_of(actor.q.table, batch.taken) - targets
        errors = tf.reduce_mean(deltas if version == 1 else tf.abs(deltas), axis=1)
        losses = [loss_of(errors[:, None])]

    # Every stream sends the trunk a gradient, so that is divided by their number.
    streams = 1 if config.independent else len(actor.q) + config.dueling
    optimizers = [make_optimizer() for _ in losses] if version == 4 else [make_optimizer()] * len(losses)

    def scale(variable: Any) -> float:
        return 1 / streams if "/common_net/" in variable.name else 1

    steps = [
        (optimizer, clipped_gradients(optimizer, loss, actor.online, config.grad_norm_clipping, scale))
        for optimizer, loss in zip(optimizers, losses, strict=True)
    ]
    return QLearner(actor, batch, errors, tf.add_n(losses) / len(losses), steps)
