"""Sessions and variables. Stable Baselines' models have graphs of their own, so these helpers take the session."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.common import mpi_adam, tf_util
from baselines_repro.core.runtime.session import building
from baselines_repro.legacy.stable.renaming import renamed

__all__ = [
    "GetFlat",
    "SetFromFlat",
    "function",
    "get_globals_vars",
    "get_trainable_vars",
    "huber_loss",
    "in_session",
    "initialize",
    "intprod",
    "is_image",
    "make_session",
    "numel",
    "outer_scope_getter",
    "single_threaded_session",
    "total_episode_reward_logger",
    "var_shape",
]

in_session = renamed(tf_util.in_session, "func")
huber_loss, intprod = renamed(tf_util.huber_loss, "tensor"), renamed(tf_util.intprod, "tensor")
numel, var_shape = renamed(tf_util.numel, "tensor"), renamed(tf_util.var_shape, "tensor")


def make_session(num_cpu: int | None = None, make_default: bool = False, graph: Any = None) -> Any:
    return tf_util.make_session(None, num_cpu, make_default, graph)


def single_threaded_session(make_default: bool = False, graph: Any = None) -> Any:
    return make_session(1, make_default, graph)


def _using(sess: Any) -> contextlib.AbstractContextManager:
    return contextlib.nullcontext() if sess is None else building(sess)


def initialize(sess: Any = None) -> None:
    with _using(sess):
        tf_util.initialize()


def function(
    inputs: Sequence[Tensor],
    outputs: Any,
    updates: Sequence[Any] | None = None,
    givens: Mapping[Any, Any] | None = None,
) -> Callable[..., Any]:
    """Unlike Baselines', its keywords are not inputs: they are `sess`, and the options of that session's `run`."""

    def call(*args: Any, sess: Any = None, **options: Any) -> Any:
        if len(args) > len(inputs):
            raise TypeError(f"This function takes {len(inputs)} inputs, but got {len(args)}.")
        feed: dict[Tensor, Any] = {}
        for own, value in {**(givens or {}), **dict(zip(inputs, args, strict=False))}.items():
            feed |= own.make_feed_dict(value) if hasattr(own, "make_feed_dict") else {own: value}
        return (sess or tf_util.get_session()).run([outputs, list(updates or [])], feed, **options)[0]

    return call


class GetFlat(tf_util.GetFlat):
    def __init__(self, var_list: Sequence[Any], sess: Any = None) -> None:
        super().__init__(var_list)
        self.sess = sess

    def __call__(self) -> np.ndarray:
        with _using(self.sess):
            return super().__call__()


class SetFromFlat(tf_util.SetFromFlat):
    def __init__(self, var_list: Sequence[Any], dtype: Any = tf.float32, sess: Any = None) -> None:
        super().__init__(var_list, dtype)
        self.sess = sess

    def __call__(self, theta: np.ndarray) -> None:
        with _using(self.sess):
            super().__call__(theta)


class MpiAdam(mpi_adam.MpiAdam):
    def __init__(self, var_list: Sequence[Any], *, sess: Any = None, **settings: Any) -> None:
        super().__init__(var_list, **settings)
        self.getflat, self.setfromflat = GetFlat(var_list, sess), SetFromFlat(var_list, sess=sess)

    update = renamed(mpi_adam.MpiAdam.update, "self local_grad learning_rate")


def get_trainable_vars(name: str) -> list[Any]:
    return tf.trainable_variables(name)


def get_globals_vars(name: str) -> list[Any]:
    return tf.global_variables(name)


def outer_scope_getter(scope: str, new_scope: str = "") -> Callable[..., Any]:
    """A custom getter by which the variables that are asked for under `scope` are those under `new_scope`."""
    return lambda getter, name, *args, **kwargs: getter(name.replace(f"{scope}/", new_scope, 1), *args, **kwargs)


def is_image(tensor: Tensor) -> bool:
    """Whether it has a height, a width, and the channels of grey, colour, or colour with depth."""
    return len(tensor.shape) == 3 and tensor.shape[-1] in (1, 3, 4)


def total_episode_reward_logger(
    rew_acc: np.ndarray, rewards: np.ndarray, masks: np.ndarray, writer: Any, steps: int
) -> np.ndarray:
    """Write `episode_reward` at each start of an episode in `masks`, [N, T]. `rew_acc` holds the unfinished sums."""
    for index, (own, starts) in enumerate(zip(rewards, map(np.flatnonzero, masks), strict=True)):
        *ended, unfinished = np.split(own, starts)
        for start, part in zip(starts, ended, strict=True):
            value = {"tag": "episode_reward", "simple_value": rew_acc[index] + part.sum()}
            writer.add_summary(tf.Summary(value=[value]), steps + start)
            rew_acc[index] = 0
        rew_acc[index] += unfinished.sum()
    return rew_acc
