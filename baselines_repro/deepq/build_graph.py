"""DQN's graph as functions, for users who write their own loop. `run_scripts/examples/custom_dqn_loop.py` is one."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor, Variable

from baselines_repro.common.tf_inputs import ensure_tf_input
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import EpsilonGreedy
from baselines_repro.core.algorithms import dqn
from baselines_repro.core.algorithms.dqn.actor import Input, LiveQActor
from baselines_repro.core.algorithms.dqn.learner import MakeOptimizer, QLearner
from baselines_repro.core.algorithms.dqn.parameter_noise import NoisyQActor, default_param_noise_filter
from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime.session import in_graph_mode
from baselines_repro.deepq.act_wrapper import ActWrapper
from baselines_repro.deepq.models import QFunc

__all__ = ["build_act", "build_act_with_param_noise", "build_train", "default_param_noise_filter"]

MakeInput = Callable[[str], Any]
Filter = Callable[[Variable], bool]

_OPTIMIZERS = {
    "Adam": tf.train.AdamOptimizer,
    "RMSProp": tf.train.RMSPropOptimizer,
    "SGD": tf.train.GradientDescentOptimizer,
}


def build_act(
    make_obs_ph: MakeInput, q_func: QFunc, num_actions: int, scope: str = "deepq", reuse: bool | None = None
) -> ActWrapper:
    """`make_obs_ph(name)` makes an input such as ObservationInput, and `q_func` is as in `deepq.models`."""
    with in_graph_mode(), tf.variable_scope(scope, reuse=reuse):
        return ActWrapper(_build_actor(make_obs_ph, q_func, _discrete(num_actions)))


def build_act_with_param_noise(
    make_obs_ph: MakeInput,
    q_func: QFunc,
    num_actions: int,
    scope: str = "deepq",
    reuse: bool | None = None,
    param_noise_filter_func: Filter | None = None,
) -> ActWrapper:
    """An act function that explores with perturbed weights: those for which the filter is true.

    After the observations it takes `reset` (draw new noise), `update_param_noise_threshold` (the KL divergence to aim
    for), `update_param_noise_scale` (adapt the noise towards that), `stochastic` and `update_eps`.
    """
    with in_graph_mode(), tf.variable_scope(scope, reuse=reuse):
        return ActWrapper(_build_actor(make_obs_ph, q_func, _discrete(num_actions), True, param_noise_filter_func))


def build_train(
    make_obs_ph: MakeInput,
    q_func: QFunc,
    num_actions: int,
    optimizer: tf.train.Optimizer | None = None,
    grad_norm_clipping: float | None = None,
    gamma: float = 1.0,
    double_q: bool = True,
    scope: str = "deepq",
    reuse: bool | None = None,
    param_noise: bool = False,
    param_noise_filter_func: Filter | None = None,
    *,
    optimizer_name: str | None = None,
    learning_rate: float | None = None,
    return_q_values: bool = False,
) -> tuple[Any, ...]:
    """Returns `(act, train, update_target, debug)`, and with `return_q_values` a function for those after `act`.

    `train(obs_t, action, reward, obs_tp1, done, weight)` takes a step and returns the temporal-difference errors.
    `update_target()` copies the network to its target, and `debug["q_values"](observations)` gives the Q-values.

    optimizer: one from `tf.train`. Or give `optimizer_name` (Adam, RMSProp or SGD) and `learning_rate`.
    grad_norm_clipping: the longest that each variable's gradient may be.
    """
    if not check.switch("param_noise", param_noise) and param_noise_filter_func is not None:
        raise UsageError("param_noise_filter_func chooses what parameter noise perturbs, so it needs param_noise=True.")
    make_optimizer = _optimizer_maker(optimizer, optimizer_name, learning_rate)
    with in_graph_mode():
        with tf.variable_scope(scope, reuse=reuse):
            actor = _build_actor(make_obs_ph, q_func, _discrete(num_actions), param_noise, param_noise_filter_func)
        with tf.variable_scope(scope, reuse=reuse):
            learner = dqn.build_learner(actor, make_optimizer(), gamma, double_q, grad_norm_clipping)
    return _as_functions(ActWrapper(actor), learner, actor.q_values, return_q_values)


def _discrete(num_actions: int) -> spaces.Discrete:
    return spaces.Discrete(check.count("num_actions", num_actions))


def _build_actor(
    make_obs_ph: MakeInput,
    q_func: QFunc,
    space: spaces.Discrete,
    param_noise: bool = False,
    perturbs: Filter | None = None,
    session: tf.Session | None = None,
) -> LiveQActor:
    def network(inputs: Input, scope: str, reuse: bool) -> Tensor:
        q = q_func(inputs.get(), int(space.n), scope=scope, reuse=reuse)
        if not (tf.is_tensor(q) and q.shape.rank == 2 and q.shape[1] == space.n):
            raise UsageError(f"q_func must return a tensor of shape (batch, {space.n}), one value an action, not {q}.")
        return q

    build = functools.partial(NoisyQActor, perturbs=perturbs) if param_noise else LiveQActor
    return build(lambda name: ensure_tf_input(make_obs_ph(name)), network, EpsilonGreedy(space), session=session)


def _optimizer_maker(optimizer: object, name: str | None, learning_rate: float | Tensor | None) -> MakeOptimizer:
    if optimizer is None and learning_rate is not None:
        kind = _OPTIMIZERS[check.one_of("optimizer_name", name or "Adam", _OPTIMIZERS)]
        return lambda: kind(learning_rate)
    if not hasattr(optimizer, "compute_gradients") or name is not None or learning_rate is not None:
        raise UsageError("Give either an optimizer from tf.compat.v1.train, or optimizer_name and learning_rate.")
    return lambda: optimizer


def _as_functions(act: ActWrapper, learner: QLearner, q_values: Callable[..., Any], with_q_values: bool) -> tuple:
    return act, *([q_values] if with_q_values else []), learner.train, learner.update_target, {"q_values": q_values}
