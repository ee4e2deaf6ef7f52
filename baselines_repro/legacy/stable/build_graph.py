"""DQN's graph as functions, built from a policy class, for users' own versions of DQN."""

from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro.core.algorithms import dqn
from baselines_repro.core.algorithms.dqn.parameter_noise import default_param_noise_filter
from baselines_repro.core.runtime.session import building
from baselines_repro.deepq.act_wrapper import ActWrapper
from baselines_repro.stable_api.deepq.networks import build_actor, summarize

__all__ = ["build_train", "default_param_noise_filter"]


def build_train(
    q_func: Callable[..., Any],
    ob_space: Any,
    ac_space: Any,
    optimizer: Any,
    sess: Any,
    grad_norm_clipping: float | None = None,
    gamma: float = 1.0,
    double_q: bool = True,
    scope: str = "deepq",
    reuse: bool | None = None,
    param_noise: bool = False,
    param_noise_filter_func: Callable[[Any], bool] | None = None,
    full_tensorboard_log: bool = False,
) -> tuple[Any, ...]:
    """`(act, train, update_target, policy)`, where `q_func` is a DQNPolicy's class.

    `train(obs_t, action, reward, obs_tp1, obs_tp1, done, weight)` returns a summary and the errors.
    """
    with building(sess), tf.variable_scope(scope, reuse=reuse):
        actor, policy = build_actor(q_func, ob_space, ac_space, sess, param_noise, param_noise_filter_func)
        learner = dqn.build_learner(actor, optimizer, gamma, double_q, grad_norm_clipping)
        summary = summarize(learner, full_tensorboard_log)

    def train(*batch: Any, sess: Any = sess, **options: Any) -> tuple[bytes, Any]:
        feed = learner.feed(*batch[:4], *batch[5:])
        return sess.run(summary, feed, **options), learner.step.run(sess, feed)[0]

    def update_target(sess: Any = sess) -> None:
        sess.run(learner._update_target)

    return ActWrapper(actor), train, update_target, policy
