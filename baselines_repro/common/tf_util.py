"""Sessions and variables, as Baselines' scripts handle them."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.common.tf_inputs import BatchInput, Uint8Input, adjust_shape, ensure_tf_input
from baselines_repro.core.checkpoints.archive import Location, write_archive
from baselines_repro.core.checkpoints.variables import read_checkpoint
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.layers import huber_loss
from baselines_repro.core.runtime import session as sessions
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.optimizer import flat, unflat
from baselines_repro.core.runtime.weights import Weights

__all__ = [
    "BatchInput",
    "GetFlat",
    "SetFromFlat",
    "Uint8Input",
    "adjust_shape",
    "ensure_tf_input",
    "flatgrad",
    "function",
    "get_placeholder",
    "get_placeholder_cached",
    "get_session",
    "huber_loss",
    "in_session",
    "initialize",
    "intprod",
    "load_state",
    "load_variables",
    "make_session",
    "normc_initializer",
    "numel",
    "save_state",
    "save_variables",
    "single_threaded_session",
    "switch",
    "var_shape",
]


def get_session(config: Any = None) -> Any:
    """The default session, which is made with `config` if there is none."""
    return sessions.default_session(config)


def make_session(
    config: Any = None, num_cpu: int | None = None, make_default: bool = False, graph: tf.Graph | None = None
) -> Any:
    """A new session. `make_default` makes it the default from now on, along with `graph` if that is given."""
    if isinstance(config, int):  # Before 2018, the first argument was the number of threads.
        config, num_cpu = None, config
    if config is not None and num_cpu is not None:
        raise UsageError("Give make_session a config or num_cpu, not both: the config has its own numbers of threads.")
    config = config or session_config(threads=num_cpu or int(os.getenv("RCALL_NUM_CPU", "0")))
    session = sessions.Session(graph=graph, config=config)
    if make_default:
        sessions.make_default(session, with_graph=graph is not None)
    return session


def single_threaded_session() -> Any:
    return make_session(num_cpu=1)


def in_session(f: Callable[..., Any]) -> Callable[..., Any]:
    """A decorator that runs a function in a new session."""

    @functools.wraps(f)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        with make_session():
            return f(*args, **kwargs)

    return wrapped


def initialize() -> None:
    """Initialise the variables that have no value yet."""
    session = get_session()
    with sessions.building(session):
        variables = tf.global_variables()
        ready = session.run([tf.is_variable_initialized(variable) for variable in variables])
        session.run([variable.initializer for variable, done in zip(variables, ready, strict=True) if not done])


def _weights(variables: Sequence[Any] | None, sess: tf.Session) -> Weights:
    session = sess or get_session()
    chosen = variables or session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    return Weights(session, {variable.name: variable for variable in chosen})


def get_placeholder(name: str, dtype: tf.DType, shape: Sequence[int | None]) -> Tensor:
    """A placeholder that policies share: the default graph's one of this name, which is made if it has none."""
    graph = tf.get_default_graph()
    known = graph.baselines_repro_placeholders = getattr(graph, "baselines_repro_placeholders", {})
    if name not in known or (known[name].dtype, known[name].shape.as_list()) != (dtype, list(shape)):
        known[name] = tf.placeholder(dtype, shape, name)
    return known[name]


def get_placeholder_cached(name: str) -> Tensor:
    return tf.get_default_graph().baselines_repro_placeholders[name]


def save_variables(save_path: Location, variables: Sequence[Any] | None = None, sess: tf.Session | None = None) -> None:
    """Save some variables, or all of the graph's. For a file that `evaluate` opens, use the model's `save`."""
    write_archive(save_path, {"variables": _weights(variables, sess).get()})


def load_variables(load_path: Location, variables: Sequence[Any] | None = None, sess: tf.Session | None = None) -> None:
    """Set some variables, or all of the graph's, from one of our files or one of Baselines'."""
    weights = _weights(variables, sess)
    names = list(weights.variables)
    weights.set(read_checkpoint(load_path, names).variables, required=names, source=load_path)


def save_state(fname: Location, sess: tf.Session | None = None) -> None:
    """`save_variables` for the whole graph. Baselines wrote a Saver's files here."""
    save_variables(fname, sess=sess)


def load_state(fname: Location, sess: tf.Session | None = None) -> None:
    load_variables(fname, sess=sess)


def switch(condition: Tensor, then_expression: Tensor, else_expression: Tensor) -> Tensor:
    return tf.cond(tf.cast(condition, tf.bool), lambda: then_expression, lambda: else_expression)


def function(
    inputs: Sequence[Tensor],
    outputs: Any,
    updates: Sequence[Any] | None = None,
    givens: Mapping[Any, Any] | None = None,
) -> Callable[..., Any]:
    """A Python function that feeds `inputs`, by position or by name, runs `updates` and returns `outputs`."""
    by_name = {placeholder.name.split("/")[-1].split(":")[0]: placeholder for placeholder in inputs}

    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) > len(inputs):
            raise TypeError(f"This function takes {len(inputs)} inputs, but got {len(args)}.")
        named = {by_name[name]: value for name, value in kwargs.items()}
        given = {**(givens or {}), **dict(zip(inputs, args, strict=False)), **named}
        feeds = [ensure_tf_input(placeholder).make_feed_dict(value) for placeholder, value in given.items()]
        feed = {placeholder: value for part in feeds for placeholder, value in part.items()}
        return get_session().run([outputs, list(updates or [])], feed)[0]

    return call


def normc_initializer(std: float = 1.0, axis: int = 0) -> Callable[..., np.ndarray]:
    """Normal weights, with each column scaled to the length `std`."""

    def initializer(shape: Sequence[int], dtype: tf.DType | None = None, partition_info: object = None) -> np.ndarray:
        weights = np.random.randn(*shape).astype(np.float32)
        return weights * (std / np.sqrt(np.square(weights).sum(axis=axis, keepdims=True)))

    return initializer


def var_shape(x: Any) -> list[int]:
    return x.shape.as_list()


def intprod(x: Sequence[int]) -> int:
    return int(np.prod(x))


def numel(x: Any) -> int:
    return intprod(var_shape(x))


def flatgrad(loss: Tensor, var_list: Sequence[Any], clip_norm: float | None = None) -> Tensor:
    """The gradient as one vector, with zeros for unused variables. `clip_norm` applies to each variable's own."""
    gradients = tf.gradients(loss, var_list, unconnected_gradients="zero")
    return flat(gradients if clip_norm is None else [tf.clip_by_norm(gradient, clip_norm) for gradient in gradients])


class GetFlat:
    def __init__(self, var_list: Sequence[Any]) -> None:
        with var_list[0].graph.as_default():
            self.op = flat(var_list)

    def __call__(self) -> np.ndarray:
        return get_session().run(self.op)


class SetFromFlat:
    def __init__(self, var_list: Sequence[Any], dtype: tf.DType = tf.float32) -> None:
        with var_list[0].graph.as_default():
            self.theta = tf.placeholder(dtype, [sum(map(numel, var_list))])
            self.op = tf.group(list(map(tf.assign, var_list, unflat(self.theta, var_list))))

    def __call__(self, theta: np.ndarray) -> None:
        get_session().run(self.op, {self.theta: np.array(theta)})
