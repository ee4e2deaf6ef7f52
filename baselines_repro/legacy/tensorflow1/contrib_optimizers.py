"""tf.contrib.opt: decoupled weight decay, Nesterov's Adam, and SciPy's optimisers on a graph."""

import functools
import importlib
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor


class DecoupledWeightDecayExtension(tf.train.Optimizer):
    """Before each step a variable shrinks by the share `weight_decay`, whatever the learning rate."""

    def __init__(self, weight_decay: Any, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._weight_decay = weight_decay
        self._decayed: set[Any] = set()

    def minimize(self, *args: Any, decay_var_list: Iterable[Any] | None = None, **options: Any) -> Any:
        if decay_var_list:
            message = "As in tf.contrib, minimize decays every variable. Give decay_var_list to apply_gradients."
            warnings.warn(message, stacklevel=2)
        return super().minimize(*args, **options)

    def apply_gradients(
        self, grads_and_vars: Any, global_step: Any = None, name: str | None = None, decay_var_list: Any = None
    ) -> Any:
        self._decayed = set(decay_var_list or ())
        return super().apply_gradients(grads_and_vars, global_step, name)

    def _after_decay(self, gradient: Tensor, variable: Any, rows: Tensor | None = None) -> Any:
        """The decay waits for the gradient, which would otherwise be of either the old weights or the new."""
        if self._decayed and variable not in self._decayed:
            return tf.control_dependencies([])
        with tf.control_dependencies([gradient]):
            if rows is None:
                decay = tf.assign_sub(variable, self._weight_decay * variable)
            else:
                decay = tf.scatter_sub(variable, rows, self._weight_decay * tf.gather(variable, rows))
        return tf.control_dependencies([decay])

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        with self._after_decay(grad, var):
            return super()._apply_dense(grad, var)

    def _resource_apply_dense(self, grad: Tensor, var: Any) -> Any:
        with self._after_decay(grad, var):
            return super()._resource_apply_dense(grad, var)

    def _apply_sparse(self, grad: Any, var: Any) -> Any:
        with self._after_decay(grad.values, var, grad.indices):
            return super()._apply_sparse(grad, var)

    def _resource_apply_sparse(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        with self._after_decay(grad, var, indices):
            return super()._resource_apply_sparse(grad, var, indices)


def extend_with_decoupled_weight_decay(base_optimizer: type) -> type:
    return type("OptimizerWithDecoupledWeightDecay", (DecoupledWeightDecayExtension, base_optimizer), {})


class AdamWOptimizer(DecoupledWeightDecayExtension, tf.train.AdamOptimizer):
    def __init__(self, *args: Any, name: str = "AdamW", **options: Any) -> None:
        super().__init__(*args, name=name, **options)


class MomentumWOptimizer(DecoupledWeightDecayExtension, tf.train.MomentumOptimizer):
    def __init__(self, *args: Any, name: str = "MomentumW", **options: Any) -> None:
        super().__init__(*args, name=name, **options)


class NadamOptimizer(tf.train.AdamOptimizer):
    def _numbers(self, variable: Any) -> list[Tensor]:
        numbers = *self._get_beta_accumulators(), self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t
        return [tf.cast(number, variable.dtype.base_dtype) for number in numbers]

    def _step(self, kernel: Callable[..., Any], gradient: Tensor, variable: Any, **state: Any) -> Any:
        names = "beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon"
        numbers = dict(zip(names, self._numbers(variable), strict=True))
        return kernel(**state, **numbers, grad=gradient, use_locking=self._use_locking, use_nesterov=True)

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        m, v = (self.get_slot(var, name) for name in "mv")
        return self._step(tf.raw_ops.ApplyAdam, grad, var, var=var, m=m, v=v).op

    def _resource_apply_dense(self, grad: Tensor, var: Any) -> Any:
        m, v = (self.get_slot(var, name).handle for name in "mv")
        return self._step(tf.raw_ops.ResourceApplyAdam, grad, var, var=var.handle, m=m, v=v)

    def _apply_sparse_shared(self, grad: Tensor, var: Any, indices: Tensor, scatter_add: Callable[..., Any]) -> Any:
        """The moments fade in every row, but only the rows that have a gradient move."""
        beta1_power, beta2_power, rate, beta1, beta2, epsilon = self._numbers(var)

        def moment(name: str, beta: Tensor, sample: Tensor) -> Tensor:
            slot = self.get_slot(var, name)
            with tf.control_dependencies([tf.assign(slot, beta * slot)]):
                return tf.gather(scatter_add(slot, indices, (1 - beta) * sample), indices)

        ahead = beta1 * moment("m", beta1, grad) + (1 - beta1) * grad
        step = ahead / (tf.sqrt(moment("v", beta2, grad**2)) + epsilon)
        return tf.group(scatter_add(var, indices, -rate * tf.sqrt(1 - beta2_power) / (1 - beta1_power) * step))


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return tf.concat([tf.reshape(tf.cast(tensor, tf.float64), [-1]) for tensor in tensors], 0)


def _bounds(variable: Any, given: Mapping[Any, tuple[Any, Any]]) -> np.ndarray:
    """A row for each of the variable's elements."""
    ends = given.get(variable, (-np.inf, np.inf))
    return np.column_stack([np.broadcast_to(end, variable.shape.as_list()).ravel() for end in ends])


class ScipyOptimizerInterface:
    """`equalities` are to be zero and `inequalities` not negative. Other options go to `scipy.optimize.minimize`."""

    def __init__(
        self,
        loss: Tensor,
        var_list: Iterable[Any] | None = None,
        equalities: Sequence[Tensor] | None = None,
        inequalities: Sequence[Tensor] | None = None,
        var_to_bounds: Mapping[Any, tuple[Any, Any]] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        variables = tf.trainable_variables() if var_list is None else list(var_list)

        def with_gradient(value: Tensor) -> tuple[Tensor, Tensor]:
            return value, _flat(tf.gradients(value, variables, unconnected_gradients="zero"))

        self.optimizer_kwargs = optimizer_kwargs
        self._loss, self._current = with_gradient(loss), _flat(variables)
        kinds = ("eq", equalities), ("ineq", inequalities)
        self._constraints = [(kind, *with_gradient(value)) for kind, values in kinds for value in values or ()]
        self._new = tf.placeholder(tf.float64, self._current.shape)
        parts = zip(variables, tf.split(self._new, [each.shape.num_elements() for each in variables]), strict=True)
        self._assign = tf.group([v.assign(tf.reshape(tf.cast(part, v.dtype.base_dtype), v.shape)) for v, part in parts])
        self._bounds = None if var_to_bounds is None else np.vstack([_bounds(v, var_to_bounds) for v in variables])

    def minimize(
        self,
        session: Any = None,
        feed_dict: Mapping[Any, Any] | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Callable[[np.ndarray], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        session = session or tf.get_default_session()

        def evaluate(wanted: Any, point: np.ndarray) -> Any:
            session.run(self._assign, {self._new: point.copy()}, **run_kwargs)
            return session.run(wanted, feed_dict)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            (loss, gradient), fetched = evaluate([self._loss, fetches or []], point)
            if loss_callback:
                loss_callback(*fetched)
            return loss.item(), gradient

        constraints = [
            {"type": kind, "fun": functools.partial(evaluate, value), "jac": functools.partial(evaluate, gradient)}
            for kind, value, gradient in self._constraints
        ]
        result = importlib.import_module("scipy.optimize").minimize(
            objective,
            session.run(self._current),
            jac=True,
            bounds=self._bounds,
            constraints=constraints,
            callback=step_callback,
            **{"method": "L-BFGS-B", **self.optimizer_kwargs},
        )
        evaluate([], result.x)
