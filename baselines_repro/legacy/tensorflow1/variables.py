"""TensorFlow 1's variables, which could be fed, fetched by name and given another shape.

Those were reference variables, which old code gets here too. Only resource variables can be compiled, so a program
that uses our algorithms gets those, and sessions are taught to feed and fetch them in the old way.
"""

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.client import session as sessions
from tensorflow.python.ops import resource_variables_toggle  # type: ignore[attr-defined]
from tensorflow.python.ops.resource_variable_ops import BaseResourceVariable

from baselines_repro.legacy.callers import caller, is_users
from baselines_repro.legacy.finder import OldModule

_LIBRARIES = ("baselines", "stable_baselines", "bdq", "gailtf")


def _may_be_compiled() -> bool:
    uses_ours = any(isinstance(sys.modules.get(name), OldModule) for name in _LIBRARIES)
    return uses_ours or "baselines_repro.core.runtime" in sys.modules or resource_variables_toggle._DEFAULT_USE_RESOURCE


def _initialized_value(variable: Any) -> Any:
    """What starts a target network equal to its source. TensorFlow 2 left it to reference variables alone."""
    with tf.init_scope():
        is_set = tf.is_variable_initialized(variable)
        return tf.cond(is_set, variable.read_value, lambda: variable.initial_value)


def _named_variable(graph: tf.Graph, key: Any) -> Any:
    """The resource variable that a name such as "w:0" stands for. Any other key is returned as it is."""
    if isinstance(key, str):
        for variable in [*graph.get_collection("variables"), *graph.get_collection("local_variables")]:
            if variable.name == key:
                return variable
    return key


@contextlib.contextmanager
def _holding(session: tf.Session, variable: Any, value: Any) -> Iterator[None]:
    """Each use of a resource variable reads it afresh, so a fed value must be in the variable itself."""
    try:
        before = session.run(variable)
    except tf.errors.FailedPreconditionError:  # It has no value yet.
        before = value
    variable.load(np.array(value), session)  # A copy, since a variable may share the memory that it is given.
    try:
        yield
    finally:
        variable.load(np.array(before), session)


def _feeding_variables(run: Any) -> Any:
    @functools.wraps(run)
    def old_run(session: tf.Session, handle: Any, fetches: Any, feed_dict: Any, *args: Any) -> Any:
        if not any(isinstance(key, str | BaseResourceVariable) for key in feed_dict or ()):
            return run(session, handle, fetches, feed_dict, *args)
        others = {}
        with contextlib.ExitStack() as stack:
            for key, value in feed_dict.items():
                if isinstance(variable := _named_variable(session.graph, key), BaseResourceVariable):
                    stack.enter_context(_holding(session, variable, value))
                else:
                    others[key] = value
            return run(session, handle, fetches, others, *args)

    return old_run


def _fetching_by_name(make: Any) -> Any:
    def __init__(mapper: Any, fetches: Any, contraction_fn: Any) -> None:
        named = [_named_variable(tf.get_default_graph(), own) if type(own) is str else own for own in fetches]
        make(mapper, named, contraction_fn)

    return __init__


def _finding_values(find: Any) -> Any:
    def get_tensor_by_name(graph: tf.Graph, name: str) -> Any:
        found = find(graph, name)
        is_variable = found.op.type == "VarHandleOp" and is_users(caller().f_code.co_filename)
        return variable if is_variable and (variable := _named_variable(graph, name)) is not name else found

    return get_tensor_by_name


def restore() -> None:
    resource_variables_toggle.resource_variables_enabled = _may_be_compiled
    BaseResourceVariable.initialized_value = _initialized_value
    sessions.BaseSession._run = _feeding_variables(sessions.BaseSession._run)
    sessions._ElementFetchMapper.__init__ = _fetching_by_name(sessions._ElementFetchMapper.__init__)
    tf.Graph.get_tensor_by_name = _finding_values(tf.Graph.get_tensor_by_name)
