"""Branching DQN's graph as functions, for users who write their own loop."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro.common.tf_inputs import ensure_tf_input
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Bins, EpsilonGreedy
from baselines_repro.core.algorithms.dqn.actor import Input, LiveQActor
from baselines_repro.core.algorithms.dqn.branching import Branches, LossConfig, build_learner
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.runtime.session import in_graph_mode
from baselines_repro.core.settings import described_by
from baselines_repro.deepq.act_wrapper import ActWrapper
from baselines_repro.deepq.build_graph import MakeInput, _as_functions, _optimizer_maker
from baselines_repro.deepq.models import QFunc

__all__ = ["build_act", "build_train"]


def build_act(
    make_obs_ph: MakeInput,
    q_func: QFunc,
    num_actions: int,
    num_action_streams: int,
    scope: str = "deepq",
    reuse: bool | None = None,
) -> ActWrapper:
    """`num_actions` counts the bins of all branches together. `q_func` returns a list of each branch's Q-values."""
    with in_graph_mode(), tf.variable_scope(scope, reuse=reuse):
        return ActWrapper(_build_actor(make_obs_ph, q_func, _equal_branches(num_actions, num_action_streams)))


@described_by(LossConfig)
def build_train(
    make_obs_ph: MakeInput,
    q_func: QFunc,
    num_actions: int,
    num_action_streams: int,
    batch_size: int | None = None,
    optimizer_name: str | None = None,
    learning_rate: float | None = None,
    grad_norm_clipping: float | None = None,
    gamma: float = 0.99,
    double_q: bool = True,
    scope: str = "deepq",
    reuse: bool | None = None,
    losses_version: int = 2,
    independent: bool = False,
    dueling: bool = True,
    target_version: str = "mean",
    loss_type: str = "L2",
    *,
    optimizer: tf.train.Optimizer | None = None,
    return_q_values: bool = False,
) -> tuple[Any, ...]:
    """As `baselines_repro.deepq.build_train`, with actions as [B, N] indices, and Q-values as [N, B, bins].

    batch_size: the original's graph took only that many rows. This one takes any number.
    """
    config = LossConfig(
        gamma=gamma,
        double_q=double_q,
        target_version=target_version,
        loss_type=loss_type,
        losses_version=losses_version,
        grad_norm_clipping=grad_norm_clipping,
        independent=independent,
        dueling=dueling,
    )
    check.period("batch_size", batch_size)
    make_optimizer = _optimizer_maker(optimizer, optimizer_name, learning_rate)
    if optimizer is not None and config.losses_version == 4:
        raise UsageError("losses_version=4 has an optimiser for each branch. Give optimizer_name and learning_rate.")
    with in_graph_mode():
        with tf.variable_scope(scope, reuse=reuse):
            actor = _build_actor(make_obs_ph, q_func, _equal_branches(num_actions, num_action_streams))
        with tf.variable_scope(scope, reuse=reuse):
            learner = build_learner(actor, make_optimizer, config)

    def q_values(observations: Nest) -> np.ndarray:
        return np.stack(np.split(actor.q_values(observations), num_action_streams, axis=1))

    return _as_functions(ActWrapper(actor), learner, q_values, return_q_values)


def _equal_branches(num_actions: int, count: int) -> EpsilonGreedy:
    bins, rest = divmod(check.count("num_actions", num_actions), check.count("num_action_streams", count))
    if rest or not bins:
        raise UsageError(
            f"num_actions counts the bins of all {count} branches together, so it cannot be {num_actions}."
        )
    return EpsilonGreedy(spaces.MultiDiscrete([bins] * count))


def _build_actor(
    make_obs_ph: MakeInput, q_func: QFunc, chooser: EpsilonGreedy | Bins, session: tf.Session | None = None
) -> LiveQActor:
    sizes = (chooser.indices if isinstance(chooser, Bins) else chooser).sizes.ravel().tolist()

    def network(inputs: Input, scope: str, reuse: bool) -> Branches:
        q = q_func(inputs.get(), sum(sizes) if len(set(sizes)) == 1 else sizes, scope=scope, reuse=reuse)
        if tf.is_tensor(q):
            q = tf.unstack(q) if q.shape.rank == 3 else [q]
        if (found := [branch.shape[-1] for branch in q]) != sizes:
            raise UsageError(
                f"The actions need branches of {sizes} bins, but q_func gives {found}. For mlp_branching, "
                f"pass num_action_branches={len(sizes)}."
            )
        return q if isinstance(q, Branches) else Branches(q)

    return LiveQActor(lambda name: ensure_tf_input(make_obs_ph(name)), network, chooser, session=session)
