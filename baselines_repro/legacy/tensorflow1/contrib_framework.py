"""tf.contrib.framework: default arguments for a block of layers, and variables by scope."""

import contextlib
import contextvars
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro.core.errors import UsageError

Defaults = Mapping[Callable[..., Any], Mapping[str, Any]]

_defaults: contextvars.ContextVar[Defaults] = contextvars.ContextVar("defaults", default=MappingProxyType({}))
_scoped: set[Callable[..., Any]] = set()


def add_arg_scope(func: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **{**_defaults.get().get(with_defaults, {}), **kwargs})

    _scoped.add(with_defaults)
    return with_defaults


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Sequence[Callable[..., Any]] | Defaults, **kwargs: Any) -> Iterator[Defaults]:
    """Inside, the listed functions have `kwargs` as defaults. What it yields can take the list's place later."""
    if isinstance(list_ops_or_scope, Mapping):
        if kwargs:
            raise UsageError("A scope that is entered again takes no arguments. Nest another arg_scope inside it.")
        defaults = dict(list_ops_or_scope)
    else:
        defaults = dict(_defaults.get())
        for function in list_ops_or_scope:
            if function not in _scoped:
                raise UsageError(f"arg_scope cannot set defaults for {function}. Decorate it with @add_arg_scope.")
            defaults[function] = {**defaults.get(function, {}), **kwargs}
    token = _defaults.set(defaults)
    try:
        yield defaults
    finally:
        _defaults.reset(token)


@add_arg_scope
def model_variable(name: str, shape: Any = None, dtype: Any = tf.float32, **options: Any) -> Any:
    collections = [*(options.pop("collections", None) or ()), tf.GraphKeys.GLOBAL_VARIABLES]
    return tf.get_variable(name, shape, dtype, collections=[*collections, tf.GraphKeys.MODEL_VARIABLES], **options)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: str = tf.GraphKeys.GLOBAL_VARIABLES
) -> list[Any]:
    pattern = getattr(scope, "name", scope)
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return tf.get_collection(collection, pattern)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, suffix)


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, tf.GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, tf.GraphKeys.TRAINABLE_VARIABLES)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, tf.GraphKeys.MODEL_VARIABLES)


def get_variables_to_restore(include: Sequence[str] | None = None, exclude: Sequence[str] | None = None) -> list[Any]:
    included = get_variables() if include is None else [found for scope in include for found in get_variables(scope)]
    return [variable for variable in included if not any(re.match(scope, variable.name) for scope in exclude or ())]


def get_name_scope() -> str:
    return tf.get_default_graph().get_name_scope()
