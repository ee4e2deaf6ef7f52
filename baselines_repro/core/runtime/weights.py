"""A model's own variables, by the names under which they are saved."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Variable

from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.layers import known_shape, numbered
from baselines_repro.core.runtime.session import Call

OBSERVATION_STATISTICS = "observation_statistics"
# Optimiser slots, and the statistics that Baselines' `normalize_observations` made but never updated.
_NOT_WEIGHTS = re.compile(
    rf"/(Adam|RMSProp|Momentum|ExponentialMovingAverage)|^KFAC|^(?!.*{OBSERVATION_STATISTICS}/).*/(running|count)"
)
_SO_MANY_THAT_MORE_DO_NOT_COUNT = 1e30


class Weights:
    def __init__(self, session: tf.Session, variables: Mapping[str, Variable]) -> None:
        self.session = session
        self.variables = dict(variables)
        with session.graph.as_default():
            self._read = Call(session, [], [tf.convert_to_tensor(variable) for variable in variables.values()])
        self._write: Call | None = None

    def initialize(self) -> None:
        self.session.run([variable.initializer for variable in self.variables.values()])

    def get(self) -> dict[str, np.ndarray]:
        return dict(zip(self.variables, map(np.asarray, self._read()), strict=True))

    def set(
        self, values: Mapping[str, ArrayLike], required: Iterable[str] = (), source: object = "The checkpoint"
    ) -> None:
        """Set the variables that `values` has, and ignore its other entries. If any does not fit, none is set."""
        required = list(required)
        values = {**self._neutral([name for name in required if name not in values]), **values}
        if missing := [name for name in required if name not in values]:
            raise UsageError(
                f"{source} has no variable {missing[0]} (it lacks {len(missing)} in all), so it is from another "
                "network. Build the model with the network and settings that it was trained with."
            )
        feeds = {}
        for name, variable in self.variables.items():
            if name not in values:
                continue
            if np.shape(values[name]) != tuple(variable.shape):
                raise UsageError(
                    f"{source} has {name} of shape {np.shape(values[name])}, but this model's is {variable.shape}. "
                    "Build the model with the task and network settings that it was trained with."
                )
            # A copy, because a variable may go on using the memory of the array that it is given.
            feeds[variable.initializer] = np.array(values[name])
        self.session.run(list(feeds), {assign.inputs[1]: value for assign, value in feeds.items()})

    def _neutral(self, missing: list[str]) -> dict[str, np.ndarray]:
        """Values that change nothing, for what Baselines' networks lack: a square head, and statistics."""
        neutral: dict[str, np.ndarray] = {}
        for name in missing:
            shape = known_shape(self.variables[name])
            if name.endswith("/pi/w:0") and shape[0] == shape[-1] and (bias := f"{name[:-3]}b:0") in missing:
                neutral |= {name: np.eye(shape[0]), bias: np.zeros(shape[0])}
            elif f"{OBSERVATION_STATISTICS}/" in name:
                neutral[name] = np.full(shape, 0 if name.endswith("sum:0") else _SO_MANY_THAT_MORE_DO_NOT_COUNT)
        return neutral

    def set_all(self, values: Mapping[str, ArrayLike]) -> None:
        """`set`, quickly and unchecked, for values such as `get` gave."""
        if self._write is None:
            assignments = [variable.initializer for variable in self.variables.values()]
            self._write = Call(self.session, [assign.inputs[1] for assign in assignments], [], assignments)
        self._write(*(np.array(values[name]) for name in self.variables))

    def refuse_leftovers(self, values: Mapping[str, ArrayLike], source: object) -> None:
        """Refuse a checkpoint of a larger network, part of which would load and then act wrongly."""
        scopes = {name.split("/")[0] for name in self.variables if "/" in name}
        for name in values:
            if name.split("/")[0] in scopes and name not in self.variables and not _NOT_WEIGHTS.search(name):
                raise UsageError(
                    f"{source} has the variable {name}, which this model lacks, so it is from another network. "
                    "Build the model with the network and settings that it was trained with."
                )


def variables_under(scope: str) -> list[Variable]:
    """Those of the default graph whose names go on from the current variable scope with this one."""
    prefix = f"{tf.get_variable_scope().name}/{scope}/".lstrip("/")
    return [variable for variable in tf.global_variables() if variable.name.startswith(prefix)]


def free_scope(name: str) -> str:
    """The name, numbered if the graph has variables under it already."""
    return next(scope for index in itertools.count() if not variables_under(scope := numbered(name, index)))


@contextlib.contextmanager
def model_scope(name: str) -> Iterator[dict[str, Variable]]:
    """A variable scope for one model, numbered if the graph has one already.

    Yields a dictionary that afterwards holds the variables made inside, under names that leave the number out.
    """
    before = tf.global_variables()
    variables: dict[str, Variable] = {}
    with tf.variable_scope(free_scope(name), reuse=tf.AUTO_REUSE) as scope:
        yield variables
    for variable in tf.global_variables()[len(before) :]:
        own = variable.name.removeprefix(f"{scope.name}/")
        variables[variable.name if own == variable.name else f"{name}/{own}"] = variable
