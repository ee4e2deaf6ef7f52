"""Earlier policy classes, ours or a user's, as the last interface takes them."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.common.policies import _WholePolicy
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.distributions import CategoricalPd
from baselines_repro.core.runtime.weights import variables_under


def is_policy_class(candidate: Any) -> bool:
    """Whether it takes `(sess, ob_space, ac_space, nbatch, nsteps, reuse)`, as no network or `policy_fn` does."""
    return callable(candidate) and len(inspect.signature(candidate).parameters.keys() & {"reuse", "ac_space"}) == 2


def stacks_frames(policy: Callable[..., Any]) -> bool:
    """ACER's classes, and A2C's of 2017, took the number of environments and `nstack` in place of `nbatch`."""
    return "nstack" in inspect.signature(policy).parameters


class FromClass(_WholePolicy):
    """The variables have no scope around them, as they had none, unless the graph has such a policy already."""

    def __init__(self, policy: Callable[..., Any], ob_space: Any, ac_space: Any, nstack: int = 1) -> None:
        self._policy, self._spaces, self._nstack = policy, (ob_space, ac_space), nstack
        self._outer_scope = None if variables_under("model") else tf.get_variable_scope()
        self._is_built = False

    def __call__(self, nbatch: Any = None, nsteps: Any = None, sess: Any = None) -> Any:
        sizes = (nbatch // nsteps, nsteps, self._nstack) if stacks_frames(self._policy) else (nbatch, nsteps)
        current = tf.get_variable_scope()
        with tf.variable_scope(self._outer_scope or current, custom_getter=current.custom_getter):
            built = self._policy(sess, *self._spaces, *sizes, reuse=self._is_built)
        self._is_built = True
        return built if hasattr(built, "_policy") else UsersPolicy(built)


class UsersPolicy:
    """Acts through the policy's own `step` and `value`, whichever year's conventions those follow."""

    def __init__(self, own: Any) -> None:
        if missing := [name for name in ("X", "pd" if hasattr(own, "pd") else "pi", "step") if not hasattr(own, name)]:
            raise UsageError(f"{type(own).__name__} has no {missing[0]}. It needs X, pd, vf, step and value.")
        self._own, self._is_acers = own, not hasattr(own, "vf")
        self.initial_state = _state_or_none(getattr(own, "initial_state", None))
        self.vf = own.q if self._is_acers else tf.reshape(own.vf, [-1])
        if not hasattr(own, "pd"):
            self.pd = CategoricalPd(own.pi.op.inputs[0] if own.pi.op.type == "Softmax" else own.pi)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_own"), name)

    def step(self, ob: Any, S: Any = None, M: Any = None) -> tuple[Any, Any, Any, Any]:
        """ACER's gave probabilities in place of values, and neither it nor A2C's of 2017 gave `neglogp`."""
        actions, values, state, *neglogp = self._own.step(ob, S, M)
        if self._is_acers:
            return actions, values, _state_or_none(state), -np.log(values[np.arange(len(actions)), actions])
        return actions, np.ravel(values), _state_or_none(state), np.ravel(neglogp or np.zeros(len(actions)))

    def value(self, ob: Any, S: Any = None, M: Any = None) -> np.ndarray:
        return np.ravel(self._own.value(ob, S, M))


def _state_or_none(state: Any) -> Any:
    return None if isinstance(state, list) and not state else state


class FromPolicyFn(_WholePolicy):
    """The earlier TRPO's `policy_fn(name, ob_space, ac_space)`, which enters the scope of that name itself."""

    def __init__(self, policy_fn: Callable[..., Any], env: Any) -> None:
        self._policy_fn, self._env, self._outer_scope = policy_fn, env, tf.get_variable_scope()

    def __call__(self, nbatch: Any = None, nsteps: Any = None, sess: Any = None) -> Any:
        name = tf.get_variable_scope().name.rpartition("/")[2]
        with tf.variable_scope(self._outer_scope):
            return self._policy_fn(name, self._env.observation_space, self._env.action_space)
