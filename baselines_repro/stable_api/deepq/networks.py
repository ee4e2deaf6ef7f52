"""Internal: a DQNPolicy as the core takes it, with the original's scopes."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor, Variable

from baselines_repro.common.tf_inputs import PlaceholderTfInput
from baselines_repro.core.acting.choices import EpsilonGreedy
from baselines_repro.core.algorithms.dqn.actor import LiveQActor, Scopes
from baselines_repro.core.algorithms.dqn.learner import QLearner
from baselines_repro.core.algorithms.dqn.parameter_noise import NoisyQActor

_SCOPES = Scopes(online="model", perturbed="perturbed_model", adaptive="adaptive_model")


class _PolicyInput(PlaceholderTfInput):
    """Empty until the first policy that is built on it has made its placeholders."""

    space: Any = None
    placeholder: Any
    processed: Any

    def __init__(self, space: spaces.Space) -> None:
        self.space, self.placeholder, self.processed = space, None, None


def build_actor(
    make_policy: Callable[..., Any],
    ob_space: spaces.Space,
    ac_space: spaces.Discrete,
    session: tf.Session,
    param_noise: bool,
    perturbs: Callable[[Variable], bool] | None = None,
) -> tuple[LiveQActor, Any]:
    """The actor, and the policy that it acts with."""
    made = []

    def q_func(inputs: _PolicyInput, scope: str, reuse: bool) -> Tensor:
        """A policy makes its own placeholders and its own scope, "model"."""
        with contextlib.nullcontext() if scope == _SCOPES.online else tf.variable_scope(scope):
            given = {} if inputs.processed is None else {"obs_phs": (inputs.placeholder, inputs.processed)}
            made.append(policy := make_policy(session, ob_space, ac_space, 1, 1, None, reuse=reuse, **given))
        inputs.placeholder, inputs.processed = policy.obs_ph, policy.processed_obs
        return policy.q_values

    kind = functools.partial(NoisyQActor, perturbs=perturbs) if param_noise else LiveQActor
    return kind(lambda name: _PolicyInput(ob_space), q_func, EpsilonGreedy(ac_space), _SCOPES, session), made[0]


def summarize(learner: QLearner, with_histograms: bool) -> Tensor:
    with tf.name_scope(None):
        tf.summary.scalar("loss/loss", learner.loss)
        tf.summary.scalar("loss/td_error", tf.reduce_mean(learner.errors))
        tf.summary.scalar("input_info/rewards", tf.reduce_mean(learner.batch.rewards))
        tf.summary.scalar("input_info/importance_weights", tf.reduce_mean(learner.batch.weights))
        for variable in learner.actor.online if with_histograms else ():
            tf.summary.histogram(f"histograms/{variable.op.name}", variable)
    return tf.summary.merge_all()
