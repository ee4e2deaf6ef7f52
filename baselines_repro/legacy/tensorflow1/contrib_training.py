"""tf.contrib's ways from a loss to a training step: layers.optimize_loss and slim.learning.create_train_op."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.errors import UsageError, suggestion

Gradients = Sequence[tuple[Any, Any]]  # Each with its variable.

OPTIMIZER_CLS_NAMES = {
    **{name: getattr(tf.train, f"{name}Optimizer") for name in ("Adagrad", "Adam", "Ftrl", "RMSProp")},
    "Momentum": functools.partial(tf.train.MomentumOptimizer, momentum=0.9),
    "SGD": tf.train.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]
_THE_GLOBAL_STEP = object()


def _each(change: Callable[[Tensor, Any], Tensor], gradients: Gradients) -> Gradients:
    """Changes the values of each gradient that there is. A sparse one stays sparse."""

    def changed(gradient: Any, variable: Any) -> Any:
        if isinstance(gradient, tf.IndexedSlices):
            return tf.IndexedSlices(change(gradient.values, variable), gradient.indices, gradient.dense_shape)
        return None if gradient is None else change(gradient, variable)

    return [(changed(gradient, variable), variable) for gradient, variable in gradients]


def clip_gradient_norms(gradients_to_variables: Gradients, max_norm: float) -> Gradients:
    return _each(lambda values, _: tf.clip_by_norm(values, max_norm), gradients_to_variables)


def multiply_gradients(grads_and_vars: Gradients, gradient_multipliers: Mapping[Any, Any]) -> Gradients:
    """A multiplier is listed under its variable, or under the variable's name."""

    def multiply(values: Tensor, variable: Any) -> Tensor:
        keys = [key for key in (variable, variable.name, variable.op.name) if key in gradient_multipliers]
        return values * tf.cast(gradient_multipliers[keys[0]], values.dtype) if keys else values

    return _each(multiply, grads_and_vars)


def _after(operations: Iterable[Any] | None, loss: Tensor) -> Tensor:
    """None stands for the graph's pending updates, such as those of batch normalisation."""
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS) if operations is None else operations):
        return tf.identity(loss)


def _optimizer(optimizer: Any, learning_rate: Any) -> Any:
    if isinstance(optimizer, tf.train.Optimizer):
        return optimizer
    if not isinstance(optimizer, str | type):
        return optimizer() if learning_rate is None else optimizer(learning_rate)
    if isinstance(optimizer, str) and optimizer not in OPTIMIZER_CLS_NAMES:
        raise UsageError(f"There is no optimiser {optimizer!r}. {suggestion(optimizer, OPTIMIZER_CLS_NAMES)}")
    if learning_rate is None:
        raise UsageError(f"The optimiser {optimizer!r} needs a learning_rate.")
    return (OPTIMIZER_CLS_NAMES[optimizer] if isinstance(optimizer, str) else optimizer)(learning_rate=learning_rate)


def _summarize_each(gradients: Gradients, summaries: Sequence[str]) -> None:
    for gradient, variable in gradients:
        values, name = getattr(gradient, "values", gradient), variable.name.replace(":", "_")
        if values is not None and "gradients" in summaries:
            tf.summary.histogram(f"gradients/{name}", values)
        if values is not None and "gradient_norm" in summaries:
            tf.summary.scalar(f"gradient_norm/{name}", tf.global_norm([values]))


def optimize_loss(
    loss: Tensor,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: float | None = None,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    clip_gradients: float | Callable[[Gradients], Gradients] | None = None,
    learning_rate_decay_fn: Callable[[Any, Any], Tensor] | None = None,
    update_ops: Iterable[Any] | None = None,
    variables: Sequence[Any] | None = None,
    name: str | None = None,
    summaries: Sequence[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Tensor:
    """The loss, which takes a step whenever it is computed. A number in `clip_gradients` bounds their global norm."""
    summaries = ["loss", "learning_rate", "global_gradient_norm"] if summaries is None else summaries
    for unknown in sorted({*summaries} - {*OPTIMIZER_SUMMARIES}):
        raise UsageError(f"There is no summary {unknown!r}. {suggestion(unknown, OPTIMIZER_SUMMARIES)}")
    global_step = tf.train.get_global_step() if global_step is None else global_step

    def summarize_norm(tag: str, gradients: Gradients) -> None:
        if {"gradient_norm", "global_gradient_norm"} & {*summaries}:
            tf.summary.scalar(f"global_norm/{tag}", tf.global_norm([gradient for gradient, _ in gradients]))

    with tf.variable_scope(name, "OptimizeLoss"):
        loss = _after(update_ops, loss)
        if isinstance(learning_rate, float):
            start = tf.constant_initializer(learning_rate)
            learning_rate = tf.get_variable("learning_rate", [], initializer=start, trainable=False)
        if learning_rate is not None and learning_rate_decay_fn:
            learning_rate = learning_rate_decay_fn(learning_rate, global_step)
            if "learning_rate" in summaries:
                tf.summary.scalar("learning_rate", learning_rate)
        optimizer = _optimizer(optimizer, learning_rate)
        pairs = optimizer.compute_gradients(loss, variables, colocate_gradients_with_ops=colocate_gradients_with_ops)
        if gradient_noise_scale is not None:
            pairs = [(None if gradient is None else tf.convert_to_tensor(gradient), of) for gradient, of in pairs]
            pairs = _each(lambda values, of: values + gradient_noise_scale * tf.truncated_normal(of.shape), pairs)
        pairs = multiply_gradients(pairs, gradient_multipliers or {})
        summarize_norm("gradient_norm", pairs)
        if callable(clip_gradients):
            pairs = clip_gradients(pairs)
        elif clip_gradients is not None:
            gradients, variables = zip(*pairs, strict=True)
            pairs = list(zip(tf.clip_by_global_norm(gradients, clip_gradients)[0], variables, strict=True))
        if clip_gradients is not None:
            summarize_norm("clipped_gradient_norm", pairs)
        if "loss" in summaries:
            tf.summary.scalar("loss", loss)
        _summarize_each(pairs, summaries)
        return _after([optimizer.apply_gradients(pairs, global_step if increment_global_step else None, "train")], loss)


def create_train_op(
    total_loss: Tensor,
    optimizer: Any,
    global_step: Any = _THE_GLOBAL_STEP,
    update_ops: Iterable[Any] | None = None,
    variables_to_train: Sequence[Any] | None = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    *,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    check_numerics: bool = True,
    **options: Any,
) -> Tensor:
    """As `optimize_loss`, but it clips each gradient on its own, and makes the global step if there is none."""
    global_step = tf.train.get_or_create_global_step() if global_step is _THE_GLOBAL_STEP else global_step
    loss = _after(update_ops, total_loss)
    pairs = optimizer.compute_gradients(loss, variables_to_train, **options)
    pairs = multiply_gradients(pairs, gradient_multipliers or {})
    if clip_gradient_norm > 0:
        pairs = clip_gradient_norms(pairs, clip_gradient_norm)
    if summarize_gradients:
        with tf.name_scope("summarize_grads"):
            _summarize_each(pairs, OPTIMIZER_SUMMARIES)
    checked = tf.check_numerics(loss, "The loss is not finite.") if check_numerics else loss
    train_op = _after([optimizer.apply_gradients(pairs, global_step)], checked)
    tf.add_to_collection(tf.GraphKeys.TRAIN_OP, train_op)
    return train_op
